"""The repair pass, which polls GitHub for events whose webhooks were lost."""

from sqlalchemy import or_, select

from benchwarden_app.context import Work
from benchwarden_app.events.branches import MERGE_QUEUE
from benchwarden_app.store.repositories import Pull, StoredBranch
from benchwarden_app.store.runs import RunStatus, StoredRun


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
