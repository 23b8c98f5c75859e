"""Whether acceptances cover a result that was judged without them, as on a watched branch."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from benchwarden.result.acceptance import Acceptance, AcceptedChange
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.file_phrases import what_differs
from benchwarden.result.files import FileCheck
from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.ranked_findings import RawFinding, rank_result, state_of
from benchwarden.result.state import Outcome

ROUNDING = 1e-12
"""Sums in another order, or on another processor, differ by about this share of their size."""


def covers(result: Result, new: Sequence[Acceptance], earlier: Sequence[Acceptance] = ()) -> bool:
    """Whether the entries name every red finding, and none is clearly larger than accepted.

    The base lacks the `new` entries. It has the `earlier` ones, so those cover only missed cutoffs.
    """
    has_crashed = result.samples.failed > result.expected_failures and not result.metrics
    if has_crashed or state_of(rank_result(result)) is not result.state:
        return False
    runs = {entry.run for entry in result.accepted} - {None}
    entries = [*result.accepted, *(entry for entry in new if entry.run not in runs)]

    def is_covered(found: RawFinding) -> bool:
        about, comparison = found.about, result.comparison
        if isinstance(about, MetricValue):
            return covers_miss(about, [*entries, *earlier])
        if isinstance(about, FileCheck):
            return covers_file(about, entries if about.against == "base" else [*entries, *earlier])
        if not (isinstance(about, Change) and comparison and entries != result.accepted):
            return False
        # An accepted loss stops the sampling like any other, and that leaves the rest open.
        is_cut_short = found.kind is Kind.UNDECIDED and comparison.stopped_early
        return (is_cut_short and not about.problem) or covers_change(about, entries, comparison)

    found = rank_result(result.model_copy(update={"accepted": entries}))
    return all(is_covered(each) for each in found if each.kind.state and each.kind.state.exit_code)


def covers_change(
    change: Change, entries: Sequence[Acceptance], comparison: Comparison | None = None
) -> bool:
    """Whether the loss is not clearly beyond the sum of the entries, as in a run that has them."""
    if not (named := accepted_for(change, entries)):
        return False
    if change.base is None or change.head is None:
        return True
    moved = change.head - change.base
    worse = {"higher": -1, "lower": 1}.get(change.better, math.copysign(1, moved))
    tolerance = max(change.tolerance or 0, ROUNDING * max(abs(change.base), abs(change.head)))
    noise = worse * (moved - change.interval[worse < 0]) if change.interval else 0
    count = sum(len(entry.changes) for entry in entries)
    rate = comparison.false_alarm / count if comparison else 0
    accepted = worse * sum(each.up_to for each in named)
    return covers_loss(worse * moved, accepted, tolerance, noise, rate)


def covers_file(check: FileCheck, entries: Sequence[Acceptance]) -> bool:
    """Whether it is an accepted version, or differs in just the same way, as a log with times."""
    difference = check.difference
    change = what_differs(difference) if difference.worst and not difference.problems else None
    named = (file for entry in entries for file in entry.files if file.path == check.path)
    return check.outcome == "changed" and any(
        not file.first and (file.sha256 == check.head or file.change == change) for file in named
    )


def covers_loss(loss: float, accepted: float, tolerance: float, noise: float, rate: float) -> bool:
    """Whether a loss exceeds the accepted one by no more than the tolerance or its noise.

    `noise` is the margin of the 95% interval, which is widened to the false-alarm `rate`, if any.
    """
    widening = -NormalDist().inv_cdf(rate) / 1.96 if 0 < rate < 1 else 1.0
    return loss - max(tolerance, noise * widening) <= max(0.0, accepted)


def covers_miss(value: MetricValue, entries: Sequence[Acceptance]) -> bool:
    """Whether a draw of it lies no further beyond its cutoff than an entry reaches."""
    if value.value is None or value.cutoff is None or value.outcome is Outcome.MISSING:
        return False
    reaches = [
        end
        for each in accepted_for(value, entries)
        if each.base is not None
        for end in (each.base + each.up_to, each.head)
        if end is not None
    ]
    worse = math.copysign(1, value.value - value.cutoff)
    best = min(worse * each for each in (value.value, *value.draws) if each is not None)
    return any(best <= worse * end + ROUNDING * abs(end) for end in reaches)


def accepted_for(
    about: Change | MetricValue, entries: Sequence[Acceptance]
) -> list[AcceptedChange]:
    """What the entries accept for this metric, variant and target."""
    averaged = isinstance(about, Change) and about.averaged
    place = (about.metric, about.variant, about.target, averaged)
    changes = (change for entry in entries for change in entry.changes)
    return [c for c in changes if (c.metric, c.variant, c.target, c.averaged) == place]
