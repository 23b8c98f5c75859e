"""Measures the values of the metrics from rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.batches import Batches, Batching, Number
from benchwarden.pipeline.records.cell_rows import CellRows, SampleNumbers
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.records.requests import RecordValue
from benchwarden.pipeline.records.rows import NotFinite, Part, Rows
from benchwarden.pipeline.verdicts.metric_units import MetricUnits, MixedUnits, as_one, in_unit
from benchwarden.result.phrases import MIXED_UNITS
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.tables.numbers import parse_number
from benchwarden.words import counted, listing


class Reading(NamedTuple):
    value: float | None = None
    problem: str | None = None
    measured: float | None = None
    reference: float | None = None
    by_chance: bool = True
    """Another draw could come out otherwise."""
    unit: str | None = None
    remark: str | None = None


class NoRows(Undefined):
    """There is nothing to measure, and a second draw would not change that."""


def closing_scripts(test: Definition) -> set[str]:
    return {script.name for script in test.scripts if script.number >= Stage.FINALIZE}


def reference_of(test: Definition, metric: Metric, cell: Cell, members: list[str]) -> float:
    return _number(metric.reference, test, metric, cell, members)


def uncertainty_of(test: Definition, metric: Metric, cell: Cell, members: list[str]) -> float:
    return abs(_number(metric.uncertainty or 0.0, test, metric, cell, members))


def _number(
    key: float | str | None, test: Definition, metric: Metric, cell: Cell, members: list[str]
) -> float:
    if isinstance(key, float):
        return key
    given = test.parameters(cell.variant, members[0] if metric.over else cell.target)
    if (number := parse_number(str(given.get(str(key))))) is None:
        raise UserError(f"{cell.target} has no number '{key}' for {metric.name}.")
    return number


class Measurer:
    """Measures one draw."""

    def __init__(
        self,
        test: Definition,
        journal: JournalState,
        draw: int,
        as_declared: bool = False,
        only: SampleNumbers | None = None,
    ):
        self.cell_rows = CellRows(test, journal, draw, as_declared, only)
        self.metrics = dict(test.metrics)
        """The declared metrics, then those that only scripts name."""
        self._test, self._journal = test, journal
        self.recorded: dict[str, dict[Cell, float]] = {}
        self._final: set[tuple[str, Cell]] = set()
        """The numbers that closing scripts recorded. They run once, so there is no second draw."""
        self._read_records(journal, draw)
        self._per_target = tuple(name for name, m in self.metrics.items() if not m.over)

    @cached_property
    def batches(self) -> dict[Number, Batches]:
        """The first draw's recorded numbers on batches of the samples."""
        return Batching(self._journal).of_each()

    @cached_property
    def units(self) -> MetricUnits:
        return MetricUnits(self._test, self.metrics, self.cell_rows.printed_units)

    def cells(self, metric: Metric) -> Iterator[tuple[Cell, list[str]]]:
        """The cells that the metric is reported for, each with the targets that it spans."""
        targets = self.cell_rows.targets
        if metric.measure is None:
            for cell in self.recorded.get(metric.name, ()):
                if cell.variant == metric.reference_variant:
                    continue
                is_target = self.cell_rows.should_have_rows(cell)
                yield cell, [cell.target] if is_target else targets.get(cell.variant, [])
            return
        for variant in targets:
            labels = partial(self._labels, metric, variant)
            groups = self._test.groups(metric, variant, targets[variant], labels, targets)
            for name, members in groups.items():
                yield Cell(variant, name), members

    def _labels(self, metric: Metric, variant: str, target: str) -> list[str] | None:
        return self.cell_rows.labels(metric, Cell(variant, target))

    def rows(self, metric: Metric, variant: str, members: list[str]) -> Rows:
        """Raises NoRows if any target has none: crashing must not improve a score."""
        cells = [Cell(variant, target) for target in members]
        if empty := [cell.target for cell in cells if not self._has_data(metric, cell)]:
            raise NoRows(f"no samples of {listing(empty)}")
        if metric.over == "targets":
            return self.target_rows(cells, self._value_of)
        parts = [part for cell in cells for part in self._parts(metric, cell)]
        return Rows(parts, self._test.derived)

    def _parts(self, metric: Metric, cell: Cell) -> list[Part]:
        """A run that ends before the rows of `where` must not improve a score by its absence."""
        parts = self.cell_rows.parts(metric, cell)
        if not metric.where:
            return parts
        of, where = f" of {cell.target}" * bool(metric.over), f"`where: {metric.where.text}`"
        dropped = self.cell_rows.dropped(metric, cell)
        if not (parts or self.cell_rows.parts(replace(metric, group=None), cell)):
            raise Undefined(f"no row{of} meets {where}")
        is_per_sample = metric.measure and metric.measure.per_sample
        if dropped.samples and is_per_sample and not metric.is_by_column:
            raise Undefined(f"no row of {counted(dropped.samples, 'sample')}{of} meets {where}")
        if dropped.ended_early and self._test.compares_rows and not metric.counts_rows:
            raise Undefined(
                f"{counted(dropped.ended_early, 'sample')}{of} ended before any row met {where}. "
                "If runs may end early, say `ignore: [rows]`"
            )
        return parts

    def _remark_on_dropped(self, metric: Metric, variant: str, members: list[str]) -> str | None:
        if not metric.where or metric.over == "targets":
            return None
        count = sum(self.cell_rows.dropped(metric, Cell(variant, t)).samples for t in members)
        return f"no row of {counted(count, 'sample')} meets `where`" if count else None

    def target_rows(self, cells: list[Cell], value_of: Callable[[Cell, str], float]) -> Rows:
        """The table of `over: targets`. `value_of` gives a cell's value of the named metric."""
        parts = []
        for cell in cells:
            row = _TargetRow(self._per_target, partial(value_of, cell))
            parts.append(Part(row, SampleKey("", *cell, 1, 1), None, self._test.parameters(*cell)))
        return Rows(parts, self._test.derived)

    def needs_scripts(self, metric: Metric) -> bool:
        from_records = metric.measure is None or (metric.over == "targets" and self.recorded)
        return bool(from_records) or self.cell_rows.any_added

    def read(self, metric: Metric, cell: Cell, members: list[str]) -> Reading:
        metric = metric.at(*cell)
        try:
            unit = as_one(self.units.of(metric, cell.variant, members))
            if metric.measure is None:
                reading = self._as_recorded(metric, cell, members)
            else:
                rows = self.rows(metric, cell.variant, members)
                value = metric.measure(rows)
                dropped = self._remark_on_dropped(metric, cell.variant, members)
                remark = "; ".join(filter(None, [metric.measure.remark(rows), dropped]))
                reading = Reading(value, remark=remark or None)
        except (Undefined, NotFinite) as why:
            by_chance = not isinstance(why, NoRows | MixedUnits)
            return Reading(problem=str(why).rstrip("."), by_chance=by_chance)
        except (UserError, MeasureCrashed) as error:
            if self._test.mutes(metric, cell.target):
                return Reading(problem=str(error).rstrip("."), by_chance=False)
            raise UserError(f"{metric.name} of {cell.target} cannot be measured: {error}") from None
        reading = reading._replace(unit=unit) if unit else reading
        if not metric.has_reference or reading.value is None:
            return reading
        if (variant := metric.reference_variant) is None:
            reference = reference_of(self._test, metric, cell, members)
        else:
            other = self.read(metric.without_reference, Cell(variant, cell.target), members)
            if other.value is None:
                return other._replace(problem=f"for {variant}, {other.problem}")
            if other.unit != reading.unit:
                ways = f"{in_unit(reading.unit)}, and for {variant} {in_unit(other.unit)}"
                return Reading(problem=f"{MIXED_UNITS}: it is {ways}", by_chance=False)
            reference = other.value
        distance = abs(reading.value - reference)
        return reading._replace(value=distance, measured=reading.value, reference=reference)

    def _as_recorded(self, metric: Metric, cell: Cell, members: list[str]) -> Reading:
        if (value := self.recorded.get(metric.name, {}).get(cell)) is None:
            raise NoRows("no script recorded it")
        if not math.isfinite(value):
            raise Undefined(f"the script recorded {value}")
        spanned = [Cell(cell.variant, target) for target in members]
        cell_rows = self.cell_rows
        due = filter(cell_rows.should_have_rows, spanned)
        if lost := [each.target for each in due if not cell_rows.has_rows(each)]:
            raise NoRows(f"no samples of {listing(lost)}")
        is_final = (metric.name, cell) in self._final
        return Reading(value, by_chance=not is_final and any(map(cell_rows.has_rows, spanned)))

    def _has_data(self, metric: Metric, cell: Cell) -> bool:
        recorded = metric.over == "targets" and any(cell in of for of in self.recorded.values())
        return recorded or self.cell_rows.has_rows(cell)

    def _value_of(self, cell: Cell, name: str) -> float:
        reading = self.read(self.metrics[name], cell, [cell.target])
        if reading.value is None:
            why = Undefined if reading.by_chance else NoRows
            raise why(f"{name} of {cell.target} has no value: {reading.problem}")
        return reading.value

    def _read_records(self, journal: JournalState, draw: int) -> None:
        closing = closing_scripts(self._test)
        given: dict[tuple[Origin, str, Cell], str] = {}
        for origin, record in journal.requests(RecordValue):
            if origin.draw <= draw:
                cell, value = Cell(str(record.variant), record.target), repr(record.value)
                if (other := given.setdefault((origin, record.metric, cell), value)) != value:
                    raise UserError(
                        f"{origin.stage} recorded both {other} and {value} as {record.metric} of "
                        f"{cell.target}. Record one number, or use add_rows and a measure."
                    )
                if origin.stage in closing:
                    self._final.add((record.metric, cell))
                self.recorded.setdefault(record.metric, {})[cell] = record.value
                metric = self.metrics.get(record.metric) or Metric(record.metric)
                self.metrics[metric.name] = replace(metric, better=record.better or metric.better)


@dataclass(frozen=True, slots=True)
class _TargetRow:
    """A target's row in the table of `over: targets`. Its columns are the other metrics."""

    names: tuple[str, ...]
    value_of: Callable[[str], float]

    def __len__(self) -> int:
        return 1

    def find(self, name: str) -> str | None:
        return name if name in self.names else None

    def numbers(self, name: str) -> list[float]:
        return [self.value_of(name)]

    def text(self, name: str) -> list[str]:
        return [f"{number:.15g}" for number in self.numbers(name)]
