"""Doing what a planner says, one step at a time, and writing each to the journal first."""

import time
from collections import Counter
from dataclasses import dataclass

from benchwarden.errors import PlatformError
from benchwarden.execution.executor import Executor
from benchwarden.execution.journal import Record
from benchwarden.execution.steps import StepFailed
from benchwarden.pipeline.ledger import Ledger, SecondDraw
from benchwarden.pipeline.planner import Batch, Planner, RunScript, Step
from benchwarden.pipeline.progress import Progress
from benchwarden.pipeline.scripting import run_script
from benchwarden.pipeline.seeds import fresh_seeds
from benchwarden.pipeline.verdict import Verdict
from benchwarden.pipeline.workspace import Workspace
from benchwarden.result.state import State
from benchwarden.words import listing, sentence


@dataclass
class Driver:
    workspace: Workspace
    ledger: Ledger
    planner: Planner
    executor: Executor
    seeds: range
    progress: Progress

    def drive(self) -> Verdict:
        """Whatever goes wrong, there is a verdict, and nothing is left running."""
        try:
            return self._until_verdict()
        except StepFailed as failure:
            return Verdict(failure.state, failure.reason, failed_step=failure.step)
        except PlatformError as error:
            return Verdict(State.ERROR, sentence(str(error)))
        except OSError as error:
            return Verdict(State.ERROR, str(PlatformError.from_os(error)))
        except KeyboardInterrupt:
            return Verdict(State.CANCELLED, f"The run was cancelled. {self._how_far()}")
        finally:
            self.executor.cancel()

    def _until_verdict(self) -> Verdict:
        while self._run_samples():
            step = self.planner.next_step(self.ledger)
            if isinstance(step, Verdict):
                return step
            if isinstance(step, RunScript) and self._is_overdue():
                break
            self.ledger.write(self._take(step))
        return Verdict(State.RUNNING, f"The time to wait is over. {self._how_far()}")

    def _take(self, step: Step) -> Record:
        name = self.workspace.test.name
        match step:
            case Batch():
                return self._with_seeds(step)
            case RunScript(script, draw):
                self.workspace.prepare(self.progress)
                self.progress.step(name, f"running {script.name}")
                return run_script(script, draw, self.workspace, self.ledger)
            case SecondDraw(cells, scripts):
                targets = listing(sorted({cell.target for cell in cells}))
                self.progress.step(name, f"a cutoff was missed: second draw of {targets}")
                return {"kind": "second_draw", "cells": sorted(cells), "scripts": scripts}

    def _with_seeds(self, batch: Batch) -> Record:
        planned = self.ledger.planned
        seeds = fresh_seeds(self.seeds, (each.seed for each in planned.values()))
        numbers = Counter((k.variant, k.target) for k in planned if k.draw == batch.origin.draw)
        samples: dict[str, list[tuple[str, str, int, int]]] = {}
        for command, cells, count in batch.orders:
            for cell in cells:
                fresh = range(numbers[cell] + 1, numbers[cell] + count + 1)
                samples.setdefault(command, []).extend((*cell, n, next(seeds)) for n in fresh)
                numbers[cell] += count
        commit = self.workspace.run.info.head or ""
        return {"kind": "batch", "origin": batch.origin, "commit": commit, "samples": samples}

    def _run_samples(self) -> bool:
        """False if the leg's time ran out first."""
        ledger, workspace = self.ledger, self.workspace
        if not (pending := ledger.pending()) or self.planner.gives_up(ledger):
            return True
        if self._is_overdue():
            return False
        workspace.prepare(self.progress)
        tasks = (workspace.task(key, ledger.planned[key]) for key in pending)
        self.progress.samples(workspace.test.name, ledger.counts)
        self.executor.submit(tasks, workspace.conditions(ledger.attempt))
        succeeded, busy = ledger.counts.done, True
        while busy and not self.planner.gives_up(ledger) and not self._is_overdue():
            # Look closely until the command has worked once.
            busy = self.executor.poll(0.25 if ledger.counts.done > succeeded else 0.02)
            ledger.refresh()
            self.progress.samples(workspace.test.name, ledger.counts)
        self.executor.cancel()
        ledger.refresh()
        return not busy or self.planner.gives_up(ledger)

    def _is_overdue(self) -> bool:
        return time.monotonic() >= self.workspace.run.deadline

    def _how_far(self) -> str:
        ended, planned = len(self.ledger.outcomes), len(self.ledger.planned)
        run = self.workspace.run.info.id
        return f"{ended:,} of {planned:,} samples have run; re-run to continue (--id {run})."
