"""IBM Spectrum LSF."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from subprocess import CalledProcessError

from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import Ask, Dialect, JobStatus, json_in, megabytes
from benchwarden.execution.cluster.options import Option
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


class Lsf(Dialect):
    psij_class = "psij.executors.batch.lsf:LsfJobExecutor"
    submit_program = "bsub"
    job_id = re.compile(r"Job <(?P<id>\d+)> is submitted")
    passed_variables = "LSF_* LSB_*"
    address_variables: tuple[str, ...] = ("LSF_ENVDIR",)
    withheld, objections = _WITHHELD, _OBJECTIONS

    def read_options(self, words: Sequence[str]) -> list[Option]:
        """An option of bsub is a whole word after one dash. No value is needed here."""
        return [
            Option(word if word.startswith("-") else "", "", word)
            for before, word in pairwise(["", *words])
            if word.startswith("-") or not before.startswith("-")
        ]

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        """A job that is forwarded to another cluster stays in this one's list."""
        return None, queue

    def flags(self, name: str, needs: TaskSettings, avoid: Collection[str] = ()) -> list[str]:
        flags = ["-J", name, "-rn", "-n", str(needs.cpus * needs.ranks), "-R", "span[hosts=1]"]
        flags += ["-x"] if needs.exclusive else []
        flags += ["-gpu", f"num={needs.gpus}"] if needs.gpus else []
        return flags + (["-M", f"{megabytes(needs.memory)}MB"] if needs.memory else [])

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        try:
            listed = json_in(ask(["bjobs", "-a", "-json", "-o", "jobid stat job_name exit_reason"]))
        except CalledProcessError as error:
            # With LSB_BJOBS_CONSISTENT_EXIT_CODE in the site's settings, an empty list is an error.
            if re.search(r"No (unfinished )?job found", error.output):
                return {}
            raise
        return {
            job["JOB_NAME"]: JobStatus(
                job["JOBID"],
                job.get("EXIT_REASON") or job["STAT"],
                job["STAT"] not in ("DONE", "EXIT"),
            )
            for job in listed.get("RECORDS", ())
            if "ERROR" not in job
        }

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        ask(["bkill", *ids.values()])


class LsfBackend(ClusterBackend):
    dialect = Lsf()
