"""What a place that runs samples must offer. benchwarden/backends.py lists those that exist."""

import pkgutil
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from benchwarden.backends import BACKENDS
from benchwarden.definitions.project import Platform
from benchwarden.execution.cache import Cache
from benchwarden.execution.worker.journal import JournalReader
from benchwarden.execution.worker.system import require_posix
from benchwarden.execution.worker.tasks import Task, TaskSettings


class Executor(Protocol):
    """Runs the tasks of one journal, to which its workers write each outcome."""

    def submit(self, tasks: Iterable[Task], settings: TaskSettings) -> None:
        """Start the tasks and return at once. Those that an earlier leg's job has stay with it."""

    def poll(self) -> bool:
        """Whether any task is still waiting or running. It does not wait."""

    def cancel(self) -> None:
        """End all tasks. Those that it cuts short leave no outcome."""


class Submission(NamedTuple):
    executor: Executor
    tasks: Sequence[Task]
    settings: TaskSettings


@dataclass(frozen=True)
class BackendContext:
    """What a backend knows about its run."""

    platform: Platform
    cache: Cache
    run_mark: str
    """The value of RUN_MARK for processes on this machine."""
    cpus: int = 1
    """How many it may use on this machine."""
    say: Callable[[str], None] = lambda _: None
    confirm_claim: Callable[[], None] = lambda: None
    """Ends the process if another driver has taken the run over."""


class Backend(Protocol):
    """All tests of a run share one. The defaults suit a backend with machines of its own."""

    outlives_driver: ClassVar[bool] = True
    """Its tasks go on when a leg ends, and the next leg finds them again."""
    needs_snapshot: ClassVar[bool] = True
    """Its workers see only the state folder, so the code must be copied there."""
    uses_this_machine: ClassVar[bool] = False
    """Its samples share the driver's CPUs with builds and scripts, so no build is a job."""
    has_queues: ClassVar[bool] = True
    """If false, a platform must not name a `queue`."""
    mpi_launcher: ClassVar[str] = "mpiexec -n {ranks}"
    """The default of a platform's `launcher`."""
    low_priority: ClassVar[Sequence[str]] = ()
    """The default of a platform's `low_priority`."""

    context: BackendContext

    def __init__(self, context: BackendContext):
        self.context = context

    @classmethod
    def is_installed(cls) -> bool:
        """Whether this machine has the programs that it needs."""
        return True

    @classmethod
    def option_problem(cls, options: Sequence[str]) -> str | None:
        """What is wrong with a platform's `options`, and the fix."""
        return None

    @abstractmethod
    def executor(self, journal: Path, test: str) -> Executor:
        """The executor for one of a test's journals."""

    @abstractmethod
    def submit_together(self, submissions: Sequence[Submission]) -> None:
        """Submit to several executors at once, so that their tasks take turns.

        The tasks for one sample run one after another on one machine, in the order of `in_turns`.
        All get the resources of one. Each executor is then polled as usual, and cancelling one
        may end the tasks of all, which are then submitted again.
        """

    @abstractmethod
    def cancel(self, in_a_hurry: bool = False) -> None:
        """End the tasks of all executors with one request."""

    @property
    def poll_interval(self) -> float:
        """The seconds between two polls of an executor."""
        return self.context.platform.poll

    def wait(self, seconds: float) -> None:
        """Sleep between polls. It may return early if there is news."""
        time.sleep(seconds)

    def room_for_tests(self, open_tests: int) -> int | None:
        """How many more tests should start now, or None for all."""
        return None

    def is_ready_to_build(self) -> bool:
        """Whether a build on this machine may start now, and take all its CPUs."""
        return True

    def describe(self, settings: TaskSettings) -> str | None:
        """The command that submits a job, for `--dry-run`."""
        return None

    def why_waiting(self, job_id: str) -> str:
        """What the scheduler says about a job that has not started, for `doctor`."""
        return ""

    def has_stored_jobs(self, journals: Sequence[Path]) -> bool:
        """Whether a job that an earlier leg noted in these journals may still run."""
        return False

    def cancel_stored_jobs(self, journals: Sequence[Path]) -> None:
        """End those jobs. Raises PlatformError unless that is confirmed."""
        return


def backend_class(name: str) -> type[Backend]:
    if name != "local":
        require_posix(f"the executor {name}")
    found: type[Backend] = pkgutil.resolve_name(BACKENDS[name])
    return found


def guess_backend(journals: Sequence[Path]) -> str:
    """The name of the backend that has a run's jobs, for when its run.json is damaged."""
    for journal in journals:
        for record in JournalReader(journal, "scheduler").read_new():
            if cluster := record.get("cluster"):
                return str(cluster[0])
    # Version 0.1 did not note where a job went.
    names = [name for name in BACKENDS if backend_class(name).outlives_driver]
    return next((name for name in names if backend_class(name).is_installed()), names[0])
