"""IBM Spectrum LSF."""

import re
from collections.abc import Collection, Mapping, Sequence
from subprocess import CalledProcessError

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import (
    OUT_OF_MEMORY,
    TIMEOUT,
    Ask,
    Dialect,
    JobStatus,
    json_in,
    megabytes,
    unless_gone,
)
from benchwarden.execution.cluster.options import Option, read_whole_words
from benchwarden.execution.worker.tasks import TaskSettings

_OBJECTIONS = {
    r"-J.*": options.NAMES,
    r"-K|-I[SX]?[ps]?": options.WAITS,
    r"-h|-help|-V": options.NO_JOB,
    r"-(o|oo|e|eo)(\W.*)?": options.OUTPUT,
    r"-(pack|json|yaml|jsdl|jsdl_strict|Zs)": options.SCRIPT,
    r"-r|-Q.*": options.REQUEUES,
}
_WITHHELD = """
    LSB_BJOBS_* LSB_JOBID LSB_JOBINDEX* LSB_JOBNAME LSB_JOBFILENAME LSB_JOBEXIT* LSB_JOBRES*
    LSB_JOBPID* LSB_JOBGROUP LSB_JOB_EXECUSER LSB_JOB_STARTER LSB_BATCH_JID LSB_QUEUE LSB_HOSTS
    LSB_*_HOSTS LSB_*HOSTFILE LSB_DJOB_* LSB_EXEC* LSB_EFFECTIVE_RSRCREQ LSB_SUB_* LSB_SUBCWD
    LSB_OUTDIR LSB_OUTPUTFILE LSB_ERRORFILE LSB_CHK* LSB_RESTART* LSB_INTERACTIVE LSB_EXIT_PRE_ABORT
    LSB_EXIT_REQUEUE LSB_PROJECT_NAME LSB_MAX_NUM_PROCESSORS LSB_BIND_* LSB_ACCT_FILE LSB_TRAPSIGS
    LSB_REMOTE* LSB_RESIZABLE LSB_UNIXGROUP*
"""
_NO_JOBS = re.compile(r"No (unfinished )?job found")
_AT_LIMIT = {"RUNLIMIT|run time limit": TIMEOUT, "MEMLIMIT|memory usage limit": OUT_OF_MEMORY}


class Lsf(Dialect):
    submit_program = "bsub"
    job_id = re.compile(r"Job <(?P<id>\d+)> is submitted")
    id_in_job, directive = "$LSB_JOBID", "#BSUB"
    passed_variables = "LSF_* LSB_*"
    address_variables: tuple[str, ...] = ("LSF_ENVDIR",)
    withheld, objections = _WITHHELD, _OBJECTIONS

    def read_options(self, words: Sequence[str]) -> list[Option]:
        return list(read_whole_words(words, {}))

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        """A job that is forwarded to another cluster stays in this one's list."""
        return None, queue

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        # Without -o, LSF mails each job's output.
        return ["-J", name, "-rn", "-o", "/dev/null"]

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        size = f"{megabytes(needs.memory)}MB"
        return {
            "cpus": ["-n", str(needs.cpus * needs.ranks), "-R", "span[hosts=1]"],
            "gpus": ["-gpu", f"num={needs.gpus}"],
            # -M only limits, so a job could start on a node that has no memory to spare.
            "memory": ["-M", size, "-R", f"rusage[mem={size}]"],
            "exclusive": ["-x"],
        }

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        given = {"-W": minutes, "-q": platform.queue, "-P": platform.account}
        return [f"{flag} {to}" for flag, to in given.items() if to]

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        try:
            listed = ask(["bjobs", "-a", "-json", "-o", "jobid stat job_name exit_reason"])
        except CalledProcessError as error:
            # With LSB_BJOBS_CONSISTENT_EXIT_CODE in the site's settings, an empty list is an error.
            if _NO_JOBS.search(error.output):
                return {}
            raise
        if _NO_JOBS.search(listed) and '"RECORDS"' not in listed:
            return {}
        jobs = (job for job in json_in(listed).get("RECORDS", ()) if "ERROR" not in job)
        return {job["JOB_NAME"]: _status(job) for job in jobs}

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        return ["bjobs", "-p", job_id]

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        with unless_gone("already finished|No matching job"):
            ask(["bkill", *ids.values()])


class LsfBackend(ClusterBackend):
    dialect = Lsf()


def _status(job: Mapping[str, str]) -> JobStatus:
    state, why = job["STAT"], job.get("EXIT_REASON", "").strip("- ")
    limit = next((name for words, name in _AT_LIMIT.items() if re.search(words, why)), None)
    # LSF has killed a ZOMBI job, whose node does not answer.
    is_active = state not in ("DONE", "EXIT", "ZOMBI")
    return JobStatus(
        job["JOBID"], limit or why or state, is_active, "held" if state == "PSUSP" else None
    )
