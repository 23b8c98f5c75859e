"""What differs from one scheduler to the next, beyond what PSI/J knows."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from benchwarden.execution.tasks import Conditions

Ask = Callable[[Sequence[str]], str]
"""Runs one of the scheduler's commands. Raises CalledProcessError if it fails or hangs."""


class JobStatus(NamedTuple):
    id: str
    state: str
    """In the scheduler's own words."""
    active: bool
    waits_for: str | None = None
    """Why it has not started, if that is more than the usual queueing."""
    never_starts: bool = False


class Dialect(Protocol):
    psij_class: str
    launcher: str

    def flags(self, name: str, needs: Conditions, avoid: Collection[str] = ()) -> list[str]:
        """For the submit command. PSI/J's templates leave out or misplace several of these.

        `avoid` are nodes that have proved faulty.
        """

    def statuses(self, ask: Ask) -> dict[str, JobStatus]:
        """All of the user's jobs by name, in one query."""

    def time_limit(self, queue: str | None, ask: Ask) -> float | None:
        """The queue's limit in seconds, if it has one and says so."""

    def last_state(self, job_id: str, ask: Ask) -> str | None:
        """Of a job that has left the queue, if the scheduler remembers."""


def megabytes(size: int) -> int:
    return -(-size // 1024**2)
