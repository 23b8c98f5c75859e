"""What a worker is given to run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from benchwarden.execution.worker.content_store import ContentStore
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.variables import Variables

T = TypeVar("T")

OUTPUT = "@benchwarden-output@"
"""The placeholder in a command for the output file, whose path only the worker knows."""
COPY = "@benchwarden-copy@"
"""The placeholder for the sample's own copy of the repository."""


class SampleKey(NamedTuple):
    """Identifies a sample within one test's journal."""

    commit: str
    variant: str
    target: str
    draw: int
    number: int


class Task(NamedTuple):
    key: SampleKey
    seed: int
    command: str
    keep_in: str
    """The folder for its kept files."""
    checkpoint: str | None
    log: str | None = None
    """Where to keep its whole log. Otherwise only the end is kept."""
    file: str | None = None
    """The glob for its output, if the program writes that under a name of its own."""
    structure: str | None = None
    """The glob for its structures."""


def in_turns(sides: Iterable[tuple[T, Iterable[Task]]]) -> list[list[tuple[T, Task]]]:
    """The tasks of all sides for each sample, in the order in which they run.

    The one that goes first warms the caches for the next, so the sides go first by turns.
    """
    by_sample: dict[tuple[str, str, int, int], list[tuple[T, Task]]] = {}
    for side, tasks in sides:
        for task in tasks:
            by_sample.setdefault(task.key[1:], []).append((side, task))
    turns = []
    for (variant, target, _, number), turn in by_sample.items():
        first = (number + crc32(ascii((variant, target)).encode())) % len(turn)
        turns.append(turn[first:] + turn[:first])
    return turns


@dataclass(frozen=True)
class BuiltCode:
    """The code as built, which samples must leave as it is."""

    tree: str
    project: str
    """The project's path from the tree."""
    is_working_tree: bool
    unwatched: list[str]
    """The paths from the tree at which a change means nothing."""
    is_copied: bool
    """Each sample runs in a copy of its own."""
    old_outputs: list[str]
    """The paths from the project that the copies lack."""
    copies_in: str | None
    """Where the copies go, if not into the node's scratch folder."""


@dataclass(frozen=True)
class TaskSettings:
    """What the samples of a test have in common."""

    variables: Variables
    cpus: int
    """The CPUs of each rank."""
    ranks: int
    gpus: int
    memory: int | None
    time_limit: float | None
    keep: list[str]
    attempt: int
    repository: BuiltCode | None = None
    exclusive: bool = False
    """A cluster job asks for a node of its own."""
    is_suite: bool = False
    """The output is stored whatever the exit code, since a suite reports a failed case by it."""
    files: Sequence[str] = ()
    """The patterns of the files that go into the `store`."""
    store: ContentStore | None = None
    held_structures: str = ""
    """The folder in which structures wait for the driver."""

    @classmethod
    def on_this_node(cls, stored: dict[str, Any]) -> TaskSettings:
        """The settings in a job file, with the variables that the scheduler gave the job."""
        launcher = Launcher.on_this_node(stored["variables"]["launcher"])
        variables = Variables(**stored["variables"] | {"launcher": launcher}).on_this_node()
        code = stored["repository"] and BuiltCode(**stored["repository"])
        store = ContentStore(**stored["store"]) if stored.get("store") else None
        return replace(cls(**stored), variables=variables, repository=code, store=store)
