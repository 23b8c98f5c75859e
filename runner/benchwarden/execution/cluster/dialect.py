"""What differs from one scheduler to the next."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from subprocess import CalledProcessError, CompletedProcess
from typing import Any, NamedTuple, Protocol

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster.options import Option, read_options
from benchwarden.execution.worker.tasks import TaskSettings

Ask = Callable[[Sequence[str]], str]
"""Runs one of the scheduler's commands. Raises CalledProcessError if it fails or hangs."""

TIMEOUT, OUT_OF_MEMORY = "TIMEOUT", "OUT_OF_MEMORY"
"""Each dialect gives these states to a job that was ended at a limit."""


class CommandFailed(CalledProcessError):
    """A command that exited with an error. Its `output` is short enough for a message."""

    def __init__(self, ran: CompletedProcess[bytes], shown: str):
        super().__init__(ran.returncode, ran.args, shown, ran.stderr.decode(errors="replace"))
        self.printed = ran.stdout.decode(errors="replace")


class JobStatus(NamedTuple):
    id: str
    state: str
    """The state in the scheduler's own words."""
    active: bool
    waits_for: str | None = None
    """Why it has not started, if that is more than the usual queueing."""
    is_blocked: bool = False
    """Whether that reason would never clear by waiting."""
    is_stopped: bool = False
    """It was evicted or has failed, and stays in the queue until it is cancelled."""


class Dialect(Protocol):
    submit_program: str
    job_id: re.Pattern[str]
    """Finds the `id`, and perhaps the `cluster`, in what the submit command prints."""
    id_in_job: str
    """What gives the job's script that id."""
    directive: str | None = None
    """What starts a line of options in the script, if the submit command reads those."""
    passed_variables: str
    """Patterns of the variables that configure the commands, or hold the site's defaults."""
    address_variables: tuple[str, ...]
    """The variables that say which scheduler the commands talk to."""
    withheld: str
    """Patterns of variables that break tracking, override the platform or are a job's."""
    objections: Mapping[str, str]
    """For each pattern of options, why it would break the tracking of jobs, and the fix."""
    switches: Collection[str] = ()
    long_names: Mapping[str, str] = {}

    def withheld_variables(self, platform: Platform) -> str:
        return self.withheld

    def read_options(self, words: Sequence[str]) -> list[Option]:
        return list(read_options(words, self.switches, self.long_names))

    def objection(self, option: Option) -> str | None:
        found = (why for names, why in self.objections.items() if re.fullmatch(names, option.name))
        return next(found, None)

    def destination(
        self, queue: str | None, options: Sequence[Option], env: Mapping[str, str]
    ) -> tuple[str | None, str | None]:
        """The cluster and the queue that jobs go to. None is the scheduler's default."""

    def flags(self, name: str, avoid: Collection[str]) -> list[str]:
        """The submit command's flags for any job. `avoid` are nodes that have proved faulty."""

    def requests(self, needs: TaskSettings, own: Collection[str]) -> dict[str, list[str]]:
        """The flags for each key of a platform's `request`, of which it has set `own`.

        Only those for what the job needs are used.
        """

    def terms(self, platform: Platform, minutes: int) -> list[str]:
        """The options for the time limit, the queue and the account, which `options` override."""

    def last_words(self, options: Sequence[str]) -> list[str]:
        """The end of the submit command, from the resources' and the platform's options."""
        return list(options)

    def default_cluster(self, ask: Ask) -> str | None:
        """The name of the cluster that the commands reach from here, if they can tell."""
        return None

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        """All of the user's jobs by name, in one query."""

    def why_waiting(self, cluster: str | None, job_id: str) -> list[str]:
        """The command that tells a person why a job has not started."""

    def time_limit(self, cluster: str | None, queue: str | None, ask: Ask) -> float | None:
        """The queue's limit in seconds, if it has one and says so."""
        return None

    def last_state(self, cluster: str | None, job_id: str, ask: Ask) -> str | None:
        """The state of a job that has left the queue, if the scheduler remembers."""
        return None

    def cancel(self, cluster: str | None, ids: Mapping[str, str], ask: Ask) -> None:
        """`ids` are the jobs' ids by their names."""


def json_in(answer: str) -> Any:
    """Find the JSON in a command's answer, around which sites print text of their own."""
    for start in re.finditer(r'(?m)^\s*(?=\{\s*["}])', answer):
        return json.JSONDecoder(strict=False).raw_decode(answer, start.end())[0]
    raise ValueError(f"no JSON in '{answer.strip()[:200]}'")


@contextmanager
def unless_gone(pattern: str) -> Iterator[None]:
    """Ignore the error of a cancellation if it only says that jobs have ended already."""
    try:
        yield
    except CommandFailed as error:
        complaints = list(filter(str.strip, (error.stderr or error.printed).splitlines()))
        if not (complaints and all(re.search(pattern, line) for line in complaints)):
            raise


def user_name(ask: Ask) -> str:
    """USER and LOGNAME may be another's after `su`, and the user's jobs would then seem lost."""
    return ask(["id", "-un"]).strip()


def megabytes(size: int | None, shares: int = 1) -> int:
    return -(-(size or 0) // (shares * 1024**2))


def seconds_in(limit: str) -> float | None:
    """Read [[DAYS-]HOURS:]MINUTES:SECONDS. Anything else, such as `infinite`, is no limit."""
    if not (match := re.fullmatch(r"(?:(?:(\d+)[-:])?(\d+):)?(\d+):(\d+)", limit.strip())):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
