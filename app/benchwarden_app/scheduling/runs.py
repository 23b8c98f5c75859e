"""The changes in a run's life. None speaks to GitHub, so each is all or nothing."""

import logging
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from benchwarden.result.state import State
from benchwarden.words import legible
from benchwarden_app.store.runs import RunKind, RunStatus, StoredResult, StoredRun
from benchwarden_app.work import Work

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunRequest:
    """What the runs that are asked for together have in common. `Run` explains the fields."""

    kind: RunKind
    head: str
    base: str | None = None
    branch: str | None = None
    pull_request: int | None = None
    trusted: bool = True
    requested_by: str | None = None
    label: str | None = None


def enqueue(work: Work, request: RunRequest, platform: str, tests: Sequence[str]) -> StoredRun:
    """A new run, whatever ran before. `tests` are names, not patterns."""
    occasion = f"pr{request.pull_request}" if request.pull_request else request.kind.split()[0]
    where = {"repository_id": work.repository.id, "platform": platform}
    run = StoredRun(
        key=f"{occasion}-{request.head[:7]}-{secrets.token_hex(6)}",
        queued_at=work.now,
        results=[
            StoredResult(test=test, head=request.head, branch=request.branch, **where)
            for test in tests
        ],
        **where | asdict(request),
    )
    work.session.add(run)
    work.session.flush()
    changed(work, run, "queued")
    return run


def resume(work: Work, run: StoredRun, login: str | None) -> None:
    """Go on under the same id, so that no finished sample is drawn again."""
    for result in (each for each in run.results if each.is_resumable):
        result.state, result.reason, result.finished_at = State.QUEUED, "", None
    if run.status is RunStatus.FINISHED:
        run.status, run.queued_at, run.requested_by = RunStatus.QUEUED, work.now, login
        run.started_at = run.finished_at = run.place = run.expected_at = None
    changed(work, run, "resumed")


def start(work: Work, run: StoredRun) -> None:
    run.status, run.started_at = RunStatus.RUNNING, work.now
    work.soon("follow", run=run.id)
    changed(work, run, "started")


def cancel(work: Work, run: StoredRun, reason: str, state: State = State.CANCELLED) -> None:
    """The check says so at once. The cluster is told until it confirms."""
    if run.status is not RunStatus.FINISHED:
        run.stopping = bool(run.legs)
        work.soon("follow", run=run.id)
        finish(work, run, state, reason)


def cancel_by_id(work: Work, run: int, reason: str) -> None:
    """The task 'cancel', for whoever is not the worker."""
    cancel(work, work.session.get_one(StoredRun, run), reason)


def finish(work: Work, run: StoredRun, state: State, reason: str) -> None:
    """The tests that have no verdict yet get this one."""
    for result in run.results:
        if result.state.is_unfinished:
            result.state, result.reason, result.finished_at = state, legible(reason), work.now
    close(work, run)


def close(work: Work, run: StoredRun) -> None:
    """Of a run whose tests have all ended."""
    run.status, run.finished_at = RunStatus.FINISHED, work.now
    for kind in work.app.wiring.after_run:
        work.soon(kind, run=run.id)
    states = Counter(result.state for result in run.results)
    changed(work, run, f"finished: {', '.join(f'{n} {each}' for each, n in states.items())}")


def changed(work: Work, run: StoredRun, how: str) -> None:
    log_that(work, run, how)
    work.soon("schedule")
    show(work, run)


def log_that(work: Work, run: StoredRun, news: str) -> None:
    log.info("%s: run %s %s", work.repository.name, run.key, news)


def show(work: Work, run: StoredRun) -> None:
    if not run.kind.is_background:
        work.soon("post", head=run.head)
