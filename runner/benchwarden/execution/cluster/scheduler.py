"""The scheduler as all tests of a run share it: one status query, one cap, one back-off."""

import math
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from subprocess import CalledProcessError
from typing import NamedTuple

from benchwarden.definitions.project import Platform
from benchwarden.errors import PlatformError
from benchwarden.execution.cluster.commands import (
    Cluster,
    query_variables,
    run_command,
    submit_variables,
)
from benchwarden.execution.cluster.dialect import Ask, Dialect, JobStatus
from benchwarden.execution.cluster.job_files import write_script
from benchwarden.execution.cluster.options import words_of
from benchwarden.execution.cluster.requests import resource_flags
from benchwarden.execution.worker.tasks import TaskSettings

_COMMAND_SECONDS = 60
_LONGEST_PAUSE = 900
_REFUSALS = 3
_AT_LIMIT = re.compile(
    r"(?i)MaxSubmit|GrpSubmit|would exceed|job threshold|maximum number of jobs"
    r"|jobs are allowed per"
)
_UNREACHED = re.compile(
    r"(?i)timed out|no answer|unable to contact|connect|temporarily|try again|not responding"
    r"|zero bytes|is down|commlib error|failed receiving gdi|can't find address of local schedd"
)
_NO_SUCH_CLUSTER = re.compile(r"(?i)invalid entry for --cluster|no cluster '")


class Queue(NamedTuple):
    asked_at: float
    """The time of the query by the wall clock, which the journal also uses."""
    jobs: dict[str, JobStatus]


class Answer(NamedTuple):
    """The reply to a submission. With no id and no refusal, the job's fate is unknown."""

    id: str | None = None
    refused: bool = False
    cluster: Cluster | None = None
    """Where it went, if the scheduler says."""


