"""The plan of a run with a base."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

from benchwarden.pipeline.comparing import rejudging
from benchwarden.pipeline.comparing.bases import StoredBase
from benchwarden.pipeline.comparing.bench import Bench
from benchwarden.pipeline.comparing.goalposts import Edits
from benchwarden.pipeline.comparing.misses import MissReview
from benchwarden.pipeline.comparing.reuse import ReuseCheck
from benchwarden.pipeline.comparing.spending import spending
from benchwarden.pipeline.comparing.staged import CannotRun, Names, Staged, compare_in_stages
from benchwarden.pipeline.comparing.summary import summarise
from benchwarden.pipeline.driving.lane import Lane, Work
from benchwarden.pipeline.driving.lanes import Lanes
from benchwarden.pipeline.driving.workspace import Workspace
from benchwarden.pipeline.judging.deciding import Against, judge
from benchwarden.pipeline.judging.failures import Lenient, failed_keys
from benchwarden.pipeline.judging.measuring import closing_scripts
from benchwarden.pipeline.judging.verdict import Verdict
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.pipeline.records.ledger import Cell, Ledger, SecondDraw
from benchwarden.pipeline.records.requests import ShowFigure
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.state import State
from benchwarden.words import listing, sentence

_NAMES = Names()
_OWN_COMMAND = "own-base"
"""The lane of a base that runs its own test, since it cannot run the head's."""
_MOST_CRASHES_TRIED = 20

Steps = Generator[float, None, None]


def keep_as_base(lanes: Lanes) -> None:
    """Only a snapshot is surely the commit and nothing else."""
    settings = lanes.run.settings
    if settings.revision and not settings.debug:
        StoredBase(lanes.head.workspace).keep(lanes.head)


def against_the_base(lanes: Lanes, commit: str) -> Work:
    plan = _ComparisonPlan(lanes, commit)
    verdict = yield from plan.run()
    verdict = replace(verdict, reason=verdict.reason + plan.reuse.remark)
    goalposts = plan.edits.goalposts(lanes.head.ledger)
    return replace(verdict, goalposts=goalposts, accepted=plan.edits.accepted)


def _cut_short(change: Change) -> Change:
    """What had not yet shown a loss when the sampling stopped was not found unchanged either."""
    is_settled = change.tolerance and change.unnoticed is not None
    if change.verdict not in ("unchanged", "accepted") or is_settled:
        return change
    return change.model_copy(update={"verdict": "inconclusive", "unnoticed": None})


