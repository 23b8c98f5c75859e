"""Where a program's calls left their numbers."""

import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from benchwarden.cli.scaffold.columns import SEEDS, Column
from benchwarden.errors import UserError
from benchwarden.execution.worker.code_files import is_cache
from benchwarden.tables.read import parse_table, read_table
from benchwarden.words import listing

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
        """Each with the end that the command needs to give it. The output itself comes first.

        The files follow, the newest first.
        """
        if printed := self._columns(OUTPUT):
            yield "", printed
        labelled = self._columns(OUTPUT, only_labels=True) if is_printed else []
        if {each.name for each in labelled} - {each.name for each in printed}:
            yield LABELS, labelled  # a summary below a log of progress
        for name in self._files():
            for template in self._templates(name):
                if columns := self._columns(template):
                    yield f" && mv {shlex.quote(template)} {{output}}", columns
                    break

    def _files(self) -> list[str]:
        files = sorted(filter(Path.is_file, self.again.rglob("*")))
        files.sort(key=lambda each: -each.stat().st_mtime_ns)
        names = (file.relative_to(self.again).as_posix() for file in files)
        return [name for name in names if name != OUTPUT and not is_cache(name)]

    def _templates(self, name: str) -> Iterator[str]:
        """The ways in which the name may hold the first call's target and seed."""
        name = name.replace(str(SEEDS[0]), "{seed}")
        target = next(iter(self.by_target))
        if len(self.by_target) > 1:
            yield re.sub(rf"(?<![^\W_]){re.escape(target)}(?![^\W_])", "{target}", name)
        yield name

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
            + f" No table was found in {listing(self._files())} either." * bool(self._files())
            + "".join(f"\n  | {line:.200}" for line in printed[-10:])
        )

    def _columns(self, file: str, only_labels: bool = False) -> list[Column]:
        def of_call(folder: Path, target: str, seed: int) -> dict[str, float]:
            name = file.replace("{target}", target).replace("{seed}", str(seed))
            return _means(folder / name, only_labels)

        again = of_call(self.again, next(iter(self.by_target)), SEEDS[0])
        means = [
            [of_call(folder, target, seed) for folder, seed in zip(two, SEEDS, strict=True)]
            for target, two in self.by_target.items()
        ]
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
