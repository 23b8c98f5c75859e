"""Grid Engine, in its Sun, Son of and Altair forms."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from subprocess import CalledProcessError

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster import options
from benchwarden.execution.cluster.backend import ClusterBackend
from benchwarden.execution.cluster.dialect import (
    TIMEOUT,
    Ask,
    Dialect,
    JobStatus,
    megabytes,
    seconds_in,
    unless_gone,
    user_name,
)
from benchwarden.execution.cluster.options import Option, last_value, read_whole_words
from benchwarden.execution.worker.tasks import TaskSettings

_OBJECTIONS = {
    "-N": options.NAMES,
    "-t|-tc": options.ARRAYS,
    "-verify|-help": options.NO_JOB,
    "-o|-e|-wd": options.OUTPUT,
    "-C|-clear": options.SCRIPT,
}
_OBJECTIONS_TO_VALUES = {
    "-sync y": options.WAITS,
    "-now y": options.WAITS,
    "-r y": options.REQUEUES,
    "-b y": options.SCRIPT,
    "-w v": options.NO_JOB,
    "-w p": options.NO_JOB,
}
_VALUES = {"-pe": 2, "-binding": 2} | dict.fromkeys(
    ("-cwd", "-h", "-hard", "-notify", "-soft", "-terse", "-V"), 0
)
_JOB = re.compile(r"(?s)<JB_job_number>(\d+)<.*?<JB_name>(.*?)<.*?<state>(.*?)<")
_AT_LIMIT = "37"


class GridEngine(Dialect):
    submit_program = "qsub"
    job_id = re.compile(r"(?m)^\s*(?:Your job )?(?P<id>\d+)(?: \(.*\) has been submitted)?\s*$")
    id_in_job, directive = "$JOB_ID", "#$"
    address_variables: tuple[str, ...] = ("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT")
    passed_variables = f"{' '.join(address_variables)} SGE_EXECD_PORT SGE_CLUSTER_NAME SGE_ARCH"
    withheld, objections = "", _OBJECTIONS

    def read_options(self, words: Sequence[str]) -> list[Option]:
        return list(read_whole_words(words, _VALUES))

    def objection(self, option: Option) -> str | None:
        with_value = f"{option.name} {option.value[:1].lower()}"
        return _OBJECTIONS_TO_VALUES.get(with_value) or super().objection(option)

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        return None, last_value(options, "-q") or queue

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        # Without -notify a job ends by SIGKILL, which Grid Engine may not send to its samples.
        # With -cwd, a node that lacks the state folder says so.
        flags = ["-terse", "-N", name, "-r", "n", "-notify", "-cwd", "-V", "-S", "/bin/bash"]
        return [*flags, "-o", "/dev/null", "-j", "y"]

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        """h_vmem is not asked for, since it limits addresses, which many programs hardly use."""
        slots = needs.cpus * needs.ranks
        return {
            "cpus": ["-pe", "smp", str(slots)] if slots > 1 else [],
            "gpus": ["-l", f"gpu={needs.gpus}"],
            "memory": ["-l", f"mem_free={megabytes(needs.memory, slots)}M"],
            "exclusive": ["-l", "exclusive=true"],
        }

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        given = {"-q": platform.queue, "-A": platform.account}
        return [f"-l h_rt={minutes * 60}", *(f"{flag} {to}" for flag, to in given.items() if to)]

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        # The site's sge_qstat file may choose other users and states.
        listed = ask(["qstat", "-xml", "-u", user_name(ask), "-s", "a"])
        if "</job_info>" not in listed:
            raise ValueError(f"no list of jobs in '{listed.strip()[:200]}'")
        return {name: _status(job, name, state, ask) for job, name, state in _JOB.findall(listed)}

    def time_limit(self, cluster: str | None, queue: str | None, ask: Ask) -> float | None:
        """A job goes to any queue that takes it, and waits for ever if none does."""
        listed = ask(["qstat", "-F", "h_rt", *(["-q", queue] if queue else [])])
        limits = [seconds_in(each) for each in re.findall(r"\w\w:h_rt=(\S+)", listed)]
        return max(filter(None, limits), default=None) if all(limits) else None

    def last_state(self, cluster: str | None, job_id: str, ask: Ask) -> str | None:
        # Ids come round again, so the last entry counts.
        ends = re.findall(r"(?m)^failed +(\d+) *:? *(.*)", ask(["qacct", "-j", job_id]))
        if not ends:
            return None
        code, why = ends[-1]
        return TIMEOUT if code == _AT_LIMIT else "ENDED" if code == "0" else f"FAILED {why.strip()}"

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        return ["qalter", "-w", "p", job_id]

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        with unless_gone("does not exist|already in deletion"):
            ask(["qdel", *ids.values()])


class GridEngineBackend(ClusterBackend):
    dialect = GridEngine()
    low_priority = ("-p -1000",)


def _status(job: str, name: str, state: str, ask: Ask) -> JobStatus:
    if "E" in state and name.startswith("bw-"):
        return JobStatus(job, f"{state}{_error_of(job, ask)}", True, is_stopped=True)
    # Its second start is of no use, and on the same node it can seem to run for ever.
    if "R" in state:
        return JobStatus(job, "RESCHEDULED", True, is_stopped=True)
    return JobStatus(job, state, True, "held" if state.startswith("h") and "q" in state else None)


def _error_of(job: str, ask: Ask) -> str:
    with suppress(CalledProcessError):
        if found := re.search(
            r"(?m)^error reason.*?\]: (?:error: )?(.*)", ask(["qstat", "-j", job])
        ):
            return f": {found[1]}"
    return ""
