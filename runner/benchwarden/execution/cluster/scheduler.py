"""The scheduler as all tests of a run share it: one status query, one cap, one back-off."""

import math
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from subprocess import CalledProcessError
from typing import NamedTuple

from benchwarden.definitions.project import Platform
from benchwarden.errors import PlatformError
from benchwarden.execution.cluster.dialect import Dialect, JobStatus
from benchwarden.execution.cluster.lsf import Lsf
from benchwarden.execution.cluster.pbs import Pbs
from benchwarden.execution.cluster.slurm import Slurm
from benchwarden.execution.cluster.submitting import Submitter
from benchwarden.execution.tasks import Conditions
from benchwarden.execution.variables import scheduler_variables

DIALECTS: dict[str, Dialect] = {"slurm": Slurm(), "pbs": Pbs(), "lsf": Lsf()}

_COMMAND_SECONDS = 60
_LONGEST_PAUSE = 900
_REFUSALS = 3
_AT_LIMIT = re.compile(r"(?i)MaxSubmit|GrpSubmit|would exceed|job threshold|maximum number of jobs")
_UNREACHED = re.compile(
    r"(?i)timed out|no answer|unable to contact|connect|temporarily|try again|not responding"
    r"|zero bytes|is down|no job id"
)


class Queue(NamedTuple):
    asked_at: float
    """By the wall clock, which is also the journal's."""
    jobs: dict[str, JobStatus]


class Answer(NamedTuple):
    id: str | None = None
    refused: bool = False
    """With neither, the job may or may not have been accepted."""


class Scheduler:
    def __init__(self, platform: Platform, say: Callable[[str], None] = lambda _: None):
        self.platform = platform
        self.dialect = DIALECTS[platform.executor]
        self.in_flight: dict[str, str | None] = {}
        """The run's open jobs by name, with their ids where known."""
        self.wanting: set[object] = set()
        """The executors that have samples waiting for room."""
        self._time_limit = platform.max_time
        self._knows_limit = platform.max_time is not None
        self._said: set[str] = set()
        self._began = time.monotonic()
        self._say = say
        self._queue: Queue | None = None
        self._left: set[str] = set()
        """Those of `in_flight` that the last answer to a query no longer had as active."""
        self._next_query = self._next_submit = 0.0
        self._setbacks = 0
        self._is_silent = False

    @cached_property
    def submitter(self) -> Submitter:
        return Submitter(self.dialect, self.platform)

    def time_limit(self) -> float | None:
        if not self._knows_limit:
            with suppress(CalledProcessError):
                self._time_limit = self.dialect.time_limit(self.platform.queue, self._ask)
                self._knows_limit = True
        return self._time_limit

    def has_room(self, executor: object, jobs: int) -> bool:
        """For one more job of an executor that has so many. Those that want more share alike."""
        share = math.ceil(self.platform.max_jobs / len(self.wanting | {executor}))
        is_paused = time.monotonic() < self._next_submit
        return self._in_the_queue() < self.platform.max_jobs and jobs < share and not is_paused

    def _in_the_queue(self) -> int:
        """A lane that has all its samples is not polled again, so its last jobs stay open."""
        return len(self.in_flight.keys() - self._left)

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    @property
    def rest(self) -> float:
        """Between looks at the journal: short at first, so that a small run is quick."""
        return min(max((time.monotonic() - self._began) / 20, 0.2), self.platform.poll)

    def queue(self, fresh: bool = False, seconds: float = _COMMAND_SECONDS) -> Queue | None:
        """As of the last query. None means unknown, which is never taken for empty."""
        if fresh or time.monotonic() >= self._next_query:
            self._queue = self._query(seconds)
            self._next_query = time.monotonic() + self.platform.poll
        return self._queue

    def submit(self, name: str, script: Path, needs: Conditions, avoid: Collection[str]) -> Answer:
        command = self.submitter.submit_command(script, self.dialect.flags(name, needs, avoid))
        for _ in range(_REFUSALS):
            try:
                job_id = self.submitter.job_id(self._ask(command, script=script))
            except CalledProcessError as error:
                if answer := self._after_error(name, said := str(error.output)):
                    return answer
                time.sleep(1)
            else:
                self._setbacks = 0
                return Answer(job_id)
        raise PlatformError(f"{self.platform.executor} refuses the job: {said}")

    def cancel(self, names: Collection[str], in_a_hurry: bool = False) -> bool:
        """True if the scheduler confirmed that none of these jobs goes on."""
        names = set(names)
        if not names:
            return True
        # GitHub allows a cancelled job 7.5 s, so the ids that are known go first.
        first, then = (3.5, 1.5) if in_a_hurry else (_COMMAND_SECONDS, _COMMAND_SECONDS)
        self._cancel([job for name in names if (job := self.in_flight.pop(name, None))], first)
        queue = self.queue(fresh=True, seconds=then)
        jobs = queue.jobs.items() if queue else ()
        left = [job.id for name, job in jobs if name in names and job.active]
        if self._cancel(left, then) and queue:
            return True
        self._say("the scheduler did not confirm the cancellation. Use `benchwarden cancel` later.")
        return False

    def last_state(self, job_id: str) -> str | None:
        with suppress(CalledProcessError, PlatformError):
            return self.dialect.last_state(job_id, self._ask)
        return None

    def _cancel(self, job_ids: Sequence[str], seconds: float) -> bool:
        try:
            if job_ids:
                self._ask(self.submitter.cancel_command(job_ids), seconds)
        except CalledProcessError:
            return False
        return True

    def _query(self, seconds: float) -> Queue | None:
        asked_at = time.time()
        try:
            jobs = self.dialect.statuses(lambda command: self._ask(command, seconds))
        except (CalledProcessError, ValueError, KeyError) as error:
            if not self._is_silent:
                self._say(
                    f"the status of jobs is unknown for now: {getattr(error, 'output', error)}"
                )
            self._is_silent = True
            return None
        self._is_silent = False
        active = {name for name, job in jobs.items() if job.active}
        self._left = {name for name, job_id in self.in_flight.items() if job_id} - active
        return Queue(asked_at, jobs)

    def _after_error(self, name: str, said: str) -> Answer | None:
        """None if the job itself is at fault, as with a queue that does not exist."""
        at_limit = bool(_AT_LIMIT.search(said))
        queue = None if at_limit else self.queue(fresh=True)
        if queue and name in queue.jobs:
            return Answer(queue.jobs[name].id)
        if queue and not _UNREACHED.search(said):
            return None
        if not self._setbacks:
            self._say(f"a job may not have been accepted, and if so is offered again: {said}")
        pause = self.platform.poll * 2 ** min(self._setbacks, 5)
        self._next_submit = time.monotonic() + min(pause, _LONGEST_PAUSE)
        self._setbacks += 1
        return Answer(refused=at_limit)

    def _ask(
        self, command: Sequence[str], seconds: float = _COMMAND_SECONDS, script: Path | None = None
    ) -> str:
        env = scheduler_variables()
        if not shutil.which(command[0], path=env["PATH"]):
            raise PlatformError(
                f"{command[0]} is not on PATH. Run this on a login node, or use --executor local."
            )
        try:
            ran = subprocess.run(
                command,
                input=script.read_bytes() if script else b"",
                cwd=script.parent if script else "/",
                env=env,
                capture_output=True,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise CalledProcessError(1, command, f"{command[0]} gave no answer") from None
        if ran.returncode:
            said = (ran.stderr + ran.stdout).decode(errors="replace")
            raise CalledProcessError(ran.returncode, command, " ".join(said.split())[:500])
        return ran.stdout.decode(errors="replace")
