"""Tables of runs, their legs and their results."""

import zlib
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.report.markup import clip, one_line
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.acceptance_rules import acceptance_of, with_accepted
from benchwarden.result.model import Result, RunInfo
from benchwarden.result.state import State
from benchwarden.result.upgrade import parse_result
from benchwarden.words import legible
from benchwarden_app.store.base import BaseTable, Id
from benchwarden_app.store.repositories import Repository

INTENDED = "The change is intended"
"""The default reason for accepting a result."""
LONG_WAIT_FOR_RUNNER = timedelta(minutes=10)
REASON_BYTES = 2000


class RunKind(StrEnum):
    """Why a run was queued, from the highest priority to the lowest."""

    MERGE_QUEUE = "merge queue"
    PULL_REQUEST = "pull request"
    MANUAL = "manual"
    PUSH = "push"
    ROLLING = "rolling"
    BISECT = "bisect"

    @property
    def priority(self) -> int:
        """The rank in the queue, where 0 goes first."""
        return list(RunKind).index(self)

    @property
    def is_background(self) -> bool:
        """A background run posts no checks, and its cluster jobs have a low priority."""
        return self in BACKGROUND


BACKGROUND = (RunKind.ROLLING, RunKind.BISECT)


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    """The run holds a slot, also between its legs."""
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
    """The run's `--id` on the cluster."""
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
    """The label that requested the run, if any."""
    status: Mapped[RunStatus] = mapped_column(default=RunStatus.QUEUED)
    stopping: Mapped[bool] = mapped_column(default=False, index=True)
    """The run was cancelled, and the cluster has not yet confirmed that its jobs are gone."""
    place: Mapped[int | None]
    """The position in the queue that its check shows, where 1 is next."""
    expected_at: Mapped[datetime | None]
    """The expected start that its check shows."""
    queued_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    legs: Mapped[list["Leg"]] = relationship(order_by="Leg.number")
    results: Mapped[list["StoredResult"]] = relationship(
        back_populates="run", order_by="StoredResult.test"
    )

    @property
    def awaits_runner_since(self) -> datetime | None:
        """Since when it has held a slot with a job that no runner has taken."""
        if self.status is not RunStatus.RUNNING:
            return None
        if not (legs := self._current_legs):
            return self.started_at
        return None if legs[-1].taken_at or legs[-1].ended_at else legs[-1].created_at

    @property
    def running_since(self) -> datetime | None:
        """When a runner first took it, while it is running."""
        if self.status is not RunStatus.RUNNING or not (legs := self._current_legs):
            return None
        # A short leg may have ended before the App saw it running.
        return legs[0].created_at if legs[0].ended_at and not legs[0].taken_at else legs[0].taken_at

    @property
    def _current_legs(self) -> list["Leg"]:
        """The legs since it last left the queue."""
        return [leg for leg in self.legs if self.started_at and leg.created_at >= self.started_at]

    @property
    def has_chosen_base(self) -> bool:
        """Whether it is a comparison by hand. That is about two commits, and the state of none."""
        return self.kind is RunKind.MANUAL and self.base is not None

    @property
    def has_checks(self) -> bool:
        return not (self.kind.is_background or self.has_chosen_base)


