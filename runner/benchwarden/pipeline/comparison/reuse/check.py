"""Checking an earlier run's samples before a verdict rests on them.

A tool or a file outside git may have changed since. Samples that repeat by seed show that at once.
For others, ruling out a drift that could change the verdict takes as many new samples as the
comparison itself does. So their check is that comparison, against a base that is sampled anew.
"""

import math
from collections.abc import Generator, Sequence
from typing import TypeVar

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.reuse.rerun import Cells, JudgedColumns, rerun
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.tables.numbers import parse_number

T = TypeVar("T")

_FEWEST_OF_A_PAIR = 8


def can_stand_in(test: Definition) -> bool:
    """Whether a few samples can vouch for a stored base.

    They cannot for what scripts made of all samples, nor where each sample is a case of its own.
    """
    return is_sampled_by_count(test) and test.keys.samples > 1 and not test.keys.deterministic


def to_check(ordered: Sequence[T], fewest: int = 1) -> list[T]:
    """The square root of their number, evenly spread from the first to the last.

    The share of samples that must change to sway a verdict falls with that root too.
    """
    count = min(len(ordered), max(fewest, math.ceil(math.sqrt(len(ordered)))))
    return [ordered[at * (len(ordered) - 1) // max(count - 1, 1)] for at in range(count)]


class ReuseCheck:
    def __init__(self, test: Definition):
        self._test = test
        self._dropped: dict[str, str] = {}

    @property
    def remark(self) -> str:
        """What the verdict says of samples that were dropped, with a space before it."""
        for whose, why in self._dropped.items():
            cause = "Something outside git changed, or the program does not repeat itself by seed."
            return f" The samples of {whose} were dropped, since {why}. {cause}"
        return ""

    def holds(
        self, whose: str, stored: JournalState, commit_run: CommitRun
    ) -> Generator[float, None, bool]:
        """Whether a few of the stored samples come out the same in `lane`."""
        if not is_sampled_by_count(self._test):
            return False
        keys = self._keys(stored)
        why = (yield from rerun(self._test, stored, keys, commit_run)) if keys else None
        if why:
            self._dropped[whose] = why
        return not why

    def _keys(self, stored: JournalState) -> list[SampleKey]:
        """Of every target, from its lowest values to its highest, as a change may touch only some.

        A resumed run chooses the same, since it passes over the samples that this run added.
        """
        by_cell: dict[Cell, list[SampleKey]] = {}
        for key in sorted(key for key in stored.outcomes if key.draw == 1):
            cell = Cell(key.variant, key.target)
            if not stored.is_reused or key.number <= stored.reused[cell]:
                by_cell.setdefault(cell, []).append(key)
        if not can_stand_in(self._test):
            # Only an accepted run gets here. Its two sides were measured together, and so fairly.
            return to_check([key for keys in by_cell.values() for key in keys], _FEWEST_OF_A_PAIR)
        columns = JudgedColumns(self._test)
        for keys in by_cell.values():
            keys.sort(key=lambda key: _sums(columns.of(stored, key)))
        return [key for keys in by_cell.values() for key in to_check(keys)]


def _sums(cells: Cells | None) -> list[float]:
    return [sum(filter(None, map(parse_number, column))) for column in (cells or {}).values()]
