"""The one rule for what a run found, which of it is worst, and which state follows.

A test is `passed` only if all that it asks to have judged was judged, and nothing is worse.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Change, Comparison, DefinitionEdits
from benchwarden.result.file_phrases import file_finding
from benchwarden.result.files import FileCheck, FileComparison, FileOutcome
from benchwarden.result.finding import Finding, Kind, Place
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.phrases import missed, movement, open_loss, subject
from benchwarden.result.state import Outcome, State, gravest
from benchwarden.words import sentence

MAX_PER_KIND = 100
"""The most findings of one kind that a result lists. Its `metrics` and `changes` have them all."""

_KIND_BY_OUTCOME = {
    Outcome.MISSED: Kind.MISS,
    Outcome.MISSING: Kind.NO_VALUE,
    Outcome.UNDECIDED: Kind.UNDECIDED,
    Outcome.ACCEPTED: Kind.ACCEPTED,
    Outcome.INHERITED: Kind.INHERITED,
}
_KIND_BY_VERDICT: dict[str | None, Kind] = {
    "regressed": Kind.REGRESSION,
    "inconclusive": Kind.UNDECIDED,
    "accepted": Kind.ACCEPTED,
    "improved": Kind.GAIN,
}
_KIND_OF_FILE: dict[FileOutcome, Kind] = {
    "unmatched": Kind.NO_VALUE,
    "changed": Kind.FILE,
    "undecided": Kind.UNDECIDED,
    "no reference": Kind.UNDECIDED,
    "accepted": Kind.ACCEPTED,
}


class RawFinding(NamedTuple):
    """A finding without its text. In a large test, most findings never need one."""

    kind: Kind
    about: Change | MetricValue | FileCheck | str
    size: float | None = None


def rank(
    values: Sequence[MetricValue] = (),
    script_failures: Sequence[str] = (),
    comparison: Comparison | None = None,
    edits: DefinitionEdits | None = None,
    accepted: Sequence[Acceptance] = (),
    files: FileComparison | None = None,
) -> list[RawFinding]:
    """All that was found, the worst first."""
    changes = comparison.changes if comparison else []
    of_changes = [
        RawFinding(_KIND_BY_VERDICT[c.verdict], c, c.size)
        for c in changes
        if c.verdict in _KIND_BY_VERDICT
    ]
    told = {(each.kind.rank, place_of(each.about)) for each in of_changes}
    found = []
    has_own_limits = files or any(each.cutoff is not None for each in values)
    by_cutoffs_alone = edits and edits.is_new and has_own_limits
    if comparison and comparison.base_problem and not by_cutoffs_alone:
        is_accepted = any(entry.base_cannot_run for entry in accepted)
        found.append(RawFinding(Kind.ACCEPTED if is_accepted else Kind.NO_BASE, comparison.reason))
    named = {edit for entry in accepted for edit in entry.edits}
    for edit in edits.unjudged if edits else ():
        of_edit = Kind.ACCEPTED if edit in named else Kind.EDIT
        found.append(RawFinding(of_edit, f"This change {edit}."))
    found += [*(RawFinding(Kind.FAIL, reason) for reason in script_failures), *of_changes]
    for check in files.checks if files else ():
        found.append(RawFinding(_KIND_OF_FILE[check.outcome], check, check.size))
    for value in values:
        kind = _KIND_BY_OUTCOME.get(value.outcome)
        # A regression that also misses its cutoff is one loss, not two.
        if kind and (kind.rank, place_of(value)) not in told:
            found.append(RawFinding(kind, value, value.size))
    if not any(each.kind.state is State.FAILED for each in found):
        found += [
            RawFinding(Kind.UNNOTICED, c, c.unnoticed_size) for c in largest_unnoticed(changes)
        ]
    return sorted(found, key=_order)


def rank_result(result: Result) -> list[RawFinding]:
    parts = (result.comparison, result.goalposts, result.accepted, result.files)
    return rank(result.metrics, result.script_failures, *parts)


def state_of(found: Iterable[RawFinding | Finding]) -> State:
    return gravest([State.PASSED, *filter(None, (each.kind.state for each in found))])


def as_findings(found: Iterable[RawFinding]) -> Iterator[Finding]:
    listed: Counter[Kind] = Counter()
    for each in found:
        listed[each.kind] += 1
        if listed[each.kind] <= MAX_PER_KIND:
            place = place_of(each.about)
            yield Finding(kind=each.kind, text=finding_text(each), place=place, size=each.size)


def finding_text(found: RawFinding) -> str:
    about = found.about
    if isinstance(about, str):
        return about
    if isinstance(about, MetricValue):
        return missed([about])
    if isinstance(about, FileCheck):
        return file_finding(about)
    if found.kind is Kind.UNNOTICED:
        return sentence(f"{open_loss(about)} could go unnoticed")
    if found.kind is Kind.UNDECIDED and not (about.is_row_count and about.problem):
        why = about.problem or "the sampling stopped early"
        question = "still passes" if about.is_case_outcome else "is worse"
        return f"Whether {subject(about)} {question} cannot be told: {why}."
    if about.is_case_outcome:
        return sentence(movement(about))
    return f"{movement(about)}."


def largest_unnoticed(changes: Iterable[Change]) -> list[Change]:
    """The one noisy change that leaves the largest loss open, if any does."""
    noisy = [each for each in changes if each.unnoticed and each.method != "tolerance"]
    # A failure rate of zero always leaves much open, and is seldom what a reader fears.
    of_metrics = [each for each in noisy if not (each.is_failure_rate or each.is_row_count)]
    return [max(of_metrics, key=lambda each: each.unnoticed_size)] if of_metrics else []


def place_of(about: Change | MetricValue | FileCheck | str) -> Place | None:
    if isinstance(about, FileCheck | str):
        return None
    averaged = isinstance(about, Change) and about.averaged
    return Place(variant=about.variant, target=about.target, metric=about.metric, averaged=averaged)


def _order(found: RawFinding) -> tuple[int, bool, float]:
    """Sort by kind, then single targets before averages, which say less, and then by size."""
    averaged = isinstance(found.about, Change) and found.about.averaged
    return found.kind.rank, averaged, -(found.size or 0)
