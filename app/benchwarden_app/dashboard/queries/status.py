"""Queries for the status of watched tests, their breakages, and the queue."""

import json
from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import joinedload, selectinload

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries.schemas import (
    ApiBreakage,
    ApiResult,
    ApiRun,
    CpuUsage,
    PlatformQueue,
    QueueStatus,
    WatchStatus,
)
from benchwarden_app.scheduling.queue import platform_of, unfinished
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.runs import RunKind, RunStatus, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, Watch, WatchSync
from benchwarden_app.watches.budget import budgets

_PAST_BREAKAGES = 10


def branches(work: Work) -> list[str]:
    """The default branch, then the others on which tests are watched."""
    watched = select(Watch.branch).filter_by(repository_id=work.repository.id).distinct()
    names = work.session.scalars(watched.order_by(Watch.branch))
    return list(dict.fromkeys([work.repository.default_branch, *names]))


def has_branch(work: Work, name: str) -> bool:
    """Whether the branch is tracked, or has had a run."""
    if name in (*branches(work), *work.settings.branches):
        return True
    own = select(StoredResult.id).filter_by(repository_id=work.repository.id, branch=name)
    return work.session.scalar(own.limit(1)) is not None


def problems(work: Work, branch: str) -> list[str]:
    """Why some tests are not watched, or some observers are not notified."""
    synced = work.row(WatchSync, branch)
    lacking = work.app.permission_problems.get(work.repository.installation)
    return [*([lacking] if lacking else []), *(synced.problems if synced else [])]


def broken(work: Work) -> list[ApiBreakage]:
    """The open breakages of all branches, oldest first."""
    unended = select(Breakage).filter_by(ended_at=None)
    return _breakages(work, unended.order_by(Breakage.since, Breakage.id))


def breakages_of(work: Work, test: str, branch: str, platform: str) -> list[ApiBreakage]:
    """A test's open breakages, then the latest closed ones."""
    own = select(Breakage).filter_by(test=test, branch=branch, platform=platform)
    latest = own.order_by(Breakage.ended_at.is_not(None), Breakage.id.desc())
    return _breakages(work, latest, _PAST_BREAKAGES)


def _breakages(work: Work, chosen: Select[Breakage], limit: int | None = None) -> list[ApiBreakage]:
    found = []
    own = chosen.filter_by(repository_id=work.repository.id).limit(limit)
    for each in work.session.scalars(own).all():
        found.append(shown := ApiBreakage.of(each))
        shown.owners = _owners(work.session.get(Watch, each.watch_key))
    return found


def of_watches(work: Work, branch: str, test: str | None = None) -> list[WatchStatus]:
    only = {"repository_id": work.repository.id, "branch": branch}
    if test:
        only["test"] = test
    watches = (
        select(Watch)
        .filter_by(**only)
        .options(joinedload(Watch.result).joinedload(StoredResult.run))
    )
    red = select(Breakage.test, Breakage.platform, Breakage.state).filter_by(**only, ended_at=None)
    worst_last = sorted(work.session.execute(red), key=lambda row: -row.state.rank)
    failures = {(row.test, row.platform): row.state for row in worst_last}
    activities = _activities(work, branch)
    found = []
    for watch in work.session.scalars(watches.order_by(Watch.test, Watch.platform)):
        key = watch.test, watch.platform
        found.append(shown := WatchStatus.of(watch))
        shown.state = failures.get(key) or _state(shown.result)
        shown.accepted = key not in failures and _is_accepted(watch)
        shown.activity, shown.owners = activities.get(key), _owners(watch)
    return found


def _state(result: ApiResult | None) -> State | None:
    """A pass against a bad base leaves the test undecided until it has run again."""
    if not result:
        return None
    return State.INCONCLUSIVE if result.is_moot else result.state


def _is_accepted(watch: Watch) -> bool:
    result = watch.result
    if not result or result.has_bad_base:
        return False
    # Earlier versions left a result red whose missed cutoffs they excused.
    is_excused = result.state in ACCEPTABLE and watch.passed == result.head
    return result.state is State.ACCEPTED or is_excused


def _owners(watch: Watch | None) -> list[str]:
    return list(dict.fromkeys([*watch.leads, *watch.owners])) if watch else []


def _activities(work: Work, branch: str) -> dict[tuple[str, str], RunStatus]:
    live = [run for run in _unfinished(work) if run.branch == branch and run.kind != RunKind.BISECT]
    running_last = sorted(live, key=lambda run: _activity(run) is RunStatus.RUNNING)
    results = (each for run in running_last for each in run.results if each.state.is_unfinished)
    return {(each.test, each.platform): _activity(each.run) for each in results}


def _activity(run: StoredRun) -> RunStatus:
    return RunStatus.QUEUED if run.awaits_runner_since else run.status


def _unfinished(work: Work) -> list[StoredRun]:
    live = unfinished(work)
    # This loads the results of all runs in one query.
    _runs(work, select(StoredRun).where(StoredRun.id.in_([run.id for run in live])))
    return live


def queue(work: Work) -> QueueStatus:
    live, platforms = list(map(ApiRun.of, _unfinished(work))), []
    for name in dict.fromkeys([*work.settings.platforms, *(run.platform for run in live)]) or [""]:
        platform, own = platform_of(work, name), [run for run in live if run.platform == name]
        platforms.append(
            PlatformQueue(
                name=name,
                executor=platform.executor,
                runs_on=platform.runs_on,
                slots=platform.slots,
                running=[run for run in own if run.status is RunStatus.RUNNING],
                queued=[run for run in own if run.status is RunStatus.QUEUED],
            )
        )
    used = budgets(work.session, work.repository.id, work.settings, work.now)
    return QueueStatus(platforms=platforms, cpu_hours=list(map(CpuUsage.of, used)))


def cancellation(work: Work, number: int) -> str | None:
    """What has become of a request to cancel a run, which may have ended by itself meanwhile."""
    run = work.session.get(StoredRun, number)
    if not run or run.repository_id != work.repository.id:
        return None
    if run.status is not RunStatus.FINISHED:
        asked = (json.loads(task.arguments)["run"] for task in work.rows(QueuedTask, kind="cancel"))
        return "The run is being cancelled. Reload to see it end." if number in asked else None
    if not any(each.state is State.CANCELLED for each in run.results):
        return "The run was not cancelled, since it had finished."
    return "The run is cancelled." + " Its jobs are being stopped." * run.stopping


def finished_runs(work: Work, count: int, before: int | None = None) -> list[ApiRun]:
    """The finished runs, the most recently requested first."""
    own = select(StoredRun).filter_by(repository_id=work.repository.id)
    own = own.where(StoredRun.finished_at.is_not(None))
    if before:
        own = own.where(StoredRun.id < before)
    return list(map(ApiRun.of, _runs(work, own.order_by(StoredRun.id.desc()).limit(count))))


def runs_of(work: Work, sha: str) -> list[ApiRun]:
    own = _runs(work, select(StoredRun).filter_by(repository_id=work.repository.id, head=sha))
    return [ApiRun.of(run) for run in sorted(own, key=lambda run: -run.id)]


def _runs(work: Work, chosen: Select[StoredRun]) -> Sequence[StoredRun]:
    return work.session.scalars(chosen.options(selectinload(StoredRun.results))).all()
