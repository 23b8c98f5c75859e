"""A breakage's state transitions. None calls GitHub, so each is part of one transaction."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select

from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, BreakageCause, EndReason, Watch
from benchwarden_app.watches import messages, notifications

log = logging.getLogger(__name__)

_MOST_BISECTIONS = 2
_LONGEST_SILENCE = timedelta(days=1)
_BETWEEN_REMINDERS = timedelta(days=7)


def still_open(work: Work, **equal: object) -> Sequence[Breakage]:
    return work.rows(Breakage, ended_at=None, **equal)


def of_watch(work: Work, watch: Watch) -> Sequence[Breakage]:
    return still_open(work, branch=watch.branch, test=watch.test, platform=watch.platform)


def about_results(work: Work, watch: Watch) -> Breakage | None:
    return next((each for each in of_watch(work, watch) if each.cause.is_about_results), None)


def fail(
    work: Work, watch: Watch, stored: StoredResult, cause: BreakageCause, good: str | None
) -> None:
    """Record a failure in the matching open breakage, or open a new one."""
    alike = (each for each in of_watch(work, watch) if each.cause is cause)
    known = about_results(work, watch) if cause.is_about_results else next(alike, None)
    breakage = known or _begin(work, watch, stored, cause)
    breakage.result, breakage.state, breakage.reason = stored, stored.state, stored.reason
    work.session.add(breakage)
    work.session.flush()
    if cause is BreakageCause.SCIENTIFIC:
        breakage.cause = cause
    if is_regression(stored.result):
        breakage.regression = breakage.regression or stored
        found_nothing = breakage.answer == "no real change"
        if found_nothing and count_bisections(work, breakage) < _MOST_BISECTIONS:
            reset_bisection(work, breakage)
            breakage.bad = None
    if cause is not BreakageCause.PLATFORM and not breakage.bad:
        breakage.good, breakage.bad = good, stored.head
        # A bisection runs one version of the test on all commits, so it cannot find an edit.
        is_edit = blocking(stored.result) == {Kind.EDIT}
        may_bisect = work.settings.branches[watch.branch].bisect and not is_edit
        breakage.awaits_bisection = may_bisect and good not in (None, stored.head)
        if good == stored.head:
            watch.rolled = None  # Noise is the likely cause, so the test is run again now.
    # A platform error is announced only when it repeats, since most are gone by the next try.
    is_news = known if cause is BreakageCause.PLATFORM else not known
    if is_news:
        announce(work, breakage)


def announce(work: Work, breakage: Breakage) -> None:
    if not breakage.announced:
        breakage.announced = True
        notifications.notify_of(work, breakage, messages.broke(work, breakage))


def end(work: Work, breakage: Breakage, ending: EndReason, by: StoredResult | None = None) -> None:
    """Close a breakage. `by` is the result that passed or was accepted."""
    log.info("%s: %s on %s: %s", work.repository.name, breakage.test, breakage.branch, ending)
    failed = breakage.result.run
    is_same = by and (by.head, by.run.base) == (failed.head, failed.base)
    if is_same and ending is EndReason.RECOVERED and breakage.cause.is_about_results:
        breakage.cause = BreakageCause.STOCHASTIC
    breakage.ended_at, breakage.ending = work.now, ending
    _cancel_bisection(work, breakage)
    if breakage.announced:
        notifications.notify_of(work, breakage, messages.ended(work, breakage, by))


def reset_bisection(work: Work, breakage: Breakage) -> None:
    _cancel_bisection(work, breakage)
    breakage.bisection = breakage.answer = None
    breakage.culprit = breakage.culprit_subject = breakage.culprit_pull = None
    breakage.culprit_authors = []


def count_bisections(work: Work, breakage: Breakage) -> int:
    """How many bisections of its test have been started since it began."""
    own = select(func.count()).select_from(StoredResult)
    own = own.filter_by(repository_id=breakage.repository_id, branch=breakage.branch)
    own = own.filter_by(test=breakage.test, platform=breakage.platform).join(StoredRun)
    since = own.where(StoredRun.kind == RunKind.BISECT, StoredRun.queued_at >= breakage.since)
    return work.session.scalar(since) or 0


def _begin(work: Work, watch: Watch, stored: StoredResult, cause: BreakageCause) -> Breakage:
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


def _cancel_bisection(work: Work, breakage: Breakage) -> None:
    breakage.awaits_bisection = False
    if breakage.bisection:
        runs.cancel(work, breakage.bisection.run, "Its answer is no longer needed.")


def escalate(work: Work, breakage: Breakage) -> None:
    """Each step adds its people to those notified. After the last, all are reminded weekly."""
    age = work.now - breakage.since
    limits = {step: timedelta(seconds=seconds) for step, seconds in work.settings.escalate}
    people = notifications.escalation_groups(work, breakage)
    due = [step for step, limit in limits.items() if age >= limit and people[step]]
    if (weeks := (age - max(limits.values())) // _BETWEEN_REMINDERS) > 0:
        due.append(f"reminder {weeks}")
    if new := [step for step in due if step not in breakage.escalated]:
        breakage.escalated, breakage.announced = [*breakage.escalated, *new], True
        notifications.notify_of(work, breakage, messages.still_red(work, breakage))
    elif age >= _LONGEST_SILENCE:
        announce(work, breakage)


def is_regression(result: Result) -> bool:
    return result.comparison is not None and result.comparison.verdict == "regressed"


def blocking(result: Result) -> set[Kind]:
    """The kinds of the findings that keep the result from being green."""
    return {each.kind for each in result.findings if each.kind.state and each.kind.state.exit_code}


def missed(result: Result) -> list[MetricValue]:
    """The values that miss their cutoffs, including those that the base also misses."""
    return [v for v in result.metrics if v.passed is False and v.outcome is not Outcome.EXCUSED]
