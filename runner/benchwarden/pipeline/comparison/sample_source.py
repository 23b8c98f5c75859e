"""Runs the samples that a sequential plan asks for, with one commit run for each side."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from statistics import fmean

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.heartbeat import heartbeat
from benchwarden.pipeline.comparison.stages import CannotRun, Waits, Wanted
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns, SideSamples
from benchwarden.pipeline.engine.seeds import CommitSeeds, SharedSeeds
from benchwarden.pipeline.planners.sampling import (
    SAMPLED,
    Counts,
    SamplingPlanner,
    is_sampled_by_count,
)
from benchwarden.pipeline.planners.size_limits import MAX_COMPARED_SAMPLES
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.failures import Lenient, Strict
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State

Recheck = Callable[[str, int | None], Waits[bool]]

_TIME_MARGIN = 1.25


def head_failure_rule(test: Definition) -> Strict:
    """The allowance for failed samples is a share of the full run, even at an early look."""
    in_full = test.keys.samples * len(test.targets) * len(test.variants)
    return Strict(test, in_full if is_sampled_by_count(test) else 0)


class RunSampler:
    budget_share = 1.0
    """The share of the budget that further looks may fill."""

    def __init__(
        self,
        runs: CommitRuns,
        run_of: Callable[[str], CommitRun],
        test: Definition,
        recheck: Recheck | None = None,
    ):
        """`test` is the head's test under the base's rules. Reused samples need `recheck`."""
        self._runs, self.run_of = runs, run_of
        self._test, self._recheck = test, recheck
        self._by_count = is_sampled_by_count(test)
        # The head's failed samples are counted over all its targets, even if `test` has fewer.
        self._head_rule = head_failure_rule(runs.test)
        self._broken: dict[str, Verdict] = {}
        self._shares_seeds = True
        self._skipped: dict[str, Counter[Cell]] = defaultdict(Counter)
        """For each side, the number of each cell's first samples that were set aside."""

    def side(self, name: str, counts: Counts) -> JournalSide:
        if name in self._broken:
            raise CannotRun(name, self._broken[name])
        journal, skipped = self.run_of(name).journal, self._skipped[name]
        reach = {c: max(count, journal.reused[c] - skipped[c]) for c, count in counts.items()}
        return JournalSide(self._test, journal, reach if self._by_count else None, skipped)

    def samples(self, name: str, counts: Counts) -> SideSamples:
        """The side's first `counts` samples that were not set aside."""
        first = {cell: self._skipped[name][cell] + 1 for cell in counts}
        numbers = {cell: range(first[cell], first[cell] + n) for cell, n in counts.items()}
        return SideSamples(self.run_of(name).journal, numbers if self._by_count else None)

    def analysing(self) -> AbstractContextManager[None]:
        return heartbeat(partial(self._runs.progress.step, self._test.name))

    def reuses(self, name: str) -> bool:
        return self.run_of(name).journal.is_reused

    def holds(self, name: str, count: int | None) -> Waits[bool]:
        return bool(self._recheck and (yield from self._recheck(name, count)))

    def separate_seeds(self, base: str, head: str) -> None:
        """Set aside what the head shared with this base, and share nothing from now on."""
        self.set_aside(base, head)
        self.run_of(head).seeds, self._shares_seeds = CommitSeeds(self._runs.seeds, head), False

    def share_seeds(self, base: str, head: str) -> None:
        if not self._shares_seeds:
            return
        new, skipped = CommitSeeds(self._runs.seeds, base), self._skipped
        for own, other in ((base, head), (head, base)):
            journals = self.run_of(own).journal, self.run_of(other).journal
            self.run_of(own).seeds = SharedSeeds(new, *journals, skipped[own], skipped[other])

    def set_aside(self, base: str, head: str) -> None:
        if not self._by_count or self._test.numbers_its_cases:
            return
        seeds = {each.seed for each in self.run_of(base).journal.planned.values()}
        for key, planned in self.run_of(head).journal.planned.items():
            if planned.seed in seeds:
                self._skipped[head][Cell.of(key)] = key.number

    def run_within_budget(self, wanted: Wanted) -> Waits[bool]:
        seconds = 0.0
        for name, counts in wanted.items():
            journal, totals = self.run_of(name).journal, self._totals(name, counts)
            if sum(totals.values()) > MAX_COMPARED_SAMPLES:
                return False
            lacking = Counter(totals) - journal.first_draw()
            seconds += sum(n * fmean(journal.seconds.get(c, [0])) for c, n in lacking.items())
        spent = sum(each.journal.sample_seconds for each in self._runs)
        # Samples that an earlier leg planned were found to fit then.
        needed = (spent + _TIME_MARGIN * seconds) / self.budget_share
        if seconds and self._runs.head.budget.excess(needed):
            return False
        for name in wanted:
            self.run_of(name).budget.is_waived = True
        yield from self.run(wanted)
        # Samples beyond the declared ones must not use up what a second draw needs.
        for name, counts in wanted.items():
            self.run_of(name).budget.is_waived = max(counts.values()) > self._test.keys.samples
        return True

    def _totals(self, name: str, counts: Counts) -> Counts:
        return {cell: count + self._skipped[name][cell] for cell, count in counts.items()}

    def run(self, wanted: Wanted) -> Waits[None]:
        works = {}
        for name, counts in wanted.items():
            commit_run = self.run_of(name)
            is_head = commit_run is self._runs.head
            rule = self._head_rule if is_head else Lenient(self._test)
            test = commit_run.workspace.as_defined
            planner = SamplingPlanner(
                test, self._totals(name, counts), rule, close=not is_head, batches=True
            )
            if commit_run.journal.source_changes or not planner.is_behind(commit_run.journal):
                works[name] = commit_run.follow(planner)
        timed = {name: self.run_of(name) for name in works} if self._test.judges_a_timing else None
        verdicts = yield from self._runs.together(works, self._is_fatal, timed)
        for name, verdict in verdicts.items():
            if self._is_fatal(name, verdict):
                raise CannotRun(name, verdict)
            if verdict is not SAMPLED:
                self._broken[name] = verdict

    def _is_fatal(self, name: str, verdict: Verdict) -> bool:
        is_head = self.run_of(name) is self._runs.head
        return verdict.state is State.ERROR or (is_head and verdict is not SAMPLED)
