"""Undoing a person's acceptance, with all that followed from it on watched branches."""

from sqlalchemy import Select, select

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, EndReason, Watch, WatchSync
from benchwarden_app.watches import breakages, messages, notifications, rolling


def undo_acceptance(work: Work, stored: StoredResult, login: str) -> None:
    _restore_verdict(work, stored)
    work.add_task("unaccepted", result=stored.id, login=login)


def apply_to_watches(work: Work, result: int, login: str) -> None:
    """Restore the failures that it covered too. All calls to GitHub come before any change."""
    stored = work.session.get_one(StoredResult, result)
    if stored.accepted_by:  # It has been accepted again.
        return

    def is_undone(entry: Acceptance) -> bool:
        return entry.run == stored.run.key

    same = {"test": stored.test, "platform": stored.platform}
    accepted = work.rows(StoredResult, state=State.ACCEPTED, accepted_by=None, **same)
    covered = [each for each in accepted if any(map(is_undone, each.acceptances))]
    failures = sorted([stored, *covered], key=lambda each: each.id)
    watches = {watch: _on_branch(work, watch, failures) for watch in work.rows(Watch, **same)}
    for each in covered:
        _restore_verdict(work, each)
    for watch, own in watches.items():
        watch.acceptances = [entry for entry in watch.acceptances if not is_undone(entry)]
        if own:
            _rewind(work, watch, own, login)
    work.add_task("watch")


def _restore_verdict(work: Work, stored: StoredResult) -> None:
    stored.unaccept()
    runs.update_checks(work, stored.run)
    work.add_task("summarise", run=stored.run_id)


def _on_branch(work: Work, watch: Watch, results: list[StoredResult]) -> list[StoredResult]:
    branch = work.row(WatchSync, watch.branch)
    own = (each for each in results if each.branch == watch.branch)
    return [each for each in own if branch and work.github.contains(branch.head, each.head)]


def _rewind(work: Work, watch: Watch, failures: list[StoredResult], login: str) -> None:
    """Take the watch back to before these failures, oldest first, and judge them again."""
    moved = next((each for each in failures if each.replaced_base), None)
    if moved:
        _restore_base(work, watch, moved)
    for each in failures:
        each.replaced_base = None
    ended, latest = _ended_by_acceptance(work, watch, failures), watch.result
    is_regression = moved and watch.rolling and (moved.base or (ended and ended.regression))
    if not (is_regression or latest in failures or (moved and latest and latest.has_bad_base)):
        return  # The test has since passed without the acceptance.
    watch.passed = _last_good(work, watch, failures[0])
    if ended and not breakages.about_results(work, watch):
        _reopen(work, ended, login)
    for each in dict.fromkeys([moved or failures[0], failures[-1]]):
        work.add_task("judge", result=each.id)


def _restore_base(work: Work, watch: Watch, moved: StoredResult) -> None:
    watch.base, watch.rolled, watch.recheck = moved.replaced_base, None, None
    rolling.stop(work, watch, "The acceptance of its base was undone.")
    later = _history(watch).where(StoredResult.id > moved.id, StoredRun.kind == RunKind.ROLLING)
    for each in work.session.scalars(later.where(StoredRun.base != watch.base)):
        each.has_bad_base = True


def _last_good(work: Work, watch: Watch, before: StoredResult) -> str | None:
    earlier = _history(watch).where(StoredResult.id < before.id, StoredRun.kind != RunKind.BISECT)
    good = earlier.where(StoredResult.state.in_([s for s in State if not s.exit_code]))
    found = work.session.scalar(good.order_by(StoredResult.id.desc()).limit(1))
    return found.head if found else None


def _history(watch: Watch) -> Select[StoredResult]:
    own = select(StoredResult).filter_by(repository_id=watch.repository_id, branch=watch.branch)
    return own.filter_by(test=watch.test, platform=watch.platform).join(StoredRun)


def _ended_by_acceptance(work: Work, watch: Watch, failures: list[StoredResult]) -> Breakage | None:
    """The breakage that these failures were part of."""
    own = {"branch": watch.branch, "test": watch.test, "platform": watch.platform}
    times = [each.finished_at for each in failures if each.finished_at]
    for each in reversed(work.rows(Breakage, ending=EndReason.ACCEPTED, **own)):
        if each.ended_at and any(each.since <= time <= each.ended_at for time in times):
            return each
    return None


def _reopen(work: Work, breakage: Breakage, login: str) -> None:
    breakage.ended_at = breakage.ending = None
    if not breakage.answer:  # The next failure that is judged starts a new bisection.
        breakages.reset_bisection(work, breakage)
        breakage.bad = None
    notifications.notify_of(work, breakage, messages.reopened(work, breakage, login))
