"""Summarises a commit's results: the roll-up, the comment and the job summary."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from benchwarden.github.checks import (
    RESUME,
    TEXT_BYTES,
    TITLE_BYTES,
    Check,
    Conclusion,
    allows_merging,
    conclusion_of,
    is_abandoned,
)
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.report import failures, markdown
from benchwarden.report.margins import nearest, nearest_first
from benchwarden.report.markdown import edits_alert
from benchwarden.report.markup import code_block, document, link, one_line, reason_text, table, text
from benchwarden.result.state import State
from benchwarden.words import counted, listing

ROLL_UP = "Scientific tests"
COMMENT_MARK = "<!-- benchwarden -->"

_JOB_SUMMARY_BYTES = 1_000_000
_COMMENT_ROWS = 10
_ROLL_UP_ROWS = 30
_PROBLEMS = 5
_FINDINGS = 5
_EDITED_TESTS = 3
_CRASHED_TESTS = 3
_CAUSES = 5


class RollUpCase(Enum):
    """What decides a commit's roll-up."""

    IN_PROGRESS = auto()
    PROBLEM = auto()
    UNAPPROVED = auto()
    PARTIAL_RUN = auto()
    BLOCKING_RESULT = auto()
    ANNOUNCED = auto()
    EARLIER_FAILURE = auto()
    DEBUG_RUN = auto()
    ALLOWED = auto()


def deciding_case(outcome: CommitOutcome) -> RollUpCase:
    """Give the first case that fits. Whatever blocks a merge comes before what allows one."""
    reports = outcome.own_reports
    runs = [report.result.run for report in reports]
    is_green = all(report.result.state.exit_code == 0 for report in reports)
    cases = {
        RollUpCase.IN_PROGRESS: outcome.progress,
        RollUpCase.PROBLEM: outcome.all_problems,
        RollUpCase.UNAPPROVED: outcome.unapproved,
        RollUpCase.PARTIAL_RUN: is_green and any(run.is_partial for run in runs),
        RollUpCase.BLOCKING_RESULT: reports and not allows_merging(conclusion_of(reports[0])),
        RollUpCase.ANNOUNCED: outcome.awaited,
        RollUpCase.EARLIER_FAILURE: outcome.earlier_failures,
        RollUpCase.DEBUG_RUN: any(run.debug for run in runs),
    }
    return next((case for case, fits in cases.items() if fits), RollUpCase.ALLOWED)


def roll_up(outcome: CommitOutcome) -> Check:
    conclusion, title = _verdict(outcome)
    summary = document(_overview(outcome, _ROLL_UP_ROWS), TEXT_BYTES)
    url = next((report.url for report in outcome.own_reports if report.url), outcome.run_url)
    title = one_line(title, TITLE_BYTES)
    return Check(ROLL_UP, conclusion, title, summary, url, queued=outcome.queued)


def comment(outcome: CommitOutcome) -> str:
    blocks = [COMMENT_MARK, _answer(outcome), *_failure_causes(outcome), _heading(outcome)]
    return document([*blocks, *_overview(outcome, _COMMENT_ROWS)], TEXT_BYTES)


def job_summary(outcome: CommitOutcome) -> str:
    blocks = [_heading(outcome), *_overview(outcome, _ROLL_UP_ROWS)]
    for report in outcome.own_reports:
        blocks += [markdown.heading(report.result), *markdown.details(report.result)]
    return document(blocks, _JOB_SUMMARY_BYTES)


def approval_request(commit: str) -> str:
    return (
        "An approval covers one commit of a fork. Someone with write permission must read the "
        f"changes, then add the label or comment `/benchwarden run {commit}`."
    )


def _verdict(outcome: CommitOutcome) -> tuple[Conclusion | None, str]:
    """Give the conclusion and title."""
    reports = outcome.own_reports
    match deciding_case(outcome):
        case RollUpCase.IN_PROGRESS | RollUpCase.ANNOUNCED:
            return None, outcome.progress or "Running"
        case RollUpCase.PROBLEM:
            return "failure", outcome.all_problems[0]
        case RollUpCase.UNAPPROVED:
            return "action_required", "Waiting for approval: this commit comes from a fork"
        case RollUpCase.PARTIAL_RUN:
            return "action_required", "A partial run does not count: run the tests in full"
        case RollUpCase.BLOCKING_RESULT:
            return conclusion_of(reports[0]), _tally(reports)
        case RollUpCase.EARLIER_FAILURE:
            return "failure", f"Not passed on this commit: {listing(outcome.earlier_failures)}"
        case RollUpCase.DEBUG_RUN:
            return "action_required", "A debug run judges nothing: run the tests in full"
        case RollUpCase.ALLOWED:
            is_neutral = not reports or any(report.accepted_by for report in reports)
            return "neutral" if is_neutral else conclusion_of(reports[0]), _tally(reports)


