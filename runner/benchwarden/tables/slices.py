"""Some rows of a large table, whose columns are parsed only once for all its slices."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from benchwarden.tables.builder import TableError
from benchwarden.tables.table import Table

Positions = NDArray[np.intp]


class Slicer:
    def __init__(self, table: Table):
        self.table = table
        self.numbers = cache(lambda name: np.array(table.numbers(name, may_be_empty=True)))
        self.text = cache(lambda name: np.array(table.text(name), dtype=object))


class Slice:
    def __init__(self, slicer: Slicer, rows: Positions):
        self._slicer, self._table = slicer, slicer.table
        self.rows = rows

    @property
    def names(self) -> tuple[str, ...]:
        return self._table.names

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """In a run's samples.csv, a program's `target` is `out_target`."""
        return self._table.find(f"out_{name}") or self._table.find(name)

    def numbers(self, name: str) -> list[float]:
        values = self._slicer.numbers(self.find(name) or name)[self.rows]
        for row in self.rows[np.isnan(values)]:
            problem = f"'{name}' is empty. A measured column needs one number in every row."
            raise TableError(problem, self._table.source, self._table.line(row))
        numbers: list[float] = values.tolist()
        return numbers

    def text(self, name: str) -> list[str]:
        cells: list[str] = self._slicer.text(self.find(name) or name)[self.rows].tolist()
        return cells

    def having(self, name: str) -> "Slice":
        """Without the rows in which the column is empty."""
        return Slice(self._slicer, self.rows[np.fromiter(map(bool, self.text(name)), np.bool_)])
