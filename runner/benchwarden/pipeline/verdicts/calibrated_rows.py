"""Cutoffs hold only for samples with about as many rows as those that they were made on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from benchwarden.definitions.cutoffs.comments import calibrated_rows, rows_comment
from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.records.cell_rows import CellRows
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.phrases import OTHER_SAMPLES
from benchwarden.science.frame import Undefined
from benchwarden.words import counted

_FEWEST_SEEN = 10
"""Fewer noisy samples say little about how the count scatters."""
_FEWEST_TO_AGREE = 3


def row_comments(test: Definition, runs: Iterable[CellRows]) -> Iterator[str]:
    """The lines for a `cutoffs` file that is made from these runs."""
    seen: dict[Cell, list[int]] = defaultdict(list)
    if not test.compares_rows:
        return
    for run in runs:
        for cell in _cells(run):
            seen[cell] += _counts(test, run, cell)
    for cell, counts in seen.items():
        if len(counts) >= (1 if test.keys.deterministic else _FEWEST_SEEN):
            yield rows_comment(*cell, min(counts), max(counts))


def other_rows(test: Definition, run: CellRows) -> dict[Cell, str]:
    """Describe each target whose samples all have clearly other row counts than calibrated."""
    found = {}
    made_for = calibrated_rows(test.cutoffs, _cells(run)) if test.compares_rows else {}
    for place, (least, most) in made_for.items():
        counts = _counts(test, run, cell := Cell(*place))
        may_be_rare = not test.keys.deterministic and len(counts) < _FEWEST_TO_AGREE
        room = max(most - least, int(may_be_rare))
        if counts and all(not least - room <= count <= most + room for count in counts):
            before = (f"{least:,} to " if least < most else "") + counted(most, "row")
            now = f"{round(sum(counts) / len(counts)):,}"
            found[cell] = f"{OTHER_SAMPLES} {before} a sample, not {now}"
    return found


def _cells(run: CellRows) -> list[Cell]:
    return [Cell(variant, each) for variant, targets in run.targets.items() for each in targets]


def _counts(test: Definition, run: CellRows, cell: Cell) -> list[int]:
    """The row count of each sample, or of the rows that a script made in its place."""
    parts = run.printed(cell)
    measured = (each for each in test.metrics.values() if each.measure and each.over != "targets")
    if metric := next(measured, None):
        with suppress(Undefined, UserError):
            parts = run.parts(metric, cell)
    return [len(part.table) for part in parts]
