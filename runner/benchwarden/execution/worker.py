"""Running one sample and saying what came of it. Standard library only."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from benchwarden.execution.journal import Record
from benchwarden.execution.posix import ProcessTree, describe_status
from benchwarden.execution.watchdog import Watchdog

OUTPUT = "@benchwarden-output@"
"""Stands in a task's command for the output file, whose place only the worker knows."""

MAX_OUTPUT_BYTES = 256 * 1024**2
TAIL_BYTES = 4000
TAIL_LINES = 30


class SampleKey(NamedTuple):
    """Within one test's journal."""

    commit: str
    variant: str
    target: str
    draw: int
    number: int


class Task(NamedTuple):
    key: SampleKey
    seed: int
    command: str
    keep_in: str
    """The folder for its kept files."""
    checkpoint: str | None


@dataclass(frozen=True)
class Conditions:
    """What the samples of a test have in common."""

    env: Mapping[str, str]
    cpus: int
    gpus: int
    memory: int | None
    time_limit: float | None
    keep: list[str]
    attempt: int


def shell(command: str, env: Mapping[str, str]) -> list[str]:
    return [shutil.which("bash", path=env.get("PATH")) or "bash", "-eo", "pipefail", "-c", command]


def tail(log: IO[bytes], start: int = 0) -> str:
    log.seek(max(start, log.seek(0, os.SEEK_END) - TAIL_BYTES))
    return "\n".join(log.read().decode(errors="replace").splitlines()[-TAIL_LINES:])


class Worker:
    """Runs samples one after another, in a scratch folder that only it uses."""

    def __init__(self, scratch: Path, conditions: Conditions, watchdog: Watchdog):
        self._conditions = conditions
        self._watchdog = watchdog
        self._shell = shell("", conditions.env)[:-1]
        self._folder = scratch / "sample"
        self._output = scratch / "output.txt"
        self._log = scratch / "log"
        scratch.mkdir()

    def run(self, task: Task) -> Record:
        self._folder.mkdir()
        if task.checkpoint:
            Path(task.checkpoint).mkdir(parents=True, exist_ok=True)
        with self._log.open("w+b", buffering=0) as log:
            record = self._call(task, log)
            # Only the driver can tell whether the output is a table, so a log is always kept.
            record["log"] = tail(log)
        self._keep(task)
        for used in (self._folder, self._output, self._log):
            remove(used)
        if task.checkpoint and "problem" not in record:
            remove(task.checkpoint)
        return record

    def _call(self, task: Task, log: IO[bytes]) -> Record:
        started = time.monotonic()
        tree = self._start(task.command, log)
        ending, overdue = self._watchdog.wait(tree, self._conditions.time_limit)
        seconds = time.monotonic() - started
        record: Record = {
            "kind": "sample",
            "key": task.key,
            "seed": task.seed,
            "attempt": self._conditions.attempt,
            "seconds": round(seconds, 4),
        }
        if overdue:
            record["problem"] = (
                f"it overran its time limit of {self._conditions.time_limit or 0:g} s"
            )
        elif ending.status:
            record["problem"] = describe_status(ending.status)
        if "problem" in record and OUTPUT not in task.command and self._output.is_file():
            with self._output.open("rb") as printed:
                record["printed"] = tail(printed)
        return record if "problem" in record else record | self._read_output()

    def _start(self, command: str, log: IO[bytes]) -> ProcessTree:
        arguments = [*self._shell, command.replace(OUTPUT, str(self._output))]
        if OUTPUT in command:
            return ProcessTree(arguments, self._folder, self._conditions.env, log, log)
        with self._output.open("wb", buffering=0) as output:
            return ProcessTree(arguments, self._folder, self._conditions.env, output, log)

    def _read_output(self) -> Record:
        if not self._output.is_file():
            return {"problem": "it wrote no file to {output}"}
        if self._output.stat().st_size > MAX_OUTPUT_BYTES:
            return {"problem": f"its output is over {MAX_OUTPUT_BYTES >> 20} MB"}
        # Latin-1 carries any bytes through JSON unchanged.
        return {"output": self._output.read_bytes().decode("latin-1")}

    def _keep(self, task: Task) -> None:
        for pattern in self._conditions.keep:
            for match in self._folder.glob(pattern):
                for file in filter(Path.is_file, match.rglob("*") if match.is_dir() else [match]):
                    copy = Path(task.keep_in, file.relative_to(self._folder))
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)


def remove(path: Path | str) -> None:
    """Remove a file or a folder, if it is there, whatever permissions a program left in it."""
    path = Path(path)
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        path.rmdir()
    except OSError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
