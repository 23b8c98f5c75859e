"""What a result on a tracked branch means for its test: broken, fixed, or unchanged."""

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.result.acceptance_coverage import covers_miss
from benchwarden.result.finding import Kind as FindingKind
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, BreakageCause, EndReason, Watch, WatchSync
from benchwarden_app.watches import acceptances, breakages, flags
from benchwarden_app.watches.acceptances import AcceptedCommit
from benchwarden_app.watches.breakages import blocking, is_regression, missed
from benchwarden_app.watches.sync import sync_watches

_TECHNICAL_CAUSES = {
    State.ERROR: BreakageCause.PLATFORM,
    State.BUILD_FAILED: BreakageCause.TECHNICAL,
    State.SCRIPT_FAILED: BreakageCause.TECHNICAL,
}
_RESOLVED_CAUSES = {
    BreakageCause.PLATFORM: (),
    BreakageCause.TECHNICAL: (BreakageCause.PLATFORM,),
    None: (BreakageCause.PLATFORM, BreakageCause.TECHNICAL),
}
"""For a result's own technical cause, the causes that it shows to be over."""
_GOOD = (State.PASSED, State.MEASURED)


def after_run(work: Work, run: int) -> None:
    """Queue each result of a finished run to be applied once, however often the run finishes."""
    finished = work.session.get_one(StoredRun, run)
    is_foreign = finished.base and not finished.kind.is_background
    if finished.branch not in work.settings.branches or is_foreign or not finished.trusted:
        return
    task = "conclude" if finished.kind is RunKind.BISECT else "judge"
    for result in finished.results:
        if result.finished_at:
            work.add_task_once(f"{task} {result.id} {result.finished_at}", task, result=result.id)


def record_untested(work: Work, branch: str, head: str, problem: str) -> None:
    """Record an error for the push-only tests of a push that could not be queued."""
    sync_watches(work, branch)
    watches = work.rows(Watch, branch=branch, rolling=False)
    for platform in sorted({watch.platform for watch in watches}):
        tests = [watch.test for watch in watches if watch.platform == platform]
        request = runs.RunRequest(RunKind.PUSH, head, branch=branch)
        run = runs.enqueue(work, request, platform, tests)
        runs.finish(work, run, State.ERROR, f"It could not be queued: {problem}")


def apply_result(work: Work, result: int) -> None:
    """Apply a result to its watch. All calls to GitHub come before any change."""
    stored = work.session.get_one(StoredResult, result)
    if stored.state.is_unfinished or stored.state is State.CANCELLED or not stored.branch:
        return
    sync_watches(work, stored.branch)
    watch = work.row(Watch, stored.branch, stored.test, stored.platform)
    branch = work.row(WatchSync, stored.branch)
    if not (watch and branch and work.github.contains(branch.head, stored.head)):
        return
    if stored.run.base not in (None, watch.base):
        watch.rolled = None  # Its base has been replaced, as by an accepted change.
    else:
        newest = watch.result.head if watch.result else stored.head
        is_newest = work.github.contains(stored.head, newest)
        has_failed = stored.state in (*ACCEPTABLE, State.ACCEPTED)
        may_be_intended = has_failed or missed(stored.result)
        commits = acceptances.accepted_before(work, watch, stored) if may_be_intended else []
        acceptances.cover(work, watch, stored, commits)
        _WatchUpdate(work, watch, stored, is_newest, commits).make()
    work.add_task("watch")


