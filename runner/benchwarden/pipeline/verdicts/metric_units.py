"""The printed units that a metric's value rests on. Numbers in different units are never mixed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric, underlying, with_sources
from benchwarden.pipeline.records.cell_rows import ADDED, PrintedUnits
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.model import DEFAULT_TARGET
from benchwarden.result.phrases import MIXED_UNITS
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.catalogue import SCALE_FREE, WITH_UNIT
from benchwarden.tables.builder import Names
from benchwarden.tables.column_units import NO_UNIT, ColumnUnits, unit_columns
from benchwarden.tables.names import find_name
from benchwarden.tables.text import read_text
from benchwarden.words import listing

UsedUnits = dict[tuple[Cell, str], str]
"""The unit by cell and column. Columns without a unit are left out."""


class MixedUnits(Undefined):
    """One value would be made of numbers in several units."""


class MetricUnits:
    def __init__(self, test: Definition, metrics: Mapping[str, Metric], printed: PrintedUnits):
        self._test, self._metrics, self._printed = test, metrics, printed
        self._read_by_code = cache(self._named_in_code)

    def of(self, metric: Metric, variant: str, members: Sequence[str]) -> UsedUnits:
        """The units that the metric's value depends on. Raises MixedUnits."""
        if not self._printed:
            return {}
        cells = [Cell(variant, target) for target in members]
        parts = self._parts(metric)
        if metric.over:
            self._check_pooling(metric, cells)
        used: UsedUnits = {}
        for part in parts:
            found = self._of_rows(part, variant, cells)
            used |= {} if part.measure and part.measure.name in SCALE_FREE else found
        return used

    def _parts(self, metric: Metric) -> list[Metric]:
        """The metrics that read the rows from which this one is computed."""
        if metric.over != "targets":
            return [metric]
        names = self._columns(metric)
        is_own = metric.measure and metric.measure.is_own
        return [m for m in self._metrics.values() if not m.over and (is_own or m.name in names)]

    def _columns(self, metric: Metric) -> list[str]:
        columns = metric.measure.numeric_columns if metric.measure else ()
        return sorted({n for column in columns for n in underlying(column, self._test.derived)})

    def _of_rows(self, metric: Metric, variant: str, cells: list[Cell]) -> UsedUnits:
        if not metric.measure or self._test.scripts_may_add_rows:
            # A script may split the rows of the unnamed target, or sum up those of all targets.
            every = (cell for cell in self._printed if cell.variant == variant)
            cells = [*cells, Cell(variant, DEFAULT_TARGET)] if cells else list(every)
        used = {}
        for cell in cells:
            columns = self._read(metric, self._printed.get(cell, {}))
            for name, units in columns.items():
                if len(units) > 1 and not self._cancels(metric, name, columns):
                    raise _mixed(name, units)
                if units != NO_UNIT:
                    used[cell, name] = "+".join(sorted(units - NO_UNIT))
        return used

    def _read(self, metric: Metric, printed: ColumnUnits) -> ColumnUnits:
        """The columns of one cell that the metric reads, itself or through a script."""
        if not printed:
            return {}
        named, converted = self._read_by_code(metric.name, tuple(printed))
        direct = [each for name in self._columns(metric) for each in (name, name + ADDED)]
        found = ((name, find_name(name, printed)) for name in (*direct, *named))
        return {name: printed[own] for name, own in found if own and own not in converted}

    def _named_in_code(self, name: str, columns: Names) -> tuple[list[str], set[str]]:
        """The columns that the test's own code reads, and those whose units it reads too.

        Code does not declare them. It is taken to read those that it names, or else all.
        """
        test, metric = self._test, self._metrics.get(name, Metric(name))
        texts = []
        if not metric.measure or test.scripts_may_add_rows:
            texts += [read_text(script.path) for script in test.scripts if test.may_judge(script)]
        if metric.measure and metric.measure.is_own:
            file = test.folder / metric.measure.name.rpartition(":")[0]
            texts += [read_text(file), repr(metric.custom_keys), repr(test.keys.columns)]
        code = "\n".join(texts)
        named = [each for each in columns if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", code)]
        # Only a quoted name counts, since a comment may well use the word `unit`.
        quoted = {each for each in named if re.search(rf"""["'$]{re.escape(each)}(?!\w)""", code)}
        converted = {each for each, held in unit_columns(columns).items() if quoted & set(held)}
        return named or (list(columns) if texts else []), converted

    def _ratios(self, metric: Metric) -> Iterator[set[str]]:
        """The columns that make up each quotient among the metric's derived columns."""
        derived = self._test.derived
        for name in with_sources(metric.columns, derived):
            if name in derived and "/" in self._test.keys.columns[name]:
                yield underlying(name, derived)

    def _cancels(self, metric: Metric, name: str, columns: ColumnUnits) -> bool:
        """A relative error has no unit, in whichever unit each row gives its two numbers."""
        return any(
            name in ratio and any(columns.get(other) == columns[name] for other in ratio - {name})
            for ratio in self._ratios(metric)
        )

    def _check_pooling(self, metric: Metric, cells: list[Cell]) -> None:
        """Targets may differ in unit, unless a metric combines their numbers."""
        parts = [metric]
        if metric.over == "targets":
            parts = [m for m in self._parts(metric) if m.measure and m.measure.name in WITH_UNIT]
        for part in parts:
            # A target's own reference or scale may cancel its unit.
            if any(len(ratio) > 1 for each in (metric, part) for ratio in self._ratios(each)):
                continue
            for name in self._columns(part):
                of_cells = (self._read(part, self._printed.get(cell, {})) for cell in cells)
                units = {unit for each in of_cells for unit in each.get(name, NO_UNIT)}
                if len(units) > 1:
                    raise _mixed(name, units, " for the targets that it spans")


def as_one(used: UsedUnits) -> str | None:
    """The units as one text, such as 'ms', or 'ms+eV' for several columns."""
    pairs = sorted({(column, unit) for (_, column), unit in used.items()})
    return "+".join(unit for _, unit in pairs) or None


def in_unit(unit: str | None) -> str:
    return f"in {unit}" if unit else "without a unit"


def _mixed(column: str, units: Iterable[str], where: str = "") -> MixedUnits:
    ways = listing(map(in_unit, sorted(units)), limit=4)
    return MixedUnits(f"{MIXED_UNITS}: '{column}' is printed {ways}{where}. Print it in one unit")
