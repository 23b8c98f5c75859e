"""The plan of a run with a base: compare the two sides, then judge the head by its cutoffs."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from benchwarden.execution.worker.code_files import is_program
from benchwarden.pipeline.comparison.analysis.behaviour import FEWEST_PAIRS
from benchwarden.pipeline.comparison.base_runs import BaseRuns, BaseSetup
from benchwarden.pipeline.comparison.cost import cost_remark, spending
from benchwarden.pipeline.comparison.edits.base_version import (
    SharedPartsSampler,
    compare_with_own_test,
    in_common,
    with_loss_by_edit,
)
from benchwarden.pipeline.comparison.edits.definition_edits import EditedTest
from benchwarden.pipeline.comparison.fairness.cached_results import (
    SEPARATE_SEEDS,
    answers_from_a_cache,
)
from benchwarden.pipeline.comparison.fairness.named_files import NamedFiles
from benchwarden.pipeline.comparison.fairness.self_comparison import (
    changed_files,
    why_change_is_not_run,
)
from benchwarden.pipeline.comparison.file_changes import with_files
from benchwarden.pipeline.comparison.missed_cutoffs import MissReview
from benchwarden.pipeline.comparison.reuse.accepted_runs import AcceptedRun
from benchwarden.pipeline.comparison.reuse.base_cache import BaseCache, keep_as_base
from benchwarden.pipeline.comparison.reuse.check import ReuseCheck, is_cacheable
from benchwarden.pipeline.comparison.sample_source import RunSampler, head_failure_rule
from benchwarden.pipeline.comparison.stages import (
    HEAD,
    IN_FULL,
    CannotRun,
    Staged,
    StagedComparison,
    Stopping,
    Waits,
)
from benchwarden.pipeline.engine.commit_run import CommitRun, Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.files.judge import FileJudge
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell, JournalState, SecondDraw
from benchwarden.pipeline.records.requests import ShowFigure
from benchwarden.pipeline.verdicts.decision import BaseEvidence, judge
from benchwarden.pipeline.verdicts.failures import Lenient, failed_keys
from benchwarden.pipeline.verdicts.metric_values import closing_scripts
from benchwarden.pipeline.verdicts.verdict import JudgedFiles, Verdict
from benchwarden.result.comparison import Comparison
from benchwarden.result.state import State
from benchwarden.words import listing, sentence

_MOST_CRASHES_TRIED = 20
_MOST_REPEATED = 2

Attempt = Generator[float, None, str | None]
"""A step that returns why the base cannot run, or None if it can."""


def against_the_base(runs: CommitRuns, commit: str) -> Work:
    plan = _ComparisonPlan(runs, commit)
    verdict = yield from plan.run()
    remarks = plan.check.remark + (SEPARATE_SEEDS if plan.caches_results else "")
    if runs.base and runs.base.journal.is_reused and runs.commit(commit).has_other_environment:
        yield from runs.base.build()  # so that the result can list the versions that differ
    return replace(
        verdict,
        reason=verdict.reason + cost_remark(verdict.comparison) + remarks,
        edits=plan.edits.summary(runs.head.journal),
        accepted=plan.edits.accepted,
    )


class _ComparisonPlan:
    def __init__(self, runs: CommitRuns, commit: str):
        self._runs, self._other = runs, runs.commit(commit)
        self.edits = EditedTest(self._other)
        self._test = self.edits.judged
        self.check = ReuseCheck(self._test)
        self._base = BaseRuns(runs, commit, self.check, AcceptedRun(runs))
        self._failures = head_failure_rule(self._test)
        self._rate = self.edits.false_alarm / max(1, runs.run.noisy_tests)
        self._changed = changed_files(self._other, runs.head.workspace)
        self._files = FileJudge(runs.head.workspace, self._test, self.edits.accepted)
        self._unedited: JournalState | None = None
        """The base's samples under its own version of the test, if the edit was judged."""
        self._staged: Staged | None = None
        self._comparison: Comparison | None = None
        self._same_code: str | None = None
        self._base_problem: str | None = None
        self.caches_results = False

    def run(self) -> Work:
        runs, head, test = self._runs, self._runs.head, self._test
        try:
            yield from self._base.accepted_run.reuse_head(self.check)
        except CannotRun as failure:
            return failure.verdict
        if not test.has_something_to_compare:
            return (yield from head.follow(PlainPlanner(test, self._judge)))
        try:
            self._base_problem = self._same_code = yield from why_change_is_not_run(
                head, HEAD, self._changed
            )
            yield from self._compare()
            rest = PlainPlanner(test, self._judge, failures=self._failures)
            verdict = yield from head.follow(rest)
            if not verdict.comparison:
                return replace(verdict, comparison=self._comparison if self._staged else None)
            if not self.caches_results:  # or some of the head's samples are the base's
                keep_as_base(runs)
            if closing_scripts(test) and not is_sampled_by_count(test):
                yield from self._compare()  # again, with the numbers from those scripts
        except CannotRun as failure:
            return (yield from self._with_base_failures(failure.verdict))
        if self._comparison and runs.base and self._staged:
            if any(head.journal.requests(ShowFigure)):
                yield from _draw_figures(self._base.open(self._staged.base))
            # Second draws and scripts add to the cost, so it is counted last.
            cost = spending(runs, runs.base, self._base.rerun_of(self._staged.base))
            self._comparison = self._comparison.model_copy(update={"spending": cost})
        return self._judge(head.journal)[0]

    def _judge(self, head: JournalState) -> tuple[Verdict, SecondDraw | None]:
        test, edits = self._test, self.edits
        files, found = self._judge_files(head), self._comparison
        found = with_files(found, files.comparison) if found and files else found
        evidence = BaseEvidence(found, edits.summary(head), edits.accepted)
        if staged := self._staged:
            base = self._base.open(staged.base).journal
            evidence = evidence._replace(
                short={cell for cell, n in staged.counts.items() if n < test.keys.samples},
                review=MissReview(test, base, staged.look.hypotheses, self._rate),
            )
        elif any(entry.base_cannot_run for entry in edits.accepted):
            test = replace(test, base=None)
        return judge(test, head, self._rate, against=evidence, files=files)

    def _judge_files(self, head: JournalState) -> JudgedFiles | None:
        if not self._test.keys.files:
            return None
        if not self._staged:
            return self._files.against_references(head)
        base = self._base.open(self._staged.base).journal
        return self._files.against_base(head, base, self._unedited, self.edits.references)

    def _compare(self) -> Generator[float, None, None]:
        if not self._base_problem:
            self._base_problem = yield from self._try_each_setup()
        if not self._base_problem:
            return
        # Only the cutoffs are left, and they need all samples.
        head, problem = self._runs.head, sentence(self._base_problem)
        full = dict.fromkeys(head.journal.first_draw(), self._test.keys.samples)
        verdict = yield from head.follow(SamplingPlanner(self._test, full, self._failures))
        if verdict is not SAMPLED:
            raise CannotRun(HEAD, verdict)
        reason = f"The base cannot be run for comparison. {problem}"
        if self._same_code:
            reason = f"Both sides would run the same code: {self._same_code}"
        self._comparison = Comparison(
            verdict="inconclusive",
            reason=reason,
            false_alarm=self.edits.false_alarm,
            base_problem=self._same_code or problem,
        )

    def _setups(self) -> Iterator[BaseRuns]:
        own_test = self.edits.with_own_command
        yield self._base
        # If the test is the same, the head's environment on both sides would hide an upgrade.
        is_same_test = not (self.edits.is_new or own_test)
        hides_an_upgrade = is_same_test and self._other.has_replaced_environment
        if self._other.has_other_environment and not hides_an_upgrade:
            yield replace(self._base, setup=BaseSetup.HEADS_ENVIRONMENT)
        if own_test:
            yield replace(self._base, setup=BaseSetup.OWN_TEST, own_test=own_test)

    def _try_each_setup(self) -> Attempt:
        first_problem = None
        for base in self._setups():
            problem = (yield from self._compare_with(base)) or (yield from self._judge_edit(base))
            if not problem:
                return None
            self._staged = None
            first_problem = first_problem or problem
        return first_problem

    def _compare_with(self, base: BaseRuns) -> Attempt:
        runs, test, setup = self._runs, self._test, base.setup
        self._staged, runs.compared, runs.base = None, None, base.open(setup.value)
        if problem := (yield from base.unfit(self._changed)):
            return problem
        sampler = RunSampler(runs, base.open, test, base.holds)
        rate = self._rate / 2 if self._hides_an_edit(setup) else self._rate
        try:
            staged = self._staged = yield from self._sample(base, sampler, rate)
            if base.names.head != HEAD:  # the cutoffs judge the head's own samples
                yield from sampler.run({HEAD: staged.counts})
        except CannotRun as failure:
            if failure.is_fatal:
                raise
            return failure.verdict.reason
        runs.base = base.open(staged.base)
        runs.compared = (
            sampler.samples(staged.base, staged.counts),
            sampler.samples(base.names.head, staged.counts),
        )
        cost = spending(runs, runs.base, base.rerun_of(staged.base))
        with sampler.analysing():
            found = staged.summary(test, self.edits.false_alarm, cost)
        recheck = "confirmed" if found.verdict == "regressed" else "not confirmed"
        how = {
            "own_command": setup is BaseSetup.OWN_TEST,
            "heads_environment": setup is BaseSetup.HEADS_ENVIRONMENT,
            "base_repeats": (yield from self._base_repeats(base, staged)),
            "recheck": recheck if staged.base == setup.fresh else None,
        }
        self._comparison = found.model_copy(update=how)
        if setup is BaseSetup.OWN_ENVIRONMENT:
            corrects = staged.base == setup.fresh and not staged.look.possible_losses
            BaseCache(runs.base.workspace).keep(runs.base.journal, corrects)
        return None

    def _sample(self, base: BaseRuns, sampler: RunSampler, rate: float) -> Waits[Staged]:
        test, names, stopping = self._test, base.names, self._stopping(base.setup)
        staged = yield from StagedComparison(test, sampler, rate, names, stopping).run()
        # The check of a stored base reads only judged columns, and another may have gone stale.
        is_stored = sampler.reuses(staged.base) and not sampler.reuses(names.head)
        is_doubtful = is_stored and staged.look.has_changed
        if is_doubtful and (yield from self._base_repeats(base, staged)) is False:
            names = names._replace(base=names.new)
            staged = yield from StagedComparison(test, sampler, rate, names, stopping).run()
        if is_sampled_by_count(test) and (yield from answers_from_a_cache(test, base, staged)):
            self.caches_results = True
            sampler.separate_seeds(staged.base, names.head)
            names = names._replace(base=f"separate-{names.base}")
            stopping = replace(stopping, if_identical=False)
            staged = yield from StagedComparison(test, sampler, rate, names, stopping).run()
        return staged

    def _stopping(self, setup: BaseSetup) -> Stopping:
        """Identical results say nothing of a test that is new or edited, so that runs in full."""
        edits = self.edits
        is_edited = edits.is_new or edits.edits_the_test or edits.sets_cutoffs
        is_same_test = setup is BaseSetup.OWN_ENVIRONMENT and not is_edited
        stopping = Stopping(if_cleared=not edits.sets_cutoffs, if_identical=is_same_test)
        return IN_FULL if self._runs.run.settings.full else stopping

    def _base_repeats(self, base: BaseRuns, staged: Staged) -> Waits[bool | None]:
        """A seed that differs is a clue only if the base gives the same rows for it each time."""
        behaviour, test = staged.look.behaviour, self._test
        count = min(_MOST_REPEATED, behaviour.pairs // FEWEST_PAIRS) if behaviour else 0
        if not (behaviour and count and behaviour.differences and is_cacheable(test)):
            return None
        return (yield from base.repeats(staged.base, test, behaviour.differences[:count]))

    def _hides_an_edit(self, setup: BaseSetup) -> bool:
        """Whether both sides take something from the head that may change the results."""
        is_edited = setup is BaseSetup.HEADS_ENVIRONMENT or self.edits.of_sampling
        return bool(setup is not BaseSetup.OWN_TEST and is_edited and self.edits.with_own_command)

    def _judge_edit(self, compared: BaseRuns) -> Attempt:
        """If the code passed under an edited test, also compare with the base's own test."""
        found, own_test = self._comparison, self.edits.with_own_command
        if not (found and own_test and self._hides_an_edit(compared.setup)):
            return None
        if any(each.verdict in ("regressed", "inconclusive") for each in found.changes):
            return None
        # This only shows what the edit does, so the base need not give the added metrics.
        shared = in_common(self._test, self._test.base or self._test)
        own_test = replace(own_test, metrics=shared.metrics)
        base = replace(compared, setup=BaseSetup.OWN_TEST, own_test=own_test)
        try:
            if problem := (yield from base.unfit(self._changed)):
                return problem if self._needs_own_test(compared.setup) else None
            sampler = SharedPartsSampler(self._runs, base.open, shared, base.holds)
            rate, full = self._rate / 2, self._runs.run.settings.full
            loss = yield from compare_with_own_test(shared, sampler, rate, base.names, full)
        except CannotRun as failure:
            if failure.is_fatal:
                raise
            return failure.verdict.reason if self._needs_own_test(compared.setup) else None
        self._unedited = base.open(base.names.base).journal
        if loss:
            self._runs.base = base.open(base.names.base)
            self._comparison = with_loss_by_edit(found, loss, self.edits.of_sampling)
        return None

    def _needs_own_test(self, setup: BaseSetup) -> bool:
        """Whether an upgrade, new data or an edited program needs the base's test to be judged."""
        if setup is BaseSetup.HEADS_ENVIRONMENT and self._other.has_replaced_environment:
            return True
        if (own := self.edits.with_own_command) and own.superseded_data:
            return True
        edits_a_program = any(map(is_program, self.edits.of_inputs))
        return edits_a_program and not NamedFiles(self._runs.head.workspace).reaches_the_code()

    def _with_base_failures(self, verdict: Verdict) -> Work:
        """Try the head's failed targets on the base, to tell whether the change is the cause."""
        test, head = self._test, self._runs.head.journal
        keys = (key for key in failed_keys(test, head) if key.target not in test.expected_failures)
        cells = list(dict.fromkeys(Cell(key.variant, key.target) for key in keys))
        can_be_tried = is_sampled_by_count(test) and not (self._base_problem or self.edits.is_new)
        if not cells or verdict.state is State.ERROR or not can_be_tried:
            return verdict
        base = self._base.open(self._base.setup.value)
        if base.journal.is_reused:  # stored samples cannot say whether the base fails today
            base = self._base.open(self._base.setup.new)
        self._runs.base, tried = base, cells[:_MOST_CRASHES_TRIED]
        counts = dict.fromkeys(tried, min(test.keys.samples, 2))
        yield from base.follow(SamplingPlanner(test, counts, Lenient(test)), is_optional=True)
        on_base = {Cell(key.variant, key.target) for key in failed_keys(test, base.journal)}
        if not (shared := dict.fromkeys(cell.target for cell in tried if cell in on_base)):
            return verdict
        reason = f"{verdict.reason} The base fails on {listing(shared)} too."
        if on_base >= set(cells) and not self.edits.edits_the_test:
            reason += " So this change is not the cause."
        return replace(verdict, reason=reason)


def _draw_figures(base: CommitRun) -> Work:
    """The base's figures are only for the page, so a script that fails here changes no verdict."""
    test = base.workspace.as_defined
    scripts = PlainPlanner(test, lambda _: (SAMPLED, None), failures=Lenient(test))
    return base.follow(scripts, is_optional=True)
