"""Acceptances on a watched branch. Each covers changes up to its size, and moves the base."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import or_, select

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.acceptance_coverage import covers, covers_change
from benchwarden.result.model import Bisection, Result
from benchwarden.result.state import Outcome, State
from benchwarden_app import posts
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, EndReason, Watch, WatchSync
from benchwarden_app.watches import breakages, rolling
from benchwarden_app.watches.breakages import missed

SHA = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_RECENT = timedelta(days=90)


class AcceptedCommit(NamedTuple):
    sha: str
    pull_request: int | None
    entries: list[Acceptance]


def record(work: Work, stored: StoredResult, entries: list[Acceptance]) -> None:
    stored.accept(entries)
    runs.update_checks(work, stored.run)
    work.add_task("summarise", run=stored.run_id)


def apply_to_breakages(work: Work, result: int) -> None:
    """Apply a person's acceptance to open breakages. The change may have been merged already."""
    stored = work.session.get_one(StoredResult, result)
    if not stored.accepted_by:  # It has been undone.
        return
    for breakage in breakages.still_open(work, test=stored.test, platform=stored.platform):
        if breakage.cause.is_about_results:
            _apply_to_breakage(work, breakage, stored)
    if stored.run.kind is RunKind.MANUAL:
        _cover_checks(work, stored)
    work.add_task("watch")


def _apply_to_breakage(work: Work, breakage: Breakage, stored: StoredResult) -> None:
    watch = work.session.get_one(Watch, breakage.watch_key)
    is_its_failure = _is_its_failure(work, watch, breakage, stored)
    results = dict.fromkeys(filter(None, (breakage.regression, breakage.result, watch.result)))
    for failure in (each for each in results if each.state in ACCEPTABLE):
        is_covered = cover(work, watch, failure, accepted_before(work, watch, failure))
        if is_covered and not is_its_failure:
            work.add_task("judge", result=failure.id)
    if is_its_failure:
        move_base(work, watch, stored, stored.head)
        breakages.end(work, breakage, EndReason.ACCEPTED, stored)


def _cover_checks(work: Work, stored: StoredResult) -> None:
    """Accept the same commit's failure in its checks, if it is within what was accepted by hand."""
    for other in posts.shown_results(work, stored.head):
        is_same = (other.test, other.platform) == (stored.test, stored.platform)
        if is_same and other.is_acceptable and covers(other.result, stored.acceptances):
            record(work, other, stored.acceptances)


def accepted_before(work: Work, watch: Watch, stored: StoredResult) -> list[AcceptedCommit]:
    """The accepted commits after the last good commit, up to the result's commit."""
    return _between(work, watch, stored.run.base or watch.passed, stored.head)


def entries_of(commits: Iterable[AcceptedCommit]) -> list[Acceptance]:
    return [entry for commit in commits for entry in commit.entries]


def cover(work: Work, watch: Watch, stored: StoredResult, commits: list[AcceptedCommit]) -> bool:
    """Accept a failure if it is within what has been accepted already."""
    new = entries_of(commits)
    if stored.state not in ACCEPTABLE or not (new or watch.acceptances):
        return False
    if is_covered := covers(stored.result, new, watch.acceptances):
        record(work, stored, [*watch.acceptances, *new])
    return is_covered


def move_base(work: Work, watch: Watch, accepted: StoredResult, commit: str) -> None:
    """Make the commit the test's base, so that all later commits are still compared with it."""
    accepted.replaced_base = accepted.replaced_base or watch.base
    watch.base = watch.passed = commit
    watch.acceptances = still_missed(accepted.result, watch.acceptances)
    watch.accepted_at, watch.drift, watch.recheck = work.now, None, None
    rolling.stop(work, watch, "An accepted change has given the test a new base.")
    if watch.rolled != commit:
        watch.rolled = None


