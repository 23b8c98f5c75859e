"""The text of a calibrated `cutoffs` file, which keeps the rows of other platforms."""

import csv
import io
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchwarden.definitions.cutoffs.comments import (
    as_comment,
    comment_lines,
    samples_comment,
    unit_comments,
)
from benchwarden.definitions.cutoffs.limits import bare_side
from benchwarden.definitions.cutoffs.table import PREFIXES, REST, Cutoffs, column_meaning
from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.calibration.cutoff_choice import Calibration, Cutoff
from benchwarden.pipeline.calibration.real_runs import UnitsOfMetrics
from benchwarden.pipeline.calibration.text import cutoff_cell, losses
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.model import ALL, DEFAULT_VARIANT
from benchwarden.science.bounds import Amount
from benchwarden.science.calibration import CAUGHT
from benchwarden.tables.spreadsheets import escape_formula

_PREFIX_OF = {side: prefix for prefix, side in PREFIXES.items()}
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


class _Row(NamedTuple):
    target: str
    variant: str
    platform: str
    cells: dict[str, str]
    comment: str = ""


def cutoffs_text(
    test: Definition,
    calibration: Calibration,
    remarks: Sequence[str],
    units: UnitsOfMetrics | None = None,
    rows: Iterable[str] = (),
    platform: str = REST,
) -> str:
    """The remarks, the table, and below it the comments on `rows` and what each cutoff catches."""
    old = test.cutoffs
    delimiter = _DELIMITERS.get(old.path.suffix.lower()) if old else None
    above = [line for each in (units or {}).items() for line in unit_comments(*each)]
    above += [line for remark in remarks for line in textwrap.wrap(remark, 98)]
    below = [
        *rows,
        f"A loss is how much worse a metric must get to be caught in {CAUGHT:.0%} of runs.",
        *_aligned(losses(calibration)),
    ]
    above, below = (
        [as_comment(line, platform) for line in lines]
        for lines in ([samples_comment(test.keys.samples), *above], below)
    )
    if delimiter:  # to a spreadsheet, a comment is a row of cells too
        above, below = (
            [",".join(map(escape_formula, line.split(","))) for line in lines]
            for lines in (above, below)
        )
    kept = list(_other_rows(old, calibration, platform)) if old else []
    if old and kept:
        others = [(n, line) for n, about, line in comment_lines(old) if about != platform]
        above[:0] = (line for number, line in others if number < old.header_line)
        below[:0] = (line for number, line in others if number > old.header_line)
    table = _table([*kept, *_new_rows(test, calibration, platform, bool(kept))], delimiter)
    return "\n".join([*above, *table, "#", *below, ""])


def _other_rows(old: Cutoffs, calibration: Calibration, platform: str) -> Iterator[_Row]:
    forecasts = [each.forecast for each in calibration.cutoffs]
    of_all = {each.metric.name for each in forecasts if each.cell.target == ALL}
    for name in (each for each in old.by_platform if each != platform):
        for (target, variant), row in old.by_platform[name].items():
            given = {column: _typed(amount) for column, amount in row.amounts.items()} | row.texts
            cells = {column: given.get(column, "-") for column in old.columns}
            if not old.has_targets and of_all:  # the row stood for ALL too, which `*` does not
                spanning = [c for c in old.columns if column_meaning(c, of_all)[0]]
                yield _Row(ALL, variant, name, {column: cells.pop(column) for column in spanning})
            yield _Row(target, variant, name, cells, row.comment)


def _typed(amount: Amount) -> str:
    return repr(amount.number).removesuffix(".0") + ("%" if amount.percent else "")


def _new_rows(
    test: Definition, calibration: Calibration, platform: str, keeps_columns: bool
) -> list[_Row]:
    judged = {each.forecast.metric.name: each.forecast.metric for each in calibration.cutoffs}
    present = test.limits(judged).columns if keeps_columns else {}
    metrics = {*test.metrics, *judged}
    rows: dict[Cell, dict[str, str]] = {}
    for each in calibration.cutoffs:
        column = present.get(each.forecast.metric.name, {}).get(each.bound)
        rows.setdefault(each.forecast.cell, {})[column or _column(each, metrics)] = cutoff_cell(
            each
        )
    return [_Row(cell.target, cell.variant, platform, cells) for cell, cells in rows.items()]


def _column(cutoff: Cutoff, metrics: set[str]) -> str:
    """The metric's own name, where that says which side is meant."""
    metric = cutoff.forecast.metric
    natural = bare_side(metric) == cutoff.bound
    prefixed = _PREFIX_OF[cutoff.bound] + metric.name
    is_plain = len(cutoff.forecast.bounds) == 1 or prefixed in metrics
    return metric.name if natural and is_plain else prefixed


def _table(rows: Sequence[_Row], delimiter: str | None) -> list[str]:
    keys = ["target"]
    keys += ["variant"] if any(row.variant not in (DEFAULT_VARIANT, REST) for row in rows) else []
    keys += ["platform"] if any(row.platform != REST for row in rows) else []
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    lines = [keys + columns] + [
        [*(getattr(row, key) for key in keys), *(row.cells.get(name, "-") for name in columns)]
        for row in rows
    ]
    is_awkward = any(re.search(r"""[\s,;|#"'\\]|^$""", cell) for line in lines for cell in line)
    if not (is_awkward or delimiter):
        comments = ["", *(row.comment and f"  # {row.comment}" for row in rows)]
        return [line + comment for line, comment in zip(_aligned(lines), comments, strict=True)]
    text = io.StringIO()
    lines = [[cell if cell == "-" else escape_formula(cell) for cell in line] for line in lines]
    if is_awkward:
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(lines)
    else:
        csv.writer(text, delimiter=str(delimiter)).writerows(lines)
    return text.getvalue().splitlines()


def _aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Each column is one cell, since Rich takes twice as long for as many rows."""
    table, text = Table.grid(padding=(0, 2)), io.StringIO()
    columns = ([" ".join(cell.splitlines()) for cell in each] for each in zip(*lines, strict=True))
    table.add_row(*(Text("\n".join(column)) for column in columns))
    Console(file=text, width=sys.maxsize, color_system=None, force_terminal=False).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]
