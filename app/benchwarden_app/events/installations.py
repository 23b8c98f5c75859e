"""Which repositories the App serves."""

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from benchwarden.github.transport import Unavailable
from benchwarden_app.context import App, Work
from benchwarden_app.github.payloads import RepositoryInfo
from benchwarden_app.store.repositories import Repository

log = logging.getLogger(__name__)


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
