"""The changes in a breakage's life. None speaks to GitHub, so each is all or nothing."""

import logging

from sqlalchemy import Select, func, select

from benchwarden.result.finding import Kind as FindingKind
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, Cause, EndReason, Watch
from benchwarden_app.watches import findings, messages, notifications
from benchwarden_app.work import Work

log = logging.getLogger(__name__)

_MOST_SEARCHES = 2


def unended(work: Work) -> list[Breakage]:
    return list(work.session.scalars(_unended(work)))


def of_watch(work: Work, watch: Watch) -> list[Breakage]:
    own = _unended(work).filter_by(branch=watch.branch, test=watch.test, platform=watch.platform)
    return list(work.session.scalars(own))


def of_science(work: Work, watch: Watch) -> Breakage | None:
    return next((each for each in of_watch(work, watch) if each.cause.is_of_science), None)


def fail(work: Work, watch: Watch, stored: StoredResult, cause: Cause, good: str | None) -> None:
    """Begin a breakage, or go on with one."""
    alike = (each for each in of_watch(work, watch) if each.cause is cause)
    known = of_science(work, watch) if cause.is_of_science else next(alike, None)
    breakage = known or _begin(work, watch, stored, cause)
    breakage.result, breakage.state, breakage.reason = stored, stored.state, stored.reason
    work.session.add(breakage)
    work.session.flush()
    if cause is Cause.SCIENTIFIC:
        breakage.cause = cause
    if findings.is_regression(stored.result):
        breakage.regression = breakage.regression or stored
        if breakage.answer == "no real change" and searches(work, breakage) < _MOST_SEARCHES:
            forget_search(work, breakage)
            breakage.bad = None
    if cause is not Cause.PLATFORM and not breakage.bad:
        breakage.good, breakage.bad = good, stored.head
        # A bisection runs one version of the test on all commits, so it cannot find an edit.
        is_edit = findings.blocking(stored.result) == {FindingKind.EDIT}
        may_bisect = work.settings.branches[watch.branch].bisect and not is_edit
        breakage.awaits_bisection = may_bisect and good not in (None, stored.head)
        if good == stored.head:
            watch.rolled = None  # Chance is the likely cause, so it gets one more run now.
    # Most errors of a platform are over by the next try.
    is_news = known if cause is Cause.PLATFORM else not known
    if is_news:
        announce(work, breakage)


def announce(work: Work, breakage: Breakage) -> None:
    if not breakage.announced:
        breakage.announced = True
        notifications.tell_of(work, breakage, messages.broke(work, breakage))


def end(work: Work, breakage: Breakage, ending: EndReason, by: StoredResult | None = None) -> None:
    """`by` is the result that passed, or that was accepted."""
    log.info("%s: %s on %s: %s", work.repository.name, breakage.test, breakage.branch, ending)
    failed = breakage.result.run
    is_same = by and (by.head, by.run.base) == (failed.head, failed.base)
    if is_same and ending is EndReason.RECOVERED and breakage.cause.is_of_science:
        breakage.cause = Cause.STOCHASTIC
    breakage.ended_at, breakage.ending = work.now, ending
    _stop_search(work, breakage)
    if breakage.announced:
        notifications.tell_of(work, breakage, messages.ended(work, breakage, by))


def forget_search(work: Work, breakage: Breakage) -> None:
    _stop_search(work, breakage)
    breakage.bisection = breakage.answer = None
    breakage.culprit = breakage.culprit_subject = breakage.culprit_pull = None
    breakage.culprit_authors = []


def searches(work: Work, breakage: Breakage) -> int:
    """How many bisections of its test have been started since it began."""
    own = select(func.count()).select_from(StoredResult)
    own = own.filter_by(repository_id=breakage.repository_id, branch=breakage.branch)
    own = own.filter_by(test=breakage.test, platform=breakage.platform).join(StoredRun)
    since = own.where(StoredRun.kind == RunKind.BISECT, StoredRun.queued_at >= breakage.since)
    return work.session.scalar(since) or 0


def _unended(work: Work) -> Select[Breakage]:
    own = select(Breakage).filter_by(repository_id=work.repository.id, ended_at=None)
    return own.order_by(Breakage.id)


def _begin(work: Work, watch: Watch, stored: StoredResult, cause: Cause) -> Breakage:
    log.info("%s: %s on %s: %s", work.repository.name, watch.test, watch.branch, stored.state)
    return Breakage(
        repository_id=watch.repository_id,
        branch=watch.branch,
        test=watch.test,
        platform=watch.platform,
        cause=cause,
        since=stored.finished_at,
        first_seen=stored.head,
    )


def _stop_search(work: Work, breakage: Breakage) -> None:
    breakage.awaits_bisection = False
    if breakage.bisection:
        runs.cancel(work, breakage.bisection.run, "Its answer is no longer needed.")
