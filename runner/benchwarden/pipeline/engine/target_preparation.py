"""Runs a test's `prepare` for each target of one commit, into one entry of the cache.

The tasks have a journal beside the entry, so that any later leg or run can go on with them.
"""

import shlex
from collections.abc import Callable
from dataclasses import replace

from benchwarden.execution.backend import Executor
from benchwarden.execution.cache import Entry
from benchwarden.execution.source import digest
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.journal import JournalReader, Record
from benchwarden.execution.worker.manifest import Manifest
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings
from benchwarden.pipeline.engine.build import Waiting, failing_once
from benchwarden.pipeline.engine.workspace import Workspace, prepared_in
from benchwarden.pipeline.runs.fingerprints import key_of
from benchwarden.pipeline.runs.settings import Progress
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State
from benchwarden.words import counted, listing

_MADE = "made"
"""The suffix of the list of a finished target's files."""
_FAILED = "failed"
"""The suffix of the mark of an attempt whose failure was reported."""


class TargetPreparation:
    def __init__(self, workspace: Workspace, progress: Progress, charge: Callable[[float], None]):
        """`charge` is told the seconds that the commands have taken so far, and may raise."""
        self._workspace, self._progress, self._charge = workspace, progress, charge
        self._targets = dict(enumerate(workspace.test.targets, 1))
        self._executor: Executor | None = None
        self._is_done = not workspace.test.keys.prepare

    def provide(self) -> Waiting:
        """Call it once the code is built. Raises StepFailed if a target's command fails."""
        if self._is_done:
            return
        workspace = self._workspace
        entry = workspace.run.cache.entry("preparations", self._key())
        with (yield from entry.lock().when_free()):
            if entry.needs_making():
                with failing_once(workspace, str(entry.path)):
                    yield from self._make(entry)
        workspace.store(workspace.prepared.model_copy(update={"targets": entry.path}))
        self._is_done = True

    def cancel(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.cancel()

    def _key(self) -> str:
        """Paths are part of it, since prepared files may name or link to the code and the data."""
        workspace = self._workspace
        test, run = workspace.as_defined, workspace.run
        files = {n: sha for n, sha in run.inputs[test.name].items() if test.shapes_samples(n)}
        commands = [
            (t, workspace.prepare_command(t), test.may_stay_unprepared(t)) for t in test.targets
        ]
        machine = key_of(
            workspace.fingerprint, "build", "platform", "programs", "variables", "data"
        )
        code = [run.source.content, str(workspace.prepared.root), workspace.environment.key]
        only_for = run.settings.full and run.folder.path.name
        return digest(
            [code, files, commands, machine, test.prepare_resources.model_dump(), only_for]
        )

    def _make(self, entry: Entry) -> Waiting:
        workspace, job = self._workspace, entry.beside("job")
        test, backend = workspace.test, workspace.run.backend
        if job.exists() and self._has_lost_files(entry):
            backend.executor(job / "journal", test.name).cancel()
            entry.clear()
        if not job.exists():
            entry.begin()
            entry.path.mkdir()
            job.mkdir()
        self._progress.step(test.name, f"preparing {counted(len(test.targets), 'target')}")
        settings = self._settings(entry, attempt=1 + len(list(job.glob(f"*.{_FAILED}"))))
        try:
            yield from self._run(entry, settings)
        except StepFailed:
            self.cancel()
            # The other targets are kept for the next attempt, unless they are in doubt.
            if self._damaged_input():
                entry.clear()
            else:
                (job / f"{settings.attempt}.{_FAILED}").touch()
            raise
        except GeneratorExit:
            if not backend.outlives_driver:
                self.cancel()
            raise
        except Exception:
            self.cancel()
            raise
        self.cancel()
        if sandbox := settings.variables.launcher.sandbox:
            sandbox.remove_traps([entry.path])
        remove(job)
        entry.mark_ready()

    def _has_lost_files(self, entry: Entry) -> bool:
        """Whether a purge has taken files of the targets that an earlier leg finished."""
        for number, target in self._targets.items():
            made = Manifest.load(entry.beside("job") / f"{number}.{_MADE}")
            if made and made.changes_to(Manifest.of(prepared_in(entry.path, target))).removed:
                return True
        return not entry.path.is_dir()

    def _run(self, entry: Entry, settings: TaskSettings) -> Waiting:
        workspace, journal = self._workspace, entry.beside("job") / "journal"
        name, backend, reader = workspace.test.name, workspace.run.backend, JournalReader(journal)
        executor = self._executor = backend.executor(journal, name)
        left, seconds, is_running = dict(self._targets), 0.0, False
        while True:
            for record in (records := list(reader.read_new())):
                seconds += record["seconds"] if record["kind"] in ("sample", "job_end") else 0
                if record["kind"] == "source_changed":
                    self._note_source_change(record["files"])
                is_retried = record.get("problem") and record.get("attempt") != settings.attempt
                if record["kind"] == "sample" and not is_retried and left.pop(record["seed"], None):
                    self._take(entry, record)
            if records:
                self._charge(seconds)
            total = len(self._targets)
            self._progress.advance(name, "preparing its targets", total - len(left), total)
            if not is_running:
                self._require_sound_inputs()
                if not left:
                    return
                executor.submit([self._task(entry, number) for number in left], settings)
            else:
                yield backend.poll_interval
            is_running = executor.poll()

    def _task(self, entry: Entry, number: int) -> Task:
        target = self._targets[number]
        folder = prepared_in(entry.path, target)
        command, own = self._workspace.prepare_command(target, folder), shlex.quote(str(folder))
        # An interrupted task has left some of its files.
        whole = f"exec >&2; rm -rf {own}; mkdir {own}; cd {own}\n{command}"
        key = SampleKey("", "", f"the preparation of {target}", 1, 1)
        return Task(key, number, whole, "", None, str(entry.beside("job") / f"{number}.log"))

    def _settings(self, entry: Entry, attempt: int) -> TaskSettings:
        workspace = self._workspace
        settings = workspace.task_settings(attempt, workspace.test.prepare_resources, entry.path)
        code = settings.repository and replace(settings.repository, is_copied=False)
        return replace(settings, keep=[], repository=code)

    def _take(self, entry: Entry, outcome: Record) -> None:
        """Keep a task's log and the list of its files. Raises StepFailed if it failed."""
        workspace, number, job = self._workspace, outcome["seed"], entry.beside("job")
        target = self._targets[number]
        folder = prepared_in(entry.path, target)
        command = workspace.prepare_command(target, folder)
        said = workspace.steps.keep_log("prepare", command, job / f"{number}.log", workspace.env)
        if not (problem := outcome.get("problem")):
            if not (made := job / f"{number}.{_MADE}").exists():
                Manifest.of(folder).save(made)
        elif workspace.test.may_stay_unprepared(target):
            remove(folder)
        else:
            name, masked = f"Preparing {target}", workspace.secrets.mask(command)
            step = FailedStep(name=name, command=masked, reason=problem, log=said or outcome["log"])
            raise StepFailed(State.BUILD_FAILED, step)

    def _note_source_change(self, files: list[str]) -> None:
        self._workspace.run.trees.changed_files[self._workspace.prepared.root] = set(files)
        self._require_sound_inputs()

    def _damaged_input(self) -> str | None:
        workspace = self._workspace
        if files := workspace.run.trees.changed_files.get(workspace.prepared.root):
            return f"{listing(sorted(files))} changed in {{source}}"
        return workspace.prepared.damaged_download()

    def _require_sound_inputs(self) -> None:
        if damage := self._damaged_input():
            workspace = self._workspace
            reason = f"{workspace.secrets.mask(damage)}. It must write only in {{prepared}}"
            command = workspace.test.keys.prepare or ""
            step = FailedStep(name="The preparation", command=command, reason=reason)
            raise StepFailed(State.BUILD_FAILED, step)
