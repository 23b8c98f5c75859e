"""Bringing the runs of a pull request into line with how it stands on GitHub."""

import shlex
from datetime import timedelta
from functools import partial

from sqlalchemy import select

from benchwarden.errors import UserError
from benchwarden.github.standing import foreign_bases
from benchwarden.result.state import State
from benchwarden_app.events import commands, labels
from benchwarden_app.events.pull_view import PullView
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import requests, runs
from benchwarden_app.store.repositories import Pull, Trigger
from benchwarden_app.store.runs import StoredRun
from benchwarden_app.work import RetryLater, Work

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
    _follow_target(view)
    if not all(decided):
        raise RetryLater(_SETTLED)
    work.soon("post", head=info.head)
    if began - info.updated_at > _SETTLED:
        view.pull.updated_at = info.updated_at


def _close(work: Work, pull: Pull) -> None:
    # Its author can reopen it, and labels that are then obeyed anew resume its runs.
    if pull.labels and work.github.may_write(pull.author):
        pull.labels = {}
    pull.open = False
    _cancel_runs(work, pull, "The pull request was closed.")
    for asker in Trigger:
        requests.set_problem(work, pull.head, asker.of(pull), None)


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
    own = select(StoredRun).filter_by(repository_id=work.repository.id, pull_request=pull.number)
    for run in work.session.scalars(own).all():
        runs.cancel(work, run, reason)


def _follow_target(view: PullView) -> None:
    """Its author can change the target, so it takes their write permission to compare again."""
    outdated, problem = _outdated(view), None
    if outdated and not view.from_fork and view.work.github.may_write(view.pull.author):
        try:
            for run, tests in outdated.items():
                view.ask(tests, view.pull.author, run.label)
        except UserError as error:
            problem = str(error)
    elif outdated:
        tests = sorted({test for own in outdated.values() for test in own})
        command = shlex.join(["/benchwarden", "run", *tests, view.pull.head])
        problem = (
            f"The tests were compared with a commit that {view.info.base} does not have. "
            f"To compare them again, comment: {command}"
        )
    view.set_problem(Trigger.TARGET, problem)


def _outdated(view: PullView) -> dict[StoredRun, list[str]]:
    """The tests that have been compared only with commits that the target lacks."""
    runs, github = view.runs, view.work.github
    foreign = foreign_bases((run.base for run in runs), partial(github.contains, view.info.base))
    covered = {each.test for run in runs if run.base not in foreign for each in run.results}
    outdated: dict[StoredRun, list[str]] = {}
    for each in (each for run in runs for each in run.results):
        if each.test not in covered and each.state is not State.CANCELLED:
            outdated.setdefault(each.run, []).append(each.test)
    return outdated
