"""The repair pass, which polls GitHub for installations and events whose webhooks were lost."""

import logging

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from benchwarden.github.transport import Unavailable
from benchwarden_app.context import App, Work
from benchwarden_app.events.branches import MERGE_QUEUE
from benchwarden_app.github.payloads import RepositoryInfo
from benchwarden_app.store.repositories import Pull, Repository, StoredBranch
from benchwarden_app.store.runs import RunStatus, StoredRun

log = logging.getLogger(__name__)


def repair(work: Work) -> None:
    session, repository = work.session, work.repository
    live = select(StoredRun.id).filter_by(repository_id=repository.id)
    live = live.where(or_(StoredRun.status == RunStatus.RUNNING, StoredRun.stopping))
    for run in session.scalars(live).all():
        work.add_task("follow", run=run)
    work.add_task("schedule")
    before = repository.settings
    work.refresh_settings()
    if repository.settings != before:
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


def discover(app: App, session: Session) -> None:
    """Serve exactly the repositories on which the listed owners have installed the App."""
    session.commit()
    found: dict[int, tuple[RepositoryInfo, int]] = {}
    unknown = set()
    for each in app.github.installations():
        if app.github.serves(each.owner) and not each.suspended_at:
            try:
                found |= {info.id: (info, each.id) for info in app.github.repositories(each.id)}
            except Unavailable as error:
                # One installation's rate limit must not hold up the others.
                log.warning("The repositories of %s stay as they were: %s", each.owner, error)
                unknown.add(each.id)
    for repository in session.scalars(select(Repository)):
        if repository.id not in found and repository.installation not in unknown:
            repository.active = False
    for info, installation in found.values():
        serve(app, session, info, installation)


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
