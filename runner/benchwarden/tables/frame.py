"""One table as the arrays that measures read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.tables.builder import TableError
from benchwarden.tables.table import SAMPLE_KEYS, Table


class TableFrame:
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
