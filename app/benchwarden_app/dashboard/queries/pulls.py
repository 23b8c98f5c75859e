"""The open pull requests, and what each waits for. Nothing here calls GitHub."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from benchwarden.report.styles import BLUE, RED, STATE_STYLES, WHITE, StatusStyle
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries.schemas import ApiModel, ApiResult, ApiRun
from benchwarden_app.posts import shown_results
from benchwarden_app.store.repositories import CommitNotice, Pull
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
    State.PASSED: AwaitedStep.NOTHING,
    State.MEASURED: AwaitedStep.NOTHING,
    State.ACCEPTED: AwaitedStep.NOTHING,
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
    pulls = work.rows(Pull, open=True)
    unapproved = {pull.head for pull in pulls if pull.awaits_approval}
    found = [_status(work, pull, pull.head in unapproved) for pull in pulls]
    last = {AwaitedStep.NOTHING: 1, AwaitedStep.LABEL: 2}
    return sorted(found, key=lambda each: (last.get(each.waits_for, 0), each.since))


def _status(work: Work, pull: Pull, is_unapproved: bool) -> OpenPull:
    """The cases are in the order in which they decide the roll-up check."""
    shown, notice = OpenPull.of(pull), work.row(CommitNotice, pull.head)
    results = sorted(shown_results(work, pull.head), key=lambda each: each.state.rank)
    shown.results = list(map(ApiResult.of, results))
    shown.problems = list(dict.fromkeys(notice.problems.values())) if notice else []
    if live := {each.run for each in results if each.run.status is not RunStatus.FINISHED}:
        run = min(live, key=lambda run: (list(AwaitedStep).index(_wait_of(run)[0]), run.id))
        shown.run = ApiRun.of(run)
        shown.waits_for, shown.since = _wait_of(run)
    elif shown.problems:
        shown.waits_for = AwaitedStep.SETTINGS
    elif is_unapproved:
        shown.waits_for = AwaitedStep.APPROVAL
    elif results:
        shown.waits_for = _AFTER.get(results[0].state, AwaitedStep.RE_RUN)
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
