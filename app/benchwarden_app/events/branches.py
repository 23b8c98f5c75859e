"""Pushes to tracked branches, and the branches that a merge queue makes."""

import re

from benchwarden.errors import UserError
from benchwarden_app.context import Work
from benchwarden_app.scheduling import requests, runs
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.repositories import StoredBranch
from benchwarden_app.store.runs import RunKind, StoredRun

MERGE_QUEUE = "gh-readonly-queue/"
_MERGE_GROUP = re.compile(rf"{MERGE_QUEUE}(?P<target>.+)/pr-\d+-[0-9a-f]+")


def sync(work: Work, name: str, pushed: str | None) -> None:
    """Record a branch's head, and queue its pushes. `pushed` may be older than the head."""
    is_default, group = name == work.repository.default_branch, _MERGE_GROUP.fullmatch(name)
    # A push to the default branch is what changes which branches are tracked.
    if not (is_default or group or name in work.settings.branches or work.row(StoredBranch, name)):
        return
    head, branch = work.github.branch_head(name), work.row(StoredBranch, name)
    if head is None:
        _forget(work, name, branch)
        return
    for commit in dict.fromkeys([pushed or head, head]):
        if commit != (branch and branch.head):
            work.add_task_once(f"push {name} {commit}", "push", branch=name, head=commit)
    if is_default or group or name in work.settings.branches:
        work.session.merge(StoredBranch(repository_id=work.repository.id, name=name, head=head))
        work.add_task("commits")
        # A force push may return to a commit whose push was handled long ago.
        work.add_task("watch")
    elif branch:
        work.session.delete(branch)


def on_push(work: Work, branch: str, head: str) -> None:
    """Queue the tests of a push. A merge group gets the tests of its target branch."""
    if not work.row(StoredBranch, branch):
        return
    group = _MERGE_GROUP.fullmatch(branch)
    problem = work.refresh_settings()
    work.add_task("watch")
    tracked = work.settings.branches.get(group["target"] if group else branch)
    patterns = tracked.on_push if tracked else []
    if patterns and not problem:
        kind = RunKind.MERGE_QUEUE if group else RunKind.PUSH
        try:
            base = work.github.base_for(head, group["target"]) if group else None
            requests.request_tests(work, RunRequest(kind, head, base, branch), patterns)
        except UserError as error:
            problem = str(error)
    # Invalid settings must not block a merge queue for which no tests are requested.
    if problem and (patterns or not group):
        requests.set_problem(work, head, branch, problem)
        work.add_task("untested", branch=branch, head=head, problem=problem)
    if group or problem or patterns:
        work.add_task("post", head=head)


def _forget(work: Work, name: str, branch: StoredBranch | None) -> None:
    if branch:
        work.session.delete(branch)
    for run in work.rows(StoredRun, branch=name, finished_at=None):
        runs.cancel(work, run, f"The branch {name} is gone.")
