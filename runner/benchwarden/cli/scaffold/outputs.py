"""Finds the tables among what a program's calls printed and wrote."""

import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from benchwarden.cli.scaffold.columns import SEEDS, OutputColumn
from benchwarden.errors import UserError
from benchwarden.execution.worker.code_files import is_cache
from benchwarden.tables.read import parse_table, read_table
from benchwarden.words import listing

OUTPUT = "benchwarden-output"
"""The file that holds a call's own output, among the files that it wrote."""
LABELS = " | grep -a '[=:]'"


@dataclass
class Calls:
    """The folders that the calls of a tryout wrote to."""

    by_target: dict[str, list[Path]] = field(default_factory=dict)
    """For each target, the folder of each seed."""
    repeated: Path = Path()
    """The folder of the repeat of the first call."""

    sources: dict[str, str] = field(default_factory=dict)
    """For each suffix that `tables` gave, the file of the repeated call that has the table."""

    def tables(self, is_printed: bool) -> Iterator[tuple[str, list[OutputColumn]]]:
        """Yield each table, with the suffix that makes the command give it as its output.

        The output itself comes first. The files follow, the newest first.
        """
        if printed := self._columns(OUTPUT):
            self.sources[""] = OUTPUT
            yield "", printed
        labelled = self._columns(OUTPUT, only_labels=True) if is_printed else []
        if {each.name for each in labelled} - {each.name for each in printed}:
            yield LABELS, labelled  # a summary below a log of progress
        for name in self._files():
            for template in self._templates(name):
                if columns := self._columns(template):
                    self.sources[end := f" && mv {shlex.quote(template)} {{output}}"] = name
                    yield end, columns
                    break

    def is_profile(self, end: str) -> bool:
        """Whether the table that this suffix selects has several rows."""
        return end in self.sources and len(read_table(self.repeated / self.sources[end])) > 1

    def _files(self) -> list[str]:
        files = sorted(filter(Path.is_file, self.repeated.rglob("*")))
        files.sort(key=lambda each: -each.stat().st_mtime_ns)
        names = (file.relative_to(self.repeated).as_posix() for file in files)
        return [name for name in names if name != OUTPUT and not is_cache(name)]

    def _templates(self, name: str) -> Iterator[str]:
        """Yield the name with placeholders for the first call's target and seed."""
        name = name.replace(str(SEEDS[0]), "{seed}")
        target = next(iter(self.by_target))
        if len(self.by_target) > 1:
            yield re.sub(rf"(?<![^\W_]){re.escape(target)}(?![^\W_])", "{target}", name)
        yield name

    def unmeasurable(self) -> UserError:
        try:
            read_table(self.repeated / OUTPUT)
            why = "it has no finite numbers but timings and other facts of the call."
        except UserError as error:
            why = error.problem
        printed = (
            (self.repeated / OUTPUT).read_text(encoding="utf-8", errors="replace").splitlines()
        )
        files = self._files()
        return UserError(
            f"the command's output cannot be measured: {why} "
            "Lines such as `energy = -1.5` will do too."
            + (f" No table was found in {listing(files)} either." if files else "")
            + "".join(f"\n  | {line:.200}" for line in printed[-10:])
        )

    def _columns(self, file: str, only_labels: bool = False) -> list[OutputColumn]:
        def means_of(folder: Path, target: str, seed: int) -> dict[str, float]:
            name = file.replace("{target}", target).replace("{seed}", str(seed))
            return _means(folder / name, only_labels)

        repeated = means_of(self.repeated, next(iter(self.by_target)), SEEDS[0])
        means = [
            [means_of(folder, target, seed) for folder, seed in zip(two, SEEDS, strict=True)]
            for target, two in self.by_target.items()
        ]
        columns = [
            OutputColumn(
                name, [tuple(each.get(name, math.nan) for each in two) for two in means], value
            )
            for name, value in repeated.items()
        ]
        return columns if any(each.is_finite for each in columns) else []


def _means(file: Path, only_labels: bool) -> dict[str, float]:
    """Return each column's mean, or NaN if it does not hold numbers."""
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
