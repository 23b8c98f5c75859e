"""A planner reads the ledger and says what comes next. It runs nothing and writes nothing."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from benchwarden.definitions.scripts import Script
from benchwarden.pipeline.ledger import Cell, Ledger, Origin, SecondDraw
from benchwarden.pipeline.verdict import Verdict


class Order(NamedTuple):
    """So many more samples of a command, for each of the cells."""

    command: str
    cells: Sequence[Cell]
    samples: int


class Batch(NamedTuple):
    origin: Origin
    orders: list[Order]


class RunScript(NamedTuple):
    script: Script
    draw: int


Step = Batch | RunScript | SecondDraw


class Planner(Protocol):
    def next_step(self, ledger: Ledger) -> Step | Verdict:
        """Asked whenever no sample is in flight."""

    def gives_up(self, ledger: Ledger) -> bool:
        """Asked while samples run: would the rest be wasted?"""
