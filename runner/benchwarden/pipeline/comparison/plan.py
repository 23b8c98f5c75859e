"""The plan of a run with a base."""

from collections.abc import Generator
from dataclasses import replace
from enum import Enum
from functools import partial

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.code_files import is_program
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.cost import spending
from benchwarden.pipeline.comparison.edits.base_version import (
    compare_with_own_test,
    in_common,
    with_loss_by_edit,
)
from benchwarden.pipeline.comparison.edits.definition_edits import Edits
from benchwarden.pipeline.comparison.fairness.self_comparison import (
    changed_files,
    reaches_the_code,
    same_code,
    unfit_base,
)
from benchwarden.pipeline.comparison.missed_cutoffs import MissReview
from benchwarden.pipeline.comparison.reuse import accepted_runs
from benchwarden.pipeline.comparison.reuse.base_cache import StoredBase
from benchwarden.pipeline.comparison.reuse.check import ReuseCheck
from benchwarden.pipeline.comparison.sample_source import Bench
from benchwarden.pipeline.comparison.stages import CannotRun, Names, Staged, compare_in_stages
from benchwarden.pipeline.engine.commit_run import CommitRun, Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell, JournalState, SecondDraw
from benchwarden.pipeline.records.requests import ShowFigure
from benchwarden.pipeline.verdicts.decision import Against, judge
from benchwarden.pipeline.verdicts.failures import Lenient, failed_keys
from benchwarden.pipeline.verdicts.metric_values import closing_scripts
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.state import State
from benchwarden.words import listing, sentence

_HEAD = Names().head
_MOST_CRASHES_TRIED = 20

Steps = Generator[float, None, None]


class _Base(Enum):
    """The ways to run the base, in the order in which they are tried. Each names its lanes."""

    OWN_ENVIRONMENT = "base"
    HEADS_ENVIRONMENT = "base-in-heads-environment"
    OWN_TEST = "own-base"

    @property
    def fresh(self) -> str:
        """The lane that checks a regression against reused samples."""
        return f"fresh-{self.value}"

    @property
    def rerun(self) -> str:
        """The lane that runs a few reused seeds again."""
        return f"rerun-{self.value}"

    @property
    def new(self) -> str:
        """The lane that replaces reused samples which no longer hold."""
        return f"new-{self.value}"


_BASE_OF_LANE = {name: way for way in _Base for name in (way.value, way.fresh, way.rerun, way.new)}


def keep_as_base(commit_runs: CommitRuns) -> None:
    """Only a snapshot is surely the commit and nothing else."""
    settings = commit_runs.run.settings
    if settings.revision and not settings.debug:
        StoredBase(commit_runs.head.workspace).keep(commit_runs.head)


def against_the_base(commit_runs: CommitRuns, commit: str) -> Work:
    plan = _ComparisonPlan(commit_runs, commit)
    verdict = yield from plan.run()
    verdict = replace(verdict, reason=verdict.reason + plan.reuse.remark)
    goalposts = plan.edits.goalposts(commit_runs.head.journal)
    return replace(verdict, goalposts=goalposts, accepted=plan.edits.accepted)


def _cut_short(change: Change) -> Change:
    """What had not yet shown a loss when the sampling stopped was not found unchanged either."""
    is_settled = change.tolerance and change.unnoticed is not None
    if change.verdict not in ("unchanged", "accepted") or is_settled:
        return change
    return change.model_copy(update={"verdict": "inconclusive", "unnoticed": None})


