"""PBS Professional and OpenPBS."""

import re
from collections.abc import Collection, Mapping, Sequence

from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import Ask, Dialect, JobStatus, json_in, megabytes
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


class Pbs(Dialect):
    psij_class = "psij.executors.batch.pbs:PBSJobExecutor"
    submit_program = "qsub"
    job_id = re.compile(r"(?m)^\s*(?P<id>\d+(?:\.[\w-]+)*)\s*$")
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

    def flags(self, name: str, needs: TaskSettings, avoid: Collection[str] = ()) -> list[str]:
        select = f"select=1:ncpus={needs.cpus * needs.ranks}:mpiprocs={needs.ranks}"
        select += f":ngpus={needs.gpus}" if needs.gpus else ""
        select += f":mem={megabytes(needs.memory)}mb" if needs.memory else ""
        place = ["-l", "place=excl"] if needs.exclusive else []
        return ["-N", name, "-r", "n", "-l", select, *place]

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        server = [f"@{cluster}"] if cluster else []
        jobs = json_in(ask(["qstat", "-f", "-F", "json", *server])).get("Jobs", {})
        return {
            job["Job_Name"]: JobStatus(job_id, job["job_state"], job["job_state"] not in "FX")
            for job_id, job in jobs.items()
        }

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        """No server is given, since a job's id names it."""
        ask(["qdel", *ids.values()])


class PbsBackend(ClusterBackend):
    dialect = Pbs()
    low_priority = ("-p -1000",)
