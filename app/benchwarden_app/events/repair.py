"""The periodic pass that finds what no webhook told."""

from sqlalchemy import or_, select

from benchwarden_app.events.branches import MERGE_QUEUE
from benchwarden_app.store.repositories import Pull, StoredBranch
from benchwarden_app.store.runs import RunStatus, StoredRun
from benchwarden_app.work import Work


def repair(work: Work) -> None:
    """The task 'repair'."""
    session, repository = work.session, work.repository
    live = select(StoredRun.id).filter_by(repository_id=repository.id)
    for run in session.scalars(
        live.where(or_(StoredRun.status == RunStatus.RUNNING, StoredRun.stopping))
    ).all():
        work.soon("follow", run=run)
    work.soon("schedule")
    before = repository.settings
    work.refresh_settings()
    if repository.settings != before:
        for pull in _open_pulls(work):
            pull.updated_at = None
    _repair_pulls(work)
    _repair_branches(work)


def _repair_pulls(work: Work) -> None:
    """A label, a push and a comment all move a pull request's time."""
    found = {info.number: (info.head, info.updated_at) for info in work.github.open_pulls()}
    known = {pull.number: (pull.head, pull.updated_at) for pull in _open_pulls(work)}
    for number in sorted(found | known):
        if found.get(number) != known.get(number):
            work.soon("pull", number=number)


def _repair_branches(work: Work) -> None:
    known = work.session.scalars(
        select(StoredBranch.name).filter_by(repository_id=work.repository.id)
    )
    names = {work.repository.default_branch, *work.settings.branches, *known}
    for name in sorted(names.union(work.github.branches(MERGE_QUEUE))):
        work.soon("branch", name=name, pushed=None)


def _open_pulls(work: Work) -> list[Pull]:
    own = select(Pull).filter_by(repository_id=work.repository.id, open=True)
    return list(work.session.scalars(own))
