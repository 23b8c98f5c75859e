"""A run's state transitions. None calls GitHub, so each is part of one transaction."""

import logging
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from benchwarden.result.state import State
from benchwarden.words import legible
from benchwarden_app.context import Work
from benchwarden_app.store.runs import RunKind, RunStatus, StoredResult, StoredRun

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunRequest:
    """What the runs of one request have in common. `StoredRun` explains the fields."""

    kind: RunKind
    head: str
    base: str | None = None
    branch: str | None = None
    pull_request: int | None = None
    trusted: bool = True
    requested_by: str | None = None
    label: str | None = None


def enqueue(work: Work, request: RunRequest, platform: str, tests: Sequence[str]) -> StoredRun:
    """Queue a new run, regardless of earlier ones. `tests` are names, not patterns."""
    occasion = f"pr{request.pull_request}" if request.pull_request else request.kind.split()[0]
    where = {"repository_id": work.repository.id, "platform": platform}
    key = f"{occasion}-{request.head[:7]}-{secrets.token_hex(6)}"
    run = StoredRun(key=key, queued_at=work.now, **where | asdict(request))
    branch = None if run.has_chosen_base else run.branch
    run.results = [StoredResult(test=test, head=run.head, branch=branch, **where) for test in tests]
    work.session.add(run)
    work.session.flush()
    changed(work, run, "queued")
    return run


def resume(work: Work, run: StoredRun, login: str | None) -> None:
    """Queue a run again under the same id, so that no finished sample is repeated."""
    for result in (each for each in run.results if each.is_resumable):
        result.state, result.reason, result.finished_at = State.QUEUED, "", None
    if run.status is RunStatus.FINISHED:
        run.status, run.queued_at, run.requested_by = RunStatus.QUEUED, work.now, login
        run.started_at = run.finished_at = run.place = run.expected_at = None
    changed(work, run, "resumed")


def start(work: Work, run: StoredRun) -> None:
    run.status, run.started_at = RunStatus.RUNNING, work.now
    work.add_task("follow", run=run.id)
    changed(work, run, "started")


def cancel(work: Work, run: StoredRun, reason: str, state: State = State.CANCELLED) -> None:
    """Mark the run as cancelled now. Cancel legs are then sent until the cluster confirms."""
    if run.status is not RunStatus.FINISHED:
        run.stopping = bool(run.legs)
        work.add_task("follow", run=run.id)
        finish(work, run, state, reason)


def cancel_by_id(work: Work, run: int, reason: str) -> None:
    """The task with which the dashboard cancels a run."""
    cancel(work, work.session.get_one(StoredRun, run), reason)


def finish(work: Work, run: StoredRun, state: State, reason: str) -> None:
    """End the run, and give this state to the tests that are unfinished."""
    for result in run.results:
        if result.state.is_unfinished:
            result.state, result.reason, result.finished_at = state, legible(reason), work.now
    close(work, run)


def close(work: Work, run: StoredRun) -> None:
    """Mark a run as finished, once all its tests have ended."""
    run.status, run.finished_at = RunStatus.FINISHED, work.now
    for kind in ("ran", "summarise"):
        work.add_task(kind, run=run.id)
    states = Counter(result.state for result in run.results)
    changed(work, run, f"finished: {', '.join(f'{n} {each}' for each, n in states.items())}")


def changed(work: Work, run: StoredRun, how: str) -> None:
    log_event(work, run, how)
    work.add_task("schedule")
    update_checks(work, run)


def log_event(work: Work, run: StoredRun, news: str) -> None:
    log.info("%s: run %s %s", work.repository.name, run.key, news)


def update_checks(work: Work, run: StoredRun) -> None:
    if run.has_checks:
        work.add_task("post", head=run.head)
