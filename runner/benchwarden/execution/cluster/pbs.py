"""PBS Professional and OpenPBS."""

import re
from collections.abc import Collection, Mapping, Sequence

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import (
    OUT_OF_MEMORY,
    TIMEOUT,
    Ask,
    CommandFailed,
    Dialect,
    JobStatus,
    megabytes,
    seconds_in,
    unless_gone,
    user_name,
)
from benchwarden.execution.cluster.options import Option, last_value
from benchwarden.execution.worker.tasks import TaskSettings

_OBJECTIONS = {
    "-N": options.NAMES,
    "-J|-t": options.ARRAYS,
    "-I": options.WAITS,
    "--version": options.NO_JOB,
    "-o|-e": options.OUTPUT,
    "-C": options.SCRIPT,
    "-z": options.QUIET,
    "-u": options.OWNER,
}
_BLOCKS = re.compile(r"(?i)\b(block|interactive)\s*=\s*[ty1]")
_SWITCHES = ("-f", "-G", "-h", "-I", "-V", "-X", "-z")
_WITHHELD = """
    PBS_DPREFIX PBS_O_* PBS_JOB* PBS_ARRAY* PBS_NODE* PBS_QUEUE PBS_TASKNUM PBS_MOMPORT
    PBS_ENVIRONMENT PBS_ACCOUNT PBS_NCPUS PBS_NGPUS PBS_TMPDIR
"""
_LISTED_ID = re.compile(r"(?m)^(\d+(?:[.@][\w.@:-]+)?)\s*$")
"""A line of qselect. Job arrays, which are never ours, do not match."""
_GONE = "Unknown Job Id|Job has finished"
_AT_LIMIT = {"-26": OUT_OF_MEMORY, "-27": OUT_OF_MEMORY, "-29": TIMEOUT}
"""The exit statuses by which PBS says which limit a job overran."""


class Pbs(Dialect):
    submit_program = "qsub"
    job_id = re.compile(r"(?m)^\s*(?P<id>\d+(?:\.[\w-]+)*)\s*$")
    id_in_job, directive = "$PBS_JOBID", "#PBS"
    passed_variables = "PBS_*"
    address_variables: tuple[str, ...] = ("PBS_CONF_FILE", "PBS_DEFAULT", "PBS_SERVER")
    withheld, objections, switches = _WITHHELD, _OBJECTIONS, _SWITCHES

    def objection(self, option: Option) -> str | None:
        if option.name == "-W" and _BLOCKS.search(option.value):
            return options.WAITS
        if option.name == "-r" and option.value != "n":
            return options.REQUEUES
        return super().objection(option)

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        name, _, server = (last_value(options, "-q") or queue or "").partition("@")
        return server or None, name or None

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        return ["-N", name, "-r", "n", "-V", "-o", "/dev/null", "-e", "/dev/null"]

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        """PBS refuses memory and GPUs beside `select`, so they go inside it if it is ours."""
        amounts = {"gpus": needs.gpus, "memory": needs.memory}
        parts = {"gpus": f"ngpus={needs.gpus}", "memory": f"mem={megabytes(needs.memory)}mb"}
        if "cpus" in own:
            flags = {key: ["-l", part] for key, part in parts.items()}
        else:
            select = [f"select=1:ncpus={needs.cpus * needs.ranks}:mpiprocs={needs.ranks}"]
            select += [part for key, part in parts.items() if amounts[key] and key not in own]
            flags = {"cpus": ["-l", ":".join(select)]}
        return flags | {"exclusive": ["-l", "place=excl"]}

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        given = {"-q": platform.queue, "-A": platform.account}
        walltime = f"-l walltime={minutes // 60}:{minutes % 60:02}:00"
        return [walltime, *(f"{flag} {to}" for flag, to in given.items() if to)]

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        """qstat's JSON is not used, since the variables of anybody's job can make it invalid."""
        server = ["-q", f"@{cluster}"] if cluster else []
        ids = _LISTED_ID.findall(ask(["qselect", "-u", user_name(ask), *server]))
        if not ids:
            return {}
        try:
            listed, complaints = ask(["qstat", "-f", *ids]), ""
        except CommandFailed as error:
            listed, complaints = error.printed, error.stderr
        jobs = _attributes(listed)
        # A job may have ended between the two commands. No other may be missing.
        gone = (line for line in complaints.splitlines() if re.search(_GONE, line))
        found = {*map(_number, jobs), *re.findall(r" (\d+)", " ".join(gone))}
        if missing := set(map(_number, ids)) - found:
            raise ValueError(f"qstat does not show job {min(missing)}. {complaints.strip()[:300]}")
        return {job["Job_Name"]: _status(job_id, job) for job_id, job in jobs.items()}

    def time_limit(self, cluster: str | None, queue: str | None, ask: Ask) -> float | None:
        if not queue:
            return None
        listed = ask(["qstat", "-Q", "-f", f"{queue}@{cluster}" if cluster else queue])
        found = re.search(r"(?m)^ +resources_max\.walltime = (\S+)", listed)
        return found and seconds_in(found[1])

    def last_state(self, cluster: str | None, job_id: str, ask: Ask) -> str | None:
        """Only a server with `job_history_enable` can tell."""
        for job in _attributes(ask(["qstat", "-x", "-f", job_id])).values():
            return _AT_LIMIT.get(job.get("Exit_status", ""), job.get("comment"))
        return None

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        return ["qstat", "-s", job_id]

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        """No server is given, since a job's id names it."""
        with unless_gone(_GONE):
            ask(["qdel", *ids.values()])


class PbsBackend(ClusterBackend):
    dialect = Pbs()
    low_priority = ("-p -1000",)


def _attributes(listed: str) -> dict[str, dict[str, str]]:
    """Read `qstat -f`, which continues a long value on a line that starts with a tab."""
    _, *parts = re.split(r"(?m)^Job Id: (\S+)$", listed.replace("\n\t", ""))
    # The first of a name counts, since the job's variables come later and may hold any text.
    return {
        job_id: dict(reversed(re.findall(r"(?m)^    ([\w.]+) = (.*)", text)))
        for job_id, text in zip(parts[::2], parts[1::2], strict=True)
    }


def _number(job_id: str) -> str:
    """The commands differ in how much of the server's name they add."""
    return job_id.partition(".")[0]


def _status(job_id: str, job: Mapping[str, str]) -> JobStatus:
    state, comment = job["job_state"], job.get("comment", "")
    if state == "H" and "too many failed attempts" in comment:
        return JobStatus(job_id, comment, True, is_stopped=True)
    if state == "Q" and comment.startswith("Can Never Run"):
        return JobStatus(job_id, state, True, comment, is_blocked=True)
    return JobStatus(job_id, state, state not in "CFX", "held" if state == "H" else None)
