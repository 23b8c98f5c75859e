"""What every place that runs samples can do."""

from collections.abc import Iterable
from typing import Protocol

from benchwarden.execution.worker.tasks import Task, TaskSettings


class Executor(Protocol):
    """Its workers write each outcome to the journal. It decides nothing itself."""

    outlives_driver: bool
    """Its tasks go on when a leg ends, and the next leg's `submit` finds them again."""

    def submit(self, tasks: Iterable[Task], settings: TaskSettings) -> None:
        """Start on the tasks and return at once."""

    def poll(self, wait: float) -> bool:
        """Whether any task is still waiting or running, after at most `wait` seconds."""

    def cancel(self) -> None:
        """End all tasks. Those that it cuts short leave no outcome."""
