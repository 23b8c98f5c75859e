"""Queueing tests on any branch or commit, as the form asks."""

import re

from sqlalchemy import update

from benchwarden.definitions.catalog import matches
from benchwarden.errors import UserError
from benchwarden.report.text import beginning
from benchwarden.words import listing, suggestion
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import catalog_of
from benchwarden_app.scheduling.queue import unfinished
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import RunKind
from benchwarden_app.work import Work

_REVISION = re.compile(r"(?!.*\.\.)[^\s~^:?*\[\\]{1,250}")
"""As git allows in a name."""


def queue_tests(work: Work, login: str, revision: str, base: str, tests: str) -> None:
    """What is on its way already is not queued again, so a second click costs nothing."""
    head, branch, is_own = _resolved(work, revision or work.repository.default_branch)
    other, _, base_is_own = _resolved(work, base) if base else (None, None, True)
    if other == head:
        raise UserError("the base is the same commit. Choose another, or leave it empty.")
    places = _places(work, head, tests)
    trusted = is_own and base_is_own
    # A fork's code could write any result, so it has no part in a branch's history.
    request = runs.RunRequest(
        RunKind.MANUAL, head, other, branch if trusted else None, None, trusted, login
    )
    # A write that changes nothing: of two forms that arrive together, one waits here.
    this = update(Repository).filter_by(id=work.repository.id)
    work.session.execute(this.values(name=Repository.name))
    live = [
        r for r in unfinished(work) if (r.kind, r.head, r.base) == (RunKind.MANUAL, head, other)
    ]
    coming = {(each.test, each.platform) for run in live for each in run.results}
    for platform, names in places.items():
        if missing := [name for name in names if (name, platform) not in coming]:
            runs.enqueue(work, request, platform, missing)


def _resolved(work: Work, revision: str) -> tuple[str, str | None, bool]:
    """The commit, the branch if it names one, and whether the code is the repository's own."""
    if not _REVISION.fullmatch(revision):
        raise UserError(f"'{beginning(revision, 80)}' cannot be a branch, tag or commit.")
    if head := work.github.branch_head(revision):
        return head, revision, True
    if not (found := work.github.commits(revision, 1)):
        raise UserError(f"GitHub has no branch, tag or commit '{revision}'.")
    sha = found[0].sha
    # GitHub answers for the commits of forks too, as if they were the repository's.
    tracked = dict.fromkeys([work.repository.default_branch, *work.settings.branches])
    is_own = any(work.github.merge_base(name, sha) == sha for name in tracked)
    if not is_own and revision.lower() != sha:
        raise UserError(
            f"'{revision}' is not in the history of {listing(tracked)}, so it may be a fork's "
            "code. Read it, and then give its hash in full: it will run as untrusted."
        )
    return sha, None, is_own


def _places(work: Work, head: str, tests: str) -> dict[str, list[str]]:
    """The tests that the words pick, by platform."""
    catalog = catalog_of(work, head)
    patterns = [tests] if tests in catalog.tests else tests.replace(",", " ").split() or ["*"]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in catalog.tests):
            raise UserError(f"no test matches '{pattern}'. {suggestion(pattern, catalog.tests)}")
    places: dict[str, list[str]] = {}
    for name in catalog.tests:
        if any(matches(name, pattern) for pattern in patterns):
            for platform in catalog.platforms(work, name):
                places.setdefault(platform, []).append(name)
    return places
