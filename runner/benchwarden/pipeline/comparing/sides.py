"""What a comparison needs to know of one commit, wherever its samples come from."""

import math
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.judging.measuring import Measurer
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.records.batches import Batches, Number
from benchwarden.pipeline.records.holdings import PrintedUnits
from benchwarden.pipeline.records.ledger import Cell, Ledger
from benchwarden.pipeline.records.rows import Rows
from benchwarden.result.comparison import FAILURE_RATE
from benchwarden.science.frame import Arrays
from benchwarden.science.measures import bind
from benchwarden.science.units import Units

FAILURES = Metric(FAILURE_RATE, bind("mean", {"column": "failed"}), better="lower")


class Side(Protocol):
    @property
    def targets(self) -> Mapping[str, list[str]]:
        """Of each variant."""

    @property
    def metrics(self) -> Mapping[str, Metric]:
        """With those that only scripts name."""

    @property
    def recorded(self) -> Mapping[str, Mapping[Cell, float]]: ...

    @property
    def batches(self) -> Mapping[Number, Batches]:
        """Of the recorded numbers, as far as they are known."""

    @property
    def failed(self) -> Mapping[Cell, list[bool]]:
        """Of each sample, in the order of their numbers. Empty if that is not known."""

    @property
    def is_linked(self) -> bool:
        """Scripts made its rows, so samples of different targets may share their luck."""

    @property
    def printed_units(self) -> PrintedUnits | None:
        """None if they were not stored."""

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        """The samples that the metric is measured on. None if there are none."""


def units_of(side: Side, metric: Metric, cell: Cell) -> Units | None:
    """As `Side.units`, and for the failure rate too."""
    if metric is not FAILURES:
        return side.units(metric, cell)
    if not (failed := side.failed.get(cell)):
        return None
    return Units.of(Arrays({"failed": np.array(failed, np.float64)}), np.arange(len(failed)))


class LedgerSide:
    """The first draw only: a second is drawn because of bad data, and so is no fair sample."""

    def __init__(self, test: Definition, ledger: Ledger, counts: Counts | None):
        """`counts` hides later samples, so that a resumed run decides as it did before."""
        measurer = Measurer(test, ledger, 1)
        self._test, self._counts = test, counts
        self._holdings = measurer.holdings
        self.targets = measurer.holdings.targets
        self.metrics = measurer.metrics
        self.recorded = measurer.recorded
        self.batches = measurer.batches
        self.printed_units = measurer.holdings.printed_units
        self.is_linked = measurer.holdings.any_added
        self.failed: dict[Cell, list[bool]] = {}
        for key in ledger.planned:
            cell = Cell(key.variant, key.target)
            if key.draw == 1 and key.number <= self._last(cell) and key in ledger.outcomes:
                self.failed.setdefault(cell, []).append(bool(ledger.outcomes[key].problem))

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        last = self._last(cell)
        parts = [part for part in self._holdings.parts(metric, cell) if part.key.number <= last]
        if not parts:
            return None
        return Rows(parts, self._test.derived).by_sample(metric)

    def _last(self, cell: Cell) -> float:
        return math.inf if self._counts is None else self._counts.get(cell, 0)
