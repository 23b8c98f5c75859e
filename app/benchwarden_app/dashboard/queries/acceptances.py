"""What has come of a result's acceptance."""

from dataclasses import dataclass

from sqlalchemy import select

from benchwarden.github.checks import ACCEPTABLE
from benchwarden_app import posts
from benchwarden_app.context import Work
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.runs import StoredResult, StoredRun
from benchwarden_app.store.watches import Watch
from benchwarden_app.watches import breakages


@dataclass(frozen=True)
class AcceptanceStatus:
    is_pending: bool
    """Whether the worker may not have applied it yet."""
    still_red: list[StoredResult]
    """The failures that it does not cover, on watched branches and in the commit's checks."""
    sources: list[StoredResult]
    """The other results whose acceptance covers this one."""


def status_of(work: Work, stored: StoredResult) -> AcceptanceStatus:
    tasks = select(QueuedTask.id).filter_by(repository_id=work.repository.id)
    tasks = tasks.where(QueuedTask.kind.in_(["accepted", "judge"]), QueuedTask.due_at.is_not(None))
    keys = [entry.run for entry in stored.acceptances if entry.run != stored.run.key]
    sources = select(StoredResult).filter_by(repository_id=work.repository.id, test=stored.test)
    sources = sources.where(StoredResult.accepted_by.is_not(None)).join(StoredRun)
    return AcceptanceStatus(
        is_pending=work.session.scalar(tasks.limit(1)) is not None,
        still_red=_still_red(work, stored),
        sources=list(work.session.scalars(sources.where(StoredRun.key.in_(keys)))),
    )


def _still_red(work: Work, stored: StoredResult) -> list[StoredResult]:
    found = list(posts.shown_results(work, stored.head))
    for watch in work.rows(Watch, test=stored.test, platform=stored.platform):
        breakage = breakages.about_results(work, watch)
        if latest := breakage.result if breakage else watch.result:
            found.append(latest)
    own = (each for each in found if (each.test, each.platform) == (stored.test, stored.platform))
    return [each for each in dict.fromkeys(own) if each.state in ACCEPTABLE]
