"""Slurm."""

import re
from collections.abc import Collection

from benchwarden.execution.cluster.dialect import Ask, JobStatus, megabytes
from benchwarden.execution.tasks import Conditions

# Any other state, known today or not, means that the job may yet run.
_FINAL = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
_NEVER_STARTS = re.compile(
    r"PartitionTimeLimit|(QOS|Assoc)Max\w+PerJob(Limit)?|MaxMemPerLimit|BadConstraints"
    r"|InvalidAccount|InvalidQOS|DependencyNeverSatisfied"
)


class Slurm:
    psij_class = "psij.executors.batch.slurm:SlurmJobExecutor"
    launcher = "srun --ntasks {ranks} --cpus-per-task {cpus}"

    def flags(self, name: str, needs: Conditions, avoid: Collection[str] = ()) -> list[str]:
        # A requeued job would start its list again, and repeat finished samples.
        flags = ["--parsable", "--no-requeue", f"--job-name={name}", f"--ntasks={needs.ranks}"]
        flags.append(f"--cpus-per-task={needs.cpus}")
        # PSI/J discards Slurm's own messages, and only they say that memory ran out.
        flags += ["--output=%j.out", "--error=%j.out", "--open-mode=append"]
        if avoid:
            flags.append(f"--exclude={','.join(avoid)}")
        if needs.gpus:
            flags += [f"--gres=gpu:{needs.gpus}", "--nodes=1"]
        if needs.memory and needs.ranks == 1:
            flags.append(f"--mem={megabytes(needs.memory)}M")
        elif needs.memory:
            flags.append(f"--mem-per-cpu={megabytes(needs.memory // (needs.ranks * needs.cpus))}M")
        return flags

    def statuses(self, ask: Ask) -> dict[str, JobStatus]:
        listed = ask(["squeue", "--me", "--all", "-h", "--states=all", "-o", "%i|%T|%r|%j"])
        rows = (line.split("|", 3) for line in listed.splitlines() if line.count("|") >= 3)
        return {name: _status(job, state, reason) for job, state, reason, name in rows}

    def time_limit(self, queue: str | None, ask: Ask) -> float | None:
        limits = []
        for line in ask(["sinfo", "--all", "--noheader", "-o", "%P|%l"]).splitlines():
            name, _, limit = line.partition("|")
            if name.rstrip("*") in queue.split(",") if queue else name.endswith("*"):
                limits.append(_seconds(limit))
        return min(filter(None, limits), default=None)

    def last_state(self, job_id: str, ask: Ask) -> str | None:
        listed = ask(["sacct", "--jobs", job_id, "--allocations", "-nP", "--format=State"])
        return next(iter(listed.split()), None)


def _status(job: str, state: str, reason: str) -> JobStatus:
    if state != "PENDING" or reason in ("None", "Priority", "Resources"):
        return JobStatus(job, state, state not in _FINAL)
    return JobStatus(job, state, True, reason, bool(_NEVER_STARTS.fullmatch(reason)))


def _seconds(limit: str) -> float | None:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit.strip())):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
