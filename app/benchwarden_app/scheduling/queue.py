"""The queue of runs: which ones start now, and when the others can expect to start."""

import heapq
from collections import defaultdict
from datetime import datetime, timedelta

from sqlalchemy import select

from benchwarden.definitions.project import Platform
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunStatus, StoredResult, StoredRun

LONGEST_RUN = timedelta(days=13)
"""After 14 days GitHub marks a check as stale."""
_RECENT_RUNS = 20
_WORTH_SHOWING = 1.4
"""A position is posted again after changing by this factor. GitHub allows 500 posts an hour."""


def schedule(work: Work) -> None:
    """Start the queued runs for which a slot is free, and end those that are too old."""
    for run in unfinished(work):
        if work.now - run.queued_at > LONGEST_RUN:
            reason = f"The run was still {run.status} after {LONGEST_RUN.days} days."
            runs.cancel(work, run, reason, State.ERROR)
    for name, own in by_platform(work).items():
        running = [run for run in own if run.status is RunStatus.RUNNING]
        queued = [run for run in own if run.status is RunStatus.QUEUED]
        for run in list(queued):
            # A run that was cancelled and resumed waits until its old jobs are gone.
            if has_room(work, name, running, run.kind.is_background) and not run.stopping:
                runs.start(work, run)
                running.append(run)
                queued.remove(run)
        if queued:
            _update_positions(work, name, running, queued)
    work.add_task("watch")


def has_room(work: Work, name: str, holders: list[StoredRun], for_background: bool) -> bool:
    """Whether a slot is free. Background runs avoid reserved slots, but may always use one slot."""
    platform = platform_of(work, name)
    in_background = sum(run.kind.is_background for run in holders)
    is_reserved = in_background >= max(platform.slots - platform.reserved_slots, 1)
    return len(holders) < platform.slots and not (for_background and is_reserved)


def unfinished(work: Work) -> list[StoredRun]:
    """The queued and running runs, in the order of the queue."""
    own = select(StoredRun).filter_by(repository_id=work.repository.id)
    own = own.where(StoredRun.status.in_([RunStatus.QUEUED, RunStatus.RUNNING]))
    found = work.session.scalars(own)
    return sorted(found, key=lambda run: (run.kind.priority, run.queued_at, run.id))


def by_platform(work: Work) -> dict[str, list[StoredRun]]:
    """The unfinished runs of each platform. Any other key gives an empty list."""
    found = defaultdict(list)
    for run in unfinished(work):
        found[run.platform].append(run)
    return found


def platform_of(work: Work, name: str) -> Platform:
    return work.settings.platforms.get(name) or Platform()


def _update_positions(
    work: Work, platform: str, running: list[StoredRun], queued: list[StoredRun]
) -> None:
    usual, now = _mean_duration(work, platform), work.now
    ends = [max(now, (run.started_at or now) + (usual or timedelta())) for run in running]
    free_at: list[datetime] = sorted(ends) or [now]
    for place, run in enumerate(queued, 1):
        start = heapq.heapreplace(free_at, free_at[0] + usual) if usual else None
        if not run.place or max(place / run.place, run.place / place) >= _WORTH_SHOWING:
            run.place, run.expected_at = place, start
            runs.update_checks(work, run)


def _mean_duration(work: Work, platform: str) -> timedelta | None:
    """The mean duration of the platform's latest runs that were not cut short."""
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
