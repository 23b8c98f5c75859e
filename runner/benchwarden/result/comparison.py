"""The part of a result that compares the head with its base."""

import math
from typing import Literal

from benchwarden.result.base import Model
from benchwarden.science.bounds import Better
from benchwarden.words import counted

Judgement = Literal["regressed", "inconclusive", "accepted", "improved", "unchanged"]
"""The verdicts of a change, the worst first."""

ColumnSummary = Literal["mean", "least", "greatest", "spread", "scatter", "missing"]
"""A number made of a sample's rows. `spread` is their standard deviation, `scatter` the distance
of their mean from the typical sample's, and `missing` the share without a number."""

FAILURE_RATE = "failure rate"
"""The name under which the share of failed samples is compared."""
PASSED = "passed"
"""The metric that every suite has: 1 for a case that passed, and 0 for one that failed."""
ROW_COUNT, CASE_COUNT = "row count", "count of the base's cases"
"""The prefixes of the names under which a sample's numbers of rows are compared."""


def relative(difference: float, *values: float) -> float:
    """A difference as a part of the largest of the values, so that metrics can be compared."""
    return min(abs(difference) / max(*map(abs, values), 1e-300), 2.0)


class FailureCount(Model):
    """How many samples failed, of those that ended in all draws."""

    failed: int
    of: int

    @property
    def text(self) -> str:
        return f"{self.failed:,} of {counted(self.of, 'sample')} failed"


class Change(Model):
    """One metric of one target and variant on both sides, measured on equally many samples."""

    variant: str
    target: str
    metric: str
    averaged: bool = False
    """Whether it is the mean of the metric over all targets, under the target `ALL`."""
    of_case: bool = False
    """Whether the target is a case of a suite."""
    better: Better = "none"
    is_share: bool = False
    """Whether the metric lies between 0 and 1."""
    is_distance: bool = False
    """Whether its values are distances from a reference."""
    base: float | None = None
    head: float | None = None
    interval: tuple[float, float] | None = None
    """A 95% interval for head minus base, not corrected for multiple tests as the verdict is."""
    verdict: Judgement | None = None
    """Null for a metric that is shown and not judged."""
    p_value: float | None = None
    """The probability of a loss at least this large if nothing changed, before any correction."""
    unnoticed: float | None = None
    """The largest loss that these samples do not rule out. Null if it is unknown."""
    tolerance: float | None = None
    """The loss that does not matter, in the metric's units."""
    samples: int = 0
    """The number of samples on each side. For several targets, it is the smallest such number."""
    effective_samples: float | None = None
    """The number of independent rows that a side's amount to. Null unless they are correlated."""
    cleared: bool = False
    """Its sampling stopped early, since a loss as large as the tolerance was ruled out."""
    identical: bool = False
    """Both sides gave the same numbers for it on every seed, so it was not tested."""
    paired: bool = False
    """It was tested on pairs, such as the two samples of each seed."""
    method: Literal["permutation", "t", "tolerance"] | None = None
    """`t` assumes normal noise. `tolerance` is for numbers that have no noise to go by."""
    problem: str | None = None
    """Why the change could not be judged."""
    failures: FailureCount | None = None
    """Null unless some of the head's samples for it failed."""

    @property
    def is_failure_rate(self) -> bool:
        return self.metric == FAILURE_RATE

    @property
    def is_case_outcome(self) -> bool:
        """Whether it tells if a case of a suite passes."""
        return self.of_case and self.metric == PASSED

    @property
    def is_row_count(self) -> bool:
        return self.metric.partition(" for ")[0] in (ROW_COUNT, CASE_COUNT)

    @property
    def size(self) -> float | None:
        """How far it moved, on the scale of a finding's size."""
        return (
            None if self.base is None or self.head is None else self._size_of(self.head - self.base)
        )

    @property
    def is_vague(self) -> bool:
        """Whether its interval is so wide that accepting it could let twice the loss through."""
        low, high = self.interval or (0, 0)
        return high - low > abs((self.head or 0) - (self.base or 0)) / 2

    @property
    def unnoticed_size(self) -> float:
        return self._size_of(self.unnoticed or 0)

    def has_other_head(self, value: float | None) -> bool:
        """Whether the head's `value` against its cutoff is from other samples than this change."""
        if self.head is None or value is None:
            return False
        return not math.isclose(self.head, value, rel_tol=1e-6, abs_tol=1e-12)

    def _size_of(self, difference: float) -> float:
        """Shares are not scaled, so that 0.02 falling to 0 ranks below 0.8 falling to 0.1."""
        values = [1.0] if self.is_share else [self.base or 0, self.head or 0]
        return relative(difference, *values)


