"""The tests that are watched on tracked branches, and what is wrong with them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.state import State
from benchwarden_app.store.base import BaseTable, Id
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredResult

Index(None, StoredResult.repository_id, StoredResult.finished_at)  # for the month's CPU hours


class WatchSync(BaseTable):
    """What a branch's watches were last made from."""

    __tablename__ = "surveys"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    branch: Mapped[str] = mapped_column(primary_key=True)
    head: Mapped[str]
    settings: Mapped[bytes]
    problems: Mapped[list[str]] = mapped_column(default=list)
    """Mistakes that keep tests from being watched or observers from being told, in plain text."""


class Watch(BaseTable):
    """A test that `rolling` or `on_push` picks, on one platform. It goes when the test does."""

    __tablename__ = "watches"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    branch: Mapped[str] = mapped_column(primary_key=True)
    test: Mapped[str] = mapped_column(primary_key=True)
    platform: Mapped[str] = mapped_column(primary_key=True)
    rolling: Mapped[bool]
    owners: Mapped[list[str]] = mapped_column(default=list)
    """Its observers on this branch: mail addresses, @handles and @org/teams."""
    leads: Mapped[list[str]] = mapped_column(default=list)

    result_id: Mapped[int | None] = mapped_column(ForeignKey(StoredResult.id))
    """The verdict on the newest commit that has one. An open `Breakage` overrules its state."""
    ran: Mapped[str | None]
    """The newest commit on which it built and ran."""
    passed: Mapped[str | None]
    """The newest on which it passed, or was accepted."""
    base: Mapped[str | None]
    """What the next rolling run is compared with. No failure moves it."""
    acceptances: Mapped[list[Acceptance]] = mapped_column(default=list)
    """The accepted changes that still miss their cutoffs, and how far they may."""
    accepted_at: Mapped[datetime | None]

    rolled: Mapped[str | None]
    """The commit of its last rolling run."""
    waiting_since: Mapped[datetime]
    recheck: Mapped[str | None]
    """A commit whose verdict was unclear, to be run once more before anything else."""
    cpu_hours: Mapped[float | None]
    """What a run is expected to cost."""

    needs_calibration: Mapped[bool] = mapped_column(default=False)
    """It has repeated stochastic failures."""
    drift: Mapped[str | None]
    """If it is drifting: what and how far, in a sentence of plain text."""

    result: Mapped[StoredResult | None] = relationship()


class Cause(StrEnum):
    PLATFORM = "platform"
    """An `error`, which is not the code's fault."""
    TECHNICAL = "technical"
    STOCHASTIC = "stochastic"
    """The code has not been shown to be any worse."""
    SCIENTIFIC = "scientific"

    @property
    def is_of_science(self) -> bool:
        """The test ran, and its results are what failed."""
        return self in (Cause.STOCHASTIC, Cause.SCIENTIFIC)


class EndReason(StrEnum):
    RECOVERED = "recovered"
    RUNS_AGAIN = "runs again"
    """It gets further than it did, but is still red."""
    ACCEPTED = "accepted"
    UNWATCHED = "unwatched"
    """The test or its branch was deleted, or the settings no longer pick it."""


class Breakage(BaseTable):
    """A time during which a watched test was red. It is broken now if `ended_at` is None.

    A test can have several open ones, as when its build breaks while it has a regression.
    """

    __tablename__ = "breakages"
    __table_args__ = (
        Index(None, "repository_id", "ended_at"),
        Index(None, "repository_id", "branch", "test", "platform"),
    )

    id: Mapped[Id]
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    branch: Mapped[str]
    test: Mapped[str]
    platform: Mapped[str]
    cause: Mapped[Cause]
    since: Mapped[datetime]
    result_id: Mapped[int] = mapped_column(ForeignKey(StoredResult.id))
    """Its latest failure, which is the one to accept. `state` and `reason` are that one's."""
    state: Mapped[State]
    reason: Mapped[str]
    regression_id: Mapped[int | None] = mapped_column(ForeignKey(StoredResult.id))
    """The first result that was worse than its base. If there is one, cutoffs alone cannot tell."""

    first_seen: Mapped[str]
    """The commit under which its @mentions are posted."""
    good: Mapped[str | None]
    bad: Mapped[str | None]
    """The culprit is after `good`, up to `bad`. None if it never passed, or after a force push."""
    awaits_bisection: Mapped[bool] = mapped_column(default=False)
    """It waits for a slot or for the budget."""
    bisection_id: Mapped[int | None] = mapped_column(ForeignKey(StoredResult.id))
    """Whose `result.bisection` has the commits and their probabilities, also while it runs."""
    answer: Mapped[str | None]
    """As `Bisection.answer`, once the search has ended."""
    culprit: Mapped[str | None]
    culprit_subject: Mapped[str | None]
    culprit_pull: Mapped[int | None]
    culprit_authors: Mapped[list[str]] = mapped_column(default=list)
    """As an @handle, a mail address, or both."""

    announced: Mapped[bool] = mapped_column(default=False)
    escalated: Mapped[list[str]] = mapped_column(default=list)
    """The steps of `escalate` that have been taken."""
    ended_at: Mapped[datetime | None]
    ending: Mapped[EndReason | None]

    result: Mapped[StoredResult] = relationship(foreign_keys=result_id)
    regression: Mapped[StoredResult | None] = relationship(foreign_keys=regression_id)
    bisection: Mapped[StoredResult | None] = relationship(foreign_keys=bisection_id)

    @property
    def watch_key(self) -> tuple[int, str, str, str]:
        """For `session.get(Watch, ...)`, which has the owners. An open one always has its watch."""
        return self.repository_id, self.branch, self.test, self.platform
