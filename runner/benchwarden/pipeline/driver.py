"""Doing what a planner says, one step at a time, and writing each to the journal first."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing, suppress

from benchwarden.errors import PlatformError
from benchwarden.execution.executor import Executor
from benchwarden.execution.journal import Record
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker import SampleKey
from benchwarden.pipeline.budget import Budget
from benchwarden.pipeline.building import Waiting
from benchwarden.pipeline.ledger import Ledger, Origin, SecondDraw
from benchwarden.pipeline.planner import Batch, Planner, RunScript, Step
from benchwarden.pipeline.preparing import prepare
from benchwarden.pipeline.progress import Progress
from benchwarden.pipeline.scripting import run_script
from benchwarden.pipeline.seeds import Seeds
from benchwarden.pipeline.verdict import Verdict
from benchwarden.pipeline.workspace import Workspace
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State
from benchwarden.words import listing, sentence


class Driver:
    """Of one test. It never waits long, so that a run can take turns among several."""

    def __init__(
        self,
        workspace: Workspace,
        ledger: Ledger,
        planner: Planner,
        seeds: Seeds,
        executor: Executor,
        progress: Progress,
    ):
        self.workspace = workspace
        self.ledger = ledger
        self.began = time.monotonic()
        self._planner = planner
        self._seeds = seeds
        self._executor = executor
        self._progress = progress
        self._name = workspace.test.name
        self._budget = Budget(workspace)
        self._work = self._until_verdict()

    def advance(self) -> Verdict | float:
        """The verdict, after which nothing is left running; or the seconds to rest."""
        try:
            return next(self._work)
        except StopIteration as end:
            verdict: Verdict = end.value
        except StepFailed as failure:
            verdict = Verdict(failure.state, failure.reason, failed_step=failure.step)
        except PlatformError as error:
            verdict = Verdict(State.ERROR, sentence(str(error)))
        except OSError as error:
            verdict = Verdict(State.ERROR, str(PlatformError.from_os(error)))
        verdict = self._end(verdict, cancel=True)
        self._note_breakdown(verdict)
        return verdict

    def detach(self) -> Verdict:
        """End the leg. Cluster jobs go on."""
        goes_on = self._executor.outlives_driver
        why = "Its jobs go on" if goes_on else "The time to wait is over"
        return self._end(Verdict(State.RUNNING, why), cancel=not goes_on)

    def cancel(self) -> Verdict:
        return self._end(Verdict(State.CANCELLED, "The run was cancelled"), cancel=True)

    def _end(self, verdict: Verdict, cancel: bool) -> Verdict:
        self._work.close()
        if cancel:
            self._executor.cancel()
        with suppress(OSError):
            self.ledger.refresh()
        self.ledger.close()
        self._budget.remember(self.ledger)
        if verdict.state not in (State.RUNNING, State.CANCELLED):
            return verdict
        ended, planned = len(self.ledger.outcomes), len(self.ledger.planned)
        how_far = f"{ended:,} of {planned:,} samples have run"
        go_on = f"re-run to continue (--id {self.workspace.run.info.id})"
        return Verdict(verdict.state, f"{verdict.reason}. {how_far}; {go_on}.")

    def _note_breakdown(self, verdict: Verdict) -> None:
        is_technical = verdict.state.exit_code == State.ERROR.exit_code
        if is_technical and not self.ledger.breakdown:
            record = {
                "kind": "breakdown",
                "attempt": self.workspace.run.folder.attempt,
                "state": verdict.state,
                "reason": verdict.reason,
                "step": verdict.failed_step and verdict.failed_step.model_dump(),
                "samples": verdict.retry_samples,
            }
            with suppress(OSError), closing(self.ledger):
                self.ledger.write(record)

    def _standing_breakdown(self) -> Verdict | None:
        """A later leg must not retry a crash until it passes. Only a new attempt retries it."""
        if not (record := self.ledger.breakdown):
            return None
        if record["attempt"] < self.workspace.run.folder.attempt:
            self.ledger.write({"kind": "retry", "samples": record["samples"]})
        elif not record["samples"]:  # failed samples speak for themselves
            step = record["step"] and FailedStep(**record["step"])
            return Verdict(State(record["state"]), record["reason"], failed_step=step)
        return None

    def _until_verdict(self) -> Generator[float, None, Verdict]:
        if verdict := self._standing_breakdown():
            return verdict
        while True:
            while self._has_samples_to_run():
                yield from self._run_samples()
            step = self._planner.next_step(self.ledger)
            if isinstance(step, Verdict):
                return step
            if isinstance(step, RunScript):
                yield from prepare(self.workspace, self._progress)
            self.ledger.write(self._take(step))
            if isinstance(step, RunScript):
                yield 0

    def _take(self, step: Step) -> Record:
        match step:
            case Batch():
                return self._with_seeds(step)
            case RunScript(script, draw):
                self._progress.step(self._name, f"running {script.name}")
                seed = self._seeds.of_script(Origin(script.name, draw))
                return run_script(script, draw, seed, self.workspace, self.ledger)
            case SecondDraw(cells, scripts):
                targets = listing(sorted({cell.target for cell in cells}))
                self._progress.step(self._name, f"a cutoff was missed: second draw of {targets}")
                return {"kind": "second_draw", "cells": sorted(cells), "scripts": scripts}

    def _with_seeds(self, batch: Batch) -> Record:
        commit, draw = self.workspace.run.info.head or "", batch.origin.draw
        numbers = Counter((k.variant, k.target) for k in self.ledger.planned if k.draw == draw)
        samples: dict[str, list[tuple[str, str, int, int]]] = {}
        for command, cells, count in batch.orders:
            for cell in cells:
                for number in range(numbers[cell] + 1, numbers[cell] + count + 1):
                    key = SampleKey(commit, *cell, draw, number)
                    if seed := self._seeds.of_sample(key, batch.origin):
                        samples.setdefault(command, []).append((*cell, number, seed))
                numbers[cell] += count
        return {"kind": "batch", "origin": batch.origin, "commit": commit, "samples": samples}

    def _has_samples_to_run(self) -> bool:
        ledger = self.ledger
        return len(ledger.outcomes) < len(ledger.planned) and not self._planner.gives_up(ledger)

    def _run_samples(self) -> Waiting:
        ledger, workspace = self.ledger, self.workspace
        self._budget.enforce(ledger)
        yield from prepare(workspace, self._progress)
        tasks = (workspace.task(key, ledger.planned[key]) for key in ledger.pending())
        self._progress.samples(self._name, ledger.counts)
        self._executor.submit(tasks, workspace.conditions(ledger.attempt))
        succeeded = ledger.counts.done
        # Look closely until the command has worked once.
        while self._executor.poll(0.25 if ledger.counts.done > succeeded else 0.02):
            ledger.refresh()
            self._progress.samples(self._name, ledger.counts)
            if self._planner.gives_up(ledger):
                break
            if self._has_samples_to_run():
                self._budget.enforce(ledger)
            yield workspace.run.scheduler.rest if workspace.run.scheduler else 0
        self._executor.cancel()
        ledger.refresh()
