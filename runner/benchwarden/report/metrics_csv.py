"""`metrics.csv`: a row for each value, with one plain number or one word in each cell."""

from collections.abc import Iterator, Sequence
from functools import cache

from benchwarden.report import behaviour
from benchwarden.report.changes import worth_counting
from benchwarden.result.comparison import Change
from benchwarden.result.model import MetricValue, Result
from benchwarden.tables.spreadsheets import escape_formula
from benchwarden.words import legible

_PLACE = ("metric", "target", "variant")
_OF_A_VALUE = (
    *("value", "standard_error", "unit", "at_least", "at_most", "outcome"),
    *("first_draw", "measured", "reference", "failed_samples"),
)
_OF_A_CHANGE = (
    *("base", "head", "change", "change_low", "change_high"),
    *("samples", "p_value", "tolerance", "verdict"),
)
MEAN_OF_ALL = "(mean of all targets)"
_MOST_ON_A_PAGE = 200_000
"""The characters of a table that a page offers for copying."""


def metric_rows(result: Result) -> Iterator[Sequence[object]]:
    safe = cache(lambda cell: escape_formula(legible(cell)))  # most cells repeat
    for row in _rows(result):
        yield [safe(each) if isinstance(each, str) else each for each in row]


def _rows(result: Result) -> Iterator[Sequence[object]]:
    """The header, and then the rows. A change without a value of its own comes last."""
    result = behaviour.as_shown(result)
    changes = {
        (each.metric, MEAN_OF_ALL if each.averaged else each.target, each.variant): each
        for each in worth_counting(result.comparison.changes if result.comparison else [])
    }
    values = {(each.metric, each.target, each.variant): each for each in result.metrics}
    yield [*_PLACE, *_OF_A_VALUE, *(_OF_A_CHANGE if result.comparison else ()), "problem"]
    for place in values | changes:
        value, change = values.get(place), changes.get(place)
        problems = (each.problem for each in (value, change) if each and each.problem)
        cells = [*place, *_of_value(value), *(_of_change(change) if result.comparison else ())]
        yield [*cells, "; ".join(dict.fromkeys(problems))]


def tab_separated(result: Result) -> str:
    """The rows as a spreadsheet takes them from the clipboard; nothing if they are too many."""
    rows, room = [], _MOST_ON_A_PAGE
    for row in _rows(result):
        rows.append(["" if each is None else _for_pasting(str(each)) for each in row])
        if (room := room - sum(map(len, rows[-1])) - len(row)) < 0:
            return ""
    filled = (column for column in zip(*rows, strict=True) if any(column[1:]))
    return "\n".join(map("\t".join, zip(*filled, strict=True)))


def _for_pasting(cell: str) -> str:
    """A tab or a line break would end the cell, and a quote would swallow the next ones."""
    return escape_formula(" ".join(legible(cell).replace('"', "”").split()))


def _of_value(value: MetricValue | None) -> Sequence[object]:
    if not value:
        return [None] * len(_OF_A_VALUE)
    return [
        *(value.value, value.standard_error, value.unit, value.at_least, value.at_most),
        *(value.outcome.value, value.first_draw, value.measured, value.reference),
        value.failures.failed if value.failures else 0,
    ]


def _of_change(change: Change | None) -> Sequence[object]:
    if not change:
        return [None] * len(_OF_A_CHANGE)
    base, head = change.base, change.head
    return [
        *(base, head, None if base is None or head is None else head - base),
        *(change.interval or (None, None)),
        *(change.samples, change.p_value, change.tolerance, change.verdict),
    ]
