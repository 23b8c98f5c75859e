"""What a result on a tracked branch means for its test: broken, fixed, or as before."""

from sqlalchemy import select

from benchwarden.github.checks import ACCEPTABLE
from benchwarden.result.covering import covers_miss
from benchwarden.result.finding import Kind as FindingKind
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden_app.scheduling import runs
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, Cause, EndReason, Watch, WatchSync
from benchwarden_app.watches import acceptances, breakages, findings, flags
from benchwarden_app.watches.acceptances import AcceptedCommit
from benchwarden_app.watches.sync import sync_watches
from benchwarden_app.work import Work

_BREAKDOWNS = {
    State.ERROR: Cause.PLATFORM,
    State.BUILD_FAILED: Cause.TECHNICAL,
    State.SCRIPT_FAILED: Cause.TECHNICAL,
}
_GOT_PAST = {
    Cause.PLATFORM: (),
    Cause.TECHNICAL: (Cause.PLATFORM,),
    None: (Cause.PLATFORM, Cause.TECHNICAL),
}
"""The breakdowns that a result shows to be over, by its own."""
_GOOD = (State.PASSED, State.MEASURED)


def after_run(work: Work, run: int) -> None:
    """The task 'ran'. Each verdict is taken in once, however often its run finishes."""
    finished = work.session.get_one(StoredRun, run)
    is_foreign = finished.base and not finished.kind.is_background
    if finished.branch not in work.settings.branches or is_foreign or not finished.trusted:
        return
    task = "conclude" if finished.kind is RunKind.BISECT else "judge"
    for result in finished.results:
        if result.finished_at:
            work.once(f"{task} {result.id} {result.finished_at}", task, result=result.id)


def untested(work: Work, branch: str, head: str, problem: str) -> None:
    """The task 'untested'. A test that only pushes run must not stay green while none can."""
    sync_watches(work, branch)
    own = select(Watch).filter_by(repository_id=work.repository.id, branch=branch, rolling=False)
    watches = work.session.scalars(own).all()
    for platform in sorted({watch.platform for watch in watches}):
        tests = [watch.test for watch in watches if watch.platform == platform]
        run = runs.enqueue(
            work, runs.RunRequest(RunKind.PUSH, head, branch=branch), platform, tests
        )
        runs.finish(work, run, State.ERROR, f"It could not be queued: {problem}")


def judge(work: Work, result: int) -> None:
    """The task 'judge'. All that it asks of GitHub comes before all that it changes."""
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
        may_be_intended = stored.state in (*ACCEPTABLE, State.ACCEPTED) or findings.missed(
            stored.result
        )
        commits = acceptances.before(work, watch, stored) if may_be_intended else []
        acceptances.cover(work, watch, stored, commits)
        _WatchUpdate(work, watch, stored, is_newest, commits).make()
    work.soon("watch")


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
        cause = _BREAKDOWNS.get(stored.state)
        if stored.run.kind is RunKind.ROLLING:
            watch.waiting_since = work.now
        if self._is_newest:
            watch.result = stored
        if not cause:
            # A costly run raises the estimate at once, and cheap ones lower it by halves.
            watch.cpu_hours = max(stored.cpu_hours, ((watch.cpu_hours or 0) + stored.cpu_hours) / 2)
            self._weigh(breakages.of_science(work, watch))
        if self._is_newest:
            self._note_breakdown(cause)

    def _note_breakdown(self, cause: Cause | None) -> None:
        work, watch, stored = self._work, self._watch, self._stored
        if cause:
            breakages.fail(work, watch, stored, cause, watch.ran)
        else:
            watch.ran = stored.head
        unended = breakages.of_watch(work, watch)
        over = [each for each in unended if each.cause in _GOT_PAST[cause]]
        for breakage in over:
            ending = EndReason.RECOVERED if over == unended else EndReason.RUNS_AGAIN
            breakages.end(work, breakage, ending, stored)

    def _weigh(self, breakage: Breakage | None) -> None:
        watch, result = self._watch, self._result
        misses = [each for each in findings.missed(result) if not covers_miss(each, self._entries)]
        if result.state is State.ACCEPTED and (base := self._new_base()):
            acceptances.move_base(self._work, watch, self._stored, base)
            # A newer push's failure stays, unless this comparison is what it was red for.
            if breakage and (self._is_newest or breakage.regression):
                breakages.end(self._work, breakage, EndReason.ACCEPTED, self._stored)
        elif result.state is State.ACCEPTED or (result.state in _GOOD and not misses):
            self._pass(breakage)
        elif not breakage and self._blames_the_base():
            watch.base = watch.recheck = self._stored.head
        elif result.state in ACCEPTABLE and (self._is_newest or findings.is_regression(result)):
            self._fail()

    def _new_base(self) -> str | None:
        """None if only cutoffs were excused, which says nothing of a regression."""
        stored = self._stored
        if stored.accepted_by or not stored.acceptances:
            return stored.head if stored.run.base or self._is_newest else None
        return self._accepted[-1].sha if stored.run.base and self._accepted else None

    def _blames_the_base(self) -> bool:
        """The base cannot run, or shares the misses. Only a run on its own can tell then."""
        result = self._result
        if not result.comparison or findings.blocking(result) - {FindingKind.NO_BASE}:
            return False
        return bool(findings.missed(result) or result.comparison.base_problem)

    def _fail(self) -> None:
        watch, stored, result = self._watch, self._stored, self._result
        is_unsure = result.state is State.INCONCLUSIVE and not findings.missed(result)
        has_passed = stored.head == watch.passed and not result.definition.deterministic
        is_worse = findings.is_regression(result)
        is_edited = FindingKind.EDIT in findings.blocking(result)
        is_noise = (is_unsure or has_passed) and not (is_worse or is_edited)
        cause = Cause.STOCHASTIC if is_noise else Cause.SCIENTIFIC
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
            watch.acceptances = findings.still_missed(self._result, self._entries)
        if breakage and (self._is_newest or breakage.result.id != watch.result_id):
            ending = EndReason.ACCEPTED if stored.state is State.ACCEPTED else EndReason.RECOVERED
            breakages.end(work, breakage, ending, stored)
        flags.update(work, watch, stored)

    def _clears_a_regression(self) -> bool:
        if comparison := self._result.comparison:
            return comparison.verdict in ("unchanged", "improved")
        # A force push has taken the branch back to the base, or left none.
        return self._watch.base in (None, self._stored.head) and self._is_newest
