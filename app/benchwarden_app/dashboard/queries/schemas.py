"""The models that the JSON API returns and the pages display."""

from collections import Counter
from datetime import date, datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from benchwarden.report.styles import GREY, RED, STATE_STYLES, WHITE, StatusStyle
from benchwarden.result.state import State
from benchwarden_app.store.runs import RunKind, RunStatus
from benchwarden_app.store.watches import BreakageCause, EndReason

NOT_RUN = StatusStyle("Not run yet", "…", WHITE)
NO_RUNNER = StatusStyle("No runner yet", "…", WHITE)
NO_WORSE = StatusStyle("No worse", "○", GREY)
BISECTED = StatusStyle("Bisected", "○", GREY)
CULPRIT = StatusStyle("Culprit", "✗", RED)


class ApiModel(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    @classmethod
    def of(cls, row: object) -> Self:
        return cls.model_validate(row)


class ApiRepository(ApiModel):
    name: str
    """The full name, OWNER/NAME."""
    default_branch: str
    private: bool
    active: bool
    """Whether the App is installed on it. If not, only its history is left."""


class ApiAcceptance(ApiModel):
    """Who said that a change is intended, and why."""

    by: str | None
    """Null for an entry of accepted.yml that names nobody."""
    reason: str
    date: date | None

    @property
    def credit(self) -> str:
        return f"by {self.by}" if self.by else "in accepted.yml"


class ApiResult(ApiModel):
    """One test of one run."""

    id: int
    """Its page is /results/ID/."""
    test: str
    platform: str
    """Empty if none is declared."""
    head: str
    base: str | None
    """The commit that it was compared with. Then a pass says only that it is no worse."""
    has_bad_base: bool
    """Whether that base has turned out not to be a good commit."""
    state: State
    reason: str
    cpu_hours: float
    accepted_by: str | None
    """Who accepted its failure as intended."""
    accepted: list[ApiAcceptance]
    """If it is accepted, what covers it, which may be the acceptance of another result."""
    finished_at: datetime | None

    @property
    def is_moot(self) -> bool:
        """Whether it is green only against a bad base."""
        return self.has_bad_base and not self.state.exit_code

    @property
    def style(self) -> StatusStyle:
        return NO_WORSE if self.is_moot else STATE_STYLES[self.state]


class ApiRun(ApiModel):
    """Some tests of one commit on one platform."""

    id: int
    kind: RunKind
    status: RunStatus
    platform: str
    head: str
    base: str | None
    """The commit that it is compared with. When bisecting, the good commit."""
    branch: str | None
    pull_request: int | None
    trusted: bool
    requested_by: str | None
    expected_at: datetime | None
    """The expected start, while it is queued."""
    queued_at: datetime
    started_at: datetime | None
    """When it got a slot."""
    awaits_runner_since: datetime | None
    """Since when it has held a slot with a job that no runner has taken."""
    running_since: datetime | None
    """When a runner first took it, while it is running."""
    finished_at: datetime | None
    results: list[ApiResult]

    @property
    def live_style(self) -> StatusStyle:
        """The style of an unfinished run."""
        return NO_RUNNER if self.awaits_runner_since else STATE_STYLES[State(self.status)]

    def style_of(self, result: ApiResult) -> StatusStyle:
        is_answer = self.kind is RunKind.BISECT and result.state is State.MEASURED
        return BISECTED if is_answer else result.style

    @property
    def tally(self) -> Counter[StatusStyle]:
        return Counter(map(self.style_of, sorted(self.results, key=lambda each: each.state.rank)))


class ApiBreakage(ApiModel):
    """A period during which a watched test was red."""

    test: str
    branch: str
    platform: str
    state: State
    reason: str
    cause: BreakageCause
    since: datetime
    ended_at: datetime | None
    """Null while it is broken."""
    ending: EndReason | None
    owners: list[str] = Field(default_factory=list)
    """Its observers, the leads first. Without write access, an address is `[mail address]`."""
    result_id: int
    """The id of its latest failure."""
    good: str | None
    bad: str | None
    """The culprit is after `good`, up to this commit."""
    awaits_bisection: bool
    bisection_id: int | None
    """The id of the bisection's result."""
    answer: str | None
    """The bisection's answer, once it has ended."""
    culprit: str | None
    culprit_subject: str | None
    culprit_pull: int | None
    culprit_authors: list[str]


class WatchStatus(ApiModel):
    """The status of a watched test on its branch."""

    test: str
    branch: str
    platform: str
    state: State | None = None
    """Null until it has run. A test that is still broken keeps its failure's state."""
    accepted: bool = False
    """Whether its latest result did not pass but was accepted."""
    activity: RunStatus | None = None
    """The status of its unfinished run, if it has one: `queued` until a runner takes the job."""
    result: ApiResult | None
    """The verdict on the newest commit that has one."""
    owners: list[str]
    needs_calibration: bool
    """Whether it has repeated stochastic failures."""
    drift: str | None
    """What is drifting, and how far."""

    @property
    def style(self) -> StatusStyle:
        if self.accepted:
            return STATE_STYLES[State.ACCEPTED]
        return STATE_STYLES[self.state] if self.state else NOT_RUN

    @property
    def acceptance(self) -> ApiAcceptance | None:
        entries = self.result.accepted if self.accepted and self.result else []
        return entries[-1] if entries else None


class ApiCommit(ApiModel):
    sha: str
    parent: str | None
    message: str
    author: str
    committer: str
    committed_at: datetime
    pull_request: int | None
    """The pull request that was merged as this commit."""
    states: dict[State, int] = Field(default_factory=dict)
    """How many tests have each state, the worst first. Not every comparison gives a state."""
    culprit_of: list[str] = Field(default_factory=list)
    """The tests that bisecting found it to have broken."""
    bisected_for: list[str] = Field(default_factory=list)
    """The broken tests whose bisection has sampled it."""
    remarks: int = 0

    @property
    def finding(self) -> StatusStyle | None:
        if self.culprit_of:
            return CULPRIT
        return BISECTED if self.bisected_for and not self.states else None

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class ApiComment(ApiModel):
    """A person's comment on a commit."""

    id: int
    login: str
    text: str
    written_at: datetime


class CommitDetails(ApiModel):
    """A commit with its runs and comments."""

    sha: str
    commit: ApiCommit | None
    """Null unless it is in the history of a tracked branch."""
    runs: list[ApiRun]
    remarks: list[ApiComment]


class CpuUsage(ApiModel):
    platform: str | None
    """Null for all platforms together."""
    used: float
    """CPU hours of this calendar month, in UTC."""
    limit: float | None
    """The monthly budget."""


class PlatformQueue(ApiModel):
    """A platform and its queue."""

    name: str
    executor: str
    runs_on: list[str]
    slots: int
    running: list[ApiRun]
    queued: list[ApiRun]
    """The waiting runs, in the order of the queue."""


class QueueStatus(ApiModel):
    platforms: list[PlatformQueue]
    cpu_hours: list[CpuUsage]
