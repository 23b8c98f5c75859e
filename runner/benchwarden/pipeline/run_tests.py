"""Runs one leg: takes each test to its verdict, and writes it to the result folder."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from benchwarden.definitions.catalog import Dropped, list_tests
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Project
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.source import Source, WorkingTree
from benchwarden.execution.worker.processes import HungUp, ignore_interrupts, interrupts_as_one
from benchwarden.pipeline.comparison.fairness.self_comparison import check_installed_version
from benchwarden.pipeline.comparison.plan import against_the_base
from benchwarden.pipeline.comparison.reuse.base_cache import keep_as_base
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.custom_measures import CustomMeasures
from benchwarden.pipeline.engine.seeds import SeedRange
from benchwarden.pipeline.files.judge import plain_judge
from benchwarden.pipeline.output.result_builder import dropped_result, queued_result
from benchwarden.pipeline.output.result_folder import ResultFolder
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.stages import sized
from benchwarden.pipeline.runs.planned_run import (
    Choice,
    ClaimedRun,
    PlannedRun,
    plan_run,
    state_folder,
)
from benchwarden.pipeline.runs.sandbox_rules import sandbox_for
from benchwarden.pipeline.runs.settings import Progress, RunSettings, visible_code
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.words import sentence

_MOST_SEED_RANGES = 200
"""With this many ranges, each still has ten million seeds."""
Plan = Callable[[CommitRuns], Work]
"""A function that runs planners on the test's commits until the test has a verdict."""


def judge_the_head(commit_runs: CommitRuns) -> Work:
    """The default plan: compare with the base if there is one, or else judge by the cutoffs."""
    run = commit_runs.run
    if run.info.base and not run.settings.debug:
        return (yield from against_the_base(commit_runs, run.info.base))
    if problem := (yield from check_installed_version(commit_runs.head)):
        return problem
    test, debug = commit_runs.test, run.settings.debug
    judging = plain_judge(commit_runs)
    verdict = yield from commit_runs.head.follow(PlainPlanner(test, judging, debug))
    keep_as_base(commit_runs)
    return verdict


@contextmanager
def opened(
    project: Project, choose: Choice, settings: RunSettings, say: Callable[[str], None]
) -> Iterator[PlannedRun]:
    """Plan the run with its tests' custom measures loaded, without claiming it."""
    state = state_folder(project, settings.platform, settings.state, settings.untrusted)
    sandbox = sandbox_for(project, settings, state)
    with CustomMeasures(settings.platform, not settings.untrusted, sandbox, say) as measures:

        def loaded(at_commit: Project, source: Source) -> list[Definition]:
            code = visible_code(source, at_commit)
            return [measures.load(test, at_commit, code) for test in choose(at_commit, source)]

        yield plan_run(project, loaded, settings, sandbox, say)


def run_tests(
    project: Project,
    choose: Choice,
    settings: RunSettings,
    progress: Progress,
    plan: Plan = judge_the_head,
    dropped: Sequence[Dropped] = (),
) -> list[Result]:
    deadline = time.monotonic() + (math.inf if settings.max_wait is None else settings.max_wait)
    with (
        interrupts_as_one(),
        opened(project, choose, settings, progress.note) as planned_run,
        planned_run.claimed() as claimed,
    ):
        run = claimed.run
        queued = [queued_result(test, run) for test in claimed.tests]
        gone = [dropped_result(test, run) for test in dropped]
        out = ResultFolder(settings.out, queued, gone)
        for result in gone:
            progress.finished(result)
        _Leg(claimed, out, progress, plan).run(deadline)
        results = out.close()
        if any(result.state is State.CANCELLED for result in results):
            run.folder.note_cancel()
        elif not any(result.state.is_unfinished for result in results):
            run.folder.note_end(any(result.state is State.ERROR for result in results))
        return results


class Driver:
    """Advances one test's plan step by step, and ends it."""

    def __init__(self, commit_runs: CommitRuns, plan: Plan):
        self.commit_runs = commit_runs
        self.began = time.monotonic()
        self._work = plan(commit_runs)
        self._verdict: Verdict | None = None
        """It stands even if an interrupt comes while its result is being written."""

    def advance(self) -> Verdict | float:
        """Return the verdict, with nothing left running, or else the seconds to wait."""
        try:
            return next(self._work)
        except StopIteration as end:
            verdict: Verdict = end.value
        except UserError as error:  # a metric that cannot be measured
            verdict = Verdict(State.SCRIPT_FAILED, sentence(str(error)))
        except (PlatformError, OSError) as error:
            verdict = Verdict.of_error(error)
        self._verdict = verdict
        self._end(cancel=True)
        return verdict

    def detach(self) -> Verdict:
        """End the leg. Cluster jobs go on."""
        goes_on = self.commit_runs.run.backend.outlives_driver
        self._end(cancel=bool(self._verdict) or not goes_on)
        why = "Its jobs go on" if goes_on else "The time to wait is over"
        return self._verdict or self._unfinished(State.RUNNING, why)

    def cancel(self) -> Verdict:
        self._end(cancel=True)
        return self._verdict or self._unfinished(State.CANCELLED, "The run was cancelled")

    def _end(self, cancel: bool) -> None:
        self._work.close()
        for commit_run in self.commit_runs:
            commit_run.end(cancel)
        self.commit_runs.head.budget.remember(self.commit_runs.head.journal)

    def _unfinished(self, state: State, why: str) -> Verdict:
        counts = self.commit_runs.counts
        how_far = f"{counts.done + counts.failed:,} of {counts.planned:,} samples have run"
        go_on = f"re-run to continue (--id {self.commit_runs.run.info.id})"
        return Verdict(state, f"{why}. {how_far}; {go_on}.", bisection=self.commit_runs.interim())


