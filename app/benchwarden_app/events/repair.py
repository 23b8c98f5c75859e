"""The repair pass, which polls GitHub for installations and events whose webhooks were lost."""

import logging
from datetime import datetime, timedelta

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
        self._polled: dict[int, tuple[RepositoryInfo, datetime]] = {}
        """What GitHub listed for each repository at its last poll, and when that was."""

    def run(self, session: Session) -> None:
        listed, now = _discover(self._app, session), self._app.clock.now()
        chosen = {info.id: info for own in listed.values() for info in self._due(session, own)}
        for repository in session.scalars(select(Repository).where(Repository.active)):
            work = Work(self._app, session, repository)
            _resume_runs(work)
            if repository.id in chosen:
                work.add_task("repair")
        session.commit()
        self._polled |= {info.id: (info, now) for info in chosen.values()}

    def _due(self, session: Session, listed: list[RepositoryInfo]) -> list[RepositoryInfo]:
        """GitHub's list shows a push or a new pull request, but not a label or a comment."""
        lately = self._app.clock.now() - _IDLE_AFTER
        open_pulls = select(Pull.repository_id).where(Pull.open)
        with_pulls = set(session.scalars(open_pulls))
        is_recent = or_(Pull.updated_at.is_(None), Pull.updated_at > lately)
        with_recent_pulls = set(session.scalars(open_pulls.where(is_recent)))
        active, idle = list[RepositoryInfo](), list[RepositoryInfo]()
        for info in (each for each in listed if not each.archived):
            is_same = info.id in self._polled and self._polled[info.id][0] == info
            is_busy = info.id in with_recent_pulls or (info.pushed_at or lately) > lately
            (idle if is_same and not is_busy else active).append(info)
        idle.sort(key=lambda info: self._polled[info.id][1])
        first = [info for info in idle if info.id in with_pulls][: _IDLE_PER_PASS // 2]
        others = [info for info in idle if info not in first]
        return [*active, *(first + others)[:_IDLE_PER_PASS]]


def _resume_runs(work: Work) -> None:
    live = select(StoredRun.id).filter_by(repository_id=work.repository.id)
    live = live.where(or_(StoredRun.status == RunStatus.RUNNING, StoredRun.stopping))
    for run in work.session.scalars(live).all():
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
