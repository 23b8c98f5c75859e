"""The repair pass, which polls GitHub for installations and events whose webhooks were lost."""

import logging
from datetime import timedelta

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from benchwarden.github.transport import Unavailable
from benchwarden_app.context import App, Work
from benchwarden_app.events.branches import MERGE_QUEUE
from benchwarden_app.github.manifest import permission_problem
from benchwarden_app.github.payloads import RepositoryInfo
from benchwarden_app.store.repositories import Pull, Repository, StoredBranch
from benchwarden_app.store.runs import RunStatus, StoredRun

log = logging.getLogger(__name__)

_IDLE_AFTER = timedelta(hours=1)
_IDLE_PER_PASS = 12
"""For each installation. A poll takes about five of its 5,000 or more requests an hour."""


class RepairPass:
    """Polls the repositories that show signs of activity, and the idle ones in turn."""

    def __init__(self, app: App):
        self._app = app
        self._is_first = True

    def run(self, session: Session) -> None:
        listed, now = _discover(self._app, session), self._app.clock.now()
        served = {r.id: r for r in session.scalars(select(Repository).where(Repository.active))}
        for repository in served.values():
            _resume_runs(Work(self._app, session, repository))
        for own in listed.values():
            entries = {served[info.id]: info for info in own if info.id in served}
            for repository in self._due(session, entries):
                repository.polled_at = now
                repository.polled_as = entries[repository].model_dump_json()
                Work(self._app, session, repository).add_task("repair")
        session.commit()
        self._is_first = False

    def _due(self, session: Session, listed: dict[Repository, RepositoryInfo]) -> list[Repository]:
        """GitHub's list shows a push or a new pull request, but not a label or a comment."""
        now = self._app.clock.now()
        lately = now - _IDLE_AFTER
        open_pulls = select(Pull.repository_id).where(Pull.open)
        with_pulls = set(session.scalars(open_pulls))
        is_recent = or_(Pull.updated_at.is_(None), Pull.updated_at > lately)
        # Webhooks were lost while the App was down.
        busy = with_pulls if self._is_first else set(session.scalars(open_pulls.where(is_recent)))
        active, idle = list[Repository](), list[Repository]()
        for repository, info in listed.items():
            is_same = repository.polled_as == info.model_dump_json()
            is_busy = info.id in busy or (info.pushed_at or lately) > lately
            (idle if is_same and not is_busy else active).append(repository)
        idle.sort(key=lambda each: each.polled_at or now)
        first = [each for each in idle if each.id in with_pulls][: _IDLE_PER_PASS // 2]
        others = [each for each in idle if each not in first]
        # Each process makes passes of its own, and they share the turns.
        this_round = now - 0.9 * self._app.config.repair_every
        taken = sum((each.polled_at or now) > this_round for each in idle)
        return [*active, *(first + others)[: max(_IDLE_PER_PASS - taken, 0)]]


def _resume_runs(work: Work) -> None:
    live = select(StoredRun.id).filter_by(repository_id=work.repository.id)
    live = live.where(or_(StoredRun.status == RunStatus.RUNNING, StoredRun.stopping))
    for run in work.session.scalars(live.order_by(StoredRun.id)).all():
        work.add_task("follow", run=run)
    work.add_task("schedule")


def repair(work: Work) -> None:
    """Poll one repository's settings, pull requests and branches."""
    before = work.repository.settings
    work.refresh_settings()
    if work.repository.settings != before:
        work.add_task("schedule")
        for pull in work.rows(Pull, open=True):
            pull.updated_at = None
    _repair_pulls(work)
    _repair_branches(work)


def _repair_pulls(work: Work) -> None:
    """A label, a push and a comment all change a pull request's `updated_at`."""
    found = {info.number: (info.head, info.updated_at) for info in work.github.open_pulls()}
    known = {pull.number: (pull.head, pull.updated_at) for pull in work.rows(Pull, open=True)}
    for number in sorted(found | known):
        if found.get(number) != known.get(number):
            work.add_task("pull", number=number)


def _repair_branches(work: Work) -> None:
    known = (branch.name for branch in work.rows(StoredBranch))
    names = {work.repository.default_branch, *work.settings.branches, *known}
    for name in sorted(names.union(work.github.branches(MERGE_QUEUE))):
        work.add_task("branch", name=name, pushed=None)


def _discover(app: App, session: Session) -> dict[int, list[RepositoryInfo]]:
    """Serve exactly the repositories on which the listed owners have installed the App.

    Returns those of each installation that answered.
    """
    session.commit()
    listed: dict[int, list[RepositoryInfo]] = {}
    unknown = set()
    for each in app.github.installations():
        app.permission_problems[each.id] = permission_problem(each)
        if app.github.serves(each.owner) and not each.suspended_at:
            try:
                listed[each.id] = app.github.repositories(each.id)
            except Unavailable as error:
                # One installation's rate limit must not hold up the others.
                log.warning("The repositories of %s stay as they were: %s", each.owner, error)
                unknown.add(each.id)
    found = {info.id for own in listed.values() for info in own}
    for repository in session.scalars(select(Repository)):
        if repository.id not in found and repository.installation not in unknown:
            repository.active = False
    for installation, own in listed.items():
        for info in own:
            serve(app, session, info, installation)
    return listed


def serve(app: App, session: Session, info: RepositoryInfo, installation: int) -> Repository:
    repository = session.get(Repository, info.id) or Repository(
        id=info.id, added_at=app.clock.now()
    )
    was_active = repository.active
    repository.name, repository.installation = info.full_name, installation
    repository.default_branch, repository.private = info.default_branch, info.private
    repository.active = not info.archived
    session.add(repository)
    session.flush()
    if repository.active and not was_active:
        log.info("Serving %s", repository.name)
        Work(app, session, repository).add_task("repair")
    return repository
