"""The sentences that say why a test has its state. The first gives the worst finding."""

from collections.abc import Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.verdicts.failures import count_expected
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue
from benchwarden.result.phrases import MIXED_UNITS, missed, subject
from benchwarden.result.ranked_findings import RawFinding, finding_text
from benchwarden.result.state import Outcome, State
from benchwarden.words import counted, failures, listing, sentence


def reason_for(
    state: State,
    found: Sequence[RawFinding],
    test: Definition,
    journal: JournalState,
    values: Sequence[MetricValue],
    comparison: Comparison | None,
    accepted: Sequence[Acceptance],
) -> str:
    deciding = [each for each in found if each.kind.state is state]
    if state is State.MEASURED:
        return "There are no cutoffs to judge the metrics by."
    if state is State.PASSED:
        return _why_passed(test, journal, values, comparison)
    if state is State.ACCEPTED:
        why = " ".join(dict.fromkeys(sentence(entry.reason) for entry in accepted))
        more = (
            f" So {'are' if deciding[2:] else 'is'} {counted(len(deciding) - 1, 'other finding')}."
        )
        return f"{why} This is accepted: {finding_text(deciding[0])}{more * bool(deciding[1:])}"
    first = deciding[0]
    unfair = [
        each for each in found if each.kind in (Kind.NO_BASE, Kind.EDIT) and each is not first
    ]
    more = f" It has {counted(len(unfair) - 1, 'more such edit')}." * bool(unfair[1:])
    also = f" {finding_text(unfair[0])}{more}" if unfair else ""
    if isinstance(first.about, MetricValue):
        return (
            _why_missed([e.about for e in deciding if isinstance(e.about, MetricValue)], test)
            + also
        )
    if isinstance(first.about, Change) and comparison:
        return comparison.reason + also
    unjudged = " What the base judged there is no longer judged." * (first.kind is Kind.EDIT)
    return first.about + also + unjudged if isinstance(first.about, str) else finding_text(first)


def _why_missed(values: Sequence[MetricValue], test: Definition) -> str:
    first, allowance = values[0], test.keys.allowed_misses
    if test.keys.model and first.outcome is Outcome.MISSING:
        # A group with a failed check has no value, and its problem names the check.
        _, *others = dict.fromkeys(value.target for value in values)
        more = f" Also failed: {listing(others, limit=3)}." if others else ""
        return f"{first.target}: {first.problem}.{more}"
    if (first.problem or "").startswith(MIXED_UNITS):
        return missed([first])
    if first.cutoff is None and first.value is not None:
        return f"{missed([first])} Add one, with - for no cutoff."
    if first.cutoff is None and first.outcome is Outcome.UNDECIDED:
        fix = "It has no cutoff, so look at the samples, then fix the metric or the code."
        return f"{missed([first])} {fix}"
    is_beyond = allowance.number and first.outcome is Outcome.MISSED
    return missed(values) + f" The test allows misses on {allowance} of its targets." * bool(
        is_beyond
    )


def _why_passed(
    test: Definition,
    journal: JournalState,
    values: Sequence[MetricValue],
    comparison: Comparison | None,
) -> str:
    judged = [value for value in values if value.passed is not None]
    inherited = [subject(value) for value in judged if value.outcome is Outcome.INHERITED]
    shared = f" {listing(inherited, limit=3)} missed the cutoff, as on the base." * bool(inherited)
    if comparison and any(each.verdict and not each.is_failure_rate for each in comparison.changes):
        return comparison.reason + shared
    if inherited:
        return f"No cutoff is newly missed.{shared}"
    if judged:
        is_new = comparison and comparison.base_problem
        return _met(judged) + " The test is new, and the base cannot run it." * bool(is_new)
    counts, expected = journal.counts, count_expected(journal)
    if counts.failed:
        allowed = ", which the test allows" if counts.failed > expected else ""
        failed = failures(counts.failed, expected)
        return f"{counted(counts.done, 'sample')} succeeded and {failed}{allowed}."
    ran = [
        counted(n, noun)
        for n, noun in ((counts.done, "sample"), (len(test.scripts), "script"))
        if n
    ]
    return f"{' and '.join(ran)} ran, and none failed."


def _met(judged: Sequence[MetricValue]) -> str:
    excused = dict.fromkeys(value.target for value in judged if value.outcome is Outcome.EXCUSED)
    if excused:
        count = sum(bool(value.passed) for value in judged)
        reason = f"{count:,} of {len(judged):,} cutoffs were met. "
        reason += f"{listing(excused)} missed, which the test allows."
    else:
        reason = f"All {len(judged):,} cutoffs were met." if judged[1:] else "The cutoff was met."
    if lucky := [subject(value) for value in judged if value.outcome is Outcome.STOCHASTIC]:
        reason += f" {listing(lucky, limit=3)} missed once and passed in a second draw."
    return reason
