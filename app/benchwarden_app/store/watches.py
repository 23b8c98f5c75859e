"""Tables of watched tests and their breakages."""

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
    """The commit and the settings with which a branch's watches were last synchronised."""

    __tablename__ = "surveys"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    branch: Mapped[str] = mapped_column(primary_key=True)
    head: Mapped[str]
    settings: Mapped[bytes]
    problems: Mapped[list[str]] = mapped_column(default=list)
    """Mistakes that keep tests from being watched or observers from being notified."""


class Watch(BaseTable):
    """A test that `rolling` or `on_push` selects, on one platform. It is deleted with the test."""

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
    """The newest commit on which it passed or was accepted."""
    base: Mapped[str | None]
    """The commit that the next rolling run is compared with. A failure never moves it."""
    acceptances: Mapped[list[Acceptance]] = mapped_column(default=list)
    """The accepted changes that still miss their cutoffs, with the accepted size of each."""
    accepted_at: Mapped[datetime | None]

    rolled: Mapped[str | None]
    """The commit of its last rolling run."""
    waiting_since: Mapped[datetime]
    recheck: Mapped[str | None]
    """A commit whose verdict was unclear, which is run again first."""
    cpu_hours: Mapped[float | None]
    """The expected cost of one run."""

    needs_calibration: Mapped[bool] = mapped_column(default=False)
    """Whether it has repeated stochastic failures."""
    drift: Mapped[str | None]
    """A sentence that says what is drifting and how far, if anything is."""

    result: Mapped[StoredResult | None] = relationship()


class BreakageCause(StrEnum):
    PLATFORM = "platform"
    """An `error`, which is not the code's fault."""
    TECHNICAL = "technical"
    STOCHASTIC = "stochastic"
    """The code has not been shown to be any worse."""
    SCIENTIFIC = "scientific"

    @property
    def is_about_results(self) -> bool:
        """Whether the test ran and its results failed."""
        return self in (BreakageCause.STOCHASTIC, BreakageCause.SCIENTIFIC)


class EndReason(StrEnum):
    RECOVERED = "recovered"
    RUNS_AGAIN = "runs again"
    """This failure is over, but the test is still red for another cause."""
    ACCEPTED = "accepted"
    UNWATCHED = "unwatched"
    """The test or its branch was deleted, or the settings no longer pick it."""


class Breakage(BaseTable):
    """A period during which a watched test was red. It is open while `ended_at` is None.

    A test can have several open breakages, as when its build breaks while it has a regression.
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
    cause: Mapped[BreakageCause]
    since: Mapped[datetime]
    result_id: Mapped[int] = mapped_column(ForeignKey(StoredResult.id))
    """The latest failure, which is the one to accept. `state` and `reason` are copied from it."""
    state: Mapped[State]
    reason: Mapped[str]
    regression_id: Mapped[int | None] = mapped_column(ForeignKey(StoredResult.id))
    """The first result that was worse than its base. Meeting the cutoffs does not clear it."""

    first_seen: Mapped[str]
    """The commit under which its @mentions are posted."""
    good: Mapped[str | None]
    bad: Mapped[str | None]
    """The culprit is after `good`, up to `bad`. None if it never passed, or after a force push."""
    awaits_bisection: Mapped[bool] = mapped_column(default=False)
    """Whether its bisection is waiting for a slot or for the budget."""
    bisection_id: Mapped[int | None] = mapped_column(ForeignKey(StoredResult.id))
    """The result whose `bisection` has the commits and their probabilities, also while it runs."""
    answer: Mapped[str | None]
    """`Bisection.answer`, once the bisection has ended."""
    culprit: Mapped[str | None]
    culprit_subject: Mapped[str | None]
    culprit_pull: Mapped[int | None]
    culprit_authors: Mapped[list[str]] = mapped_column(default=list)
    """The author's @handle, mail address, or both."""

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
        """The primary key of its `Watch`, which always exists while the breakage is open."""
        return self.repository_id, self.branch, self.test, self.platform
