"""A test's commit runs: one for the head, and one for each other commit that the test runs on."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.source import moved
from benchwarden.pipeline.engine.commit_run import CommitRun, Work
from benchwarden.pipeline.engine.other_commit import OtherCommit
from benchwarden.pipeline.engine.overlay import overlay_test
from benchwarden.pipeline.engine.seeds import CommitSeeds, SeedRange
from benchwarden.pipeline.engine.turns import Turns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.cell_rows import SampleNumbers
from benchwarden.pipeline.records.journal_state import JournalState, all_counts
from benchwarden.pipeline.runs.settings import Progress, RunContext
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import Bisection, SampleCounts


class SideSamples(NamedTuple):
    journal: JournalState
    numbers: SampleNumbers | None = None
    """None stands for all samples."""


class CommitRuns:
    def __init__(self, test: Definition, run: RunContext, seeds: SeedRange, progress: Progress):
        self.test, self.run, self.progress = test, run, progress
        self.seeds = seeds
        self._journals: list[JournalState] = []
        self.head = self._new_run("", Workspace(test, run, None, self._declarations))
        self.commit = cache(partial(OtherCommit, self.head.workspace))
        self.others: dict[str, CommitRun] = {}
        self.base: CommitRun | None = None
        """The commit run that the head is compared with."""
        self.compared: tuple[SideSamples, SideSamples] | None = None
        """The samples of the base and the head that the changes rest on. Either may have more."""
        self.interim: Callable[[], Bisection | None] = lambda: None
        """It returns the partial bisection to report if the leg ends now."""

    def __iter__(self) -> Iterator[CommitRun]:
        return iter([self.head, *self.others.values()])

    @property
    def false_alarm(self) -> float:
        """The test's share of the run's false-alarm rate."""
        return self.run.project.false_alarm(self.test.keys) / max(1, self.run.noisy_tests)

    @property
    def counts(self) -> SampleCounts:
        return all_counts(self._journals)

    @property
    def cpu_hours(self) -> float:
        needs, first = self.test.keys.resources, self.test.prepare_resources
        samples = sum(each.journal.sample_seconds for each in self) * needs.cpus * needs.ranks
        preparing = sum(each.journal.prepare_seconds for each in self) * first.cpus * first.ranks
        return (samples + preparing + sum(each.workspace.steps.seconds for each in self)) / 3600

    def open(
        self,
        name: str,
        commit: str,
        fill: Callable[[Workspace], None] | None = None,
        own: Definition | None = None,
        heads_environment: bool = False,
    ) -> CommitRun:
        """Set up the head's test, or the commit's `own`, on that commit's code and environment.

        `fill` may copy stored samples into a new journal.
        """
        if name not in self.others:
            other = self.commit(commit)
            if own:
                test, source, files = own, other.snapshot, other.files
            else:
                source, files = overlay_test(other, own_environment=not heads_environment)
                test = self.head.workspace.as_defined
                test = test if heads_environment else other.in_own_environment
                test = test.moved(moved(test.folder, self.run.source.root, source.root))
            run = replace(
                self.run if heads_environment else other.own_run,
                source=source,
                info=self.run.info.model_copy(update={"head": commit, "dirty": False}),
                patch=b"",
                untracked={},
                fingerprints={},
                inputs={test.name: files},
            )
            workspace = Workspace(test, run, name, self._declarations)
            if fill and not any(workspace.journal.glob("*.jsonl")):
                fill(workspace)
            self.others[name] = self._new_run(name, workspace)
        return self.others[name]

    def make_head(self, name: str) -> None:
        """Report on another commit in place of the head, of which nothing may have run."""
        self.head = self.others.pop(name)

    def again(self, name: str) -> CommitRun:
        """Another run of the head's own code, which need not be a commit."""
        workspace = Workspace(self.test, self.run, name, self._declarations)
        self.others[name] = self._new_run(name, workspace)
        return self.others[name]

    def together(
        self,
        works: Mapping[str, Work],
        is_fatal: Callable[[str, Verdict], bool],
        alternating: Mapping[str, CommitRun] | None = None,
    ) -> Generator[float, None, dict[str, Verdict]]:
        """Advance all at once, or one by one if the test needs this machine for itself.

        `alternating` has the commit run of each work, if their samples are to take turns.
        """
        one_by_one = self.run.backend.uses_this_machine and self.test.runs_alone and not alternating
        turns = Turns(self.run.backend, list((alternating or {}).values()))
        if alternating:
            works = {
                name: _in_turns(works[name], each, turns) for name, each in alternating.items()
            }
        verdicts: dict[str, Verdict] = {}
        with ExitStack() as ending:
            waiting = {name: ending.enter_context(closing(work)) for name, work in works.items()}
            while waiting:
                rests = []
                for name in list(waiting)[: 1 if one_by_one else None]:
                    try:
                        rests.append(next(waiting[name]))
                    except StopIteration as end:
                        verdicts[name] = end.value
                        del waiting[name]
                        if is_fatal(name, end.value):
                            return verdicts
                # A short leg ends at the first pause, and every side must have been polled by then.
                if rests and not turns.has_news:
                    yield min(rests)
        return verdicts

    def _declarations(self) -> list[Declaration]:
        """What the head installs, and the commit that it is compared with."""
        other = self.run.info.base or (self.run.settings.commit_range or "").partition("..")[0]
        own = self.head.workspace.declaration
        return [own, self.commit(other).declaration] if other else [own]

    def _new_run(self, name: str, workspace: Workspace) -> CommitRun:
        journal = JournalState(workspace.journal, workspace.as_defined, workspace.arrays)
        self._journals.append(journal)
        self.seeds.avoid(each.seed for each in journal.planned.values())
        seeds = CommitSeeds(self.seeds, name)
        return CommitRun(workspace, journal, seeds, self.progress, self._journals)


def _in_turns(work: Work, commit_run: CommitRun, turns: Turns) -> Work:
    commit_run.turns = turns
    try:
        return (yield from work)
    finally:
        commit_run.turns = None
        turns.leave(commit_run)
