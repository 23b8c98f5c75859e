"""Synchronising the runs of a pull request with its head, target, labels and comments."""

import shlex
from datetime import timedelta
from functools import partial

from benchwarden.errors import UserError
from benchwarden.github.verdict_rules import foreign_bases
from benchwarden.result.state import State
from benchwarden.words import legible
from benchwarden_app.context import RetryLater, Work
from benchwarden_app.events import commands, labels
from benchwarden_app.events.pull_view import PullView
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import requests, runs
from benchwarden_app.store.repositories import Pull, Trigger
from benchwarden_app.store.runs import StoredRun

_SETTLED = timedelta(seconds=30)
"""GitHub's times are whole seconds, so a time this recent may also cover a change not yet seen."""


def sync(work: Work, number: int) -> None:
    began, info = work.now, work.github.pull(number)
    pull = work.row(Pull, number)
    if info is None or info.state != "open":
        if pull:
            _close(work, pull)
        return
    view = PullView(work, _at_head(work, pull, info), info)
    view.pull.title, view.pull.from_fork = legible(info.title), view.from_fork
    decided = [labels.handle_new(view), commands.handle_new(view)]
    _check_target(view)
    if not all(decided):
        raise RetryLater(_SETTLED)
    work.add_task("post", head=info.head)
    if began - info.updated_at > _SETTLED:
        view.pull.updated_at = info.updated_at


def _close(work: Work, pull: Pull) -> None:
    # The author can reopen it, and its labels then resume its runs.
    if pull.labels and work.github.may_write(pull.author):
        pull.labels = {}
    pull.open = False
    _leave_head(work, pull, "The pull request was closed.")


def _at_head(work: Work, pull: Pull | None, info: PullInfo) -> Pull:
    seen_at = max(work.now, info.updated_at)
    if pull is None:
        pull = Pull(repository_id=work.repository.id, number=info.number, author=info.user)
        pull.head, pull.head_seen_at = info.head, seen_at
        work.session.add(pull)
        work.session.flush()
    elif pull.head != info.head:
        # A label stays on the pull request, so it requests the tests again by itself.
        earlier = PullView(work, pull, info).runs
        pull.awaits_approval |= any(not (run.trusted or run.label) for run in earlier)
        _leave_head(work, pull, f"The pull request has moved on to commit {info.head[:7]}.")
        pull.spent_event = max([pull.spent_event, *pull.labels.values()])
        pull.head, pull.head_seen_at, pull.labels = info.head, seen_at, {}
    pull.open, pull.updated_at = True, None
    return pull


def _leave_head(work: Work, pull: Pull, reason: str) -> None:
    """Cancel the runs. Another pull request of the commit must not keep this one's problems."""
    for run in work.rows(StoredRun, pull_request=pull.number):
        runs.cancel(work, run, reason)
    is_shared = any(each is not pull for each in work.rows(Pull, head=pull.head, open=True))
    if is_shared or not pull.open:
        for trigger in Trigger:
            requests.set_problem(work, pull.head, trigger.of(pull), None)
    if is_shared:
        work.add_task("post", head=pull.head)


def _check_target(view: PullView) -> None:
    """Compare again after a change of target, if the author, who can change it, may write."""
    outdated, problem = _outdated(view), None
    if outdated and not view.from_fork and view.work.github.may_write(view.pull.author):
        try:
            for run, tests in outdated.items():
                view.request_tests(tests, view.pull.author, run.label)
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