class _WatchUpdate:
    def __init__(
        self,
        work: Work,
        watch: Watch,
        stored: StoredResult,
        is_newest: bool,
        accepted: list[AcceptedCommit],
    ):
        self._work, self._watch, self._stored = work, watch, stored
        self._result: Result = stored.result
        self._is_newest, self._accepted = is_newest, accepted
        self._entries = [*watch.acceptances, *acceptances.entries_of(accepted)]

    def make(self) -> None:
        work, watch, stored = self._work, self._watch, self._stored
        cause = _TECHNICAL_CAUSES.get(stored.state)
        if stored.run.kind is RunKind.ROLLING:
            watch.waiting_since = work.now
        if self._is_newest:
            watch.result = stored
        if not cause:
            # An expensive run raises the estimate at once, and a cheap one lowers it halfway.
            watch.cpu_hours = max(stored.cpu_hours, ((watch.cpu_hours or 0) + stored.cpu_hours) / 2)
            self._apply_verdict(breakages.about_results(work, watch))
        if self._is_newest:
            self._apply_technical_state(cause)

    def _apply_technical_state(self, cause: BreakageCause | None) -> None:
        work, watch, stored = self._work, self._watch, self._stored
        if cause:
            breakages.fail(work, watch, stored, cause, watch.ran)
        else:
            watch.ran = stored.head
        still_open = breakages.of_watch(work, watch)
        over = [each for each in still_open if each.cause in _RESOLVED_CAUSES[cause]]
        for breakage in over:
            ending = EndReason.RECOVERED if len(over) == len(still_open) else EndReason.RUNS_AGAIN
            breakages.end(work, breakage, ending, stored)

    def _apply_verdict(self, breakage: Breakage | None) -> None:
        watch, result = self._watch, self._result
        misses = [each for each in missed(result) if not covers_miss(each, self._entries)]
        if result.state in _GOOD and misses and self._stored.base:
            self._stored.has_bad_base = True  # It passed because the base misses them too.
        if result.state is State.ACCEPTED and (base := self._new_base()):
            acceptances.move_base(self._work, watch, self._stored, base)
            # A newer push's failure stays open, unless the breakage is this regression.
            if breakage and (self._is_newest or breakage.regression):
                breakages.end(self._work, breakage, EndReason.ACCEPTED, self._stored)
        elif result.state is State.ACCEPTED or (result.state in _GOOD and not misses):
            self._pass(breakage)
        elif not breakage and self._blames_the_base():
            watch.base = watch.recheck = self._stored.head
        elif result.state in ACCEPTABLE and (self._is_newest or is_regression(result)):
            self._fail()

    def _new_base(self) -> str | None:
        """The new base, or None if only missed cutoffs were accepted and no comparison was."""
        stored = self._stored
        if stored.accepted_by or not stored.acceptances:
            return stored.head if stored.run.base or self._is_newest else None
        return self._accepted[-1].sha if stored.run.base and self._accepted else None

    def _blames_the_base(self) -> bool:
        """Whether the base cannot run or misses the same cutoffs, so the head must run alone."""
        result = self._result
        if not result.comparison or blocking(result) - {FindingKind.NO_BASE}:
            return False
        return bool(missed(result) or result.comparison.base_problem)

    def _fail(self) -> None:
        watch, stored, result = self._watch, self._stored, self._result
        is_unsure = result.state is State.INCONCLUSIVE and not missed(result)
        has_passed = stored.head == watch.passed and not result.definition.deterministic
        is_worse = is_regression(result)
        is_edited = FindingKind.EDIT in blocking(result)
        is_noise = (is_unsure or has_passed) and not (is_worse or is_edited)
        cause = BreakageCause.STOCHASTIC if is_noise else BreakageCause.SCIENTIFIC
        good = stored.run.base if is_worse or is_unsure else watch.passed
        breakages.fail(self._work, watch, stored, cause, good)

    def _pass(self, breakage: Breakage | None) -> None:
        work, watch, stored = self._work, self._watch, self._stored
        if breakage and breakage.regression:
            if not self._clears_a_regression():
                return
            breakage.regression = None
        if stored.run.base or not watch.base:
            watch.base = stored.head
        if self._is_newest:
            watch.passed = stored.head
            watch.acceptances = acceptances.still_missed(self._result, self._entries)
        if breakage and (self._is_newest or breakage.result.id != watch.result_id):
            ending = EndReason.ACCEPTED if stored.state is State.ACCEPTED else EndReason.RECOVERED
            breakages.end(work, breakage, ending, stored)
        flags.update(work, watch, stored)

    def _clears_a_regression(self) -> bool:
        if comparison := self._result.comparison:
            return comparison.verdict in ("unchanged", "improved")
        # A force push has taken the branch back to the base, or left none.
        return self._watch.base in (None, self._stored.head) and self._is_newest