class SeedDifference(Model):
    """A seed that gives other rows on the head than on the base."""

    variant: str
    target: str
    seed: int | None
    column: str | None = None
    """The first column that differs. Null if the number of rows does, or if one side failed."""
    commands: tuple[str, str] | None = None
    """The commands that run this seed again on the head and on the base."""
    needs_artifact: bool = False
    """The commands read the results artifact of a workflow."""


class Shift(Model):
    """A printed column whose distribution has moved, for better or for worse."""

    variant: str
    target: str
    column: str
    summary: ColumnSummary
    base: float
    head: float
    """The summary's mean over each side's samples."""
    p_value: float
    """It is corrected for all columns and targets, and may rest on several targets together."""


class Spending(Model):
    """What the comparison cost, and what it saved."""

    samples: int = 0
    """The samples that were run for it, on both sides together."""
    full_samples: int = 0
    """The samples that both sides would have taken without early stops and reuse."""
    reused_samples: int = 0
    """The base's samples that were reused from an earlier run."""
    cpu_hours_saved: float = 0.0
    base_seconds: float | None = None
    head_seconds: float | None = None
    """The mean time of a sample on each side."""
    speedup: float | None = None
    """The base's time over the head's. Null unless this run's own samples differ clearly."""
    base_memory_mb: float | None = None
    head_memory_mb: float | None = None
    """The mean peak memory of a sample on each side."""
    memory_ratio: float | None = None
    """The head's memory over the base's. Null unless the samples differ clearly."""


class Comparison(Model):
    """Whether the head is worse than the base."""

    verdict: Judgement
    reason: str
    """The answer, in a sentence or two of plain text."""
    false_alarm: float
    """The chance of `regressed` when nothing changed, for the whole run."""
    changes: list[Change] = []
    """Regressions first, the largest at the top."""
    behaviour: Literal["identical", "same", "changed"] | None = None
    """Whether the rows are identical by seed, and if not, whether their distribution has moved.
    Null if the samples are too few to say."""
    pairs: int = 0
    """The number of seeds that were compared on both sides."""
    differing_pairs: int = 0
    could_differ: float | None = None
    """For `identical`: the share of all seeds that may still differ, with 97.5% confidence."""
    first_difference: SeedDifference | None = None
    base_repeats: bool | None = None
    """Whether the base gave the same rows when a seed was run again. Null if none was."""
    moved: list[Shift] = []
    """The clearest first."""
    looks: list[int] = []
    """The number of samples per target at each interim analysis, and at the last one."""
    stopped_early: bool = False
    """A regression was certain before all samples had run."""
    samples_needed: int | None = None
    """For `inconclusive`: how many samples per target would decide, if more samples can."""
    base_problem: str | None = None
    """Why the base could not run."""
    own_command: bool = False
    """The base could not run the head's test, and ran its own command."""
    heads_environment: bool = False
    """The base could not run with its own build, packages and variables, and took the head's."""
    recheck: Literal["confirmed", "not confirmed"] | None = None
    """Whether fresh samples of the base confirmed a regression against reused ones."""
    spending: Spending | None = None
    """Null if nothing was run."""

    @property
    def left_open(self) -> bool:
        """Whether an early stop left a value without an answer, or a loss without a clear size."""
        own = (each for each in self.changes if not each.averaged)
        return self.stopped_early and any(
            each.verdict == "inconclusive" or (each.verdict == "regressed" and each.is_vague)
            for each in own
        )


class Edit(Model):
    """A file that says how the test is judged, and that the change edits."""

    path: str
    """The path from the repository's root."""
    kind: Literal["cutoffs", "definition"]
    diff: str
    """A unified diff, cut after 200 lines."""


class DefinitionEdits(Model):
    """How the change edits the test itself."""

    is_new: bool = False
    """The base does not have this test."""
    edits: list[Edit] = []
    unjudged: list[str] = []
    """The edits that leave something unjudged, such as "drops the target 1ia1"."""
    overruled: list[str] = []
    """The edited rules whose base version was applied, such as "the tolerance of x"."""