class Scheduler:
    def __init__(
        self,
        dialect: Dialect,
        platform: Platform,
        say: Callable[[str], None] = lambda _: None,
        confirm_claim: Callable[[], None] = lambda: None,
    ):
        """`confirm_claim` precedes each command, so that a replaced driver gives none."""
        self.platform = platform
        self.dialect = dialect
        self._env = env = submit_variables(self.dialect, platform)
        options = self.dialect.read_options(words_of(platform.options))
        name, self._queue_name = self.dialect.destination(platform.queue, options, env)
        address = tuple((n, env[n]) for n in self.dialect.address_variables if n in env)
        self.cluster = Cluster(platform.executor, name, address)
        self._defaults: dict[object, str | None] = {}
        """The default cluster's name here, for each set of address variables."""
        self._clusters: dict[str, Cluster] = {}
        """The cluster of each job that is or was followed, by the job's name."""
        self._confirm_claim = confirm_claim
        self.in_flight: dict[str, str | None] = {}
        """The run's open jobs by name, with their ids where known."""
        self.wanting: set[object] = set()
        """The executors that have samples waiting for room."""
        self._say = say
        self.say_once = cache(say)
        self._queue: Queue | None = None
        self._left: set[str] = set()
        """The jobs of `in_flight` that were no longer active at the last query."""
        self._next_query = self._next_submit = 0.0
        self._failed_submissions = 0
        self._is_silent = self._has_explained_wait = False

    @cached_property
    def destination(self) -> Cluster:
        """Where new jobs go."""
        with suppress(CalledProcessError, PlatformError):
            if not self.cluster.name:
                return self.cluster._replace(default=self._default_here(self.cluster))
        return self.cluster

    def time_limit(self) -> float | None:
        with suppress(CalledProcessError):
            return self.platform.max_time or self._queue_limit
        return None

    @cached_property
    def _queue_limit(self) -> float | None:
        ask = self._asker(self.cluster)
        return self.dialect.time_limit(self.cluster.name, self._queue_name, ask)

    def follow(self, name: str, job_id: str | None, cluster: Cluster | None) -> None:
        """Count a job as open. Version 0.1 stored no cluster, and knew only the default one."""
        self.in_flight[name] = job_id
        cluster = cluster or self.cluster._replace(name=None)
        if cluster not in self._clusters.values():
            self._next_query = 0
        self._clusters[name] = cluster

    def forget(self, name: str, was_refused: bool) -> None:
        """Close a job. Its cluster is still asked, since a job that seems lost may turn up."""
        self.in_flight.pop(name, None)
        if was_refused:
            self._clusters.pop(name, None)

    def has_room(self, executor: object, jobs: int) -> bool:
        """Whether an executor with so many jobs may submit one. All share the cap equally."""
        share = math.ceil(self.platform.max_jobs / len(self.wanting | {executor}))
        is_paused = time.monotonic() < self._next_submit
        # Only active jobs count. A finished executor is not polled, so its last jobs stay open.
        active = len(self.in_flight.keys() - self._left)
        return active < self.platform.max_jobs and jobs < share and not is_paused

    def queue(self, fresh: bool = False, seconds: float = _COMMAND_SECONDS) -> Queue | None:
        """The queue as of the last query. None means unknown, which is never taken for empty."""
        if fresh or time.monotonic() >= self._next_query:
            self._queue = self._query(seconds)
            self._next_query = time.monotonic() + self.platform.poll
        return self._queue

    def submit_command(
        self, name: str, needs: TaskSettings, avoid: Collection[str] = (), terms: Sequence[str] = ()
    ) -> list[str]:
        """The script goes to standard input, since only there does LSF read its directives."""
        dialect = self.dialect
        requests = resource_flags(dialect, self.platform.request, needs)
        return [
            *(dialect.submit_program, *dialect.flags(name, avoid)),
            *(() if dialect.directive else terms),
            *dialect.last_words([*requests, *words_of(self.platform.options)]),
        ]

    def write_script(self, script: Path, command: Sequence[str], seconds: float) -> None:
        write_script(script, self.dialect, self._terms(seconds), command)

    def submit(
        self, name: str, script: Path, needs: TaskSettings, seconds: float, avoid: Collection[str]
    ) -> Answer:
        command = self.submit_command(name, needs, avoid, self._terms(seconds))
        for _ in range(_REFUSALS):
            self._confirm_claim()
            try:
                printed = run_command(command, self._env, _COMMAND_SECONDS, script)
            except CalledProcessError as error:
                if answer := self._after_error(name, said := str(error.output)):
                    return answer
                time.sleep(1)
            else:
                return self._read_answer(name, printed)
        raise PlatformError(f"the scheduler refuses the job: {said}")

    def cancel(self, names: Collection[str], in_a_hurry: bool = False) -> bool:
        """True if the scheduler confirmed that none of these jobs goes on."""
        names = set(names)
        if not names:
            return True
        known = {name: job for name in names if (job := self.in_flight.pop(name, None))}
        seconds = 1.5 if in_a_hurry else _COMMAND_SECONDS
        if in_a_hurry:
            # GitHub allows a cancelled job 7.5 s, so the ids that are known go first.
            self._cancel(known, 3.5)
        # A second round is needed if a job ended between the query and the request.
        for _ in range(1 if in_a_hurry else 2):
            if not (queue := self.queue(fresh=True, seconds=seconds)):
                self._cancel({} if in_a_hurry else known, seconds)
                break
            left = {
                name: job.id for name, job in queue.jobs.items() if name in names and job.active
            }
            if self._cancel(left, seconds):
                return True
        self._say("the scheduler did not confirm the cancellation. Use `benchwarden cancel` later.")
        return False

    def last_state(self, name: str, job_id: str) -> str | None:
        cluster = self._clusters.get(name, self.cluster)
        with suppress(CalledProcessError, PlatformError):
            return self.dialect.last_state(self._name_here(cluster), job_id, self._asker(cluster))
        return None

    def why_waiting(self, job_id: str) -> str:
        command = self.dialect.why_waiting(self.cluster.name, job_id)
        try:
            said = self._asker(self.cluster)(command)
        except CalledProcessError as error:
            said = error.output
        return f"`{' '.join(command)}` says:\n{said.strip()[-3000:]}"

    def explain_wait(self, job_id: str) -> None:
        """Most schedulers let a job wait for ever if it asks for what no node has."""
        if not self._has_explained_wait:
            self._has_explained_wait = True
            self._say(f"job {job_id} has not started yet. {self.why_waiting(job_id)}")

    def _terms(self, seconds: float) -> list[str]:
        return self.dialect.terms(self.platform, math.ceil(seconds / 60))

    def _cancel(self, ids: Mapping[str, str], seconds: float) -> bool:
        by_cluster: dict[Cluster, dict[str, str]] = {}
        for name, job_id in ids.items():
            by_cluster.setdefault(self._clusters.get(name, self.cluster), {})[name] = job_id
        is_confirmed = True
        for cluster, jobs in by_cluster.items():
            try:
                ask = self._asker(cluster, seconds)
                self.dialect.cancel(self._name_here(cluster, seconds), jobs, ask)
            except CalledProcessError:
                is_confirmed = False
        return is_confirmed

    def _query(self, seconds: float) -> Queue | None:
        asked_at = time.time()
        jobs: dict[str, JobStatus] = {}
        try:
            for cluster in dict.fromkeys(self._clusters.values()) or [self.cluster]:
                ask = self._asker(cluster, seconds)
                found = self.dialect.statuses(self._name_here(cluster, seconds), ask)
                jobs |= found
                # A job of an earlier leg may turn up, and must be cancelled where it is.
                for name in found:
                    self._clusters.setdefault(name, cluster)
        except (CalledProcessError, ValueError, KeyError) as error:
            if not self._is_silent:
                why = getattr(error, "output", error)
                self._say(f"the status of jobs is unknown for now: {why}")
            self._is_silent = True
            return None
        self._is_silent = False
        active = {name for name, job in jobs.items() if job.active}
        self._left = {name for name, job_id in self.in_flight.items() if job_id} - active
        return Queue(asked_at, jobs)

    def _read_answer(self, name: str, printed: str) -> Answer:
        """Find the job's id. If a site's own text hides it, look the job up by name."""
        found = list(self.dialect.job_id.finditer(printed))
        if len({each["id"] for each in found}) == 1:
            self._failed_submissions = 0
            where = found[-1].groupdict().get("cluster")
            cluster = self.cluster._replace(name=where) if where else None
            return Answer(found[-1]["id"], cluster=cluster)
        if (queue := self.queue(fresh=True)) and name in queue.jobs:
            self._failed_submissions = 0
            return Answer(queue.jobs[name].id)
        self._pause(f"no job id in '{' '.join(printed.split())[:500]}'")
        return Answer()

    def _after_error(self, name: str, said: str) -> Answer | None:
        """Returns None if the job itself is at fault, as with a queue that does not exist."""
        is_unreached = bool(_UNREACHED.search(said))
        if _NO_SUCH_CLUSTER.search(said) and not is_unreached:
            return None
        at_limit = bool(_AT_LIMIT.search(said)) and not is_unreached
        queue = None if at_limit else self.queue(fresh=True)
        if queue and name in queue.jobs:
            return Answer(queue.jobs[name].id)
        if queue and not is_unreached:
            return None
        self._pause(said)
        return Answer(refused=at_limit)

    def _pause(self, said: str) -> None:
        if not self._failed_submissions:
            self._say(f"a job may not have been accepted, and if so is offered again: {said}")
        pause = self.platform.poll * 2 ** min(self._failed_submissions, 5)
        self._next_submit = time.monotonic() + min(pause, _LONGEST_PAUSE)
        self._failed_submissions += 1

    def _name_here(self, cluster: Cluster, seconds: float = _COMMAND_SECONDS) -> str | None:
        """The default cluster is not named, since Slurm takes names only if it has accounting."""
        if cluster.default and self._default_here(cluster, seconds) not in (cluster.default, None):
            return cluster.default
        return cluster.name

    def _default_here(self, cluster: Cluster, seconds: float = _COMMAND_SECONDS) -> str | None:
        if cluster.variables not in self._defaults:
            ask = self._asker(cluster, seconds)
            self._defaults[cluster.variables] = self.dialect.default_cluster(ask)
        return self._defaults[cluster.variables]

    def _asker(self, cluster: Cluster, seconds: float = _COMMAND_SECONDS) -> Ask:
        env = query_variables(self.dialect, self._env, cluster)

        def ask(command: Sequence[str]) -> str:
            self._confirm_claim()
            return run_command(command, env, seconds)

        return ask
