"""The open pull requests, and what each waits for. Nothing here calls GitHub."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from benchwarden.github.rollup import RollUpCase, deciding_case
from benchwarden.report.styles import BLUE, RED, STATE_STYLES, WHITE, StatusStyle
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries.schemas import ApiModel, ApiResult, ApiRun
from benchwarden_app.posts import outcome_in_outline, shown_results
from benchwarden_app.store.repositories import Pull
from benchwarden_app.store.runs import RunStatus, StoredResult, StoredRun


class AwaitedStep(StrEnum):
    RUNNER = "runner"
    TESTS = "tests"
    SLOT = "slot"
    SETTINGS = "settings"
    APPROVAL = "approval"
    DECISION = "decision"
    FIX = "fix"
    RE_RUN = "re-run"
    NOTHING = "nothing"
    LABEL = "label"


_STYLES = {
    AwaitedStep.SETTINGS: StatusStyle("Cannot start", "!", RED),
    AwaitedStep.APPROVAL: StatusStyle("Not approved", "?", BLUE),
    AwaitedStep.LABEL: StatusStyle("Not tested", "–", WHITE),
}
_AFTER = {
    State.FAILED: AwaitedStep.DECISION,
    State.INCONCLUSIVE: AwaitedStep.DECISION,
    State.BUILD_FAILED: AwaitedStep.FIX,
    State.SCRIPT_FAILED: AwaitedStep.FIX,
}


class OpenPull(ApiModel):
    """An open pull request, with the state of its newest commit."""

    number: int
    title: str
    author: str
    from_fork: bool
    head: str
    waits_for: AwaitedStep = AwaitedStep.LABEL
    since: datetime = Field(validation_alias="head_seen_at")
    """When that wait began. For a label, an approval or settings, when the App saw the commit."""
    run: ApiRun | None = None
    """The unfinished run that it waits for."""
    problems: list[str] = Field(default_factory=list)
    """Why tests could not be queued."""
    results: list[ApiResult] = Field(default_factory=list)
    """The results behind its checks, the worst first."""

    @property
    def style(self) -> StatusStyle:
        if self.run:
            return self.run.live_style
        return _STYLES.get(self.waits_for) or STATE_STYLES[self.results[0].state]


def open_pulls(work: Work) -> list[OpenPull]:
    """Those that are held up come first, and among them the one that has waited longest."""
    found = [_status(work, pull) for pull in work.rows(Pull, open=True)]
    last = {AwaitedStep.NOTHING: 1, AwaitedStep.LABEL: 2}
    return sorted(found, key=lambda each: (last.get(each.waits_for, 0), each.since))


def _status(work: Work, pull: Pull) -> OpenPull:
    results = sorted(shown_results(work, pull.head), key=lambda each: each.state.rank)
    shown, outcome = OpenPull.of(pull), outcome_in_outline(work, pull.head, results)
    shown.results, shown.problems = list(map(ApiResult.of, results)), outcome.all_problems
    match deciding_case(outcome):
        case RollUpCase.IN_PROGRESS:
            live = {each.run for each in results if each.run.status is not RunStatus.FINISHED}
            run = min(live, key=lambda run: (list(AwaitedStep).index(_wait_of(run)[0]), run.id))
            shown.run = ApiRun.of(run)
            shown.waits_for, shown.since = _wait_of(run)
        case RollUpCase.PROBLEM:
            shown.waits_for = AwaitedStep.SETTINGS
        case RollUpCase.UNAPPROVED:
            shown.waits_for = AwaitedStep.APPROVAL
        case other if results:
            remedy = _AFTER.get(results[0].state, AwaitedStep.RE_RUN)
            shown.waits_for = AwaitedStep.NOTHING if other is RollUpCase.ALLOWED else remedy
            shown.since = _last_change(results) or shown.since
    return shown


def _wait_of(run: StoredRun) -> tuple[AwaitedStep, datetime]:
    if run.status is RunStatus.QUEUED:
        return AwaitedStep.SLOT, run.queued_at
    if since := run.awaits_runner_since:
        return AwaitedStep.RUNNER, since
    return AwaitedStep.TESTS, run.running_since or run.queued_at


def _last_change(results: Sequence[StoredResult]) -> datetime | None:
    times = (each.accepted_at or each.finished_at for each in results)
    return max(filter(None, times), default=None)
