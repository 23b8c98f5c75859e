"""Finds the tables among what a program's calls printed and wrote."""

import math
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from benchwarden.cli.scaffold.columns import SEEDS, OutputColumn
from benchwarden.errors import UserError
from benchwarden.execution.worker.code_files import is_cache
from benchwarden.tables.final_values import final_value, final_values
from benchwarden.tables.formats.junit import SIGNATURE as JUNIT
from benchwarden.tables.formats.sections import NoTableChosen
from benchwarden.tables.formats.values import spans_of
from benchwarden.tables.names import describes_the_call
from benchwarden.tables.options import UNDECLARED, ReadOptions, Value
from benchwarden.tables.read import parse_text, read_table, text_in
from benchwarden.tables.readings import what_is_taken
from benchwarden.tables.table import Table
from benchwarden.tables.text import read_bytes
from benchwarden.words import listing

OUTPUT = "benchwarden-output"
"""The file that holds a call's own output, among the files that it wrote."""
LOG, LOG_FILE = "the printed log", "a log file"
"""These stand in for a suffix where patterns give the values, and the command stays as it is."""

_MOST_VALUES = 40
_LARGEST_LOG = 20_000_000
_MSEC = re.compile(r" *msecs?\b")
_NEXT_NUMBER = re.compile(r"(?: +[^\s=:]+)?(?: +=(?= +\S+ +\S+$))? +[-+]?\.?\d")
"""A second number under the same label, as in `-2.0 Ha -54.4 eV`."""


@dataclass
class Calls:
    """The folders that the calls of a tryout wrote to."""

    by_target: dict[str, list[Path]] = field(default_factory=dict)
    """For each target, the folder of each seed."""
    repeated: Path = Path()
    """The folder of the repeat of the first call."""

    sources: dict[str, str] = field(default_factory=dict)
    """For each suffix that `tables` gave, the file of the repeated call that has the table."""
    reads: dict[str, ReadOptions] = field(default_factory=dict)
    """For each suffix, how its table is read."""
    logs: dict[str, str] = field(default_factory=dict)
    """For each suffix whose values patterns take, the file of the repeated call."""
    log_file: str | None = None

    @property
    def is_suite(self) -> bool:
        """Whether the output is the report of a suite of tests."""
        with suppress(UserError):
            return bool(JUNIT.match(_log_text(self.repeated / OUTPUT)))
        return False

    def tables(self, names_output: bool) -> Iterator[tuple[str, list[OutputColumn]]]:
        """Yield each table, with the suffix that makes the command give it as its output.

        The output itself comes first. The files follow, the newest first.
        """
        printed = self._table("", OUTPUT, OUTPUT)
        # Where a label comes again and again, only a pattern can take its final value.
        if printed and not self._repeats_a_label(""):
            yield "", printed
        else:
            self.sources.pop("", None)
        if ("" not in self.sources or self.is_profile("")) and (
            log := self._log(LOG, OUTPUT, OUTPUT)
        ):
            yield LOG, log
        yield from self._of_files(may_be_log=not names_output)

    def _of_files(self, may_be_log: bool) -> Iterator[tuple[str, list[OutputColumn]]]:
        """Only if no file has a table is the newest one with labelled numbers read as a log."""
        for name in self._files():
            for template in self._templates(name):
                end = f" && mv {shlex.quote(template)} {{output}}"
                if (columns := self._table(end, template, name)) and not self._repeats_a_label(end):
                    may_be_log = False
                    yield end, columns
                    break
        for name in self._files() if may_be_log else ():
            for template in self._templates(name):
                if columns := self._log(LOG_FILE, template, name):
                    self.log_file = template
                    yield LOG_FILE, columns
                    return

    def _table(self, end: str, template: str, name: str) -> list[OutputColumn]:
        options = UNDECLARED
        with suppress(UserError):
            try:
                read_table(self.repeated / name)
            except NoTableChosen:  # the last run of a simulation is its production run
                options = ReadOptions(table="last")
        if columns := self._columns(template, lambda file: [read_table(file, options)]):
            self.sources[end], self.reads[end] = name, options
        return columns

    def _repeats_a_label(self, end: str) -> bool:
        table = read_table(self.repeated / self.sources[end], self.reads[end])
        return table.line(0) == len(table) == 1 and len(set(table.names)) < len(table.names)

    def _log(self, end: str, template: str, name: str) -> list[OutputColumn]:
        with suppress(UserError):
            values = _final_values(_log_text(self.repeated / name))
            self.reads[end], self.logs[end] = ReadOptions(values=values), name
            return self._columns(template, lambda file: _each_value(_log_text(file), values))
        return []

    def choices(self, end: str) -> dict[str, str]:
        """What is taken for each value whose label stands before other numbers too."""
        if not (values := self.reads[end].values):
            return {}
        text, found = _log_text(self.repeated / self.logs[end]), {}
        for name, value in values.items():
            spans = list(spans_of(Value(value.pattern), text, ""))
            rest = text[spans[-1][1] :].partition("\n")[0] if spans else ""
            if len({text[slice(*each)] for each in spans}) > 1 or _NEXT_NUMBER.match(rest):
                found[name] = what_is_taken(value, text)
        return found

    def timings(self, end: str) -> list[str]:
        """The values that only their unit shows to be timings, as in `FILL: 10 msec`."""
        if not (values := self.reads[end].values):
            return []
        text = _log_text(self.repeated / self.logs[end])
        return [
            name
            for name, value in values.items()
            if any(_MSEC.match(text, stop) for _, stop in spans_of(value, text, ""))
            and describes_the_call(f"{name} ms")
        ]

    def is_profile(self, end: str) -> bool:
        """Whether the table that this suffix selects has several rows."""
        file = self.sources.get(end)
        return bool(file and len(read_table(self.repeated / file, self.reads[end])) > 1)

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

    def _columns(self, file: str, read: Callable[[Path], Iterable[Table]]) -> list[OutputColumn]:
        def means_of(folder: Path, target: str, seed: int) -> dict[str, float]:
            name = file.replace("{target}", target).replace("{seed}", str(seed))
            return _means(folder / name, read)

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


def _log_text(file: Path) -> str:
    return text_in(read_bytes(file, _LARGEST_LOG), file.name)


def _final_values(text: str) -> dict[str, Value]:
    """The last labels of a log. Timings often end it, and must not crowd out the results."""
    patterns = final_values(text, only_sure=True)
    results = [name for name in patterns if not describes_the_call(name)]
    kept = {*results[-_MOST_VALUES:], *list(patterns)[-_MOST_VALUES:]}
    return {name: final_value(each, text) for name, each in patterns.items() if name in kept}


def _each_value(text: str, values: dict[str, Value]) -> Iterator[Table]:
    """One by one, since a call may lack some of the lines."""
    for name, value in values.items():
        with suppress(UserError):
            yield parse_text(text, name, ReadOptions(values={name: value}))


def _means(file: Path, read: Callable[[Path], Iterable[Table]]) -> dict[str, float]:
    """Return each column's mean, or NaN if it does not hold numbers."""
    means: dict[str, float] = {}
    with suppress(UserError, OSError):
        for table in read(file):
            for name in filter(None, table.names):
                means[name] = math.nan
                with suppress(UserError, OverflowError):
                    means[name] = fmean(table.numbers(name))
    return means
