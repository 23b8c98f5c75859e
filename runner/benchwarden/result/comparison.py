"""The part of a result that sets the head against its base."""

from typing import Literal

from benchwarden.result.base import Model
from benchwarden.result.state import State
from benchwarden.science.cutoffs import Better

Finding = Literal["regressed", "improved", "unchanged", "inconclusive"]

FAILURE_RATE = "failure rate"
"""The name under which the share of failed samples is compared."""


class Change(Model):
    """One metric of one target and variant on both sides, measured on equally many samples."""

    variant: str
    target: str
    metric: str
    averaged: bool = False
    """It is the mean of the metric over all targets, under the target `ALL`."""
    better: Better = "none"
    base: float | None = None
    head: float | None = None
    interval: tuple[float, float] | None = None
    """A 95% interval for head less base, on its own. The verdict is stricter."""
    verdict: Finding | None = None
    """Null for a metric that is shown and not judged."""
    p_value: float | None = None
    """Of a loss at least this large if nothing changed, before any correction."""
    unnoticed: float | None = None
    """The largest loss that these samples leave open. Null if there is no telling."""
    tolerance: float | None = None
    """The loss that does not matter, in the metric's units."""
    samples: int = 0
    """On each side; of the target with the fewest, where it spans several."""
    cleared: bool = False
    """Its sampling stopped early, since a loss as large as the tolerance was ruled out."""
    method: Literal["permutation", "t", "tolerance"] | None = None
    """`t` assumes normal noise. `tolerance` is for numbers that have no noise to go by."""
    problem: str | None = None
    """Why it cannot be told."""


class Spending(Model):
    """What the comparison cost, and what it did not have to."""

    samples: int = 0
    """Run for it, on both sides."""
    full_samples: int = 0
    """What both sides in full would have been."""
    reused_samples: int = 0
    """Of the base, from an earlier run."""
    cpu_hours_saved: float = 0.0
    base_seconds: float | None = None
    head_seconds: float | None = None
    """The mean time of a sample on each side."""
    speedup: float | None = None
    """The first over the second. Null unless the times of this run's own samples differ clearly."""


class Comparison(Model):
    """Whether the head is worse than the base."""

    verdict: Finding
    reason: str
    """The answer, in a sentence or two of plain text."""
    false_alarm: float
    """The chance of `regressed` when nothing changed, for the whole run."""
    changes: list[Change] = []
    """Regressions first, the most certain at the top."""
    looks: list[int] = []
    """The samples a target at which the data were judged."""
    stopped_early: bool = False
    """A regression was certain before all samples had run."""
    samples_needed: int | None = None
    """For `inconclusive`: the samples a target that would do, if more would."""
    base_problem: str | None = None
    """Why the base could not run."""
    recheck: Literal["confirmed", "not confirmed"] | None = None
    """What fresh samples of the base made of a regression against reused ones."""
    spending: Spending | None = None
    """Null if nothing was run."""


class Edit(Model):
    """A file that says how the test is judged, and that the change edits."""

    path: str
    """From the repository's root."""
    kind: Literal["cutoffs", "definition"]
    diff: str
    """Unified, and cut after 200 lines."""


class Goalposts(Model):
    """What the change does to the test itself."""

    is_new: bool = False
    """The base does not have this test."""
    edits: list[Edit] = []
    old_state: State | None = None
    """The state under the base's cutoffs. Null if they are the same, or cannot be applied."""
    old_reason: str | None = None
