"""What a worker is given to run. Standard library only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from benchwarden.execution.variables import Variables

OUTPUT = "@benchwarden-output@"
"""Stands in a task's command for the output file, whose place only the worker knows."""


class SampleKey(NamedTuple):
    """Within one test's journal."""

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

    @property
    def portable_command(self) -> str:
        """As it runs wherever it is pasted, since the worker's scratch folder does not last."""
        return self.command.replace(OUTPUT, "output.txt")


@dataclass(frozen=True)
class Conditions:
    """What the samples of a test have in common."""

    variables: Variables
    cpus: int
    """Of each rank."""
    ranks: int
    gpus: int
    memory: int | None
    time_limit: float | None
    keep: list[str]
    attempt: int
