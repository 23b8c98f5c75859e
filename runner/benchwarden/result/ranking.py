"""The one rule for what a run found, which of it is worst, and which state follows.

A test is `passed` only if all that it asks to have judged was judged, and nothing is worse.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Change, Comparison, Goalposts
from benchwarden.result.finding import Finding, Kind, Place
from benchwarden.result.model import MetricValue
from benchwarden.result.state import Outcome, State, gravest
from benchwarden.result.wording import missed, movement, open_loss, subject
from benchwarden.words import sentence

MOST_OF_A_KIND = 100
"""A result lists so many findings of each kind. Its `metrics` and `changes` have them all."""

_OF_A_VALUE = {
    Outcome.MISSED: Kind.MISS,
    Outcome.MISSING: Kind.NO_VALUE,
    Outcome.UNDECIDED: Kind.UNDECIDED,
    Outcome.ACCEPTED: Kind.ACCEPTED,
    Outcome.INHERITED: Kind.INHERITED,
}
_OF_A_CHANGE: dict[str | None, Kind] = {
    "regressed": Kind.REGRESSION,
    "inconclusive": Kind.UNDECIDED,
    "accepted": Kind.ACCEPTED,
    "improved": Kind.GAIN,
}


class Found(NamedTuple):
    """A finding before it is put into words, which most of a large test's never are."""

    kind: Kind
    about: Change | MetricValue | str
    size: float | None = None


def rank(
    values: Sequence[MetricValue],
    script_failures: Sequence[str],
    comparison: Comparison | None = None,
    goalposts: Goalposts | None = None,
    accepted: Sequence[Acceptance] = (),
) -> list[Found]:
    """All that was found, the worst first."""
    changes = comparison.changes if comparison else []
    of_changes = [
        Found(_OF_A_CHANGE[c.verdict], c, c.size) for c in changes if c.verdict in _OF_A_CHANGE
    ]
    told = {(each.kind.rank, place_of(each.about)) for each in of_changes}
    found = [
        *_unfairness(values, comparison, goalposts, accepted),
        *(Found(Kind.FAIL, reason) for reason in script_failures),
        *of_changes,
        # A regression that also misses its cutoff is one loss, not two.
        *(
            each
            for each in _of_values(values)
            if (each.kind.rank, place_of(each.about)) not in told
        ),
    ]
    if not any(each.kind.state is State.FAILED for each in found):
        found += [Found(Kind.UNNOTICED, c, c.unnoticed_size) for c in largest_unnoticed(changes)]
    return sorted(found, key=_order)


def state_of(found: Iterable[Found | Finding]) -> State:
    return gravest([State.PASSED, *filter(None, (each.kind.state for each in found))])


def as_findings(found: Iterable[Found]) -> Iterator[Finding]:
    listed: Counter[Kind] = Counter()
    for each in found:
        listed[each.kind] += 1
        if listed[each.kind] <= MOST_OF_A_KIND:
            place = place_of(each.about)
            yield Finding(kind=each.kind, text=words_for(each), place=place, size=each.size)


def words_for(found: Found) -> str:
    about = found.about
    if isinstance(about, str):
        return about
    if isinstance(about, MetricValue):
        return missed([about])
    if found.kind is Kind.UNNOTICED:
        return sentence(f"{open_loss(about)} could go unnoticed")
    if found.kind is Kind.UNDECIDED and not (about.is_row_count and about.problem):
        why = about.problem or "the sampling stopped early"
        return f"Whether {subject(about)} is worse cannot be told: {why}."
    return f"{movement(about)}."


def largest_unnoticed(changes: Iterable[Change]) -> list[Change]:
    """The one noisy change that leaves the largest loss open, if any does."""
    noisy = [each for each in changes if each.unnoticed and each.method != "tolerance"]
    # A failure rate of zero always leaves much open, and is seldom what a reader fears.
    of_metrics = [each for each in noisy if not (each.is_failure_rate or each.is_row_count)]
    return [max(of_metrics, key=lambda each: each.unnoticed_size)] if of_metrics else []


def place_of(about: Change | MetricValue | str) -> Place | None:
    if isinstance(about, str):
        return None
    averaged = isinstance(about, Change) and about.averaged
    return Place(variant=about.variant, target=about.target, metric=about.metric, averaged=averaged)


def _unfairness(
    values: Sequence[MetricValue],
    comparison: Comparison | None,
    goalposts: Goalposts | None,
    accepted: Sequence[Acceptance],
) -> Iterator[Found]:
    is_new = bool(goalposts and goalposts.is_new)
    by_cutoffs_alone = is_new and any(value.cutoff is not None for value in values)
    if comparison and comparison.base_problem and not by_cutoffs_alone:
        is_accepted = any(entry.base_cannot_run for entry in accepted)
        yield Found(Kind.ACCEPTED if is_accepted else Kind.NO_BASE, comparison.reason)
    named = {edit for entry in accepted for edit in entry.edits}
    for edit in goalposts.unjudged if goalposts else ():
        yield Found(Kind.ACCEPTED if edit in named else Kind.EDIT, f"This change {edit}.")


def _of_values(values: Iterable[MetricValue]) -> Iterator[Found]:
    for value in values:
        if kind := _OF_A_VALUE.get(value.outcome):
            yield Found(kind, value, value.size)


def _order(found: Found) -> tuple[int, bool, float]:
    """One target's figures tell a reader more than an average does."""
    averaged = isinstance(found.about, Change) and found.about.averaged
    return found.kind.rank, averaged, -(found.size or 0)
