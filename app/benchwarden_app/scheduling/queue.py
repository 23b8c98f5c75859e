"""Which runs start, and when the others can expect to."""

import heapq
from collections import defaultdict
from datetime import datetime, timedelta

from sqlalchemy import select

from benchwarden.definitions.project import Platform
from benchwarden.result.state import State
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunStatus, StoredResult, StoredRun
from benchwarden_app.work import Work

LONGEST_RUN = timedelta(days=13)
"""A day later GitHub would call its check stale."""
_RECENT_RUNS = 20
_WORTH_SHOWING = 1.4
"""A place is shown anew once it has changed by this factor. GitHub allows 500 posts an hour."""


def schedule(work: Work) -> None:
    """The task 'schedule'."""
    for run in unfinished(work):
        if work.now - run.queued_at > LONGEST_RUN:
            reason = f"The run was still {run.status} after {LONGEST_RUN.days} days."
            runs.cancel(work, run, reason, State.ERROR)
    by_platform = defaultdict(list)
    for run in unfinished(work):
        by_platform[run.platform].append(run)
    for name, own in by_platform.items():
        running = [run for run in own if run.status is RunStatus.RUNNING]
        queued = [run for run in own if run.status is RunStatus.QUEUED]
        for run in list(queued):
            # A run that was cancelled and resumed waits until its old jobs are gone.
            if has_room(work, name, running, run.kind.is_background) and not run.stopping:
                runs.start(work, run)
                running.append(run)
                queued.remove(run)
        if queued:
            _tell_places(work, name, running, queued)
    work.soon("watch")


def has_room(work: Work, name: str, holders: list[StoredRun], for_background: bool) -> bool:
    """Background runs leave the reserved slots alone, but always have one."""
    platform = platform_of(work, name)
    in_background = sum(run.kind.is_background for run in holders)
    is_reserved = in_background >= max(platform.slots - platform.reserved_slots, 1)
    return len(holders) < platform.slots and not (for_background and is_reserved)


def unfinished(work: Work) -> list[StoredRun]:
    """In the order of the queue."""
    own = select(StoredRun).filter_by(repository_id=work.repository.id)
    found = work.session.scalars(
        own.where(StoredRun.status.in_([RunStatus.QUEUED, RunStatus.RUNNING]))
    )
    return sorted(found, key=lambda run: (run.kind.priority, run.queued_at, run.id))


def platform_of(work: Work, name: str) -> Platform:
    return work.settings.platforms.get(name) or Platform()


def _tell_places(
    work: Work, platform: str, running: list[StoredRun], queued: list[StoredRun]
) -> None:
    usual, now = _usual_time(work, platform), work.now
    ends = [max(now, (run.started_at or now) + (usual or timedelta())) for run in running]
    free_at: list[datetime] = sorted(ends) or [now]
    for place, run in enumerate(queued, 1):
        start = heapq.heapreplace(free_at, free_at[0] + usual) if usual else None
        if not run.place or max(place / run.place, run.place / place) >= _WORTH_SHOWING:
            run.place, run.expected_at = place, start
            runs.show(work, run)


def _usual_time(work: Work, platform: str) -> timedelta | None:
    """The mean of the platform's latest runs that were not cut short."""
    cut_short = StoredRun.results.any(StoredResult.state.in_([State.CANCELLED, State.ERROR]))
    latest = (
        select(StoredRun)
        .filter_by(repository_id=work.repository.id, status=RunStatus.FINISHED, platform=platform)
        .where(~cut_short)
        .order_by(StoredRun.finished_at.desc())
        .limit(_RECENT_RUNS)
    )
    found = work.session.scalars(latest)
    times = [r.finished_at - r.started_at for r in found if r.finished_at and r.started_at]
    return sum(times, timedelta()) / len(times) if times else None
