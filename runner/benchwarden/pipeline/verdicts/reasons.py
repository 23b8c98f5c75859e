"""The sentences that say why a test has its state. The first gives the worst finding."""

from collections.abc import Sequence

from benchwarden.definitions.cutoffs.table import REST
from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.verdicts.failures import count_expected
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.acceptance_rules import accepted_reason
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.file_phrases import files_agree, why_files_decide
from benchwarden.result.files import FileCheck, FileComparison
from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue
from benchwarden.result.phrases import DEPENDENCY_EDIT, MIXED_UNITS, missed, subject
from benchwarden.result.ranked_findings import RawFinding, finding_text
from benchwarden.result.state import Outcome, State
from benchwarden.tables.formats.junit import PASSED
from benchwarden.words import counted, failures, listing


def reason_for(
    state: State,
    found: Sequence[RawFinding],
    test: Definition,
    journal: JournalState,
    values: Sequence[MetricValue],
    comparison: Comparison | None,
    accepted: Sequence[Acceptance],
    files: FileComparison | None,
) -> str:
    deciding = [each for each in found if each.kind.state is state]
    if state is State.MEASURED:
        return "There are no cutoffs to judge the metrics by."
    if state is State.PASSED:
        reason = _why_passed(test, journal, values, comparison)
        return _with_files(reason, files, values) if files else reason
    if state is State.ACCEPTED:
        return accepted_reason(accepted, [finding_text(each) for each in deciding])
    first = deciding[0]
    unfair = [
        each for each in found if each.kind in (Kind.NO_BASE, Kind.EDIT) and each is not first
    ]
    more = f" It has {counted(len(unfair) - 1, 'more such edit')}." if unfair[1:] else ""
    also = f" {finding_text(unfair[0])}{more}" if unfair else ""
    if isinstance(first.about, MetricValue):
        misses = [each.about for each in deciding if isinstance(each.about, MetricValue)]
        return _why_missed(misses, test) + also
    if isinstance(first.about, FileCheck):
        checks = [each.about for each in deciding if isinstance(each.about, FileCheck)]
        return why_files_decide([e for e in checks if e.outcome == first.about.outcome]) + also
    if isinstance(first.about, Change) and comparison:
        return comparison.reason + also + _how_to_mute(first.about, test)
    if not isinstance(first.about, str):
        return finding_text(first)
    if first.kind is Kind.EDIT and DEPENDENCY_EDIT in first.about:
        file = first.about.partition(DEPENDENCY_EDIT)[2].removesuffix(".")
        also += (
            f" The test names no environment, so that was not judged. Put {_line_for(file)} into "
            "benchwarden.yml, or `environment: none` if the machine's own is meant."
        )
    elif first.kind is Kind.EDIT:
        also += " What the base judged there is no longer judged."
    return first.about + also


def _how_to_mute(change: Change, test: Definition) -> str:
    """A row with nothing but `-` was probably meant to set its target aside."""
    name, rows = change.target, test.cutoffs.rows if test.cutoffs else {}
    row = rows.get((name, change.variant)) or rows.get((name, REST))
    judged = test.targets.keys() - test.muted - test.newly_muted
    if not row or row.amounts or not {name} < judged:
        return ""
    return (
        " A - in `cutoffs` does not keep a target out of a comparison. "
        f"To show {name} without judging it, first merge `muted: [{name}]` into test.yml."
    )


def _line_for(file: str) -> str:
    """The setting that installs what the file declares."""
    if file in ("setup.py", "setup.cfg"):
        return '`install: [.]`, or `install: [".[EXTRA]"]` for an extra,'
    extra = ', with `install: [".[EXTRA]"]` for an extra,' * (file == "pyproject.toml")
    return f"`environment: {file}`{extra}"


def _with_files(reason: str, files: FileComparison, values: Sequence[MetricValue]) -> str:
    if (agree := files_agree(files)) in reason:
        return reason
    return f"{reason} {agree}" if any(each.passed is not None for each in values) else agree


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
    if allowance.number and first.outcome is Outcome.MISSED:
        return f"{missed(values)} The test allows misses on {allowance} of its targets."
    return missed(values)


def _why_passed(
    test: Definition,
    journal: JournalState,
    values: Sequence[MetricValue],
    comparison: Comparison | None,
) -> str:
    judged = [value for value in values if value.passed is not None]
    inherited = [subject(value) for value in judged if value.outcome is Outcome.INHERITED]
    names = listing(inherited, limit=3)
    shared = f" {names} missed the cutoff, as on the base." if inherited else ""
    if comparison and any(each.verdict and not each.is_failure_rate for each in comparison.changes):
        return comparison.reason + shared
    if inherited:
        return f"No cutoff is newly missed.{shared}"
    if judged and comparison and comparison.base_problem:
        return f"{_met(judged)} The test is new, and the base cannot run it."
    if judged:
        return _met(judged)
    if cases := test.keys.read.is_suite and sum(each.metric == PASSED for each in values):
        return f"{counted(cases, 'case')} passed, and none failed."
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
