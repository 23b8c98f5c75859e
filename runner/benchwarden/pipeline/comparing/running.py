"""The plan of a run with a base."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparing.bases import Bases
from benchwarden.pipeline.comparing.bench import Bench
from benchwarden.pipeline.comparing.deciding import Decider
from benchwarden.pipeline.comparing.goalposts import Edits
from benchwarden.pipeline.comparing.spending import spending
from benchwarden.pipeline.comparing.staged import CannotRun, Names, Staged, compare_in_stages
from benchwarden.pipeline.comparing.summary import summarise
from benchwarden.pipeline.driving.lane import Lane, Work
from benchwarden.pipeline.driving.lanes import Lanes
from benchwarden.pipeline.judging.by_cutoffs import judge
from benchwarden.pipeline.judging.measuring import closing_scripts
from benchwarden.pipeline.judging.verdict import Verdict
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.state import State
from benchwarden.words import sentence

_NAMES = Names()


def keep_as_base(lanes: Lanes) -> None:
    """Only a snapshot is surely the commit and nothing else."""
    settings = lanes.run.settings
    if settings.revision and not settings.debug:
        Bases(lanes.head.workspace).keep(lanes.head)


def against_the_base(lanes: Lanes, commit: str) -> Work:
    test = lanes.test
    edits = Edits(lanes.head.workspace, commit)
    if test.metrics or test.scripts_may_give_numbers or test.has_noisy_metrics:
        against = _Against(lanes, commit)
        verdict = yield from against.run(edits.hidden_code())
        decide = against.decide
    else:  # it only has to run, so the base has nothing to say
        verdict = yield from lanes.head.follow(PlainPlanner(test))
        decide = partial(_by_cutoffs, lanes)
    return replace(
        verdict, goalposts=edits.goalposts(None if verdict.state.is_technical else decide)
    )


def _by_cutoffs(lanes: Lanes, test: Definition) -> Verdict:
    return judge(test, lanes.head.ledger)[0]


def _cut_short(change: Change) -> Change:
    """What had not yet shown a loss when the sampling stopped was not found unchanged either."""
    is_settled = change.tolerance and change.unnoticed is not None
    if change.verdict != "unchanged" or is_settled:
        return change
    return change.model_copy(update={"verdict": "inconclusive", "unnoticed": None})


class _Against:
    def __init__(self, lanes: Lanes, commit: str):
        self._lanes, self._commit, self._test = lanes, commit, lanes.test
        self._bases = Bases(lanes.head.workspace)
        self._bench = Bench(lanes, self._lane)
        self._false_alarm = lanes.run.project.false_alarm(lanes.test.keys)
        self._staged: Staged | None = None
        self._base_problem: str | None = None
        self._comparison: Comparison | None = None

    def run(self, base_problem: str | None) -> Work:
        self._base_problem = base_problem
        try:
            yield from self._compare()
            if not (self._staged and self._staged.look.regressed):
                verdict = yield from self._lanes.head.follow(self._rest())
                if not verdict.comparison:
                    return verdict
                keep_as_base(self._lanes)
                if closing_scripts(self._test) and not is_sampled_by_count(self._test):
                    yield from self._compare()  # with the numbers that those gave
        except CannotRun as failure:
            return failure.verdict
        self._summarise()
        return self.decide(self._test)

    def decide(self, test: Definition) -> Verdict:
        if not self._comparison:
            return _by_cutoffs(self._lanes, test)
        return self._decider(test, self._comparison)(self._lanes.head.ledger)[0]

    def _lane(self, name: str) -> Lane:
        if name == _NAMES.head:
            return self._lanes.head
        fill = partial(self._bases.fill, self._commit) if name == _NAMES.base else None
        self._lanes.base = self._lanes.open(name, self._commit, fill)
        return self._lanes.base

    def _compare(self) -> Generator[float, None, None]:
        rate = self._false_alarm / max(1, self._lanes.run.noisy_tests)
        if not self._base_problem:
            try:
                plan = compare_in_stages(self._test, self._bench, rate, _NAMES)
                staged = self._staged = yield from self._bench.carry_out(plan)
                corrects = staged.base == _NAMES.fresh and not staged.look.regressed
                self._bases.keep(self._lane(staged.base), corrects)
                return
            except CannotRun as failure:
                if failure.side == _NAMES.head or failure.verdict.state is State.ERROR:
                    raise
                self._staged, self._base_problem = None, failure.verdict.reason
        # Only the cutoffs are left, and they need all samples.
        full = dict.fromkeys(self._lanes.head.ledger.first_draw(), self._test.keys.samples)
        planner = SamplingPlanner(self._test, full, self._bench.strict)
        if (verdict := (yield from self._lanes.head.follow(planner))) is not SAMPLED:
            raise CannotRun(_NAMES.head, verdict)

    def _rest(self) -> PlainPlanner:
        """The head's later scripts, and a second draw for a cutoff that the base meets."""
        judging = self._decider(self._test, self._summarise())
        return PlainPlanner(self._test, judging=judging, failures=self._bench.strict)

    def _decider(self, test: Definition, comparison: Comparison) -> Decider:
        if not (staged := self._staged):
            return Decider(test, comparison, None, ())
        short = {cell for cell, count in staged.counts.items() if count < test.keys.samples}
        return Decider(test, comparison, self._lane(staged.base).ledger, short)

    def _summarise(self) -> Comparison:
        if not (staged := self._staged):
            problem = sentence(str(self._base_problem))
            self._comparison = Comparison(
                verdict="inconclusive",
                reason=f"The base cannot be run for comparison. {problem}",
                false_alarm=self._false_alarm,
                base_problem=problem,
            )
            return self._comparison
        cost = spending(self._lanes, self._lane(staged.base))
        found = summarise(staged.look, self._false_alarm, staged.cleared, cost)
        is_red = found.verdict == "regressed"
        recheck = "confirmed" if is_red else "not confirmed"
        is_early = is_red and staged.sizes[-1] < self._test.keys.samples
        update = {
            "changes": list(map(_cut_short, found.changes)) if is_early else found.changes,
            "looks": staged.sizes,
            "stopped_early": is_early,
            "recheck": recheck if staged.base == _NAMES.fresh else None,
        }
        self._comparison = found.model_copy(update=update)
        return self._comparison
