"""A hypothesis that a comparison tests."""

import math
from dataclasses import dataclass

from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.timings import Timing
from benchwarden.pipeline.comparison.analysis.rounding import Rounding
from benchwarden.pipeline.comparison.analysis.sides import RowCount
from benchwarden.pipeline.comparison.analysis.unit_changes import UnitChange
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.resampling.contrasts import Contrast


@dataclass(frozen=True, slots=True, eq=False)
class Hypothesis:
    """The hypothesis that one metric got worse on a target, or on a group of targets."""

    metric: Metric
    cell: Cell
    members: list[str]
    sign: int
    """The sign of an improvement; 0 if the metric is not judged."""
    base: float = math.nan
    head: float = math.nan
    reference: float | None = None
    contrast: Contrast | None = None
    """The statistic to resample. None if the value has no measurable noise."""
    problem: str | None = None
    averaged: bool = False
    unit: str = "sample"
    """The resampling unit."""
    lacks_replicates: bool = False
    """The value is noisy, and each side has only one sample."""
    is_extra: bool = False
    """It can detect a regression, but never makes the result inconclusive for lack of samples."""
    lean: int = 0
    """For a mean over targets: the number that got worse, minus the number that got better."""
    accepted: float | None = None
    """The largest change, head less base, that `accepted.yml` covers; None if it is not named."""
    rounding: Rounding | None = None
    unit_change: UnitChange | None = None
    one_draw: str | None = None
    """The advice to give if no seed moved any result on either side."""
    timing: Timing | None = None
    effective_samples: float | None = None
    """The number of independent rows that a side's rows amount to, if they are correlated."""

    @property
    def is_timed(self) -> bool:
        return bool(self.timing and self.contrast)

    @property
    def floor(self) -> float:
        """The move of a noisy timing that does not count, since two copies of a program show it."""
        has_floor = self.is_timed and self.tolerance is None
        return self.timing.floor(self.base) if self.timing and has_floor else 0.0

    @property
    def cells(self) -> list[Cell]:
        variants = self.metric.variants_read(self.cell.variant)
        return [Cell(variant, target) for variant in variants for target in self.members]

    @property
    def is_within_floor(self) -> bool:
        return self.floor > 0 and self.loss <= self.floor

    @property
    def is_row_count(self) -> bool:
        return isinstance(self.metric, RowCount)

    @property
    def is_rounding(self) -> bool:
        """Whether the sides differ only in last printed digits. This reads the rows again."""
        return bool(self.rounding and self.rounding.explains(self.metric, self.cell, self.members))

    @property
    def is_share(self) -> bool:
        return bool(self.metric.measure and self.metric.measure.is_share and self.reference is None)

    @property
    def has_direction(self) -> bool:
        """Whether the test says that a move of this sign is a loss."""
        return self.metric.better != "unknown"

    @property
    def loss(self) -> float:
        return self.sign * (self.base - self.head)

    @property
    def tolerance(self) -> float | None:
        whole = self.base if self.reference is None else self.reference
        given = self.metric.tolerance
        return given.of(whole) if given and not (given.percent and math.isnan(whole)) else None
