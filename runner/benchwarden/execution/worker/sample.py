"""Running one sample, and making the record of its outcome."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from io import FileIO
from pathlib import Path

from benchwarden.errors import DISK_FULL
from benchwarden.execution.worker.compared_files import own_files, stored_files
from benchwarden.execution.worker.disk import empty, remove, require_space, tail
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.output import read_named_output, read_output, without_source
from benchwarden.execution.worker.private_copy import PrivateCopy
from benchwarden.execution.worker.processes import Ending
from benchwarden.execution.worker.sample_sandbox import SampleSandbox
from benchwarden.execution.worker.structure_files import held_structures
from benchwarden.execution.worker.system import (
    ProcessTree,
    describe_status,
    memory_kills,
    shell,
    was_killed,
)
from benchwarden.execution.worker.tasks import COPY, OUTPUT, SampleKey, Task, TaskSettings
from benchwarden.execution.worker.watchdog import Watchdog
from benchwarden.execution.worker.withheld import may_hide_a_secret, withhold

MACHINE_FAILURE = "machine_failure"
"""The kind of record of a sample that exited with `EX_TEMPFAIL`. It is no outcome."""
EX_TEMPFAIL = 75


def sample_record(key: SampleKey, seed: int, attempt: int) -> Record:
    return {"kind": "sample", "key": key, "seed": seed, "attempt": attempt, "seconds": 0, "log": ""}


def _stamp(folder: Path) -> tuple[int, ...]:
    found = folder.lstat()
    return found.st_ino, found.st_mode, found.st_ctime_ns


def overran_memory(limit: int | None) -> str:
    asked = f" of {limit / 1024**2:,.0f} MB" if limit else ", which resources.memory can raise"
    return f"it overran its memory limit{asked}"


class Worker:
    """Runs samples one after another, in a scratch folder that only it uses."""

    def __init__(
        self, scratch: Path, settings: TaskSettings, env: Mapping[str, str], watchdog: Watchdog
    ):
        self._settings = settings
        self._env = env
        self._launcher = settings.variables.launcher.for_samples(scratch, settings.memory)
        self._secrets = settings.variables.secrets(env)
        self._memory_kills = memory_kills()
        self._watchdog = watchdog
        self._shell = shell("", env)[:-1]
        self._scratch = scratch
        self._output = (scratch / "output.txt").as_posix()  # a Path would add 3% to a sample
        scratch.mkdir()
        self._log_file = scratch / "log"
        self._log = self._log_file.open("w+b", buffering=0)
        code = settings.repository
        self._copy = PrivateCopy(code, scratch) if code and code.is_copied else None
        self._folder = self._copy.project if self._copy else scratch / "sample"
        self._folder_as_made: tuple[int, ...] | None = None
        self._sandbox = None
        if rules := self._launcher.sandbox:
            own = self._copy.tree if self._copy else self._folder
            self._sandbox = SampleSandbox(rules, scratch, own)
            self._output, self._env = str(self._sandbox.output), {**env, **self._sandbox.variables}

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._log.close()
        if self._copy:
            self._copy.close()

    def run(self, task: Task, variables: Mapping[str, str]) -> Record:
        self._clean_folder()
        if task.checkpoint:
            Path(task.checkpoint).mkdir(parents=True, exist_ok=True)
        record = self._call(task, {**self._env, **variables})
        if task.log:
            with self._log_file.open("rb") as printed, Path(task.log).open("wb") as kept:
                self._secrets.mask_log(printed, kept)
        has_log = self._log.seek(0, os.SEEK_END)
        # Only the driver can tell whether the output is a table, so a log is always kept.
        record["log"] = tail(self._log, self._secrets) if has_log else ""
        if self._sandbox and "problem" in record:
            record["problem"] = self._sandbox.rules.explained(record["problem"], record["log"])
        self._refuse_full_disk(record)
        if "problem" not in record:
            record |= self._store_files(task)
        if "problem" not in record and task.structure:
            found, folder = self._own_files(task, [task.structure]), self._settings.held_structures
            record["structures"] = held_structures(found, Path(folder), self._secrets)
        if record["kind"] != MACHINE_FAILURE:
            self._keep(task)
        remove(self._output)
        if has_log:
            # It is a new file, since a process that the sample detached may write to the old one.
            self._log.close()
            remove(self._log_file)
            self._log = self._log_file.open("w+b", buffering=0)
        return record

    def _clean_folder(self) -> None:
        if self._copy:
            self._copy.reset()
        elif not self._is_folder_untouched():
            # A sandbox would go on showing a folder that was removed.
            (empty if self._sandbox and self._folder_as_made else remove)(self._folder)
            self._folder.mkdir(exist_ok=True)
            self._folder_as_made = _stamp(self._folder)

    def _is_folder_untouched(self) -> bool:
        """Making a folder anew would take a tenth of a trivial sample's time."""
        try:
            return _stamp(self._folder) == self._folder_as_made and not os.listdir(self._folder)  # noqa: PTH208
        except OSError:
            return False

    def _call(self, task: Task, env: Mapping[str, str]) -> Record:
        tree, memory = self._start(task, env), self._settings.memory
        ending, was_ended = self._watchdog.wait(tree, self._settings.time_limit, memory)
        if self._sandbox:
            self._sandbox.remove_traps(
                bool(self._settings.keep or self._settings.files or task.file or task.structure)
            )
        record = sample_record(task.key, task.seed, self._settings.attempt)
        record["seconds"] = round(ending.seconds, 4)
        record["cpu_seconds"] = round(ending.cpu_seconds, 4)
        record["peak_memory_mb"] = round(ending.peak_bytes / 1024**2, 1)
        if not (problem := self._problem(ending, was_ended)):
            return record | self._read_output(task)
        if problem == describe_status(EX_TEMPFAIL):
            return record | {"kind": MACHINE_FAILURE, "problem": problem}
        is_plain_exit = problem == describe_status(ending.status) and 0 < ending.status < 126
        is_reported = self._settings.is_suite and is_plain_exit
        if is_reported and "output" in (output := self._read_output(task)):
            return record | output | {"exit": problem}
        if OUTPUT not in task.command and Path(self._output).is_file():
            with Path(self._output).open("rb") as printed:
                record["printed"] = tail(printed, self._secrets)
        return record | {"problem": problem}

    def _problem(self, ending: Ending, was_ended: bool) -> str | None:
        memory = self._settings.memory
        if memory and ending.held_bytes > memory:
            return overran_memory(memory)
        if was_ended:
            return f"it overran its time limit of {self._settings.time_limit or 0:g} s"
        if was_killed(ending.status):
            before, self._memory_kills = self._memory_kills, memory_kills()
            if self._memory_kills > before or (memory and ending.peak_bytes > 0.8 * memory):
                return overran_memory(memory)
        return describe_status(ending.status) if ending.status else None

    def _refuse_full_disk(self, record: Record) -> None:
        """A full disk is no fault of the code, and what was written on it may be cut short."""
        require_space(self._scratch)
        for code in DISK_FULL:
            if "problem" in record and os.strerror(code) in record["log"]:
                raise OSError(code, f"a sample said '{os.strerror(code)}'")

    def _start(self, task: Task, env: Mapping[str, str]) -> ProcessTree:
        spawner = self._sandbox.spawner(task.checkpoint) if self._sandbox else None
        command = (
            task.command.replace(COPY, self._copy.tree.as_posix()) if self._copy else task.command
        )
        arguments = [*self._shell, self._secrets.unmask(command).replace(OUTPUT, self._output)]
        if OUTPUT in command or task.file:
            return self._launcher.start(arguments, self._folder, env, self._log, self._log, spawner)
        with FileIO(self._output, "w") as output:
            return self._launcher.start(arguments, self._folder, env, output, self._log, spawner)

    def _read_output(self, task: Task) -> Record:
        if task.file:
            written = self._copy.written() if self._copy else None
            record = read_named_output(task.file, self._folder, written, self._secrets)
        else:
            record = read_output(self._output, self._secrets)
        if self._settings.is_suite and (code := self._settings.repository) and "output" in record:
            source = self._copy.project if self._copy else Path(code.tree, code.project)
            record["output"] = without_source(record["output"], source, self._folder)
        return record

    def _store_files(self, task: Task) -> Record:
        if not ((patterns := self._settings.files) and (store := self._settings.store)):
            return {}
        return stored_files(self._own_files(task, patterns), store, self._secrets)

    def _own_files(self, task: Task, patterns: Sequence[str]) -> dict[str, Path]:
        written = self._copy.written() if self._copy else None
        own = self._copy.tree if self._copy else self._folder
        # The folder's own name is not resolved, since the sample may have put a link in its place.
        made_in = [own.parent.resolve() / own.name]
        made_in += [Path(task.checkpoint).resolve()] if task.checkpoint else []
        return own_files(self._folder, patterns, made_in, written, self._secrets)

    def _keep(self, task: Task) -> None:
        # The repository's own files are no output, and need not be committed.
        written = self._copy.written() if self._copy and self._settings.keep else None
        for pattern in self._settings.keep:
            for match in self._folder.glob(pattern):
                for file in filter(Path.is_file, match.rglob("*") if match.is_dir() else [match]):
                    if written is None or file in written:
                        self._keep_file(file, task)

    def _keep_file(self, file: Path, task: Task) -> None:
        # wget names a file after its URL, with any token in it.
        name = self._secrets.mask_bytes(bytes(file.relative_to(self._folder)))
        copy = Path(task.keep_in, os.fsdecode(name))
        made_in = (Path(each).resolve() for each in (self._folder.parent, task.checkpoint) if each)
        if any(map((file := file.resolve()).is_relative_to, made_in)):
            # The note comes first, since a result may be written at any moment.
            if may_hide_a_secret(file, self._secrets):
                withhold(Path(task.keep_in), os.fsdecode(name))
            self._secrets.copy_masked(file, copy)
            os.utime(copy, ns=(file.stat().st_atime_ns, file.stat().st_mtime_ns))
        else:
            # The sample only linked to it, as to licensed data, so it must not be published.
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.with_name(f"{copy.name}.link").write_bytes(bytes(file) + b"\n")