def _tally(reports: list[Report]) -> str:
    """Count the states, as in 'vina failed, 12 tests passed'."""
    groups: dict[str, list[str]] = {}
    for report in reports:
        technical = report.result.state.exit_code == State.ERROR.exit_code
        separator = ": " if technical else " "
        groups.setdefault(separator + _state(report), []).append(report.name)
    parts = [
        f"{names[0] if len(names) == 1 else counted(len(names), 'test')}{state}"
        for state, names in groups.items()
    ]
    return ", ".join(parts) or "No tests were asked for"


def _state(report: Report) -> str:
    return f"accepted by {report.accepted_by}" if report.accepted_by else report.result.state


def _answer(outcome: CommitOutcome) -> str:
    """Quote the worst result, unless something else decides the roll-up."""
    if not (reports := outcome.own_reports):
        return ""
    gravest = min(reports, key=_worst_first)
    conclusion = _verdict(outcome)[0]
    is_decisive = conclusion and allows_merging(conclusion) == allows_merging(
        conclusion_of(gravest)
    )
    if not is_decisive or outcome.all_problems:
        return ""
    result = gravest.result
    answer = f"{markdown.sign(result.state)} **{text(gravest.name)}:** "
    answer += reason_text(result.reason, 1000)
    blocks = [answer, markdown.ranked_findings(result, _FINDINGS), markdown.clues(result)]
    return "\n\n".join(filter(None, blocks))


def _failure_causes(outcome: CommitOutcome) -> Iterator[str]:
    """A test that passed may have lost samples too."""
    reports = [report for report in outcome.own_reports if failures.causes(report.result)]
    for report in reports[:_CRASHED_TESTS]:
        yield markdown.failure_causes(report.result, _CAUSES, report.name)
    if rest := [report.name for report in reports[_CRASHED_TESTS:]]:
        yield f"**Samples also failed in:** {text(listing(rest, limit=20), 2000)}"


def _worst_first(report: Report) -> tuple[int, tuple[float, float]]:
    """Of green results, the one with the narrowest margin is the worst."""
    result = report.result
    margin = None if result.state.exit_code else nearest(result.metrics)
    return result.state.rank, nearest_first(margin)


def _heading(outcome: CommitOutcome) -> str:
    return f"### {ROLL_UP}: {text(_verdict(outcome)[1], TITLE_BYTES)}"


def _overview(outcome: CommitOutcome, rows: int) -> Iterator[str]:
    reports = outcome.own_reports
    yield from (code_block(one_line(problem, 1500)) for problem in outcome.all_problems[:_PROBLEMS])
    if len(outcome.all_problems) > _PROBLEMS:
        yield f"And {counted(len(outcome.all_problems) - _PROBLEMS, 'more problem')}."
    yield from _edit_alerts(reports)
    if reports:
        yield table(["Test", "State", "Why", "Page"], map(_row, reports[:rows]))
    if len(reports) > rows:
        yield f"And {counted(len(reports) - rows, 'more test')}, each with a check of its own."
    yield from _notes(outcome)
    run = f" · {link('workflow run', outcome.run_url)}" if outcome.run_url else ""
    yield f"Commit {text(outcome.commit[:7])}{run}"


def _edit_alerts(reports: list[Report]) -> Iterator[str]:
    """List edited tests before new ones, and each once, on however many platforms it ran."""
    edits = {r.result.test: r.result.goalposts for r in reversed(reports) if r.result.goalposts}
    tests = sorted(edits, key=lambda test: (edits[test].is_new, test))
    yield from (edits_alert(edits[test], test) for test in tests[:_EDITED_TESTS])
    if rest := tests[_EDITED_TESTS:]:
        yield f"**This change also edits or adds:** {text(listing(rest, limit=20), 2000)}"


def _row(report: Report) -> list[str]:
    result = report.result
    state = f"{markdown.sign(result.state)} {text(_state(report))}"
    page = link("report", report.url) if report.url else ""
    # A bar ends a table's cell even inside code.
    why = re.sub(r"(?<!\\)\|", r"\\|", reason_text(result.reason, 400))
    return [text(report.name), state, why, page]


def _notes(outcome: CommitOutcome) -> Iterator[str]:
    if outcome.nothing_asked:
        yield "No tests were asked for. Label the pull request to run them."
    if outcome.unapproved:
        yield outcome.unapproved
    if any(map(is_abandoned, outcome.own_reports)):
        yield f"**Not every test has finished.** {RESUME}"
    for lead, names in [
        ("Asked for:", outcome.awaited),
        ("**Not passed in another run of this commit:**", outcome.earlier_failures),
    ]:
        if names:
            yield f"{lead} {text(listing(names, limit=20), 2000)}"
