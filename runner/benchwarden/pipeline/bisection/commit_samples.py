"""The samples of a bisection: each commit in its own environment, or else in the head's."""

from collections.abc import Generator
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import REPEAT
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.edits.base_version import (
    SharedPartsSampler,
    compare_with_own_test,
    in_common,
    loss_by_edit,
)
from benchwarden.pipeline.comparison.edits.definition_edits import EditedTest
from benchwarden.pipeline.comparison.fairness.self_comparison import (
    changed_files,
    unfit_base,
    why_change_is_not_run,
)
from benchwarden.pipeline.comparison.sample_source import RunSampler
from benchwarden.pipeline.comparison.stages import CannotRun, SideNames, Wanted
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.seeds import CommitSeeds, ListedSeeds, SeedLists
from benchwarden.pipeline.files.judge import FileJudge
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.verdicts.failures import script_failure
from benchwarden.result.file_phrases import file_finding
from benchwarden.words import listing


class CommitSampler(RunSampler):
    budget_share = 0.5
    """The ends may take half of the budget, so that the search has the rest."""

    def __init__(self, runs: CommitRuns, test: Definition, good: str, bad: str):
        super().__init__(runs, self._run_of, test)
        self._good, self._bad = good, bad
        self._changed = changed_files(runs.commit(good), self._in_own_environment(bad).workspace)
        self._in_heads_environment: dict[str, bool] = {}
        self._sharing: dict[tuple[str, str], bool] = {}
        self._replaying: dict[str, tuple[str, SeedLists]] = {}

    def share_seeds(self, base: str, head: str) -> None:
        self._sharing.setdefault((base, head), True)

    def keep_seeds_apart(self, good: str, bad: str) -> None:
        self._sharing[good, bad] = False

    def replay_seeds(self, name: str, end: str, seeds: SeedLists) -> None:
        self._replaying[name] = end, seeds

    def side(self, name: str, counts: Counts) -> JournalSide:
        if failure := script_failure(self.run_of(name).journal):
            raise CannotRun(name, failure)
        return super().side(name, counts)

    def overlooked(self) -> Generator[float, None, str | None]:
        """Why the ends may differ although their samples do not."""
        if problem := (
            yield from why_change_is_not_run(self._run_of(self._bad), self._bad, self._changed)
        ):
            return f"The ends cannot differ: {problem}"
        return (yield from self._loss_by_edit())

    def _run_of(self, name: str) -> CommitRun:
        commit = name.partition(REPEAT)[0]
        if self._in_heads_environment.get(commit):
            return self._runs.open(f"{name}-heads-environment", commit, heads_environment=True)
        return self._in_own_environment(name)

    def _in_own_environment(self, name: str) -> CommitRun:
        return self._runs.open(name, name.partition(REPEAT)[0])

    def run(self, wanted: Wanted) -> Generator[float, None, None]:
        """Run the samples. A commit's first ones decide which environment it keeps."""
        commits = {name: name.partition(REPEAT)[0] for name in wanted}
        untried = {
            name: commit
            for name, commit in commits.items()
            if commit not in self._in_heads_environment
            and self._runs.commit(commit).has_other_environment
        }
        for name, commit in untried.items():
            problem = yield from unfit_base(self._run_of(name), name, self._changed)
            self._in_heads_environment[commit] = bool(problem)
        yield from self._run_with_seeds(wanted)
        for name, commit in untried.items():
            if name in self._broken and not self._in_heads_environment[commit]:
                del self._broken[name]
                self._in_heads_environment[commit] = True
                yield from self._run_with_seeds({name: wanted[name]})

    def _run_with_seeds(self, wanted: Wanted) -> Generator[float, None, None]:
        """Seeds are set only now, since a side gets a new commit run with a new environment."""
        for ends, shares in self._sharing.items():
            if shares:
                super().share_seeds(*ends)
            else:
                for name in ends:
                    self._run_of(name).seeds = CommitSeeds(self._runs.seeds, name)
        for name in wanted.keys() & self._replaying:
            end, seeds = self._replaying[name]
            self._run_of(name).seeds = ListedSeeds(seeds, self._run_of(end).seeds)
        yield from super().run(wanted)

    def _loss_by_edit(self) -> Generator[float, None, str | None]:
        """All commits ran the same version of the test, so compare the ends with their own."""
        ends = {end: EditedTest(self._runs.commit(end)) for end in (self._good, self._bad)}
        good, bad = (self._runs.commit(end) for end in (self._good, self._bad))
        edits = list(dict.fromkeys(each for end in ends.values() for each in end.of_sampling))
        if not (edits and good.test and bad.test) or good.files == bad.files:
            return None
        test = in_common(in_common(self._test, good.test), bad.test)

        def run_of(end: str) -> CommitRun:
            if own := ends[end].of_sampling and ends[end].with_own_command:
                own = replace(own, metrics=test.metrics)
                return self._runs.open(f"own-{end}", end, own=own)
            return self._run_of(end)

        names, rate = SideNames(self._good, self._bad), self._runs.false_alarm
        try:
            sampler = SharedPartsSampler(self._runs, run_of, test)
            own = yield from compare_with_own_test(test, sampler, rate, names, full=False)
        except CannotRun as failure:
            if failure.is_fatal:
                raise
            return None  # an edit that fixed the test
        if test.keys.files:
            judge = FileJudge(self._runs.head.workspace, test, ends[self._good].accepted)
            if changed := judge.between(run_of(self._good).journal, run_of(self._bad).journal):
                effect = file_finding(changed[0], "the good commit's")
                return f"A commit between the ends edits {listing(edits, 3)} in the test. {effect}"
        if not own or own.changes[0].verdict == "accepted":
            return None
        return f"A commit between the ends {loss_by_edit(own, edits)}"
