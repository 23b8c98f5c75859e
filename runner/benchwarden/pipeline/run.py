"""One leg of a run: its tests are driven to their verdicts and written to the result folder."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Project
from benchwarden.execution.cluster.executor import ClusterExecutor
from benchwarden.execution.executor import Executor
from benchwarden.execution.local import LocalPool
from benchwarden.execution.posix import HungUp, interrupts_as_one
from benchwarden.pipeline.describing import queued_result
from benchwarden.pipeline.driver import Driver
from benchwarden.pipeline.ledger import Ledger
from benchwarden.pipeline.opening import Choice, look_ahead
from benchwarden.pipeline.plain import DEBUG_SIZE, PlainPlanner
from benchwarden.pipeline.planner import Planner
from benchwarden.pipeline.progress import Progress
from benchwarden.pipeline.result_folder import ResultFolder
from benchwarden.pipeline.seeds import FreshSeeds, Seeds
from benchwarden.pipeline.settings import RunContext, RunSettings
from benchwarden.pipeline.verdict import Verdict
from benchwarden.pipeline.workspace import Workspace
from benchwarden.result.model import Result

Plan = Callable[[Definition, Planner, Seeds], tuple[Planner, Seeds]]
"""May put another planner and other seeds in place of a plain run's."""


def run_tests(
    project: Project,
    choose: Choice,
    settings: RunSettings,
    progress: Progress,
    plan: Plan = lambda _, planner, seeds: (planner, seeds),
) -> list[Result]:
    deadline = time.monotonic() + (math.inf if settings.max_wait is None else settings.max_wait)
    with interrupts_as_one():
        prospect = look_ahead(project, choose, settings, progress.note)
        with prospect.claimed() as run:
            out = ResultFolder(settings.out, [queued_result(test, run) for test in prospect.tests])
            _Leg(run, prospect.tests, out, progress, plan).run(deadline)
            results = out.close()
            if not any(result.state.is_unfinished for result in results):
                run.folder.ended.touch()
            return results


class _Leg:
    """Locally, one test at a time has the pool. On a cluster, all wait in the queue together."""

    def __init__(
        self,
        run: RunContext,
        tests: list[Definition],
        out: ResultFolder,
        progress: Progress,
        plan: Plan,
    ):
        self._run = run
        self._out = out
        self._progress = progress
        self._plan = plan
        self._count = len(tests)
        self._waiting = deque(enumerate(tests))
        self._active: list[Driver] = []

    def run(self, deadline: float) -> None:
        try:
            with suppress(HungUp):
                self._until(deadline)
            self._stop(Driver.detach)
        except KeyboardInterrupt:
            # One request for the jobs of all tests, since time is short.
            if scheduler := self._run.scheduler:
                scheduler.cancel(scheduler.in_flight, in_a_hurry=True)
            self._stop(Driver.cancel)
            self._out.cancel_the_rest()
        except BaseException:
            # Whatever it was, leave no job behind.
            for driver in self._active:
                driver.cancel()
            if scheduler := self._run.scheduler:
                scheduler.cancel(scheduler.in_flight)
            raise

    def _until(self, deadline: float) -> None:
        while True:
            while self._waiting and (self._run.scheduler or not self._active):
                self._active.append(self._open(*self._waiting.popleft()))
            rests = [self._advance(driver) for driver in list(self._active)]
            left = deadline - time.monotonic()
            if left <= 0 or not (self._active or self._waiting):
                return
            time.sleep(min(*rests, left))

    def _advance(self, driver: Driver) -> float:
        if not isinstance(step := driver.advance(), Verdict):
            return step
        self._finish(driver, step)
        return 0

    def _stop(self, how: Callable[[Driver], Verdict]) -> None:
        for driver, verdict in [(driver, how(driver)) for driver in self._active]:
            self._finish(driver, verdict)

    def _finish(self, driver: Driver, verdict: Verdict) -> None:
        seconds = time.monotonic() - driver.began
        result = self._out.write(driver.workspace, driver.ledger, verdict, seconds)
        self._active.remove(driver)
        self._progress.finished(result)

    def _open(self, position: int, test: Definition) -> Driver:
        run, debug = self._run, self._run.settings.debug
        test = test.with_first_targets(DEBUG_SIZE) if debug else test
        workspace = Workspace(test, run)
        executor: Executor
        if run.scheduler:
            executor = ClusterExecutor(workspace.journal, run.scheduler, run.cache)
        else:
            executor = LocalPool(workspace.journal, run.settings.jobs, run.folder.mark)
        ledger = Ledger(workspace.journal, test)
        fresh = FreshSeeds(position, self._count, (each.seed for each in ledger.planned.values()))
        planner, seeds = self._plan(test, PlainPlanner(test, debug), fresh)
        return Driver(workspace, ledger, planner, seeds, executor, self._progress)
