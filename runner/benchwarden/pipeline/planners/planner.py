"""A planner reads the ledger and says what comes next. It runs nothing and writes nothing."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from benchwarden.definitions.files.scripts import Script
from benchwarden.pipeline.records.batches import RunOnBatch
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin, SecondDraw
from benchwarden.pipeline.verdicts.verdict import Verdict


class Quota(NamedTuple):
    """So many more samples of a command, for each of the cells."""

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
        """Asked whenever no sample is in flight."""

    def gives_up(self, journal: JournalState) -> bool:
        """Asked while samples run: would the rest be wasted?"""