class _Leg:
    """Starts tests as the backend has room for them, and advances them in turn."""

    def __init__(self, claimed: ClaimedRun, out: ResultFolder, progress: Progress, plan: Plan):
        self._run, self._sources, self._inputs = claimed.run, claimed.sources, claimed.inputs
        self._out = out
        self._progress = progress
        self._plan = plan
        self._sharing_seeds = _sharing_seeds(claimed.run.project, claimed.tests)
        self._waiting = {test.name: test for test in claimed.tests}
        self._active: list[Driver] = []

    def run(self, deadline: float) -> None:
        backend = self._run.backend
        try:
            try:
                self._until(deadline)
                self._detach()
            except HungUp:
                self._detach()
        except KeyboardInterrupt:
            # One request cancels the jobs of all tests, since time is short.
            backend.cancel(in_a_hurry=True)
            self._stop(Driver.cancel)
            self._out.cancel_the_rest()
        except BaseException:
            # Leave no job running, whatever the error.
            for driver in self._active:
                driver.cancel()
            backend.cancel()
            raise

    def _until(self, deadline: float) -> None:
        while True:
            self._start_tests()
            rests = []
            for driver in list(self._active):
                if isinstance(step := driver.advance(), Verdict):
                    self._finish(driver, step)
                rests.append(0 if isinstance(step, Verdict) else step)
            left = deadline - time.monotonic()
            if left <= 0 or not (self._active or self._waiting):
                return
            self._run.backend.wait(min(*rests, left))

    def _start_tests(self) -> None:
        room = self._run.backend.room_for_tests(len(self._active))
        started = 0
        for test in list(self._waiting.values()):
            if self._active and room is not None and started >= room:
                return
            running = (driver.commit_runs.test for driver in self._active)
            if all(self._may_overlap(test, other) for other in running):
                del self._waiting[test.name]
                self._active.append(self._open(test))
                started += 1

    def _may_overlap(self, one: Definition, other: Definition) -> bool:
        """Whether the two tests may be under way at the same time."""
        if not self._run.backend.uses_this_machine:
            return True
        if one.runs_alone or other.runs_alone:
            return False
        share_tree = all(isinstance(self._sources[test.name], WorkingTree) for test in (one, other))
        # In the working tree, one test's build would replace the program under the other's samples.
        return not share_tree or _build_alike(one, other)

    def _detach(self) -> None:
        if not self._run.backend.outlives_driver:
            self._run.backend.cancel()
        self._stop(Driver.detach)
        # An interrupt could now only keep the results from the run's page and its exit code.
        ignore_interrupts()

    def _stop(self, how: Callable[[Driver], Verdict]) -> None:
        for driver, verdict in [(driver, how(driver)) for driver in self._active]:
            self._finish(driver, verdict)

    def _finish(self, driver: Driver, verdict: Verdict) -> None:
        seconds = time.monotonic() - driver.began
        result = self._out.write(driver.commit_runs, verdict, seconds)
        self._active.remove(driver)
        self._progress.finished(result)

    def _open(self, test: Definition) -> Driver:
        run = replace(self._run, source=self._sources[test.name])
        test = sized(test, run.settings.debug)
        source, names = run.settings.seeds_from or run.info.id, self._sharing_seeds
        seeds = SeedRange(source, names.index(test.name), len(names))
        return Driver(CommitRuns(test, run, seeds, self._progress), self._checked_plan)

    def _checked_plan(self, commit_runs: CommitRuns) -> Work:
        verdict = yield from self._plan(commit_runs)
        ran_anything = any(each.journal.has_grown for each in commit_runs)
        return self._inputs.checked(verdict, commit_runs.test.name, ran_anything)


def _build_alike(one: Definition, other: Definition) -> bool:
    """Whether neither would replace the other's program in the working tree."""
    if not (one.keys.build or other.keys.build):
        return True
    has_own_python = one.has_own_python or other.has_own_python
    is_same = (one.keys.build, one.keys.env) == (other.keys.build, other.keys.env)
    is_shared = parse_command(one.keys.build or "").names <= {"source", "cpus", "python"}
    return is_same and is_shared and not has_own_python


def _sharing_seeds(project: Project, tests: list[Definition]) -> list[str]:
    """The tests that split the seeds. Unchosen ones count, so a choice does not change seeds."""
    chosen = {test.name for test in tests}
    everyone = chosen | list_tests(project).keys()
    return sorted(everyone if len(everyone) <= _MOST_SEED_RANGES else chosen)
