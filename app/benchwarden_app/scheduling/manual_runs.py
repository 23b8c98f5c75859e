"""Queueing tests on any branch, commit or pull request, for the dashboard."""

import re

from sqlalchemy import update

from benchwarden.errors import UserError
from benchwarden.report.text import beginning
from benchwarden.words import listing
from benchwarden_app.context import Work
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import catalog_of
from benchwarden_app.scheduling.queue import unfinished
from benchwarden_app.store.repositories import Pull, Repository
from benchwarden_app.store.runs import RunKind, StoredRun

_REVISION = re.compile(r"(?!.*\.\.)[^\s~^:?*\[\\]{1,250}")
"""The names that git allows."""


def queue_tests(work: Work, login: str, revision: str, base: str, tests: str) -> list[StoredRun]:
    """Return the tests' runs. None is queued twice, so that a double click costs nothing."""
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
            live.append(runs.enqueue(work, request, platform, missing))
    return [r for r in live if any(each.test in places.get(r.platform, ()) for each in r.results)]


def _resolve(work: Work, revision: str) -> tuple[str, str | None, bool]:
    """The commit, the branch if it names one, and whether the code is the repository's own."""
    if re.fullmatch(r"#[0-9]{1,9}", revision):
        return _resolve_pull(work, int(revision[1:]))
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
    pulls = (work.github.pull(each.number) for each in work.rows(Pull, head=sha))
    is_own = is_own or any(pull and pull.head == sha and _is_own(work, pull) for pull in pulls)
    if not is_own and revision.lower() != sha:
        raise UserError(
            f"'{revision}' is not in the history of {listing(tracked)}, so it may be a fork's "
            "code. Read it, and then give its hash in full: it will run as untrusted."
        )
    return sha, None, is_own


def _resolve_pull(work: Work, number: int) -> tuple[str, None, bool]:
    if not (pull := work.github.pull(number)):
        raise UserError(f"GitHub has no pull request #{number}.")
    # A fork may have pushed since its code was read, so the number names only an approved commit.
    if not (_is_own(work, pull) or work.rows(StoredRun, head=pull.head, pull_request=number)):
        raise UserError(
            f"#{number} is from a fork, and nobody has approved its newest commit. Read that, and "
            f"then give its hash in full, {pull.head}: it will run as untrusted."
        )
    return pull.head, None, _is_own(work, pull)


def _is_own(work: Work, pull: PullInfo) -> bool:
    return pull.head_repository == work.repository.id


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
