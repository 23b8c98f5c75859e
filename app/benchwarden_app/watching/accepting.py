"""An accepted change ends a breakage, be it accepted on the branch or on its pull request."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import Select, and_, or_, select

from benchwarden.result.state import State
from benchwarden_app.store.repositories import Pull
from benchwarden_app.store.runs import Kind, Run, StoredResult
from benchwarden_app.store.watches import Breakage, Ending, Watch
from benchwarden_app.watching import breakages, findings, rolling
from benchwarden_app.work import Work

_RECENT = timedelta(days=90)
_FAILED = StoredResult.state == State.FAILED
"""Who lets an inconclusive pull request through has not accepted a loss that shows later."""


def end_if_accepted(work: Work, breakage: Breakage) -> bool:
    """The accepted commit becomes the base, so whatever came after it is still judged."""
    if not breakage.cause.is_of_science:
        return False
    accepted = _accepted(breakage)
    on_branch = accepted.where(Run.branch == breakage.branch)
    found = work.session.scalar(on_branch.where(StoredResult.finished_at >= breakage.since))
    commit = found.head if found else breakage.culprit
    if commit and not found:
        merged = [Run.head == commit]
        if pull := breakage.culprit_pull and work.row(Pull, breakage.culprit_pull):
            merged.append(and_(Run.pull_request == pull.number, Run.head == pull.head))
        found = work.session.scalar(accepted.where(_FAILED, or_(*merged)))
    if not (found and commit):
        return False
    watch = work.session.get_one(Watch, breakage.watch_key)
    watch.base = watch.passed = commit
    watch.excused = sorted(findings.maybe_missed(found.result).union(watch.excused))
    watch.accepted_at, watch.drift, watch.recheck = work.now, None, None
    rolling.stop(work, watch, "An accepted change has given the test a new base.")
    if watch.rolled != commit:
        watch.rolled = None
    breakages.end(work, breakage, Ending.ACCEPTED, found)
    return True


def may_explain(work: Work, watch: Watch, failure: StoredResult) -> bool:
    """Whether a change that was accepted before its merge has come since the last good commit."""
    good, github = failure.run.base or watch.passed, work.github
    return good is not None and any(
        github.contains(failure.head, commit) and not github.contains(good, commit)
        for commit in _accepted_merges(work, watch)
    )


def _accepted_merges(work: Work, watch: Watch) -> Iterator[str]:
    recent = _accepted(watch).where(_FAILED, StoredResult.finished_at >= work.now - _RECENT)
    for result in work.session.scalars(recent).all():
        pull = work.github.pull(result.run.pull_request) if result.run.pull_request else None
        if pull and pull.merged_at and pull.merge_commit_sha and pull.head == result.head:
            yield pull.merge_commit_sha
        elif result.run.kind is Kind.MERGE_QUEUE:
            yield result.head


def _accepted(of: Watch | Breakage) -> Select[StoredResult]:
    """The newest first."""
    own = select(StoredResult).filter_by(repository_id=of.repository_id, test=of.test)
    own = own.filter_by(platform=of.platform).where(StoredResult.accepted_by.is_not(None))
    return own.join(Run).order_by(StoredResult.id.desc())
