"""What a comparison needs to know of one commit, wherever its samples come from."""

import math
import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.records.batches import Batches, Number
from benchwarden.pipeline.records.cell_rows import PrintedUnits
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.records.rows import Part, Rows, meeting
from benchwarden.pipeline.verdicts.metric_values import Measurer
from benchwarden.result.comparison import FAILURE_RATE
from benchwarden.science.frame import Arrays, Numbers
from benchwarden.science.measures.measure import Measure, bind
from benchwarden.science.resampling.units import Units
from benchwarden.tables.numbers import is_missing, parse_number

FAILURES = Metric(FAILURE_RATE, bind("mean", {"column": "failed"}), better="lower")
MEAN_ROWS = bind("mean", {"column": "rows"})
PRINTED = Metric("the samples")
"""A placeholder metric for what samples printed: no rows from scripts, and no key columns."""


_COPY_OF_CODE = re.compile(r"^/.*/((snapshots|builds)/[0-9a-f]{24}|source)/")


class Cases(NamedTuple):
    column: str
    labels: Counter[str]


@dataclass(frozen=True)
class RowCount(Metric):
    """The number of rows per sample that another metric reads. It must not change either way."""

    measure: Measure | None = MEAN_ROWS
    source: Metric = PRINTED
    gaps: tuple[str, ...] = ()
    """The columns in which a row needs values to count."""
    in_total: frozenset[Cell] = frozenset()
    """The cells whose samples are counted as one."""
    cases: Mapping[Cell, Cases] = field(default_factory=dict)
    """Where a cell has these, only rows with one of their labels count, and no copies."""

    def count(self, units: Units, cell: Cell) -> Numbers:
        if cases := self.cases.get(cell):
            samples = units.split(labels_in(units, cases.column))
            return np.array([(Counter(each) & cases.labels).total() for each in samples], float)
        has_values = meeting(self.where, units) * 1.0 if self.where else np.ones(len(units))
        if gaps := [name for name in self.gaps if name in units.names()]:
            filled = [[has_value(each) for each in units.text(name)] for name in gaps]
            # A built-in measure takes one blank label for a wrong answer.
            is_built_in = self.source.measure and not self.source.measure.is_own
            has_values *= np.any(filled, axis=0) if is_built_in else np.all(filled, axis=0)
        counts = np.bincount(units.unit, has_values).astype(float)
        return counts.sum(keepdims=True) if cell in self.in_total else counts


class Side(ABC):
    """One commit's samples. The defaults are those of a side that knows nothing but its rows."""

    targets: Mapping[str, list[str]]
    """The targets of each variant."""
    metrics: Mapping[str, Metric]
    """The metrics, including those that only scripts name."""
    recorded: Mapping[str, Mapping[Cell, float]] = MappingProxyType({})
    batches: Mapping[Number, Batches] = MappingProxyType({})
    """The recorded numbers on batches of the samples, where they are known."""
    failed: Mapping[Cell, list[bool]] = MappingProxyType({})
    """Whether each sample failed, in the order of their numbers."""
    seeds: Mapping[Cell, Mapping[int, int]] = MappingProxyType({})
    """The seed of each sample that has ended, by its number."""
    is_linked = False
    """Whether scripts made the rows, so that different targets may be correlated."""

    @cached_property
    def printed_units(self) -> PrintedUnits | None:
        """The units printed with the columns. None if they were not stored."""
        return None

    @abstractmethod
    def units(self, metric: Metric, cell: Cell) -> Units | None:
        """The samples that the metric is measured on. None if there are none."""

    def labels(self, metric: Metric, variant: str, target: str) -> list[str] | None:
        """The target's values in the metric's column `by`. None if it has no samples."""
        units = self.units(metric, Cell(variant, target))
        return None if units is None else list(dict.fromkeys(units.text(str(metric.by))))


def labels_in(units: Units, column: str) -> NDArray[Any]:
    """A label may be a path, which starts in another folder on each side."""
    return np.array([_COPY_OF_CODE.sub("", cell) for cell in units.text(column)], object)


def has_value(cell: str) -> bool:
    return not (is_missing(cell) or math.isnan(parse_number(cell) or 0))


def units_of(side: Side, metric: Metric, cell: Cell) -> Units | None:
    """Like `Side.units`, but it also handles the failure rate and row counts."""
    if isinstance(metric, RowCount):
        if (units := side.units(metric.source, cell)) is None:
            return None
        counts = metric.count(units, cell)
        return Units.of(Arrays({"rows": counts}), np.arange(len(counts)))
    if metric is not FAILURES:
        return side.units(metric, cell)
    if not (failed := side.failed.get(cell)):
        return None
    return Units.of(Arrays({"failed": np.array(failed, np.float64)}), np.arange(len(failed)))


class JournalSide(Side):
    """A side from a run's first draw. A second draw follows a bad result, so it is biased."""

    def __init__(
        self,
        test: Definition,
        journal: JournalState,
        counts: Counts | None,
        skipped: Counts | None = None,
    ):
        """`counts` hides later samples, so that a resumed run decides as it did before.

        It counts from after the `skipped` ones.
        """
        measurer = Measurer(test, journal, 1)
        self._test, self._counts, self._skipped = test, counts, skipped or {}
        self._cell_rows = measurer.cell_rows
        self.targets = measurer.cell_rows.targets
        self.metrics = measurer.metrics
        self.recorded = measurer.recorded
        self.batches = measurer.batches
        self.printed_units = measurer.cell_rows.printed_units
        self.is_linked = measurer.cell_rows.any_added
        self.failed: dict[Cell, list[bool]] = {}
        self.seeds: dict[Cell, dict[int, int]] = {}
        for key, planned in journal.planned.items():
            cell = Cell(key.variant, key.target)
            if key.draw == 1 and key.number in self._numbers(cell) and key in journal.outcomes:
                self.failed.setdefault(cell, []).append(bool(journal.outcomes[key].problem))
                self.seeds.setdefault(cell, {})[key.number] = planned.seed

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        cell_rows, numbers = self._cell_rows, self._numbers(cell)
        parts = cell_rows.printed(cell) if metric is PRINTED else cell_rows.parts(metric, cell)
        if not (parts := [part for part in parts if part.key.number in numbers]):
            return None
        parts = _with_all_columns(parts) if metric is PRINTED else parts
        return Rows(parts, self._test.derived, lists_keys=metric is not PRINTED).by_sample(metric)

    def _numbers(self, cell: Cell) -> range:
        if self._counts is None:
            return range(-sys.maxsize, sys.maxsize)
        first = self._skipped.get(cell, 0) + 1
        return range(first, first + self._counts.get(cell, 0))


def _with_all_columns(parts: list[Part]) -> list[Part]:
    """A column that only some samples print is empty in the others."""
    headers = {part.table.names for part in parts}
    if len(headers) == 1:
        return parts
    empty = {name: "" for names in sorted(headers) for name in names}
    return [part._replace(parameters={**empty, **part.parameters}) for part in parts]
