"""Advances one test's plan step by step, and ends it."""

import time
from collections.abc import Callable

from benchwarden.errors import PlatformError, UserError
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import sentence

Plan = Callable[[CommitRuns], Work]
"""A function that runs planners on the test's commits until the test has a verdict."""


class Driver:
    def __init__(self, commit_runs: CommitRuns, plan: Plan):
        self.commit_runs = commit_runs
        self.began = time.monotonic()
        self._work = plan(commit_runs)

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
        self._end(cancel=True)
        return verdict

    def detach(self) -> Verdict:
        """End the leg. Cluster jobs go on."""
        goes_on = self.commit_runs.run.backend.outlives_driver
        self._end(cancel=not goes_on)
        why = "Its jobs go on" if goes_on else "The time to wait is over"
        return self._unfinished(State.RUNNING, why)

    def cancel(self) -> Verdict:
        self._end(cancel=True)
        return self._unfinished(State.CANCELLED, "The run was cancelled")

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
