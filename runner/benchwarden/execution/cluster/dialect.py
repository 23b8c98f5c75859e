"""What differs from one scheduler to the next, beyond what PSI/J knows."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster.options import Option, read_options
from benchwarden.execution.worker.tasks import TaskSettings

Ask = Callable[[Sequence[str]], str]
"""Runs one of the scheduler's commands. Raises CalledProcessError if it fails or hangs."""


class JobStatus(NamedTuple):
    id: str
    state: str
    """The state in the scheduler's own words."""
    active: bool
    waits_for: str | None = None
    """Why it has not started, if that is more than the usual queueing."""
    is_blocked: bool = False
    """Whether that reason would never clear by waiting."""


class Dialect(Protocol):
    psij_class: str
    submit_program: str
    job_id: re.Pattern[str]
    """Finds the `id`, and perhaps the `cluster`, in what the submit command prints."""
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

    def flags(self, name: str, needs: TaskSettings, avoid: Collection[str] = ()) -> list[str]:
        """The submit command's flags. PSI/J's templates leave out or misplace several of them.

        `avoid` are nodes that have proved faulty.
        """

    def default_cluster(self, ask: Ask) -> str | None:
        """The name of the cluster that the commands reach from here, if they can tell."""
        return None

    def statuses(self, cluster: str | None, ask: Ask) -> dict[str, JobStatus]:
        """All of the user's jobs by name, in one query."""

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


def megabytes(size: int) -> int:
    return -(-size // 1024**2)
