"""Running one journal's samples as cluster jobs. Only the journal decides what is done."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Cache
from benchwarden.execution.cluster.commands import Cluster
from benchwarden.execution.cluster.dialect import JobStatus
from benchwarden.execution.cluster.job_files import JobPart, ship_worker, write_job_file
from benchwarden.execution.cluster.jobs import ClusterJob, JobBook
from benchwarden.execution.cluster.packer import PILOTS, Packer
from benchwarden.execution.cluster.scheduler import Answer, Queue, Scheduler
from benchwarden.execution.worker.disk import require_space, tail
from benchwarden.execution.worker.sample import overran_memory, sample_record
from benchwarden.execution.worker.tasks import Task, TaskSettings
from benchwarden.words import counted, sample_name, sentence

_OUT_OF_MEMORY = re.compile(r"(?i)^OUT_OF_MEMORY|exceeded (job )?memory limit|MEMLIMIT")
_BLOCKED_GRACES = 10
"""A reason for which a job cannot start is final when it has lasted so many grace periods."""


class ClusterExecutor:
    def __init__(self, journal: Path, scheduler: Scheduler, cache: Cache):
        self._journal = journal
        self._folder = journal.with_name("jobs")
        self._scheduler = scheduler
        self._platform = scheduler.platform
        self._cache = cache
        self._book = JobBook(journal)
        self._tasks: dict[int, Task] = {}
        self._waiting: deque[Task] = deque()
        self._settings: TaskSettings
        for job in self._book.open.values():
            if not job.done:
                scheduler.follow(job.name, job.id, job.cluster)

    def submit(self, tasks: Iterable[Task], settings: TaskSettings) -> None:
        """Queue the tasks, except those that an open job already has."""
        self._settings = settings
        self._tasks = {task.seed: task for task in tasks}
        taken = {seed for job in self._book.open.values() for seed in job.seeds}
        self._waiting = deque(task for seed, task in self._tasks.items() if seed not in taken)

    def poll(self) -> bool:
        # A job that cannot write has no way to say so, and would look lost.
        require_space(self._cache.state)
        queue = self._scheduler.queue()
        # This follows the query, so that whatever a job wrote before it ended is seen.
        self._book.refresh()
        for job in list(self._book.open.values()):
            self._follow(job, queue)
        if queue:
            self._cancel_reappeared(queue)
        self._fill()
        return bool(self._waiting or self._book.open)

    def cancel(self) -> None:
        self._waiting.clear()
        self._scheduler.wanting.discard(self)
        self._scheduler.cancel(self._book.open.keys() & self._scheduler.in_flight.keys())
        with suppress(OSError):
            self._book.note_withdrawal()
        self._book.close()

    def take_waiting(self) -> list[Task]:
        """Hand over the tasks that have neither a job nor an outcome."""
        finished, attempt = self._book.finished, self._settings.attempt
        tasks = [task for task in self._waiting if (attempt, task.seed) not in finished]
        self._waiting.clear()
        return tasks

    def submit_job(
        self, tasks: Mapping["ClusterExecutor", Sequence[Task]], seconds: float, start_within: float
    ) -> None:
        """Submit one job with the tasks of this executor, and perhaps those of others."""
        name = f"bw-{os.urandom(6).hex()}"
        job_file, script = self._folder / f"{name}.json", self._folder / f"{name}.sh"
        parts = [JobPart(each._journal, each._settings, own) for each, own in tasks.items()]
        write_job_file(job_file, name, parts, start_within)
        command = [*ship_worker(self._cache), str(job_file)]
        self._scheduler.script_writer.write(script, command, seconds)
        # The journal has its name first, so that the job can be looked up whatever happens next.
        for each, own in tasks.items():
            each._note_job(name, own, seconds, shared=len(tasks) > 1)
        try:
            answer = self._scheduler.submit(name, script, self._settings, self._book.faulty_nodes)
        except PlatformError as refusal:
            for each in tasks:
                each._note_answer(name, Answer(refused=True))
            raise self._with_faulty_nodes(str(refusal)) from None
        for each in tasks:
            each._note_answer(name, answer)

    def _follow(self, job: ClusterJob, queue: Queue | None) -> None:
        if job.done:
            self._end(job, job.problem)
            return
        if queue is None or queue.asked_at < job.offered_at:
            return
        status = queue.jobs.get(job.name)
        if status and status.id != job.id:
            self._note_id(job, status.id)
        if status and not job.withdrawn:
            self._explain_waiting(job, status, queue.asked_at)
        is_gone = not (status and status.active)
        if is_gone != (job.gone_since is not None):
            # This goes into the journal, since a leg may be shorter than the grace period.
            self._book.write(
                {"kind": "job_gone", "job": job.name, "at": time.time() if is_gone else None}
            )
        if job.gone_since is None:
            return
        # Files may be late, and a job whose submission timed out may yet turn up.
        is_due = queue.asked_at - job.gone_since >= self._platform.grace
        if is_due or (job.withdrawn and status):
            state = (
                status.state if status else job.id and self._scheduler.last_state(job.name, job.id)
            )
            self._end_lost(job, state or "gone from the queue")

    def _explain_waiting(self, job: ClusterJob, status: JobStatus, at: float) -> None:
        reason = status.waits_for if status.is_blocked else None
        if reason != job.blocked_by:
            # This goes into the journal, since it may have to last for several legs.
            self._book.write({"kind": "job_blocked", "job": job.name, "reason": reason, "at": at})
        elif reason and at - job.blocked_since > _BLOCKED_GRACES * self._platform.grace:
            raise PlatformError(
                f"job {status.id} can never start: {reason}. Check the test's resources, "
                "and the platform's queue, account and max_time."
            )
        if status.waits_for:
            self._scheduler.say_once(f"jobs are waiting: {status.waits_for}")

    def _end_lost(self, job: ClusterJob, state: str) -> None:
        log = self._log(job)
        # Nothing tells whose sample ended a shared job, so the samples next run apart.
        if job.withdrawn or job.is_shared or not (job.id or job.began_at):
            self._end(job, None)
        elif job.began_at and job.unfinished and _OUT_OF_MEMORY.search(f"{state} {log}"):
            if task := self._tasks.get(job.unfinished[0]):
                record = sample_record(task.key, task.seed, job.attempt) | {"job": job.name}
                problem = overran_memory(self._settings.memory)
                self._book.write(record | {"problem": problem, "log": log})
            self._end(job, None)
        else:
            said = log.strip().rpartition("\n")[2]
            fault = f"job {job.id or job.name} ended as {state}{f' ({said})' if said else ''}"
            # A sample that hangs must still count against the budget.
            wasted = job.time_limit - job.seconds if state == "TIMEOUT" and job.began_at else 0
            self._end(job, fault, wasted)

    def _end(
        self, job: ClusterJob, fault: str | None, wasted: float = 0, refused: bool = False
    ) -> None:
        """Hand back what the job did not finish. A fault counts against the sample it was on."""
        back = [self._tasks[seed] for seed in job.unfinished if seed in self._tasks]
        lost = [task.seed for task in back[:1] if fault and not job.withdrawn]
        about = {"done": job.done, "fault": fault, "lost": lost, "seconds": wasted}
        about["faulty_node"] = job.node if job.problem else None
        self._book.write({"kind": "job_end", "job": job.name, "refused": refused} | about)
        self._scheduler.forget(job.name, refused)
        self._waiting.extendleft(reversed(back))
        self._tidy(job, keep_log=bool(fault))
        if lost and (times := self._book.losses[lost[0]]) > self._platform.retries:
            key = back[0].key
            raise self._with_faulty_nodes(
                f"{sample_name(key.number, key.target)} was lost {counted(times, 'time')}. "
                f"The last time, {fault}"
            )

    def _with_faulty_nodes(self, problem: str) -> PlatformError:
        """Add the faults of avoided nodes, which are the real cause if no node is left."""
        faults = self._book.faulty_nodes.items()
        avoided = (f"It avoids {node}, where {fault}" for node, fault in faults)
        return PlatformError(" ".join(map(sentence, [problem, *avoided])))

    def _cancel_reappeared(self, queue: Queue) -> None:
        """Cancel jobs that were given up as lost, and are in the queue after all."""
        for name, status in queue.jobs.items():
            if status.active and name in self._book.given_up:
                del self._book.given_up[name]
                self._scheduler.cancel([name])

    def _fill(self) -> None:
        if self._waiting and self._has_room():
            self._submit_waiting()
        if self._waiting and not self._has_room():
            self._scheduler.wanting.add(self)
        else:
            self._scheduler.wanting.discard(self)

    def _has_room(self) -> bool:
        return self._scheduler.has_room(self, len(self._book.open))

    def _submit_waiting(self) -> None:
        self._waiting = deque(self.take_waiting())
        began = [job.began_at for job in self._book.open.values() if job.began_at]
        packer = Packer(
            self._platform,
            self._scheduler.time_limit(),
            self._settings.time_limit,
            self._book.seconds,
            at_least=time.time() - min(began, default=time.time()),
        )
        length = packer.job_length(self._waiting)
        while self._waiting and self._has_room():
            if not packer.can_pack and len(self._book.open) >= PILOTS:
                return
            was_lost = self._waiting[0].seed in self._book.losses
            pack = packer.take(self._waiting, length, was_lost)
            self.submit_job({self: pack.tasks}, pack.time_limit, pack.start_within)

    def _note_job(self, name: str, tasks: Sequence[Task], seconds: float, shared: bool) -> None:
        seeds = [task.seed for task in tasks]
        about = {"seeds": seeds, "attempt": self._settings.attempt, "at": time.time()}
        about |= {"cluster": self._scheduler.destination, "shared": shared}
        self._book.write({"kind": "job", "job": name, "time_limit": seconds} | about)
        self._scheduler.follow(name, None, self._book.open[name].cluster)

    def _note_answer(self, name: str, answer: Answer) -> None:
        if answer.id:
            self._note_id(self._book.open[name], answer.id, answer.cluster)
        elif answer.refused:
            self._end(self._book.open[name], None, refused=True)

    def _note_id(self, job: ClusterJob, job_id: str, cluster: Cluster | None = None) -> None:
        self._scheduler.follow(job.name, job_id, cluster or job.cluster)
        self._book.write({"kind": "job_id", "job": job.name, "id": job_id, "cluster": cluster})

    def _log(self, job: ClusterJob) -> str:
        with suppress(OSError), (self._folder / f"{job.id}.out").open("rb") as log:
            return tail(log)
        return ""

    def _tidy(self, job: ClusterJob, keep_log: bool) -> None:
        """Remove a job's files, since sites limit their number."""
        names = [f"{job.name}.json", f"{job.name}.sh", f"{job.id}.nodefile"]
        for name in names if keep_log else [*names, f"{job.id}.out"]:
            (self._folder / name).unlink(missing_ok=True)
