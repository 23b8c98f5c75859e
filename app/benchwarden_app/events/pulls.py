"""Bringing the runs of a pull request into line with how it stands on GitHub."""

from datetime import timedelta

from sqlalchemy import select

from benchwarden_app.events import commands, labels, targets
from benchwarden_app.events.view import PullView
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import asking, runs
from benchwarden_app.store.repositories import Asker, Pull
from benchwarden_app.store.runs import Run
from benchwarden_app.work import Later, Work

_SETTLED = timedelta(seconds=30)
"""GitHub's times are whole seconds, so a time this fresh may stand for another change as well."""


def sync(work: Work, number: int) -> None:
    """The task 'pull'."""
    began, info = work.now, work.github.pull(number)
    pull = work.row(Pull, number)
    if info is None or info.state != "open":
        if pull:
            _close(work, pull)
        return
    view = PullView(work, _at_head(work, pull, info), info)
    decided = [labels.obey(view), commands.obey(view)]
    targets.follow(view)
    if not all(decided):
        raise Later(_SETTLED)
    work.soon("post", head=info.head)
    if began - info.updated_at > _SETTLED:
        view.pull.updated_at = info.updated_at


def _close(work: Work, pull: Pull) -> None:
    # Its author can reopen it, and labels that are then obeyed anew resume its runs.
    if pull.labels and work.github.may_write(pull.author):
        pull.labels = {}
    pull.open = False
    _cancel_runs(work, pull, "The pull request was closed.")
    for asker in Asker:
        asking.set_problem(work, pull.head, asker.of(pull), None)


def _at_head(work: Work, pull: Pull | None, info: PullInfo) -> Pull:
    seen_at = max(work.now, info.updated_at)
    if pull is None:
        pull = Pull(repository_id=work.repository.id, number=info.number, author=info.user)
        pull.head, pull.head_seen_at = info.head, seen_at
        work.session.add(pull)
        work.session.flush()
    elif pull.head != info.head:
        # A label stays on the pull request, and so asks again by itself.
        earlier = PullView(work, pull, info).runs
        pull.awaits_approval |= any(not (run.trusted or run.label) for run in earlier)
        _cancel_runs(work, pull, f"The pull request has moved on to commit {info.head[:7]}.")
        pull.spent_event = max([pull.spent_event, *pull.labels.values()])
        pull.head, pull.head_seen_at, pull.labels = info.head, seen_at, {}
    pull.open, pull.updated_at = True, None
    return pull


def _cancel_runs(work: Work, pull: Pull, reason: str) -> None:
    own = select(Run).filter_by(repository_id=work.repository.id, pull_request=pull.number)
    for run in work.session.scalars(own).all():
        runs.cancel(work, run, reason)
