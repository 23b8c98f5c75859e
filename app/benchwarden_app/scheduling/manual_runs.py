"""Queueing tests on any branch or commit, for the dashboard's form."""

import re

from sqlalchemy import update

from benchwarden.errors import UserError
from benchwarden.report.text import beginning
from benchwarden.words import listing
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import catalog_of
from benchwarden_app.scheduling.queue import unfinished
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import RunKind

_REVISION = re.compile(r"(?!.*\.\.)[^\s~^:?*\[\\]{1,250}")
"""The names that git allows."""


def queue_tests(work: Work, login: str, revision: str, base: str, tests: str) -> None:
    """Queue tests that are not queued or running yet, so that a double click costs nothing."""
    head, branch, is_own = _resolve(work, revision or work.repository.default_branch)
    other, _, base_is_own = _resolve(work, base) if base else (None, None, True)
    if other == head:
        raise UserError("the base is the same commit. Choose another, or leave it empty.")
    places = _tests_by_platform(work, head, tests)
    trusted = is_own and base_is_own
    # A fork's code could write any result, so it stays out of a branch's history.
    request = runs.RunRequest(
        RunKind.MANUAL, head, other, branch if trusted else None, None, trusted, login
    )
    # This update changes nothing. It locks the row, so that two forms are handled in turn.
    this = update(Repository).filter_by(id=work.repository.id)
    work.session.execute(this.values(name=Repository.name))
    live = [
        r for r in unfinished(work) if (r.kind, r.head, r.base) == (RunKind.MANUAL, head, other)
    ]
    coming = {(each.test, each.platform) for run in live for each in run.results}
    for platform, names in places.items():
        if missing := [name for name in names if (name, platform) not in coming]:
            runs.enqueue(work, request, platform, missing)


def _resolve(work: Work, revision: str) -> tuple[str, str | None, bool]:
    """The commit, the branch if it names one, and whether the code is the repository's own."""
    if not _REVISION.fullmatch(revision):
        raise UserError(f"'{beginning(revision, 80)}' cannot be a branch, tag or commit.")
    if head := work.github.branch_head(revision):
        return head, revision, True
    if not (found := work.github.commits(revision, 1)):
        raise UserError(f"GitHub has no branch, tag or commit '{revision}'.")
    sha = found[0].sha
    # GitHub also returns the commits of forks, as if they were the repository's.
    tracked = dict.fromkeys([work.repository.default_branch, *work.settings.branches])
    is_own = any(work.github.merge_base(name, sha) == sha for name in tracked)
    if not is_own and revision.lower() != sha:
        raise UserError(
            f"'{revision}' is not in the history of {listing(tracked)}, so it may be a fork's "
            "code. Read it, and then give its hash in full: it will run as untrusted."
        )
    return sha, None, is_own


def _tests_by_platform(work: Work, head: str, tests: str) -> dict[str, list[str]]:
    """The tests that the form's text selects, by platform."""
    catalog = catalog_of(work, head)
    patterns = [tests] if tests in catalog.tests else tests.replace(",", " ").split() or ["*"]
    catalog.check_patterns(patterns)
    places: dict[str, list[str]] = {}
    for name in catalog.select(patterns):
        for platform in catalog.platforms(work, name):
            places.setdefault(platform, []).append(name)
    return places