class _ComparisonPlan:
    def __init__(self, commit_runs: CommitRuns, commit: str):
        self._lanes, self._commit = commit_runs, commit
        self.edits = Edits(commit_runs.commit(commit))
        self._test = self.edits.judged
        self.reuse = ReuseCheck(self._test)
        self._bench = Bench(commit_runs, self._lane, self._test)
        self._rate = self.edits.false_alarm / max(1, commit_runs.run.noisy_tests)
        self._is_full = commit_runs.run.settings.full
        accepted = [] if self._is_full else commit_runs.run.accepted_runs
        self._earlier = accepted_runs.same_samples(commit_runs.head.workspace, accepted)
        self._staged: Staged | None = None
        self._changed = changed_files(commit_runs.commit(commit), commit_runs.head.workspace)
        self._same_code: str | None = None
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
        try:
            self._same_code = yield from same_code(head, _HEAD, self._changed)
            self._base_problem = self._same_code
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
        if self._comparison and self._lanes.base and self._staged:
            # Second draws and scripts have added to the cost.
            cost = spending(self._lanes, self._lanes.base)
            self._comparison = self._comparison.model_copy(update={"spending": cost})
        return self._judge(head.journal)[0]

    def _take_over_the_head(self) -> Steps:
        """An accepted run's base is of use only together with its head."""
        head = self._lanes.head
        if self._earlier:
            stored = JournalState(
                self._earlier / head.workspace.journal.name, head.workspace.as_defined
            )
            commit_run = self._lanes.again(f"rerun-{_HEAD}")
            holds = yield from self.reuse.holds("the accepted run", stored, commit_run)
            if holds and not any(head.workspace.journal.glob("*.jsonl")):
                accepted_runs.take_over(self._earlier, head.workspace)
                head.journal.refresh()
        self._earlier = self._earlier if head.journal.is_reused else None

    def _checked(self, way: _Base) -> Generator[float, None, Names]:
        """A base is sampled anew, in another lane, if its stored samples no longer hold."""
        names, stored = Names(way.value, _HEAD, way.fresh), self._lane(way.value)
        if not stored.journal.is_reused:
            return names
        commit_run = self._lane(way.rerun)
        if (yield from self.reuse.holds("the stored base", stored.journal, commit_run)):
            return names
        StoredBase(stored.workspace).drop()
        return names._replace(base=way.new)

    def _judge(self, head: JournalState) -> tuple[Verdict, SecondDraw | None]:
        against = Against(self._comparison, self.edits.goalposts(head), self.edits.accepted)
        if staged := self._staged:
            base = self._lane(staged.base).journal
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

    def _lane(self, name: str) -> CommitRun:
        if name == _HEAD:
            return self._lanes.head
        way = _BASE_OF_LANE[name]
        own = self.edits.with_own_command if way is _Base.OWN_TEST else None
        if own and self._staged and _BASE_OF_LANE[self._staged.base] is not way:
            # It only shows what the edit does, so it need not give the metrics that were added.
            own = replace(own, metrics=self._in_common.metrics)
        fill, as_head = partial(self._fill, name), way is _Base.HEADS_ENVIRONMENT
        return self._lanes.open(name, self._commit, fill, own, heads_environment=as_head)

    @property
    def _in_common(self) -> Definition:
        return in_common(self._test, self._test.base or self._test)

    def _fill(self, name: str, workspace: Workspace) -> None:
        """A fresh base that took the place of a reused one is the one that was accepted."""
        way = _BASE_OF_LANE[name]
        commit_runs = [way.fresh, way.new, name] * (name == way.value)
        folders = (self._earlier / "lanes" / each for each in commit_runs if self._earlier)
        if earlier := next((each for each in folders if each.is_dir()), None):
            accepted_runs.take_over(earlier, workspace)
        is_stored = name == _Base.OWN_ENVIRONMENT.value and not self._is_full
        if is_stored and not any(workspace.journal.glob("*.jsonl")):
            StoredBase(workspace).fill()

    def _compare(self) -> Steps:
        if not self._base_problem:
            self._base_problem = yield from self._against_any_base()
        if self._base_problem:
            # Only the cutoffs are left, and they need all samples.
            full = dict.fromkeys(self._lanes.head.journal.first_draw(), self._test.keys.samples)
            planner = SamplingPlanner(self._test, full, self._bench.strict)
            if (verdict := (yield from self._lanes.head.follow(planner))) is not SAMPLED:
                raise CannotRun(_HEAD, verdict)
            self._comparison = self._without_a_base(sentence(self._base_problem))

    def _against_any_base(self) -> Generator[float, None, str | None]:
        """Returns why the base cannot run, if it can in no way."""
        other = self._lanes.commit(self._commit)
        # With the same test, the base's own environment has no other chance to be judged.
        is_same_test = not (self.edits.is_new or self.edits.with_own_command)
        hides_an_upgrade = is_same_test and other.has_replaced_environment
        ways = {
            _Base.OWN_ENVIRONMENT: True,
            _Base.HEADS_ENVIRONMENT: other.has_other_environment and not hides_an_upgrade,
            _Base.OWN_TEST: self.edits.with_own_command,
        }
        problems = []
        for way in (way for way, differs in ways.items() if differs):
            self._staged = None
            if not (problem := (yield from self._against(way))):
                problem = yield from self._hold_against_its_own_test(way)
            if not problem:
                return None
            problems.append(problem)
        self._staged = None
        return problems[0]

    def _unfit(self, way: _Base) -> Generator[float, None, str | None]:
        """In the head's environment, the base reaches its code as the head does."""
        differs = self._lanes.commit(self._commit).has_other_environment
        if way is _Base.OWN_TEST or (way is _Base.OWN_ENVIRONMENT and differs):
            return (yield from unfit_base(self._lane(way.value), way.value, self._changed))
        return None

    def _hides_an_edit(self, way: _Base) -> bool:
        """Whether both sides then take something from the head that may change the results."""
        is_edited = way is _Base.HEADS_ENVIRONMENT or self.edits.of_sampling
        return bool(way is not _Base.OWN_TEST and is_edited and self.edits.with_own_command)

    def _hold_against_its_own_test(self, way: _Base) -> Generator[float, None, str | None]:
        """Returns why that cannot run, if the change is then left unjudged."""
        found = self._comparison
        if not (found and self._hides_an_edit(way)):
            return None
        if any(each.verdict in ("regressed", "inconclusive") for each in found.changes):
            return None
        try:
            if problem := (yield from self._unfit(_Base.OWN_TEST)):
                raise CannotRun(_Base.OWN_TEST.value, Verdict(State.SCRIPT_FAILED, problem))
            names = yield from self._checked(_Base.OWN_TEST)
            own = yield from compare_with_own_test(
                self._lanes, self._lane, names, self._in_common, self._rate / 2
            )
        except CannotRun as failure:
            if failure.side == _HEAD or failure.verdict.state is State.ERROR:
                raise
            other = self._lanes.commit(self._commit)
            if way is _Base.HEADS_ENVIRONMENT and other.has_replaced_environment:
                return failure.verdict.reason  # an upgrade would pass without being judged
            is_compared = reaches_the_code(self._lanes.head.workspace)
            is_program_here = any(map(is_program, self.edits.of_inputs))
            return failure.verdict.reason if is_program_here and not is_compared else None
        if own:
            self._lanes.base = self._lane(names.base)
            self._comparison = with_loss_by_edit(found, own, self.edits.of_sampling)
        return None

    def _against(self, way: _Base) -> Generator[float, None, str | None]:
        """Compare with that base. Returns why it cannot run, if it cannot."""
        self._lanes.base = self._lane(way.value)
        if problem := (yield from self._unfit(way)):
            return problem
        names = yield from self._checked(way)
        self._lanes.base = self._lane(names.base)
        plan = compare_in_stages(
            self._test,
            self._bench,
            self._rate / 2 if self._hides_an_edit(way) else self._rate,
            names,
            full=self._is_full,
            clears=not self.edits.sets_cutoffs,
        )
        try:
            staged = self._staged = yield from self._bench.carry_out(plan)
        except CannotRun as failure:
            if failure.side == _HEAD or failure.verdict.state is State.ERROR:
                raise
            return failure.verdict.reason
        self._lanes.base = self._lane(staged.base)
        self._comparison = self._summary(staged, way)
        if way is _Base.OWN_ENVIRONMENT:
            corrects = staged.base == way.fresh and not staged.look.possible_losses
            commit_run = self._lane(staged.base)
            StoredBase(commit_run.workspace).keep(commit_run, corrects)
        return None

    def _with_the_bases_crashes(self, verdict: Verdict) -> Work:
        """Try the targets that failed on the base, so that nobody hunts for the cause in vain."""
        test, head = self._test, self._lanes.head.journal
        keys = (key for key in failed_keys(test, head) if key.target not in test.expected_failures)
        cells = list(dict.fromkeys(Cell(key.variant, key.target) for key in keys))
        can_be_tried = is_sampled_by_count(test) and not (self._base_problem or self.edits.is_new)
        if not cells or verdict.state is State.ERROR or not can_be_tried:
            return verdict
        # Stored samples cannot say whether the base fails today.
        commit_run = self._lane(_Base.OWN_ENVIRONMENT.value)
        commit_run = (
            self._lane(_Base.OWN_ENVIRONMENT.new) if commit_run.journal.is_reused else commit_run
        )
        self._lanes.base = commit_run
        tried = cells[:_MOST_CRASHES_TRIED]
        counts = dict.fromkeys(tried, min(test.keys.samples, 2))
        yield from commit_run.follow(SamplingPlanner(test, counts, Lenient(test)), is_optional=True)
        on_base = {Cell(key.variant, key.target) for key in failed_keys(test, commit_run.journal)}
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
        if self._staged and any(self._lanes.head.journal.requests(ShowFigure)):
            commit_run = self._lane(self._staged.base)
            test = commit_run.workspace.as_defined
            scripts = PlainPlanner(test, lambda _: (SAMPLED, None), failures=Lenient(test))
            yield from commit_run.follow(scripts, is_optional=True)

    def _without_a_base(self, problem: str) -> Comparison:
        reason = f"The base cannot be run for comparison. {problem}"
        if self._same_code:
            reason = f"Both sides would run the same code: {self._same_code}"
        return Comparison(
            verdict="inconclusive",
            reason=reason,
            false_alarm=self.edits.false_alarm,
            base_problem=self._same_code or problem,
        )

    def _summary(self, staged: Staged, way: _Base) -> Comparison:
        cost = spending(self._lanes, self._lane(staged.base))
        found = summarise(staged.look, self.edits.false_alarm, staged.cleared, cost)
        is_red = found.verdict == "regressed"
        recheck = "confirmed" if is_red else "not confirmed"
        is_early = is_red and staged.sizes[-1] < self._test.keys.samples
        update = {
            "changes": list(map(_cut_short, found.changes)) if is_early else found.changes,
            "looks": staged.sizes,
            "stopped_early": is_early,
            "own_command": way is _Base.OWN_TEST,
            "heads_environment": way is _Base.HEADS_ENVIRONMENT,
            "recheck": recheck if staged.base == way.fresh else None,
        }
        return found.model_copy(update=update)
