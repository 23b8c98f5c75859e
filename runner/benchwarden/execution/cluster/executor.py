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
from benchwarden.execution.cluster.dialect import TIMEOUT, JobStatus
from benchwarden.execution.cluster.job_files import JobPart, ship_worker, write_job_file
from benchwarden.execution.cluster.jobs import ClusterJob, JobBook, Seconds
from benchwarden.execution.cluster.packer import Packer
from benchwarden.execution.cluster.scheduler import Answer, Queue, Scheduler
from benchwarden.execution.worker.disk import require_space, tail
from benchwarden.execution.worker.sample import overran_memory, sample_record
from benchwarden.execution.worker.tasks import Task, TaskSettings
from benchwarden.words import counted, sample_name, sentence

_OUT_OF_MEMORY = re.compile(r"(?i)^OUT_OF_MEMORY|exceeded (job )?memory limit")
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
        self.sides = [self]
        """The executors that share their jobs, each of which has all their tasks for a sample."""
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
        with suppress(OSError):
            self._book.refresh()
        # A shared job that has only another side's samples left is that side's to cancel.
        own = {name for name, job in self._book.open.items() if job.unfinished or not job.is_shared}
        self._scheduler.cancel(own & self._scheduler.in_flight.keys())
        with suppress(OSError):
            for each in self.sides:
                if each is self or own & each._book.open.keys():
                    each._book.note_withdrawal()
        self.sides.remove(self)
        self.sides = [self]
        self._book.close()

    def _lacks_outcome(self, task: Task) -> bool:
        return (self._settings.attempt, task.seed) not in self._book.finished

    def _submit_job(
        self, tasks: Mapping["ClusterExecutor", Sequence[Task]], seconds: float, start_within: float
    ) -> None:
        """Submit one job with the tasks of this executor, and perhaps those of others."""
        name = f"bw-{os.urandom(6).hex()}"
        job_file, script = self._folder / f"{name}.json", self._folder / f"{name}.sh"
        parts = [JobPart(each._journal, each._settings, own) for each, own in tasks.items()]
        write_job_file(job_file, name, parts, start_within)
        command = [*ship_worker(self._cache), str(job_file)]
        self._scheduler.write_script(script, command, seconds)
        # The journal has its name first, so that the job can be looked up whatever happens next.
        for each, own in tasks.items():
            each._note_job(name, own, seconds, self._folder, shared=len(tasks) > 1)
        try:
            avoid = self._book.faulty_nodes
            answer = self._scheduler.submit(name, script, self._settings, seconds, avoid)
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
        is_gone = not (status and status.active) or status.is_stopped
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
            if status and status.is_stopped:
                self._scheduler.cancel([job.name])
            state = (
                status.state if status else job.id and self._scheduler.last_state(job.name, job.id)
            )
            self._end_lost(job, state or "gone from the queue")

    def _explain_waiting(self, job: ClusterJob, status: JobStatus, at: float) -> None:
        reason = status.waits_for if status.is_blocked else None
        patience = _BLOCKED_GRACES * self._platform.grace
        if reason != job.blocked_by:
            # This goes into the journal, since it may have to last for several legs.
            self._book.write({"kind": "job_blocked", "job": job.name, "reason": reason, "at": at})
        elif reason and at - job.blocked_since > patience:
            raise PlatformError(
                f"job {status.id} can never start: {reason}. Check the test's resources, "
                "and the platform's queue, account and max_time."
            )
        if status.waits_for:
            self._scheduler.say_once(f"jobs are waiting: {status.waits_for}")
        elif status.active and not job.began_at and at - job.offered_at > patience:
            self._scheduler.explain_wait(status.id)

    def _end_lost(self, job: ClusterJob, state: str) -> None:
        log = self._log(job)
        if job.withdrawn or not job.is_on_turn or not (job.id or job.began_at):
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
            wasted = job.time_limit - job.seconds if state == TIMEOUT and job.began_at else 0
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
        self._tidy(job, keep_log=bool(fault) or not (job.done or job.is_on_turn))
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
        if self._waiting and self._has_room() and self._are_sides_in_step():
            self._submit_waiting()
        if self._waiting and not self._has_room():
            self._scheduler.wanting.add(self)
        else:
            self._scheduler.wanting.discard(self)

    def _has_room(self) -> bool:
        return self._scheduler.has_room(self, len(self._book.open))

    def _are_sides_in_step(self) -> bool:
        """Whether all sides have taken back what an ended job left, which must stay together."""
        books = (each._book for each in self.sides)
        return len({frozenset(n for n, j in b.open.items() if j.is_shared) for b in books}) == 1

    def _submit_waiting(self) -> None:
        for each in self.sides:
            each._waiting = deque(filter(each._lacks_outcome, each._waiting))
        began = [job.began_at for job in self._book.open.values() if job.began_at]
        limits = [each._settings.time_limit or 0 for each in self.sides]
        packer = Packer(
            self._platform,
            self._scheduler.time_limit(),
            sum(limits) if all(limits) else None,
            _in_all([each._book.seconds for each in self.sides]),
            at_least=time.time() - min(began, default=time.time()),
        )
        length = packer.job_length(self._waiting)
        offered = min((job.offered_at for job in self._book.open.values()), default=time.time())
        pilots = packer.pilots(len(self._waiting), time.time() - offered)
        while self._waiting and self._has_room():
            if not packer.can_pack and len(self._book.open) >= pilots:
                return
            was_lost = any(self._waiting[0].seed in each._book.losses for each in self.sides)
            pack = packer.take(self._waiting, length, was_lost)
            parts = {e: pack.tasks if e is self else e._take_like(pack.tasks) for e in self.sides}
            parts = {each: tasks for each, tasks in parts.items() if tasks}
            self._submit_job(parts, pack.time_limit, pack.start_within)

    def _take_like(self, others: Sequence[Task]) -> list[Task]:
        """Hand over this side's tasks for the same samples, in the same order."""
        waiting = {task.key[1:]: task for task in self._waiting}
        taken = [waiting.pop(each.key[1:]) for each in others if each.key[1:] in waiting]
        self._waiting = deque(waiting.values())
        return taken

    def _note_job(
        self, name: str, tasks: Sequence[Task], seconds: float, folder: Path, shared: bool
    ) -> None:
        seeds = [task.seed for task in tasks]
        about = {"seeds": seeds, "attempt": self._settings.attempt, "at": time.time()}
        about |= {"cluster": self._scheduler.destination, "shared": shared}
        about["folder"] = os.path.relpath(folder, self._journal)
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
        with suppress(OSError), (self._journal / job.folder / f"{job.id}.out").open("rb") as log:
            return tail(log)
        return ""

    def _tidy(self, job: ClusterJob, keep_log: bool) -> None:
        """Remove a job's files, since sites limit their number."""
        names = [f"{job.name}.json", f"{job.name}.sh", f"{job.name}.began"]
        for name in names if keep_log else [*names, f"{job.id}.out"]:
            (self._journal / job.folder / name).unlink(missing_ok=True)


def _in_all(sides: Sequence[Seconds]) -> Seconds:
    """How long each sample took on all sides together."""
    cells = (cell for cell in sides[0] if all(cell in side for side in sides))
    return {c: list(map(sum, zip(*(side[c] for side in sides), strict=False))) for c in cells}
