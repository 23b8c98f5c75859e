"""PBS Professional and OpenPBS."""

import json
from collections.abc import Collection

from benchwarden.execution.cluster.dialect import Ask, JobStatus, megabytes
from benchwarden.execution.tasks import Conditions


class Pbs:
    psij_class = "psij.executors.batch.pbs:PBSJobExecutor"
    launcher = "mpiexec -n {ranks}"

    def flags(self, name: str, needs: Conditions, avoid: Collection[str] = ()) -> list[str]:
        select = f"select=1:ncpus={needs.cpus * needs.ranks}:mpiprocs={needs.ranks}"
        select += f":ngpus={needs.gpus}" if needs.gpus else ""
        select += f":mem={megabytes(needs.memory)}mb" if needs.memory else ""
        return ["-N", name, "-r", "n", "-l", select]

    def statuses(self, ask: Ask) -> dict[str, JobStatus]:
        jobs = json.loads(ask(["qstat", "-f", "-F", "json"]), strict=False).get("Jobs", {})
        return {
            job["Job_Name"]: JobStatus(job_id, job["job_state"], job["job_state"] not in "FX")
            for job_id, job in jobs.items()
        }

    def time_limit(self, queue: str | None, ask: Ask) -> float | None:
        return None

    def last_state(self, job_id: str, ask: Ask) -> str | None:
        return None
