"""HTCondor, in a pool whose nodes share a file system with the submit machine."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import (
    OUT_OF_MEMORY,
    TIMEOUT,
    Ask,
    Dialect,
    JobStatus,
    megabytes,
    unless_gone,
)
from benchwarden.execution.cluster.options import Option, last_value
from benchwarden.execution.worker.tasks import TaskSettings

_IDLE, _COMPLETED, _HELD = "1", "4", "5"
_STATES = {_IDLE: "IDLE", "2": "RUNNING", "3": "REMOVED", _COMPLETED: "COMPLETED", _HELD: "HELD"}
_HELD_ON_PURPOSE = ("1", "15")
"""The codes of condor_hold, and of `hold = true`."""
_HELD_AT_LIMIT = {"34": OUT_OF_MEMORY, "46": TIMEOUT, "47": TIMEOUT}
_ATTRIBUTES = "JobBatchName ClusterId JobStatus NumJobStarts HoldReasonCode HoldReason"
_ROW = re.compile(r"(?m)^(\S+)\t(\d+)\t(\d+)\t(\w+)\t(\w+)\t(.*)")

_OBJECTIONS = {
    r"-batch-name|batch_name|(\+|my\.)jobbatchname": options.NAMES,
    "-queue|queue|max_materialize|max_idle": options.ARRAYS,
    "-interactive": options.WAITS,
    "-dry-run|-dump|-help|-capabilities|noop_job": options.NO_JOB,
    "output|error|initial_?dir|iwd|-spool|-remote|should_transfer_files": options.OUTPUT,
    "executable|arguments|args|shell|-file": options.SCRIPT,
    "-verbose": options.QUIET,
    "max_retries|retry_until|on_exit_remove|checkpoint_exit_code": options.REQUEUES,
    "-pool|-addr": "benchwarden could not find the job again. Use -name, or set CONDOR_CONFIG.",
}
_FLAGS = [name for names in _OBJECTIONS for name in names.split("|") if name.startswith("-")]
_WITHHELD = """
    _CONDOR_ANCESTOR_* _CONDOR_JOB_* _CONDOR_MACHINE_AD _CONDOR_SCRATCH_DIR _CONDOR_SLOT _CONDOR_BIN
    _CONDOR_CHIRP_CONFIG _CONDOR_CREDS _CONDOR_WRAPPER_ERROR_FILE _CONDOR_Assigned*
"""


class HtCondor(Dialect):
    submit_program = "condor_submit"
    job_id = re.compile(r"(?m)^\s*(?P<id>\d+)\.0 - \d+\.0\s*$")
    id_in_job = "$1"
    passed_variables = "CONDOR_CONFIG _CONDOR_* _condor_*"
    address_variables: tuple[str, ...] = (
        "CONDOR_CONFIG",
        "_CONDOR_SCHEDD_HOST",
        "_condor_SCHEDD_HOST",
    )
    withheld, objections = _WITHHELD, _OBJECTIONS

    def read_options(self, words: Sequence[str]) -> list[Option]:
        """An option is a submit command as NAME=VALUE, or a flag, which may be abbreviated."""
        found = []
        for before, (word, following) in zip(["", *words], pairwise([*words, ""]), strict=False):
            if word.startswith("-"):
                given = f"-{word.lstrip('-').partition(':')[0]}"
                full = (each for each in ("-name", "-append", *_FLAGS) if each.startswith(given))
                found.append(Option(next(full, given), following, word))
            elif "=" in word or not before.startswith("-"):
                name, is_set, value = word.partition("=")
                found.append(Option(name.strip().lower() if is_set else "", value, word))
        return found

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        """Each submit machine keeps its own list of jobs, so that is what counts as a cluster."""
        return last_value(options, "-name"), None

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        return [
            *("-terse", "-file", "/dev/null", f"batch_name={name}", "executable=/bin/bash"),
            *(f"arguments={name}.sh $(Cluster)", "transfer_executable=false"),
            *("should_transfer_files=NO", "getenv=PATH,HOME,USER,LOGNAME,LD_LIBRARY_PATH"),
        ]

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        return {
            "cpus": [f"request_cpus={needs.cpus * needs.ranks}"],
            "gpus": [f"request_gpus={needs.gpus}"],
            "memory": [f"request_memory={megabytes(needs.memory)}"],
            "exclusive": [f"request_cpus=max({{{needs.cpus * needs.ranks},TARGET.TotalCpus}})"],
        }

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        # allowed_execute_duration is not enforced on a job that starts in its first second.
        account = [f"accounting_group={platform.account}"] if platform.account else []
        return [f"allowed_job_duration={minutes * 60}", *account]

    def last_words(self, options: Sequence[str]) -> list[str]:
        """On the command line, a submit file's `+Name` must be spelled `MY.Name`."""
        return [*(re.sub(r"^\+", "MY.", word) for word in options), "-queue", "1"]

    def default_cluster(self, ask: Ask) -> str | None:
        found = re.search(r"-- Schedd: (\S+) :", ask(["condor_q", "-totals"]))
        return found and found[1]

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        ours = ["-constraint", 'regexp("^bw-", JobBatchName)']
        listed = ask(["condor_q", *_on(cluster), *ours, "-af:t", *_ATTRIBUTES.split()])
        return {name: _status(*row) for name, *row in _ROW.findall(listed)}

    def last_state(self, cluster: str | None, job_id: str, ask: Ask) -> str | None:
        fields = ["-limit", "1", "-af:t", "JobStatus", "RemoveReason"]
        listed = ask(["condor_history", *_on(cluster), job_id, *fields])
        if not (found := re.search(r"(?m)^(\d)\t(.*)", listed)):
            return None
        return "ENDED" if found[1] == _COMPLETED else f"REMOVED {found[2]}"

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        return ["condor_q", *_on(cluster), "-better-analyze", job_id]

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        with unless_gone("Couldn't find/remove all jobs in cluster"):
            ask(["condor_rm", *_on(cluster), *ids.values()])


class HtCondorBackend(ClusterBackend):
    dialect = HtCondor()
    has_queues = False
    low_priority = ("priority=-1000",)


def _on(cluster: str | None) -> list[str]:
    return ["-name", cluster] if cluster else []


def _status(job: str, state: str, starts: str, code: str, reason: str) -> JobStatus:
    """HTCondor keeps a job that it has evicted or that has failed, and may start it again."""
    has_run = starts.isdigit() and int(starts) > 0
    if state == _HELD and code in _HELD_ON_PURPOSE and not has_run:
        return JobStatus(job, "HELD", True, f"held: {reason}")
    if state == _HELD:
        return JobStatus(job, _HELD_AT_LIMIT.get(code, f"HELD: {reason}"), True, is_stopped=True)
    if state == _IDLE and has_run:
        return JobStatus(job, "EVICTED", True, is_stopped=True)
    return JobStatus(job, _STATES.get(state, state), state != _COMPLETED)
