"""One test on one commit: carries out a planner's moves, and records each in the journal."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from functools import partial

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.backend import Submission
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.engine import held_structures, source_checks
from benchwarden.pipeline.engine.budget import Budget
from benchwarden.pipeline.engine.build import Waiting
from benchwarden.pipeline.engine.machine_failures import MachineFailures
from benchwarden.pipeline.engine.preparation import prepare
from benchwarden.pipeline.engine.scripts import run_on_batch, run_script, work_before_samples
from benchwarden.pipeline.engine.seeds import Seeds
from benchwarden.pipeline.engine.target_preparation import TargetPreparation
from benchwarden.pipeline.engine.turns import Turns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.planners.size_limits import check_plan, check_samples
from benchwarden.pipeline.planners.stages import Batch, Move, Planner, ScriptMove, Stages
from benchwarden.pipeline.records.batches import RunOnBatch
from benchwarden.pipeline.records.journal_state import JournalState, Origin, SecondDraw, all_counts
from benchwarden.pipeline.runs.settings import Progress, Purpose
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State
from benchwarden.words import listing

Work = Generator[float, None, Verdict]
"""A generator that yields the seconds to wait and does not block, so that tests can take turns."""

_BUILT = Verdict(State.MEASURED, "The code is built.")


class _BuildPlanner:
    """It runs only the scripts that come before the samples."""

    def __init__(self, test: Definition):
        self._stages = Stages(test)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        return self._stages.building(journal) or _BUILT

    def gives_up(self, journal: JournalState) -> bool:
        return True  # samples that an earlier leg planned are left to the plan that wants them


class CommitRun:
    def __init__(
        self,
        workspace: Workspace,
        journal: JournalState,
        seeds: Seeds,
        progress: Progress,
        of_test: Sequence[JournalState],
    ):
        """`of_test` has the journals of all the test's commits, which share its budget."""
        run = workspace.run
        self.workspace = workspace
        self.journal = journal
        self.seeds = seeds
        self.budget = Budget(workspace)
        self.turns: Turns | None = None
        """It is set while the samples take turns with those of other commit runs."""
        self._progress = progress
        self._of_test = of_test
        self._name = workspace.test.name
        self._calibrates = run.settings.purpose is Purpose.CALIBRATION
        self._compares = bool(run.info.base or run.settings.purpose) and not self._calibrates
        self._executor = run.backend.executor(workspace.journal, self._name)
        self._targets = TargetPreparation(workspace, progress, self._charge_preparation)
        say = partial(progress.step, self._name)
        self._machine_failures = MachineFailures(journal, run.platform.retries, say)

    def follow(self, planner: Planner, is_optional: bool = False) -> Work:
        """Follow the planner to its verdict, after which nothing is left running.

        A failure of optional work is not recorded, so a later leg still uses these samples.
        """
        try:
            verdict = yield from self._until_verdict(planner)
        except StepFailed as failure:
            verdict = Verdict(failure.state, failure.reason, failed_step=failure.step)
        except (PlatformError, OSError) as error:
            verdict = Verdict.of_error(error)
        self.end(cancel=verdict is not _BUILT)  # jobs of an earlier leg may be running
        if changed := source_checks.changed_source(self.workspace, self.journal):
            return changed
        verdict = source_checks.unless_damaged(verdict, self.workspace, self.journal)
        if verdict.state.exit_code and not self.journal.breakdown:
            hint = source_checks.missing_files(self.workspace, self.journal, verdict)
            verdict = replace(verdict, reason=verdict.reason + hint)
        if not is_optional:
            self._note_breakdown(verdict)
        return verdict

    def build(self) -> Generator[float, None, Verdict | None]:
        """Make the environment and the build before any sample. Returns why that failed."""
        verdict = yield from self.follow(_BuildPlanner(self.workspace.as_defined))
        return None if verdict is _BUILT else verdict

    def end(self, cancel: bool) -> None:
        if cancel:
            self._targets.cancel()
            self._executor.cancel()
        with suppress(OSError):
            self.journal.refresh()
            held_structures.sort_out(self.workspace, self.journal.structures)
            source_checks.note_edits(self.workspace, self.journal)
            source_checks.note_spoiled_inputs(self.workspace, self.journal)
        self.journal.close()

    def _note_breakdown(self, verdict: Verdict) -> None:
        if verdict.state.is_technical and not self.journal.breakdown:
            record = {
                "kind": "breakdown",
                "attempt": self.workspace.run.folder.attempt,
                "state": verdict.state,
                "reason": verdict.reason,
                "step": verdict.failed_step and verdict.failed_step.model_dump(),
                "samples": verdict.retry_samples,
            }
            with suppress(OSError), closing(self.journal):
                self.journal.write(record)

    def _recorded_breakdown(self) -> Verdict | None:
        """The recorded crash, if any. Only a new attempt retries it, and a later leg does not."""
        if not (record := self.journal.breakdown):
            return None
        if record["attempt"] < self.workspace.run.folder.attempt:
            seeds = [each.seed for each in self.journal.machine_failures]
            retry = {"kind": "retry", "samples": record["samples"], "machine_failures": seeds}
            self.journal.write(retry)
        elif not record["samples"]:  # failed samples give their own verdict again
            step = record["step"] and FailedStep(**record["step"])
            return Verdict(State(record["state"]), record["reason"], failed_step=step)
        return None

    def _until_verdict(self, planner: Planner) -> Work:
        if verdict := self._recorded_breakdown():
            return verdict
        source_checks.note_spoiled_inputs(self.workspace, self.journal)
        source_checks.retry_after_damage(self.workspace, self.journal, self._executor)
        if isinstance(planner, _BuildPlanner):
            yield from prepare(self.workspace, self._progress)
        while True:
            check_plan(self.workspace.test, self.journal, self._compares, self._calibrates)
            while self._has_samples_to_run(planner):
                yield from self._run_samples(planner)
            if changed := source_checks.changed_source(self.workspace, self.journal):
                return changed
            move = planner.next_move(self.journal)
            if isinstance(move, Verdict):
                return move
            if runs_script := isinstance(move, ScriptMove | RunOnBatch):
                yield from prepare(self.workspace, self._progress)
                source_checks.watch_inputs(self.workspace)
            self.journal.write(self._carry_out(move))
            if runs_script:
                yield 0  # lets the other tests take a turn

    def _carry_out(self, move: Move) -> Record:
        match move:
            case Batch():
                check_samples(move, self.journal, self._of_test, self._calibrates)
                return self._with_seeds(move) | work_before_samples(self.workspace, self.journal)
            case RunOnBatch():
                if not move.position:
                    doing = f"running {move.scripts[-1].name} on batches, to measure its noise"
                    self._progress.step(self._name, doing)
                with self._writing_in_source():
                    return run_on_batch(move, self.workspace, self.journal)
            case ScriptMove(script, draw):
                self._progress.step(self._name, f"running {script.name}")
                seed = self.seeds.of_script(Origin(script.name, draw))
                with self._writing_in_source():
                    record = run_script(script, draw, seed, self.workspace, self.journal)
                source_checks.note_script_output(self.workspace)
                return record
            case SecondDraw(cells, scripts):
                targets = listing(sorted({cell.target for cell in cells}))
                self._progress.step(self._name, f"a cutoff was missed: second draw of {targets}")
                return {"kind": "second_draw", "cells": sorted(cells), "scripts": scripts}

    def _writing_in_source(self) -> AbstractContextManager[object]:
        source = self.workspace.run.source
        return source.being_built() if isinstance(source, WorkingTree) else nullcontext()

    def _with_seeds(self, batch: Batch) -> Record:
        commit, draw = self.workspace.run.info.head or "", batch.origin.draw
        numbers = Counter((k.variant, k.target) for k in self.journal.planned if k.draw == draw)
        samples: dict[str, list[tuple[str, str, int, int]]] = {}
        for command, cells, count in batch.quotas:
            for cell in cells:
                for number in range(numbers[cell] + 1, numbers[cell] + count + 1):
                    key = SampleKey(commit, *cell, draw, number)
                    if seed := self.seeds.of_sample(key, batch.origin):
                        samples.setdefault(command, []).append((*cell, number, seed))
                numbers[cell] += count
        return {"kind": "batch", "origin": batch.origin, "commit": commit, "samples": samples}

    def _has_samples_to_run(self, planner: Planner) -> bool:
        journal = self.journal
        is_pointless = journal.source_changes or planner.gives_up(journal)
        return len(journal.outcomes) < len(journal.planned) and not is_pointless

    def _run_samples(self, planner: Planner) -> Waiting:
        journal, workspace = self.journal, self.workspace
        self.budget.enforce(journal, self._of_test)
        self._machine_failures.check()
        if workspace.run.backend.uses_this_machine:
            yield from self._machine_failures.pause()
        yield from prepare(workspace, self._progress)
        source_checks.note_earlier_changes(workspace, journal)
        if journal.source_changes:
            return
        source_checks.watch_inputs(workspace)
        yield from self._targets.provide()
        tasks = (workspace.task(key, journal.planned[key]) for key in journal.pending())
        self._progress.samples(self._name, all_counts(self._of_test))
        settings = workspace.task_settings(journal.attempt)
        if self.turns:
            yield from self.turns.submit(self, Submission(self._executor, list(tasks), settings))
        else:
            self._executor.submit(tasks, settings)
        while self._executor.poll():
            journal.refresh()
            held_structures.sort_out(workspace, journal.structures)
            self._machine_failures.check()
            self._progress.samples(self._name, all_counts(self._of_test))
            if journal.source_changes or planner.gives_up(journal):
                break
            if self._has_samples_to_run(planner):
                self.budget.enforce(journal, self._of_test)
            yield workspace.run.backend.poll_interval
        self._executor.cancel()
        journal.refresh()

    def _charge_preparation(self, seconds: float) -> None:
        if seconds > self.journal.prepare_seconds:
            self.journal.write({"kind": "preparation", "seconds": seconds})
        self.budget.enforce(self.journal, self._of_test)
