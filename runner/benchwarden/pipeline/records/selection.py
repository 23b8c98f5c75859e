"""The rows that a metric reads: those that have its values, and with `by` those of one group."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from benchwarden.definitions.metrics import Derived, Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.records.rows import Part, Rows
from benchwarden.tables.arrays import Positions, Slice, Slicer
from benchwarden.tables.table import Table


class RowSelection:
    """It sorts each table's rows into groups only once, since a suite has thousands of them."""

    def __init__(self, derived: Derived):
        self._derived = derived
        self._groups: dict[tuple[str, int], tuple[Part, Part, dict[str, Positions]]] = {}

    def of(self, metric: Metric, parts: list[Part]) -> list[Part]:
        """The parts with only those rows. A part that has none is left out."""
        if not metric.selects_rows:
            return parts
        found = []
        for part in parts:
            _, filled, groups = self._grouped(metric, part)
            if metric.group is None or metric.is_by_class:
                found += [filled] if len(filled.table) else []
            elif metric.group in groups:
                found.append(_with_rows(filled, groups[metric.group]))
        return found

    def labels(self, metric: Metric, parts: Iterable[Part]) -> list[str]:
        """The values of the column `by`, in the order of their first rows."""
        return list({label: 0 for part in parts for label in self._grouped(metric, part)[2]})

    def _grouped(self, metric: Metric, part: Part) -> tuple[Part, Part, dict[str, Positions]]:
        # The entry holds the part, so that no other table can get the same id.
        if (key := (metric.name, id(part.table))) not in self._groups:
            filled = _sliced(part)
            for name in metric.inputs(self._derived) if metric.skips_empty else ():
                if filled.own_column(name):
                    has_value = np.fromiter(map(bool, filled.text(name)), np.bool_)
                    filled = _with_rows(filled, np.flatnonzero(has_value))
            self._groups[key] = part, filled, self._positions(metric, filled)
        return self._groups[key]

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
