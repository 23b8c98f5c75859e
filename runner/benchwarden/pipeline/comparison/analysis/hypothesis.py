"""One thing that is compared."""

import math
from dataclasses import dataclass

from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.comparison.analysis.rounding import Rounding
from benchwarden.pipeline.comparison.analysis.sides import RowCount
from benchwarden.pipeline.comparison.analysis.unit_changes import UnitChange
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.resampling.contrasts import Contrast


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    """Did this metric of this target, or of this group of targets, get worse?"""

    metric: Metric
    cell: Cell
    members: list[str]
    sign: int
    """Of a gain. Zero if it is only shown."""
    base: float = math.nan
    head: float = math.nan
    reference: float | None = None
    contrast: Contrast | None = None
    """None where there is no noise to go by."""
    problem: str | None = None
    averaged: bool = False
    unit: str = "sample"
    """What is independent, and so what more of would tell more."""
    lacks_replicates: bool = False
    """It has noise, and only one sample a side."""
    is_extra: bool = False
    """It can find a regression, but the others say whether there were samples enough."""
    lean: int = 0
    """Of a mean: how many more targets lost than gained, whatever the size of their numbers."""
    accepted: float | None = None
    """The largest change, head less base, that `accepted.yml` covers; None if it is not named."""
    rounding: Rounding | None = None
    unit_change: UnitChange | None = None
    one_draw: str | None = None
    """What to do about it, if no seed moved any result on either side."""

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