class _ComparisonPlan:
    def __init__(self, lanes: Lanes, commit: str):
        self._lanes, self._commit = lanes, commit
        self.edits = Edits(lanes.head.workspace, commit)
        self._test = self.edits.judged
        self.reuse = ReuseCheck(self._test)
        self._bench = Bench(lanes, self._lane, self._test)
        self._rate = self.edits.false_alarm / max(1, lanes.run.noisy_tests)
        self._is_full = lanes.run.settings.full
        accepted = [] if self._is_full else lanes.run.accepted_runs
        self._earlier = rejudging.same_samples(lanes.head.workspace, accepted)
        self._staged: Staged | None = None
        self._base_problem: str | None = None
        self._comparison: Comparison | None = None

    def run(self) -> Work:
        head = self._lanes.head
        try:
            yield from self._take_over_the_head()
        except CannotRun as failure:
            return failure.verdict
        if not self._test.has_something_to_compare:
            return (yield from head.follow(PlainPlanner(self._test, self._judge)))
        self._base_problem = self.edits.hidden_code()
        try:
            yield from self._compare()
            rest = PlainPlanner(self._test, self._judge, failures=self._bench.strict)
            verdict = yield from head.follow(rest)
            if not verdict.comparison:
                return replace(verdict, comparison=self._comparison if self._staged else None)
            keep_as_base(self._lanes)
            if closing_scripts(self._test) and not is_sampled_by_count(self._test):
                yield from self._compare()  # with the numbers that those gave
        except CannotRun as failure:
            return (yield from self._with_the_bases_crashes(failure.verdict))
        yield from self._draw_the_bases_figures()
        self._summarise()
        return self._judge(head.ledger)[0]

    def _take_over_the_head(self) -> Steps:
        """An accepted run's base is of use only together with its head."""
        head = self._lanes.head
        if self._earlier:
            stored = Ledger(self._earlier / head.workspace.journal.name, head.workspace.as_defined)
            lane = self._lanes.again(f"rerun-{_NAMES.head}")
            holds = yield from self.reuse.holds("the accepted run", stored, lane)
            if holds and not any(head.workspace.journal.glob("*.jsonl")):
                rejudging.take_over(self._earlier, head.workspace)
                head.ledger.refresh()
        self._earlier = self._earlier if head.ledger.is_reused else None

    def _checked(self, names: Names) -> Generator[float, None, Names]:
        """A base is sampled anew, in another lane, if its stored samples no longer hold."""
        stored = self._lane(names.base)
        if not stored.ledger.is_reused:
            return names
        lane = self._lane(f"rerun-{names.base}")
        self._lanes.base = stored
        if (yield from self.reuse.holds("the stored base", stored.ledger, lane)):
            return names
        StoredBase(stored.workspace).drop()
        return names._replace(base=f"new-{names.base}")

    def _judge(self, head: Ledger) -> tuple[Verdict, SecondDraw | None]:
        against = Against(self._comparison, self.edits.goalposts(head), self.edits.accepted)
        if staged := self._staged:
            base = self._lane(staged.base).ledger
            against = against._replace(
                short={cell for cell, n in staged.counts.items() if n < self._test.keys.samples},
                review=MissReview(self._test, base, staged.look.questions, self._rate),
            )
        waives = not staged and any(entry.base_cannot_run for entry in self.edits.accepted)
        return judge(
            replace(self._test, base=None) if waives else self._test,
            head,
            self._rate,
            against=against,
        )

    def _lane(self, name: str) -> Lane:
        if name == _NAMES.head:
            return self._lanes.head
        own = self.edits.with_own_command() if _OWN_COMMAND in name else None
        self._lanes.base = self._lanes.open(name, self._commit, partial(self._fill, name), own)
        return self._lanes.base

    def _fill(self, name: str, workspace: Workspace) -> None:
        """A fresh base that took the place of a reused one is the one that was accepted."""
        lanes = [f"fresh-{name}", f"new-{name}", name] * (name in (_NAMES.base, _OWN_COMMAND))
        folders = (self._earlier / "lanes" / each for each in lanes if self._earlier)
        if earlier := next((each for each in folders if each.is_dir()), None):
            rejudging.take_over(earlier, workspace)
        if name == _NAMES.base and not self._is_full and not any(workspace.journal.glob("*.jsonl")):
            StoredBase(workspace).fill()

    def _compare(self) -> Steps:
        if not self._base_problem and (problem := (yield from self._against(_NAMES))):
            own = Names(base=_OWN_COMMAND, fresh=f"fresh-{_OWN_COMMAND}")
            if not self.edits.with_own_command() or (yield from self._against(own)):
                self._staged, self._base_problem = None, problem
        if self._base_problem:
            # Only the cutoffs are left, and they need all samples.
            full = dict.fromkeys(self._lanes.head.ledger.first_draw(), self._test.keys.samples)
            planner = SamplingPlanner(self._test, full, self._bench.strict)
            if (verdict := (yield from self._lanes.head.follow(planner))) is not SAMPLED:
                raise CannotRun(_NAMES.head, verdict)
        self._summarise()

    def _against(self, names: Names) -> Generator[float, None, str | None]:
        """Compare with that base. Returns why it cannot run, if it cannot."""
        plan = compare_in_stages(
            self._test,
            self._bench,
            self._rate,
            (yield from self._checked(names)),
            full=self._is_full,
            clears=not self.edits.sets_cutoffs,
        )
        try:
            staged = self._staged = yield from self._bench.carry_out(plan)
        except CannotRun as failure:
            if failure.side == _NAMES.head or failure.verdict.state is State.ERROR:
                raise
            return failure.verdict.reason
        if names is _NAMES:
            corrects = staged.base == _NAMES.fresh and not staged.look.possible_losses
            lane = self._lane(staged.base)
            StoredBase(lane.workspace).keep(lane, corrects)
        return None

    def _with_the_bases_crashes(self, verdict: Verdict) -> Work:
        """Try the targets that failed on the base, so that nobody hunts for the cause in vain."""
        test, head = self._test, self._lanes.head.ledger
        keys = (key for key in failed_keys(test, head) if key.target not in test.expected_failures)
        cells = list(dict.fromkeys(Cell(key.variant, key.target) for key in keys))
        can_be_tried = is_sampled_by_count(test) and not (self._base_problem or self.edits.is_new)
        if not cells or verdict.state is State.ERROR or not can_be_tried:
            return verdict
        # Stored samples cannot say whether the base fails today.
        lane = self._lane(_NAMES.base)
        lane = self._lane(f"new-{_NAMES.base}") if lane.ledger.is_reused else lane
        tried = cells[:_MOST_CRASHES_TRIED]
        counts = dict.fromkeys(tried, min(test.keys.samples, 2))
        yield from lane.follow(SamplingPlanner(test, counts, Lenient(test)), is_optional=True)
        on_base = {Cell(key.variant, key.target) for key in failed_keys(test, lane.ledger)}
        if not (shared := dict.fromkeys(cell.target for cell in tried if cell in on_base)):
            return verdict
        cause = " So this change is not the cause." * (
            on_base >= set(cells) and not self.edits.edits_the_test
        )
        return replace(
            verdict, reason=f"{verdict.reason} The base fails on {listing(shared)} too.{cause}"
        )

    def _draw_the_bases_figures(self) -> Steps:
        """For the page alone, so a script that fails on the base changes no verdict."""
        if self._staged and any(self._lanes.head.ledger.requests(ShowFigure)):
            lane = self._lane(self._staged.base)
            test = lane.workspace.as_defined
            scripts = PlainPlanner(test, lambda _: (SAMPLED, None), failures=Lenient(test))
            yield from lane.follow(scripts, is_optional=True)

    def _summarise(self) -> None:
        false_alarm = self.edits.false_alarm
        if not (staged := self._staged):
            problem = sentence(str(self._base_problem))
            self._comparison = Comparison(
                verdict="inconclusive",
                reason=f"The base cannot be run for comparison. {problem}",
                false_alarm=false_alarm,
                base_problem=problem,
            )
            return
        cost = spending(self._lanes, self._lane(staged.base))
        found = summarise(staged.look, false_alarm, staged.cleared, cost)
        is_red = found.verdict == "regressed"
        recheck = "confirmed" if is_red else "not confirmed"
        is_early = is_red and staged.sizes[-1] < self._test.keys.samples
        update = {
            "changes": list(map(_cut_short, found.changes)) if is_early else found.changes,
            "looks": staged.sizes,
            "stopped_early": is_early,
            "own_command": _OWN_COMMAND in staged.base,
            "recheck": recheck if staged.base.startswith("fresh-") else None,
        }
        self._comparison = found.model_copy(update=update)
