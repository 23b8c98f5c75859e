"""Runs, their legs and their results."""

import zlib
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from benchwarden.report.markup import one_line
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.accepting import acceptance_of, with_accepted
from benchwarden.result.model import Result, RunInfo
from benchwarden.result.state import State
from benchwarden.result.upgrade import parse_result
from benchwarden_app.store.base import BaseTable, Id
from benchwarden_app.store.repositories import Repository

INTENDED = "The change is intended"
"""The reason of someone who accepts a result and gives none."""


class RunKind(StrEnum):
    """Listed in the order of the queue."""

    MERGE_QUEUE = "merge queue"
    PULL_REQUEST = "pull request"
    MANUAL = "manual"
    PUSH = "push"
    ROLLING = "rolling"
    BISECT = "bisect"

    @property
    def priority(self) -> int:
        """0 goes first."""
        return list(RunKind).index(self)

    @property
    def is_background(self) -> bool:
        """Nobody waits for it: it has no checks, and its jobs give way in the cluster."""
        return self in (RunKind.ROLLING, RunKind.BISECT)


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    """It holds a slot, also between its legs."""
    FINISHED = "finished"


class StoredRun(BaseTable):
    """Some tests of one commit on one platform."""

    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "repository_id", "status", "platform", "finished_at"),
        Index(None, "repository_id", "head"),
        Index(None, "repository_id", "pull_request"),
    )

    id: Mapped[Id]
    key: Mapped[str] = mapped_column(unique=True)
    """Its `--id` on the cluster."""
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    kind: Mapped[RunKind]
    platform: Mapped[str]
    """Empty if the settings declare none."""
    head: Mapped[str]
    """When bisecting, the bad commit."""
    base: Mapped[str | None]
    """When bisecting, the good commit."""
    branch: Mapped[str | None]
    """None for a pull request."""
    pull_request: Mapped[int | None]
    trusted: Mapped[bool]
    requested_by: Mapped[str | None]
    label: Mapped[str | None]
    """The label that asked for it, if one did."""
    status: Mapped[RunStatus] = mapped_column(default=RunStatus.QUEUED)
    stopping: Mapped[bool] = mapped_column(default=False, index=True)
    """It was cancelled, and the cluster has yet to confirm that nothing of it is left."""
    place: Mapped[int | None]
    """In the queue, as its check shows it; 1 is next."""
    expected_at: Mapped[datetime | None]
    """When it should start, as its check shows it."""
    queued_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    legs: Mapped[list["Leg"]] = relationship(order_by="Leg.number")
    results: Mapped[list["StoredResult"]] = relationship(
        back_populates="run", order_by="StoredResult.test"
    )


class Leg(BaseTable):
    """One workflow run. It is on record before it is dispatched."""

    __tablename__ = "legs"

    run_id: Mapped[int] = mapped_column(ForeignKey(StoredRun.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    cancels: Mapped[bool]
    created_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    """Of the last dispatch that may have taken effect."""
    workflow_run: Mapped[int | None]
    ended_at: Mapped[datetime | None]


class StoredResult(BaseTable):
    """One test of one run. It exists from the start, so that none can go missing."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("run_id", "test"),
        Index(None, "repository_id", "branch", "test", "platform", "finished_at"),
    )

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey(StoredRun.id))
    test: Mapped[str]
    # These four are the run's, so that a test's history needs no join.
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    branch: Mapped[str | None]
    platform: Mapped[str]
    head: Mapped[str]
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    reason: Mapped[str] = mapped_column(default="")
    cpu_hours: Mapped[float] = mapped_column(default=0.0)
    document: Mapped[str | None] = mapped_column(deferred=True)
    """The last `result.json` that arrived, validated."""
    report_url: Mapped[str | None]
    """Of the run's page on GitHub, which expires."""
    acceptances: Mapped[list[Acceptance]] = mapped_column(
        default=list, server_default="[]", deferred=True
    )
    """What the App has accepted it by. `document` keeps the verdict that it arrived with."""
    accepted_by: Mapped[str | None]
    accepted_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    run: Mapped[StoredRun] = relationship(back_populates="results")

    @property
    def is_resumable(self) -> bool:
        """It has ended without a scientific verdict."""
        return self.state.is_technical or self.state is State.CANCELLED

    @property
    def result(self) -> Result:
        """What the test reported, if anything, under the App's own record of its run and state."""
        run = self.run
        info: dict[str, object] = {"id": run.key, "trusted": run.trusted}
        info |= {"platform": run.platform or None}
        known = {"test": self.test, "state": self.state, "reason": self.reason}
        if self.document is None:
            info |= {"head": run.head, "base": run.base, "started": run.queued_at}
            return Result.model_validate(known | {"run": RunInfo.model_validate(info)})
        told = parse_result(self.document.encode())
        told = told.model_copy(update={"test": self.test, "run": told.run.model_copy(update=info)})
        if self.state is State.ACCEPTED and told.state.exit_code:
            return with_accepted(told, self.acceptances or [self._unrecorded(told)])
        # The column holds only the start of a long reason, and the next command is at its end.
        if self.reason.endswith("…") and told.reason.startswith(self.reason[:-1]):
            del known["reason"]
        return told.model_copy(update=known)

    def accept(self, entries: list[Acceptance]) -> None:
        self.acceptances, self.state = entries, State.ACCEPTED
        self.reason = one_line(self.result.reason, 2000)

    def _unrecorded(self, told: Result) -> Acceptance:
        """Earlier versions stored only who accepted a result, and when."""
        day = (self.accepted_at or self.run.queued_at).date()
        return acceptance_of(told, INTENDED, day, self.accepted_by or "unknown")


class StoredFile(BaseTable):
    """A result's `index.html` or `samples.csv`. The code under test wrote it."""

    __tablename__ = "files"

    result_id: Mapped[int] = mapped_column(ForeignKey(StoredResult.id), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    compressed: Mapped[bytes]

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.compressed)

    @content.setter
    def content(self, content: bytes) -> None:
        self.compressed = zlib.compress(content)