def excused_culprit(work: Work, breakage: Breakage, search: Bisection) -> str | None:
    """The accepted commit after which to bisect again, if the culprit's change was accepted."""
    if not ((change := search.followed) and breakage.bad and search.culprit):
        return None
    value = next((each.value for each in search.commits if each.sha == search.culprit), None)
    if value is not None and change.head is not None:
        shift = value - change.head
        interval = change.interval and tuple(end + shift for end in change.interval)
        change = change.model_copy(update={"head": value, "interval": interval})
    watch = work.session.get_one(Watch, breakage.watch_key)
    for commit in _between(work, watch, breakage.good, breakage.bad):
        is_within = commit.sha != breakage.bad and covers_change(change, commit.entries)
        if is_within and _includes(work, commit, search.culprit, breakage.branch):
            return commit.sha
    return None


def _includes(work: Work, accepted: AcceptedCommit, sha: str, branch: str) -> bool:
    """Whether `sha` is part of the accepted change. A rebased pull request has several commits."""
    if accepted.sha == sha or not (accepted.pull_request and SHA.fullmatch(sha)):
        return accepted.sha == sha
    pull = work.github.merged_as(sha, branch)
    return pull is not None and pull.number == accepted.pull_request


def _is_its_failure(work: Work, watch: Watch, breakage: Breakage, stored: StoredResult) -> bool:
    """Whether the result is this breakage's failure. An older one counts if the test is rolling."""
    branch = work.row(WatchSync, watch.branch)
    is_since = stored.finished_at and stored.finished_at >= breakage.since
    if not (branch and is_since and stored.branch == watch.branch):
        return False
    is_latest = stored.head == breakage.result.head
    return is_latest or (watch.rolling and work.github.contains(branch.head, stored.head))


def _between(work: Work, watch: Watch, good: str | None, head: str) -> list[AcceptedCommit]:
    """Accepted commits, oldest first. An untrusted result counts only if a person accepted it."""
    own = select(StoredResult).filter_by(repository_id=watch.repository_id, test=watch.test)
    own = own.filter_by(platform=watch.platform, state=State.ACCEPTED).join(StoredRun)
    before_merging = StoredRun.kind.in_([RunKind.PULL_REQUEST, RunKind.MERGE_QUEUE])
    own = own.where(or_(StoredResult.accepted_by.is_not(None), StoredRun.trusted & before_merging))
    own = own.where(StoredResult.finished_at >= work.now - _RECENT).order_by(StoredResult.id)
    github, found = work.github, list[AcceptedCommit]()
    for stored in work.session.scalars(own).all():
        sha = _as_merged(work, stored)
        is_between = sha and good and github.contains(head, sha) and not github.contains(good, sha)
        if sha and good and is_between and _measures_the_change(work, stored, good, head):
            found = [each for each in found if each.sha != sha]
            place = sum(github.contains(sha, each.sha) for each in found)
            found.insert(
                place, AcceptedCommit(sha, stored.run.pull_request, stored.result.accepted)
            )
    return found


def _measures_the_change(work: Work, stored: StoredResult, good: str, head: str) -> bool:
    """Whether its loss arose since the good commit, which a base chosen by hand leaves open.

    A loss against any other base says that this one commit is good enough, and no later one.
    """
    if not (stored.base and stored.run.has_chosen_base) or stored.head == head:
        return True
    return work.github.contains(stored.head, stored.base) and work.github.contains(
        stored.base, good
    )


def _as_merged(work: Work, stored: StoredResult) -> str | None:
    if not stored.run.pull_request or stored.run.kind is RunKind.MERGE_QUEUE:
        return stored.head
    pull = work.github.pull(stored.run.pull_request)
    return pull.merge_commit_sha if pull and pull.merged_at and pull.head == stored.head else None


def still_missed(result: Result, entries: Sequence[Acceptance]) -> list[Acceptance]:
    """The parts of these acceptances, and of the result's own, whose cutoffs are still missed."""
    untried = [each for each in result.metrics if each.outcome is Outcome.NOT_NEEDED]
    cells = {(each.metric, each.variant, each.target) for each in (*missed(result), *untried)}
    kept: list[Acceptance] = []
    for entry in (*entries, *result.accepted):
        changes = [c for c in entry.changes if (c.metric, c.variant, c.target) in cells]
        part = entry.model_copy(update={"changes": changes, "edits": [], "base_cannot_run": False})
        if changes and part not in kept:
            kept.append(part)
    return kept
