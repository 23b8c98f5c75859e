"""The backend for a batch scheduler. A scheduler's own file adds only its dialect."""

import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar, cast

from benchwarden.errors import PlatformError
from benchwarden.execution.backend import Backend, BackendContext, Submission
from benchwarden.execution.cluster.dialect import Dialect
from benchwarden.execution.cluster.executor import ClusterExecutor
from benchwarden.execution.cluster.jobs import JobBook
from benchwarden.execution.cluster.options import STRAY, words_of
from benchwarden.execution.cluster.scheduler import Scheduler
from benchwarden.execution.worker.tasks import TaskSettings


class ClusterBackend(Backend):
    dialect: ClassVar[Dialect]

    def __init__(self, context: BackendContext):
        self.context = context
        self._scheduler = Scheduler(
            self.dialect, context.platform, context.say, context.confirm_claim
        )
        self._began = time.monotonic()

    @classmethod
    def is_installed(cls) -> bool:
        return bool(shutil.which(cls.dialect.submit_program))

    @classmethod
    def option_problem(cls, options: Sequence[str]) -> str | None:
        try:
            words = words_of(options)
        except ValueError:
            return "has a quote that is not closed. Close it."
        for option in cls.dialect.read_options(words):
            if why := cls.dialect.objection(option) if option.name else STRAY:
                return f"cannot have {option.written}: {why}"
        return None

    def executor(self, journal: Path, test: str) -> ClusterExecutor:
        return ClusterExecutor(journal, self._scheduler, self.context.cache)

    def submit_together(self, submissions: Sequence[Submission]) -> None:
        sides = [cast(ClusterExecutor, each.executor) for each in submissions]
        for executor, each in zip(sides, submissions, strict=True):
            executor.submit(each.tasks, each.settings)
            executor.sides = sides

    def cancel(self, in_a_hurry: bool = False) -> None:
        self._scheduler.cancel(self._scheduler.in_flight, in_a_hurry)

    @property
    def poll_interval(self) -> float:
        """It is short at first, so that a small run is quick."""
        return min(max((time.monotonic() - self._began) / 20, 0.2), self.context.platform.poll)

    def describe(self, settings: TaskSettings) -> str:
        return shlex.join(self._scheduler.submit_command("NAME", settings))

    def why_waiting(self, job_id: str) -> str:
        return self._scheduler.why_waiting(job_id)

    def has_stored_jobs(self, journals: Sequence[Path]) -> bool:
        if not (names := self._follow(journals)):
            return False
        queue = self._scheduler.queue()
        return not queue or any(job.active for name, job in queue.jobs.items() if name in names)

    def cancel_stored_jobs(self, journals: Sequence[Path]) -> None:
        if not self._scheduler.cancel(self._follow(journals)):
            raise PlatformError("the scheduler does not answer, so jobs may be left. Try again.")
        for journal in journals:
            with suppress(OSError), closing(JobBook(journal, "scheduler")) as book:
                book.note_withdrawal()

    def _follow(self, journals: Sequence[Path]) -> set[str]:
        """Follow each job that may be in a queue, and return their names."""
        for journal in journals:
            book = JobBook(journal, "scheduler")
            for job in book.given_up.values():
                # Its id may be another job's by now.
                self._scheduler.follow(job.name, None, job.cluster)
            for job in book.open.values():
                self._scheduler.follow(job.name, job.id, job.cluster)
        return set(self._scheduler.in_flight)
