"""The rows that a metric reads: those with its values that meet `where`, in one group of `by`."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from benchwarden.definitions.metrics import Derived, Metric, underlying
from benchwarden.errors import UserError
from benchwarden.pipeline.records.rows import Part, Rows, meeting
from benchwarden.tables.arrays import Positions, Slice, Slicer
from benchwarden.tables.numbers import NOT_GIVEN
from benchwarden.tables.table import Table

Whole = Callable[[], list[Part]]
"""Gives the rows to select from. It is called only once for each metric and cell."""


class _Grouped(NamedTuple):
    filled: Part
    """The part without the rows that lack a value, or fail `where`."""
    groups: dict[str, Positions]


class RowSelection:
    """It sorts each cell's rows into groups only once, since a suite has thousands of them."""

    def __init__(self, derived: Derived):
        self._derived = derived
        self._known: dict[tuple[str, bool, Hashable], list[_Grouped]] = {}

    def of(self, metric: Metric, cell: Hashable, whole: Whole) -> list[Part]:
        """The parts with only those rows. A part that has none is left out."""
        if not metric.selects_rows:
            return whole()
        found = []
        for filled, groups in self._grouped(metric, cell, whole):
            if metric.group is None or metric.is_by_class:
                found += [filled] if len(filled.table) else []
            elif metric.group in groups:
                found.append(_with_rows(filled, groups[metric.group]))
        return found

    def labels(self, metric: Metric, cell: Hashable, whole: Whole) -> list[str]:
        """The values of the column `by`, in the order of their first rows."""
        grouped = self._grouped(metric, cell, whole)
        return list({label: 0 for each in grouped for label in each.groups})

    def _grouped(self, metric: Metric, cell: Hashable, whole: Whole) -> list[_Grouped]:
        if (key := (metric.name, not metric.where, cell)) not in self._known:
            filled = (self._filled(metric, part) for part in whole())
            self._known[key] = [_Grouped(part, self._positions(metric, part)) for part in filled]
        return self._known[key]

    def _filled(self, metric: Metric, part: Part) -> Part:
        part, measured = _sliced(part), metric.measure.numeric_columns if metric.measure else ()
        numbers = {name for each in measured for name in underlying(each, self._derived)}
        for name in metric.inputs(self._derived) if metric.skips_empty else ():
            if part.own_column(name):
                lacking = NOT_GIVEN if name in numbers else ("",)
                has_value = np.fromiter((e not in lacking for e in part.text(name)), np.bool_)
                part = _with_rows(part, np.flatnonzero(has_value))
        if metric.where:
            meets = meeting(metric.where, Rows([part], self._derived))
            part = _with_rows(part, np.flatnonzero(meets))
        return part

    def _positions(self, metric: Metric, part: Part) -> dict[str, Positions]:
        if not (metric.by and metric.is_by_column):
            return {}
        rows = defaultdict(list)
        for row, label in enumerate(Rows([part], self._derived).text(metric.by)):
            rows[label].append(row)
        if "" in rows:
            raise UserError(f"a row has nothing in '{metric.by}', so it is in no group.")
        return {label: np.array(each) for label, each in rows.items()}


def _sliced(part: Part) -> Part:
    if not isinstance(table := part.table, Table):
        return part
    return part._replace(table=Slice(Slicer(table, has_renamed=False), np.arange(len(table))))


def _with_rows(part: Part, rows: Positions) -> Part:
    assert isinstance(part.table, Slice)
    return part._replace(table=part.table.at(rows))
