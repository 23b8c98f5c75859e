"""IBM Spectrum LSF."""

import json
from collections.abc import Collection

from benchwarden.execution.cluster.dialect import Ask, JobStatus, megabytes
from benchwarden.execution.tasks import Conditions


class Lsf:
    psij_class = "psij.executors.batch.lsf:LsfJobExecutor"
    launcher = "mpiexec -n {ranks}"

    def flags(self, name: str, needs: Conditions, avoid: Collection[str] = ()) -> list[str]:
        flags = ["-J", name, "-rn", "-n", str(needs.cpus * needs.ranks), "-R", "span[hosts=1]"]
        flags += ["-gpu", f"num={needs.gpus}"] if needs.gpus else []
        return flags + (["-M", f"{megabytes(needs.memory)}MB"] if needs.memory else [])

    def statuses(self, ask: Ask) -> dict[str, JobStatus]:
        listed = json.loads(ask(["bjobs", "-a", "-json", "-o", "jobid stat job_name exit_reason"]))
        return {
            job["JOB_NAME"]: JobStatus(
                job["JOBID"],
                job.get("EXIT_REASON") or job["STAT"],
                job["STAT"] not in ("DONE", "EXIT"),
            )
            for job in listed.get("RECORDS", ())
            if "ERROR" not in job
        }

    def time_limit(self, queue: str | None, ask: Ask) -> float | None:
        return None

    def last_state(self, job_id: str, ask: Ask) -> str | None:
        return None
