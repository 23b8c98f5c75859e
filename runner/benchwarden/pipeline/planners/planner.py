"""The planner protocol, and the moves that a planner can return."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from benchwarden.definitions.files.scripts import Script
from benchwarden.pipeline.records.batches import RunOnBatch
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin, SecondDraw
from benchwarden.pipeline.verdicts.verdict import Verdict


class Quota(NamedTuple):
    """A number of further samples of a command, for each of the cells."""

    command: str
    cells: Sequence[Cell]
    samples: int


class Batch(NamedTuple):
    origin: Origin
    quotas: list[Quota]


class ScriptMove(NamedTuple):
    script: Script
    draw: int


Move = Batch | ScriptMove | RunOnBatch | SecondDraw


class Planner(Protocol):
    def next_move(self, journal: JournalState) -> Move | Verdict:
        """It is called whenever no sample is running."""

    def gives_up(self, journal: JournalState) -> bool:
        """Whether the remaining samples would be wasted. It is called while samples run."""
