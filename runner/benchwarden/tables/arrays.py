"""A table's columns as numpy arrays, for the whole table or for some of its rows."""

from collections.abc import Collection, Container
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.tables.builder import TableError
from benchwarden.tables.numbers import NOT_GIVEN
from benchwarden.tables.table import SAMPLE_KEYS, Table

Positions = NDArray[np.intp]


class TableFrame:
    """A whole table, in the form that measures read."""

    def __init__(self, table: Table):
        self._table = table
        self._numbers: dict[str, NDArray[np.float64]] = {}

    def __len__(self) -> int:
        return len(self._table)

    def names(self) -> list[str]:
        return list(self._table.names)

    def numbers(self, name: str) -> NDArray[np.float64]:
        if name not in self._numbers:
            self._numbers[name] = np.array(self._table.numbers(name))
        return self._numbers[name]

    def text(self, name: str) -> NDArray[Any]:
        return np.array(self._table.text(name), dtype=object)

    def values(self, name: str) -> NDArray[Any]:
        try:
            return self.numbers(name)
        except TableError:
            return self.text(name)

    def samples(self) -> NDArray[np.int64]:
        if not self._table.find("sample"):
            problem = "'per=sample' needs a column 'sample' that says which rows belong together."
            raise TableError(problem, self._table.source)
        # In a run's samples.csv, every target and variant numbers its samples from 1.
        keys = filter(self._table.find, SAMPLE_KEYS)
        ids: dict[tuple[str, ...], int] = {}
        rows = zip(*map(self._table.text, keys), strict=True)
        return np.array([ids.setdefault(row, len(ids)) for row in rows], dtype=np.int64)


class Slicer:
    """Parses each column of a large table only once for all its slices."""

    def __init__(self, table: Table, has_renamed: bool = True, lenient: Container[int] = ()):
        """`has_renamed`: as in a run's samples.csv, a program's `target` is `out_target`.

        A bad number in one of the `lenient` rows is an error only for the slices that have it.
        """
        self.table, self.has_renamed, self._lenient = table, has_renamed, lenient
        self._numbers: dict[str, NDArray[np.float64] | TableError] = {}
        self.text = cache(lambda name: np.array(table.text(name), dtype=object))

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A failure is remembered too, or every slice would try a column of text again."""
        if name not in self._numbers:
            try:
                numbers = self.table.numbers(name, may_be_empty=True, lenient=self._lenient)
                self._numbers[name] = np.array(numbers)
            except TableError as error:
                self._numbers[name] = error
        if isinstance(found := self._numbers[name], TableError):
            raise found.with_traceback(None)
        return found


class Slice:
    def __init__(self, slicer: Slicer, rows: Positions, unlisted: Collection[str] = ()):
        self._slicer, self._table = slicer, slicer.table
        self.rows = rows
        self._unlisted = unlisted

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self._table.names if name not in self._unlisted)

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        renamed = self._table.find(f"out_{name}") if self._slicer.has_renamed else None
        return renamed or self._table.find(name)

    def numbers(self, name: str) -> list[float]:
        values = self._slicer.numbers(self.find(name) or name)[self.rows]
        for row in self.rows[np.isnan(values)]:
            cell = self._slicer.text(self.find(name) or name)[row]
            what = "empty" if cell in NOT_GIVEN else f"'{cell:.60}', not a finite number"
            problem = f"'{name}' is {what}. A measured column needs one number in every row."
            raise TableError(problem, self._table.source, self._table.line(row))
        numbers: list[float] = values.tolist()
        return numbers

    def text(self, name: str) -> list[str]:
        cells: list[str] = self._slicer.text(self.find(name) or name)[self.rows].tolist()
        return cells

    def at(self, rows: Positions) -> "Slice":
        return Slice(self._slicer, self.rows[rows], self._unlisted)

    def having(self, name: str) -> "Slice":
        """Leave out the rows in which the column is empty."""
        return Slice(self._slicer, self.rows[np.fromiter(map(bool, self.text(name)), np.bool_)])
