"""Slurm."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from subprocess import CalledProcessError

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import Ask, Dialect, JobStatus, megabytes, seconds_in
from benchwarden.execution.cluster.options import Option, last_value
from benchwarden.execution.worker.tasks import TaskSettings

# Any other state, known today or not, means that the job may yet run.
_FINAL = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
_BLOCKED = re.compile(
    r"PartitionTimeLimit|(QOS|Assoc)Max\w+PerJob(Limit)?|MaxMemPerLimit|BadConstraints"
    r"|InvalidAccount|InvalidQOS|DependencyNeverSatisfied"
)
_OF_ACCOUNTING = ("InvalidAccount", "InvalidQOS")
_OBJECTIONS = {
    "-J|--job-name": options.NAMES,
    "-a|--array": options.ARRAYS,
    "-W|--wait": options.WAITS,
    "--test-only|-h|--help|--usage|-V|--version": options.NO_JOB,
    "-o|--output|-e|--error|--open-mode|-D|--chdir|--workdir": options.OUTPUT,
    "--wrap": options.SCRIPT,
    "-Q|--quiet": options.QUIET,
    "--requeue": options.REQUEUES,
    "--uid": options.OWNER,
}
_LONG_NAMES = {"--clusters": "-M", "--partition": "-p"} | {
    name: name for names in _OBJECTIONS for name in names.split("|") if name.startswith("--")
}
_SWITCHES = {
    *("-h", "-H", "-k", "-O", "-Q", "-s", "-v", "-V", "-W", "--contiguous", "--exclusive"),
    *("--get-user-env", "--hold", "--ignore-pbs", "--nice", "--no-kill", "--no-requeue"),
    *("--overcommit", "--oversubscribe", "--parsable", "--propagate", "--reboot", "--spread-job"),
    *("--use-min-nodes", "--verbose"),
}
_WITHHELD = """
    SBATCH_JOB_NAME SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_REQUEUE SBATCH_TIMELIMIT SBATCH_INPUT
    SBATCH_OUTPUT SBATCH_ERROR SBATCH_OPEN_MODE SBATCH_EXPORT SBATCH_GET_USER_ENV SBATCH_MEM_BIND*
"""


class Slurm(Dialect):
    submit_program = "sbatch"
    # A site's wrapper may drop --parsable.
    job_id = re.compile(
        r"(?m)^\s*(?:Submitted batch job )?(?P<id>\d+)"
        r"(?:(?:;| on cluster )(?P<cluster>[\w.-]+))?\s*$"
    )
    id_in_job, directive = "$SLURM_JOB_ID", "#SBATCH"
    # SQUEUE_PARTITION would hide a job, and most of SLURM_* tells of an outer job.
    passed_variables = "SBATCH_* SLURM_CLUSTERS SLURM_CONF* SLURM_HINT"
    address_variables: tuple[str, ...] = ("SLURM_CONF", "SLURM_CONF_SERVER")
    withheld, objections = _WITHHELD, _OBJECTIONS
    switches, long_names = _SWITCHES, _LONG_NAMES

    def withheld_variables(self, platform: Platform) -> str:
        # A variable overrides the line in the job's script.
        own = {"SBATCH_PARTITION": platform.queue, "SBATCH_ACCOUNT": platform.account}
        return " ".join([self.withheld, *(name for name, value in own.items() if value)])

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        usual = env.get("SLURM_CLUSTERS") or env.get("SBATCH_CLUSTERS") or None
        queue = last_value(options, "-p") or queue or env.get("SBATCH_PARTITION")
        return last_value(options, "-M") or usual, queue

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        flags = ["--parsable", "--no-requeue", f"--job-name={name}"]
        # Only Slurm's own messages say that memory ran out.
        flags += ["--output=%j.out", "--error=%j.out", "--open-mode=append"]
        return [*flags, f"--exclude={','.join(avoid)}"] if avoid else flags

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        per_cpu = f"--mem-per-cpu={megabytes(needs.memory, needs.ranks * needs.cpus)}M"
        return {
            "cpus": [f"--ntasks={needs.ranks}", f"--cpus-per-task={needs.cpus}"],
            "gpus": [f"--gres=gpu:{needs.gpus}", "--nodes=1"],
            "memory": [f"--mem={megabytes(needs.memory)}M" if needs.ranks == 1 else per_cpu],
            "exclusive": ["--exclusive"],
        }

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        given = {"--time": minutes, "--partition": platform.queue, "--account": platform.account}
        return ["--export=ALL", *(f"{flag}={to}" for flag, to in given.items() if to)]

    def default_cluster(self, ask: Ask) -> str | None:
        return _setting("ClusterName", None, ask) or None

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        mine = ["--me", "--all", "-h", "--states=all"]
        listed = ask(["squeue", *_on(cluster), *mine, "-o", "%i|%T|%r|%j"])
        rows = (line.strip().split("|", 3) for line in listed.splitlines() if line.count("|") >= 3)
        jobs = {name: _status(job, state, reason) for job, state, reason, name in rows}
        # Slurm 23.11 gives these reasons to healthy jobs where accounts are not enforced.
        doubtful = {name: job for name, job in jobs.items() if job.waits_for in _OF_ACCOUNTING}
        if doubtful and not _enforces_accounts(cluster, ask):
            jobs |= {name: job._replace(is_blocked=False) for name, job in doubtful.items()}
        return jobs

    def time_limit(self, cluster: str | None, queue: str | None, ask: Ask) -> float | None:
        limits = []
        listed = ask(["sinfo", *_on(cluster), "--all", "--noheader", "-o", "%P|%l"])
        for line in listed.splitlines():
            name, _, limit = line.partition("|")
            if name.rstrip("*") in queue.split(",") if queue else name.endswith("*"):
                limits.append(seconds_in(limit))
        return min(filter(None, limits), default=None)

    def last_state(self, cluster: str | None, job_id: str, ask: Ask) -> str | None:
        if _is_several(cluster):
            return None
        job = ["--jobs", job_id, "--allocations"]
        listed = ask(["sacct", *_on(cluster), *job, "-nP", "--format=State"])
        return next((word for word in listed.split() if word in _FINAL), None)

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        return ["squeue", *_on(cluster), "-h", "-j", job_id, "-o", "%T in %P: %r"]

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        if not _is_several(cluster):
            ask(["scancel", *_on(cluster), "-Q", *ids.values()])
            return
        # On another of these clusters, the same id may be another job of the user's.
        for name in ids:
            ask(["scancel", *_on(cluster), "-Q", f"--name={name}"])


class SlurmBackend(ClusterBackend):
    dialect = Slurm()
    mpi_launcher = "srun --ntasks {ranks} --cpus-per-task {cpus}"
    low_priority = ("--nice=1000",)


def _on(cluster: str | None) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def _is_several(cluster: str | None) -> bool:
    return cluster == "all" or "," in (cluster or "")


def _setting(name: str, cluster: str | None, ask: Ask) -> str:
    found = re.search(rf"(?m)^{name} *= *(\S+)", ask(["scontrol", *_on(cluster), "show", "config"]))
    return found[1] if found else ""


def _enforces_accounts(cluster: str | None, ask: Ask) -> bool:
    with suppress(CalledProcessError):
        return "associations" in _setting("AccountingStorageEnforce", cluster, ask)
    return False


def _status(job: str, state: str, reason: str) -> JobStatus:
    if state != "PENDING" or reason in ("None", "Priority", "Resources"):
        return JobStatus(job, state, state not in _FINAL)
    return JobStatus(job, state, True, reason, bool(_BLOCKED.fullmatch(reason)))