class Leg(BaseTable):
    """One workflow run of a run. It is stored before it is dispatched."""

    __tablename__ = "legs"

    run_id: Mapped[int] = mapped_column(ForeignKey(StoredRun.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    cancels: Mapped[bool]
    created_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    """The time of the last dispatch that may have taken effect."""
    workflow_run: Mapped[int | None]
    taken_at: Mapped[datetime | None]
    """When the App first saw that a runner had taken it."""
    ended_at: Mapped[datetime | None]


class StoredResult(BaseTable):
    """One test of one run. The row is created with the run, so that no test can go missing."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("run_id", "test"),
        Index(None, "repository_id", "branch", "test", "platform", "finished_at"),
    )

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey(StoredRun.id))
    test: Mapped[str]
    # These four are copied from the run, so that a test's history needs no join.
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    branch: Mapped[str | None]
    """None for a comparison by hand too, which is in no branch's history."""
    platform: Mapped[str]
    head: Mapped[str]
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    reason: Mapped[str] = mapped_column(default="")
    cpu_hours: Mapped[float] = mapped_column(default=0.0)
    document: Mapped[str | None] = mapped_column(deferred=True)
    """The last `result.json` that arrived, validated."""
    report_url: Mapped[str | None]
    """The URL of the report on GitHub, which expires."""
    acceptances: Mapped[list[Acceptance]] = mapped_column(
        default=list, server_default="[]", deferred=True
    )
    """The acceptances that the App applied. `document` keeps the original verdict."""
    accepted_by: Mapped[str | None]
    accepted_at: Mapped[datetime | None]
    replaced_base: Mapped[str | None]
    """The base that its watch had until this result was accepted."""
    has_bad_base: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether the base of a rolling run has turned out not to be a good commit."""
    finished_at: Mapped[datetime | None]

    run: Mapped[StoredRun] = relationship(back_populates="results")

    @property
    def base(self) -> str | None:
        return self.run.base

    @property
    def is_acceptable(self) -> bool:
        return self.state in ACCEPTABLE and self.run.kind is not RunKind.BISECT

    @property
    def accepted(self) -> list[Acceptance]:
        """The entries that make it accepted, whether from the App or from accepted.yml."""
        return (self.acceptances or self.result.accepted) if self.state is State.ACCEPTED else []

    @property
    def can_be_unaccepted(self) -> bool:
        """Earlier versions did not record what followed from an acceptance."""
        return bool(self.accepted_by and self.acceptances)

    @property
    def is_resumable(self) -> bool:
        """Whether the test ended without a scientific verdict."""
        return self.state.is_technical or self.state is State.CANCELLED

    @property
    def outline(self) -> Result:
        """What the App's own records say of the result. It is quick, since it reads no document."""
        run = self.run
        info = RunInfo(
            id=run.key,
            trusted=run.trusted,
            platform=run.platform or None,
            head=run.head,
            base=run.base,
            started=run.queued_at,
        )
        return Result(test=self.test, state=self.state, reason=self.reason, run=info)

    @property
    def result(self) -> Result:
        """The reported result, if any, with the run and the state from the App's own records."""
        if self.document is None:
            return self.outline
        run, reported = self.run, parse_result(self.document.encode())
        info = {"id": run.key, "trusted": run.trusted, "platform": run.platform or None}
        known = {"test": self.test, "state": self.state, "reason": self.reason}
        run_info = reported.run.model_copy(update=info)
        reported = reported.model_copy(update={"test": self.test, "run": run_info})
        if self.state is State.ACCEPTED and reported.state.exit_code:
            return with_accepted(reported, self.acceptances or [self._unrecorded(reported)])
        # The column holds only the start of a long reason, and the next command is at its end.
        if self.reason.endswith("…") and reported.reason.startswith(self.reason[:-1]):
            del known["reason"]
        return reported.model_copy(update=known)

    def accept(self, entries: list[Acceptance]) -> None:
        self.acceptances, self.state = entries, State.ACCEPTED
        self.reason = one_line(self.result.reason, REASON_BYTES)

    def unaccept(self) -> None:
        reported = parse_result((self.document or "").encode())
        self.state, self.reason = reported.state, clip(legible(reported.reason), REASON_BYTES)
        self.acceptances, self.accepted_by, self.accepted_at = [], None, None

    def _unrecorded(self, reported: Result) -> Acceptance:
        """Rebuild the acceptance of a row from an earlier version, which has only who and when."""
        day = (self.accepted_at or self.run.queued_at).date()
        return acceptance_of(reported, INTENDED, day, self.accepted_by or "unknown")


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
