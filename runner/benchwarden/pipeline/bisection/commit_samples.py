"""The samples of a bisection: each commit in its own environment, or else in the head's."""

from collections.abc import Generator
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import REPEAT
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.edits.base_version import (
    compare_with_own_test,
    in_common,
    loss_by_edit,
)
from benchwarden.pipeline.comparison.edits.definition_edits import Edits
from benchwarden.pipeline.comparison.fairness.self_comparison import (
    changed_files,
    same_code,
    unfit_base,
)
from benchwarden.pipeline.comparison.sample_source import Bench
from benchwarden.pipeline.comparison.stages import CannotRun, Names, Wanted
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.records.requests import Fail
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State


class CommitBench(Bench):
    def __init__(self, commit_runs: CommitRuns, test: Definition, good: str, bad: str):
        super().__init__(commit_runs, self._lane, test)
        self._good, self._bad = good, bad
        self._changed = changed_files(commit_runs.commit(good), self._lane_at(bad).workspace)
        self._in_heads_environment: dict[str, bool] = {}

    def side(self, name: str, counts: Counts) -> JournalSide:
        for _, failure in self.lane_of(name).journal.requests(Fail):
            raise CannotRun(name, Verdict(State.FAILED, failure.reason))
        return super().side(name, counts)

    def overlooked(self) -> Generator[float, None, str | None]:
        """Why the ends may differ although their samples do not."""
        if problem := (yield from same_code(self._lane(self._bad), self._bad, self._changed)):
            return f"The ends cannot differ: {problem}"
        return (yield from self._loss_by_edit())

    def _lane(self, name: str) -> CommitRun:
        commit = name.partition(REPEAT)[0]
        if self._in_heads_environment.get(commit):
            return self._lanes.open(f"{name}-heads-environment", commit, heads_environment=True)
        return self._lane_at(name)

    def _lane_at(self, name: str) -> CommitRun:
        return self._lanes.open(name, name.partition(REPEAT)[0])

    def _sample(self, wanted: Wanted) -> Generator[float, None, None]:
        """A commit's first samples decide which environment it keeps."""
        commits = {name: name.partition(REPEAT)[0] for name in wanted}
        untried = {
            name: commit
            for name, commit in commits.items()
            if commit not in self._in_heads_environment
            and self._lanes.commit(commit).has_other_environment
        }
        for name, commit in untried.items():
            problem = yield from unfit_base(self._lane(name), name, self._changed)
            self._in_heads_environment[commit] = bool(problem)
        yield from super()._sample(wanted)
        for name, commit in untried.items():
            if name in self._broken and not self._in_heads_environment[commit]:
                del self._broken[name]
                self._in_heads_environment[commit] = True
                yield from super()._sample({name: wanted[name]})

    def _loss_by_edit(self) -> Generator[float, None, str | None]:
        """All commits ran one version of the test, so the ends now run their own."""
        ends = {end: Edits(self._lanes.commit(end)) for end in (self._good, self._bad)}
        good, bad = (self._lanes.commit(end) for end in (self._good, self._bad))
        edits = list(dict.fromkeys(each for end in ends.values() for each in end.of_sampling))
        if not (edits and good.test and bad.test) or good.files == bad.files:
            return None
        test = in_common(in_common(self._test, good.test), bad.test)

        def lane_of(end: str) -> CommitRun:
            if own := ends[end].of_sampling and ends[end].with_own_command:
                own = replace(own, metrics=test.metrics)
                return self._lanes.open(f"own-{end}", end, own=own)
            return self._lane(end)

        names, rate = Names(self._good, self._bad), self._lanes.false_alarm
        try:
            own = yield from compare_with_own_test(self._lanes, lane_of, names, test, rate)
        except CannotRun as failure:
            if failure.verdict.state is State.ERROR:
                raise
            return None  # an edit that fixed the test
        if not own or own.changes[0].verdict == "accepted":
            return None
        return f"A commit between the ends {loss_by_edit(own, edits)}"
