"""What the samples of one journal share on one machine, in the local pool or in a job."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count

from benchwarden.execution.worker.disk import remove, scratch_folder
from benchwarden.execution.worker.journal import JournalWriter, Record
from benchwarden.execution.worker.processes import RUN_MARK
from benchwarden.execution.worker.sample import MACHINE_FAILURE, Worker
from benchwarden.execution.worker.source_watch import SourceWatch
from benchwarden.execution.worker.tasks import Task, TaskSettings
from benchwarden.execution.worker.watchdog import Watchdog


class WorkerSession:
    """Several threads may use it at once. It makes a worker whenever none is idle."""

    def __init__(
        self, journal: JournalWriter, settings: TaskSettings, run_mark: str, watchdog: Watchdog
    ):
        self._journal, self._settings, self._watchdog = journal, settings, watchdog
        self._env = settings.variables.resolve() | {RUN_MARK: run_mark}
        self._watch = SourceWatch(settings.repository, journal)
        self._scratch = scratch_folder(settings.variables.of_machine().get("TMPDIR"))
        self._cleanup = ExitStack()
        self._cleanup.callback(remove, self._scratch)
        self._cleanup.callback(self._watch.close)
        self._idle: list[Worker] = []
        self._numbers = count()
        self._has_noted_system = False

    def run(self, task: Task, variables: Mapping[str, str]) -> Record:
        """The task's outcome. It gets `variables` on top of the session's."""
        try:
            worker = self._idle.pop()
        except IndexError:
            scratch = self._scratch / str(next(self._numbers))
            worker = Worker(scratch, self._settings, self._env, self._watchdog)
            self._cleanup.callback(worker.close)
        record = worker.run(task, variables)
        self._idle.append(worker)
        return record

    def store(self, task: Task, record: Record, is_last: bool = False) -> None:
        """The outcome is written last, since the driver may judge as soon as it has them all."""
        self._watch.check(is_last)
        if not self._has_noted_system:
            self._has_noted_system = True
            self._journal.append({"kind": "system", "system": this_system()})
        self._journal.append(record)
        # Until now it was needed, since a sample whose outcome is lost starts again from it.
        if task.checkpoint and record["kind"] != MACHINE_FAILURE:
            remove(task.checkpoint)

    def close(self) -> None:
        self._cleanup.close()


def this_system() -> str:
    return f"{platform.system()} {platform.release()} {platform.machine()}"
