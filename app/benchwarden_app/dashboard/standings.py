"""How the watched tests are doing, and what is queued."""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import joinedload, selectinload

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.result.state import State
from benchwarden_app.dashboard.shapes import Broken, PlatformQueue, Queue, RunShape, Standing, Usage
from benchwarden_app.scheduling.queue import platform_of, unfinished
from benchwarden_app.store.runs import Kind, Run, Status
from benchwarden_app.store.watches import Breakage, Survey, Watch
from benchwarden_app.watching.budget import budgets
from benchwarden_app.work import Work

_PAST_BREAKAGES = 10


def branches(work: Work) -> list[str]:
    """The default branch, then the others on which tests are watched."""
    watched = select(Watch.branch).filter_by(repository_id=work.repository.id).distinct()
    names = work.session.scalars(watched.order_by(Watch.branch))
    return list(dict.fromkeys([work.repository.default_branch, *names]))


def problems(work: Work, branch: str) -> list[str]:
    """Why some tests are not watched, or some observers not told."""
    survey = work.row(Survey, branch)
    return survey.problems if survey else []


def broken(work: Work) -> list[Broken]:
    """On all branches, the oldest first."""
    return _breakages(work, select(Breakage).filter_by(ended_at=None).order_by(Breakage.since))


def breakages_of(work: Work, test: str, branch: str, platform: str) -> list[Broken]:
    """Those that are open, then the latest that have ended."""
    own = select(Breakage).filter_by(test=test, branch=branch, platform=platform)
    latest = own.order_by(Breakage.ended_at.is_not(None), Breakage.id.desc())
    return _breakages(work, latest, _PAST_BREAKAGES)


def _breakages(work: Work, chosen: Select[Breakage], limit: int | None = None) -> list[Broken]:
    found = []
    for each in work.session.scalars(
        chosen.filter_by(repository_id=work.repository.id).limit(limit)
    ).all():
        found.append(shown := Broken.of(each))
        shown.owners = _owners(work.session.get(Watch, each.watch_key))
    return found


def standings(work: Work, branch: str, test: str | None = None) -> list[Standing]:
    only = {"repository_id": work.repository.id, "branch": branch} | (
        {"test": test} if test else {}
    )
    watches = select(Watch).filter_by(**only).options(joinedload(Watch.result))
    red = select(Breakage.test, Breakage.platform, Breakage.state).filter_by(**only, ended_at=None)
    gravest_last = sorted(work.session.execute(red), key=lambda row: -row.state.rank)
    failures = {(row.test, row.platform): row.state for row in gravest_last}
    activities = _activities(work, branch)
    found = []
    for watch in work.session.scalars(watches.order_by(Watch.test, Watch.platform)):
        key, result = (watch.test, watch.platform), watch.result
        found.append(shown := Standing.of(watch))
        shown.state = failures.get(key) or (result.state if result else None)
        shown.accepted = key not in failures and _is_accepted(watch)
        shown.activity, shown.owners = activities.get(key), _owners(watch)
    return found


def _is_accepted(watch: Watch) -> bool:
    result = watch.result
    if not result:
        return False
    # Earlier versions left a result red whose missed cutoffs they excused.
    is_excused = result.state in ACCEPTABLE and watch.passed == result.head
    return result.state is State.ACCEPTED or is_excused


def _owners(watch: Watch | None) -> list[str]:
    return list(dict.fromkeys([*watch.leads, *watch.owners])) if watch else []


def _activities(work: Work, branch: str) -> dict[tuple[str, str], Status]:
    live = [run for run in _unfinished(work) if run.branch == branch and run.kind != Kind.BISECT]
    running_last = sorted(live, key=lambda run: run.status is Status.RUNNING)
    results = (each for run in running_last for each in run.results if each.state.is_unfinished)
    return {(each.test, each.platform): each.run.status for each in results}


def _unfinished(work: Work) -> list[Run]:
    live = unfinished(work)
    # One query for the results of all.
    _runs(work, select(Run).where(Run.id.in_([run.id for run in live])))
    return live


def queue(work: Work) -> Queue:
    live, platforms = list(map(RunShape.of, _unfinished(work))), []
    for name in dict.fromkeys([*work.settings.platforms, *(run.platform for run in live)]) or [""]:
        platform, own = platform_of(work, name), [run for run in live if run.platform == name]
        platforms.append(
            PlatformQueue(
                name=name,
                executor=platform.executor,
                runs_on=platform.runs_on,
                slots=platform.slots,
                running=[run for run in own if run.status is Status.RUNNING],
                queued=[run for run in own if run.status is Status.QUEUED],
            )
        )
    used = budgets(work.session, work.repository.id, work.settings, work.now)
    return Queue(platforms=platforms, cpu_hours=list(map(Usage.of, used)))


def finished_runs(work: Work, count: int, before: int | None = None) -> list[RunShape]:
    """Those that were asked for last."""
    own = (
        select(Run).filter_by(repository_id=work.repository.id).where(Run.finished_at.is_not(None))
    )
    own = own.where(Run.id < before) if before else own
    return list(map(RunShape.of, _runs(work, own.order_by(Run.id.desc()).limit(count))))


def runs_of(work: Work, sha: str) -> list[RunShape]:
    own = _runs(work, select(Run).filter_by(repository_id=work.repository.id, head=sha))
    return [RunShape.of(run) for run in sorted(own, key=lambda run: -run.id)]


def _runs(work: Work, chosen: Select[Run]) -> Sequence[Run]:
    return work.session.scalars(chosen.options(selectinload(Run.results))).all()
