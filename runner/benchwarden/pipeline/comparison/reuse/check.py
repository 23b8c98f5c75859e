"""Checks an earlier run's samples before a verdict relies on them.

A tool or a file outside git may have changed since. Running a few seeds again shows that. If a
program does not repeat itself by seed, ruling out a drift would take as many samples as the
comparison does, so its base is simply sampled again.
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


def is_cacheable(test: Definition) -> bool:
    """Whether rerunning a few samples can validate a cached base.

    It cannot for a script's summary of all samples, nor if each sample is a separate case.
    """
    return is_sampled_by_count(test) and test.keys.samples > 1 and not test.keys.deterministic


def to_check(ordered: Sequence[T], fewest: int = 1) -> list[T]:
    """Choose √n of the n samples, evenly spread from the first to the last.

    The share of samples that must change to alter a verdict also falls with √n.
    """
    count = min(len(ordered), max(fewest, math.ceil(math.sqrt(len(ordered)))))
    return [ordered[at * (len(ordered) - 1) // max(count - 1, 1)] for at in range(count)]


class ReuseCheck:
    def __init__(self, test: Definition):
        self._test = test
        self.remark = ""
        """The sentences to append to the verdict if samples were dropped."""

    def holds(
        self, whose: str, stored: JournalState, commit_run: CommitRun
    ) -> Generator[float, None, bool]:
        """Whether a few of the stored samples come out the same in `commit_run`."""
        if not is_sampled_by_count(self._test):
            return False
        keys = self._keys(stored)
        why = (yield from rerun(self._test, stored, keys, commit_run)) if keys else None
        if why and not self.remark:
            cause = "Something outside git changed, or the program does not repeat itself by seed."
            self.remark = f" The samples of {whose} were dropped, since {why}. {cause}"
        return not why

    def _keys(self, stored: JournalState) -> list[SampleKey]:
        """Choose samples of each target, from low values to high, as a change may affect only some.

        A resumed run chooses the same ones, since the samples that this run added are skipped.
        """
        by_cell: dict[Cell, list[SampleKey]] = {}
        for key in sorted(key for key in stored.outcomes if key.draw == 1):
            cell = Cell(key.variant, key.target)
            if not stored.is_reused or key.number <= stored.reused[cell]:
                by_cell.setdefault(cell, []).append(key)
        if not is_cacheable(self._test):
            # Only an accepted run gets here. Its two sides were measured together, and so fairly.
            return to_check([key for keys in by_cell.values() for key in keys], _FEWEST_OF_A_PAIR)
        columns = JudgedColumns(self._test)
        for keys in by_cell.values():
            keys.sort(key=lambda key: _sums(columns.of(stored, key)))
        return [key for keys in by_cell.values() for key in to_check(keys)]


def _sums(cells: Cells | None) -> list[float]:
    return [sum(filter(None, map(parse_number, column))) for column in (cells or {}).values()]
