"""Where a program's calls left their numbers."""

import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from benchwarden.cli.adopting.columns import Column
from benchwarden.errors import UserError
from benchwarden.tables.read import parse_table, read_table

OUTPUT = "benchwarden-output"
"""What a call gave as its output, beside the files that it wrote."""
LABELS = " | grep -a '[=:]'"


@dataclass
class Calls:
    """Their folders."""

    by_target: dict[str, list[Path]] = field(default_factory=dict)
    """With each of the seeds."""
    again: Path = Path()
    """The first call, once more."""

    def tables(self, is_printed: bool) -> Iterator[tuple[str, list[Column]]]:
        """Each with the end that the command needs to give it. The output itself comes first."""
        if printed := self._columns(OUTPUT):
            yield "", printed
        labelled = self._columns(OUTPUT, only_labels=True) if is_printed else []
        if {each.name for each in labelled} - {each.name for each in printed}:
            yield LABELS, labelled  # a summary below a log of progress
        for file in sorted(self.again.iterdir()):
            if file.name != OUTPUT and (columns := self._columns(file.name)):
                yield f" && mv {shlex.quote(file.name)} {{output}}", columns

    def unmeasurable(self) -> UserError:
        try:
            read_table(self.again / OUTPUT)
            why = "it has no finite numbers but timings and other facts of the call."
        except UserError as error:
            why = error.problem
        printed = (self.again / OUTPUT).read_text(encoding="utf-8", errors="replace").splitlines()
        return UserError(
            f"the command's output cannot be measured: {why} "
            "Lines such as `energy = -1.5` will do too."
            + "".join(f"\n  | {line:.200}" for line in printed[-10:])
        )

    def _columns(self, file: str, only_labels: bool = False) -> list[Column]:
        again = _means(self.again / file, only_labels)
        means = [[_means(f / file, only_labels) for f in two] for two in self.by_target.values()]
        columns = [
            Column(name, [tuple(each.get(name, math.nan) for each in two) for two in means], value)
            for name, value in again.items()
        ]
        return columns if any(each.is_finite for each in columns) else []


def _means(file: Path, only_labels: bool) -> dict[str, float]:
    """NaN for a column that does not hold numbers."""
    means: dict[str, float] = {}
    with suppress(UserError, OSError):
        if only_labels:
            lines = re.findall(rb"(?m)^.*[=:].*$", file.read_bytes())
            table = parse_table(b"\n".join(lines), file.name)
        else:
            table = read_table(file)
        for name in filter(None, table.names):
            means[name] = math.nan
            with suppress(UserError, OverflowError):
                means[name] = fmean(table.numbers(name))
    return means
