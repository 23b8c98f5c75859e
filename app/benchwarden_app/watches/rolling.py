"""Filling free slots with rolling runs and bisections, and preempting them for urgent runs.

Nothing here calls GitHub. A run is queued only when it can start, so it gets the newest commit.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.scheduling import queue, runs
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.runs import BACKGROUND, RunKind, RunStatus, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, BreakageCause, Watch, WatchSync
from benchwarden_app.watches import breakages
from benchwarden_app.watches.breakages import missed
from benchwarden_app.watches.budget import BudgetGate

_FIRST_RETRY = timedelta(hours=1)


@dataclass(frozen=True)
class _Candidate:
    """A rolling run of a watch, or the bisection of one of its breakages."""

    watch: Watch
    since: datetime
    breakage: Breakage | None = None

    @property
    def kind(self) -> RunKind:
        return RunKind.BISECT if self.breakage else RunKind.ROLLING


def preempt(work: Work) -> None:
    """A preempted run is queued again under its id, so it keeps its finished samples."""
    for platform, own in queue.by_platform(work).items():
        running = [run for run in own if run.status is RunStatus.RUNNING]
        awaited = [run for run in own if run.status is RunStatus.QUEUED and _is_awaited(run)]
        lacking = len(running) + len(awaited) - queue.platform_of(work, platform).slots
        background = [run for run in running if run.kind.is_background]
        background.sort(key=lambda run: (run.started_at, run.id), reverse=True)
        for run in background[: max(min(lacking, len(awaited)), 0)]:
            runs.cancel(work, run, "It was paused for a run that someone is waiting for.")
            runs.resume(work, run, None)


def stop(work: Work, watch: Watch, reason: str) -> None:
    """Cancel the watch's rolling run, if it has one."""
    for run in queue.unfinished(work):
        if run.kind is RunKind.ROLLING and _key(run) == (watch.branch, watch.test, watch.platform):
            runs.cancel(work, run, reason)


def fill_slots(work: Work, outdated: Collection[str]) -> None:
    """Start background runs in free slots, except on branches whose watches are `outdated`."""
    watches = [watch for watch in work.rows(Watch) if watch.branch not in outdated]
    while watches and (job := _next(work, watches)):
        if job.breakage:
            _start_bisection(work, job.breakage)
        else:
            _start_run(work, job.watch)


def _key(run: StoredRun) -> tuple[str | None, str, str]:
    return run.branch, run.results[0].test, run.platform


def _is_awaited(run: StoredRun) -> bool:
    return run.kind.priority < RunKind.PUSH.priority and not run.stopping


def _next(work: Work, watches: list[Watch]) -> _Candidate | None:
    live = queue.by_platform(work)
    free = {p for p in {w.platform for w in watches} if queue.has_room(work, p, live[p], True)}
    jobs = list(_due(work, [watch for watch in watches if watch.platform in free], live))
    if not jobs:
        return None
    # Bisections and rolling runs take turns, so that neither can starve the other.
    last = {platform: _last_kind(work, platform) for platform in free}
    jobs.sort(key=lambda job: (job.kind is last[job.watch.platform], _is_routine(job), job.since))
    gate = BudgetGate(work, watches)
    return next((job for job in jobs if gate.allows(job.watch, job.kind)), None)


def _is_routine(job: _Candidate) -> bool:
    return bool(job.watch.rolled and not job.watch.recheck and not job.breakage)


def _last_kind(work: Work, platform: str) -> RunKind | None:
    own = select(StoredRun.kind).filter_by(repository_id=work.repository.id, platform=platform)
    background = own.where(StoredRun.kind.in_(BACKGROUND))
    return work.session.scalar(background.order_by(StoredRun.id.desc()).limit(1))


def _due(
    work: Work, watches: list[Watch], live: dict[str, list[StoredRun]]
) -> Iterator[_Candidate]:
    busy = {_key(run) for own in live.values() for run in own if run.kind is RunKind.ROLLING}
    broken = defaultdict(list)
    for breakage in breakages.still_open(work):
        broken[breakage.branch, breakage.test, breakage.platform].append(breakage)
    heads = {branch: _head(work, branch) for branch in {watch.branch for watch in watches}}
    for watch in watches:
        key = watch.branch, watch.test, watch.platform
        pause = timedelta(seconds=work.settings.branches[watch.branch].repeat_after)
        for breakage in broken[key]:
            failed_at = breakage.bisection and breakage.bisection.finished_at
            may_retry = not failed_at or work.now >= failed_at + _retry_after(breakage, failed_at)
            if breakage.awaits_bisection and may_retry:
                yield _Candidate(watch, breakage.since, breakage)
            if breakage.cause is BreakageCause.PLATFORM:
                pause = min(pause, _retry_after(breakage, watch.waiting_since))
        is_new = watch.recheck or watch.rolled != heads[watch.branch]
        is_due = is_new or work.now >= watch.waiting_since + pause
        if watch.rolling and is_due and key not in busy:
            yield _Candidate(watch, watch.waiting_since)


def _head(work: Work, branch: str) -> str:
    return work.session.get_one(WatchSync, (work.repository.id, branch)).head


def _retry_after(breakage: Breakage, failed_at: datetime) -> timedelta:
    """The wait doubles with each failure of the platform."""
    return max(failed_at - breakage.since, _FIRST_RETRY)


def _start_run(work: Work, watch: Watch) -> None:
    head = watch.recheck or _head(work, watch.branch)
    request = RunRequest(RunKind.ROLLING, head, _base(work, watch, head), watch.branch)
    _start(work, request, watch, watch.result)
    watch.rolled, watch.recheck, watch.waiting_since = head, None, work.now


def _base(work: Work, watch: Watch, head: str) -> str | None:
    """The base, or None if cutoffs alone must decide: a comparison forgives a shared miss."""
    breakage = breakages.about_results(work, watch)
    by_cutoffs = breakage and not breakage.regression and missed(breakage.result.result)
    return None if by_cutoffs or watch.base == head else watch.base


def _start_bisection(work: Work, breakage: Breakage) -> None:
    request = RunRequest(RunKind.BISECT, breakage.bad or "", breakage.good, breakage.branch)
    breakage.bisection = _start(work, request, breakage, breakage.bisection)
    breakage.awaits_bisection = False


def _start(
    work: Work, request: RunRequest, of: Watch | Breakage, last: StoredResult | None
) -> StoredResult:
    """Start a run. After a platform error the last run is resumed, to keep its samples."""
    if last and last.state is State.ERROR:
        run = last.run
        if (run.kind, run.head, run.base) == (request.kind, request.head, request.base):
            runs.resume(work, run, None)
            return last
    return runs.enqueue(work, request, of.platform, [of.test]).results[0]
