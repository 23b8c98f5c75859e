"""Runs the samples that a sequential plan asks for, with one commit run for each side."""

from collections.abc import Callable, Generator
from typing import TypeVar

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.stages import CannotRun, Wanted
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.planners.sampling import (
    SAMPLED,
    Counts,
    SamplingPlanner,
    is_sampled_by_count,
)
from benchwarden.pipeline.verdicts.failures import Lenient, Strict
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State

T = TypeVar("T")


def head_failure_rule(test: Definition) -> Strict:
    """The allowance for failed samples is a share of the full run, even at an early look."""
    in_full = test.keys.samples * len(test.targets) * len(test.variants)
    return Strict(test, in_full if is_sampled_by_count(test) else 0)


class RunSampler:
    def __init__(self, runs: CommitRuns, run_of: Callable[[str], CommitRun], test: Definition):
        """`test` is the head's test under the base's rules."""
        self._runs, self.run_of = runs, run_of
        self._test = test
        self._by_count = is_sampled_by_count(test)
        # The head's failed samples are counted over all its targets, even if `test` has fewer.
        self._head_rule = head_failure_rule(runs.test)
        self._broken: dict[str, Verdict] = {}

    def carry_out(self, plan: Generator[Wanted, None, T]) -> Generator[float, None, T]:
        """Raises CannotRun at once if the head or the platform fails."""
        while True:
            try:
                wanted = next(plan)
            except StopIteration as end:
                outcome: T = end.value
                return outcome
            yield from self._sample(wanted)

    def side(self, name: str, counts: Counts) -> JournalSide:
        if name in self._broken:
            raise CannotRun(name, self._broken[name])
        journal = self.run_of(name).journal
        reach = {cell: max(count, journal.reused[cell]) for cell, count in counts.items()}
        return JournalSide(self._test, journal, reach if self._by_count else None)

    def reuses(self, name: str) -> bool:
        return self.run_of(name).journal.is_reused

    def _sample(self, wanted: Wanted) -> Generator[float, None, None]:
        works = {}
        for name, counts in wanted.items():
            commit_run = self.run_of(name)
            is_head = commit_run is self._runs.head
            rule = self._head_rule if is_head else Lenient(self._test)
            test = commit_run.workspace.as_defined
            planner = SamplingPlanner(test, counts, rule, close=not is_head, batches=True)
            if commit_run.journal.source_changes or not planner.is_behind(commit_run.journal):
                works[name] = commit_run.follow(planner)
        verdicts = yield from self._runs.together(works, self._is_fatal)
        for name, verdict in verdicts.items():
            if self._is_fatal(name, verdict):
                raise CannotRun(name, verdict)
            if verdict is not SAMPLED:
                self._broken[name] = verdict

    def _is_fatal(self, name: str, verdict: Verdict) -> bool:
        is_head = self.run_of(name) is self._runs.head
        return verdict.state is State.ERROR or (is_head and verdict is not SAMPLED)
