"""Rows that are sorted once, so that ranks and quantiles in any choice follow from running totals.

As in `Choices`, a matrix has a column for each choice.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.units import Ids

Matrix = NDArray[Any]


class SortedRows:
    """The methods take how often each unit is chosen, or the `totals` that follow from that."""

    def __init__(self, values: NDArray[Any], unit: Ids):
        self.order = np.argsort(values, kind="stable")
        self.values, self.unit = values[self.order], unit[self.order]
        self._given = values

    @cached_property
    def _ties(self) -> tuple[Matrix, Matrix]:
        """For each row as given, where the rows of its value start and stop in the sorted order."""
        start, stop = (np.searchsorted(self.values, self._given, end) for end in ("left", "right"))
        return start, stop

    def totals(self, times: Matrix) -> Matrix:
        """The number of chosen rows before each place in the order, and lastly of all."""
        most = len(self.unit) * int(times.max())
        return running(np.add, times.take(self.unit, axis=0), integers_for(2 * most))

    def around(self, totals: Matrix) -> tuple[Matrix, Matrix]:
        """For each row as given, the number of chosen rows that are lower, and no higher."""
        start, stop = self._ties
        return totals.take(start, axis=0), totals.take(stop, axis=0)

    def ranks(self, totals: Matrix) -> Matrix:
        """Twice each row's rank, counted from the middle. Ties get their average."""
        lower, no_higher = self.around(totals)
        ranks: Matrix = lower + no_higher - totals[-1]
        return ranks

    def quantile(self, totals: Matrix, q: float) -> Numbers:
        """A binary search in all columns at once. It gives NaN where no row is chosen."""
        place = q * (totals[-1] - 1)
        ranks, columns = np.array([np.floor(place), np.ceil(place)]), np.arange(len(place))
        at = np.zeros(ranks.shape, np.intp)
        for bit in reversed(range(len(self.values).bit_length())):
            further = np.minimum(at + (1 << bit), len(self.values))
            np.copyto(at, further, where=totals[further, columns] <= ranks)
        below, above = np.append(self.values, math.nan)[at]
        return np.where(totals[-1] > 0, below + (above - below) * (place % 1), math.nan)


def integers_for(most: int) -> np.dtype[Any]:
    """The smallest signed type, since the time goes into moving memory."""
    return np.min_scalar_type(-most - 1)


def running(operation: np.ufunc, matrix: Matrix, dtype: np.dtype[Any]) -> Matrix:
    """Accumulate the rows, after a first row of zeros.

    This works in blocks, since numpy's own `accumulate` is many times slower down the columns.
    """
    rows, columns = matrix.shape
    size = math.isqrt(rows) + 1
    result = np.zeros((size * size, columns), dtype)
    result[1 : rows + 1] = matrix
    blocks = result.reshape(size, size, columns)
    nth = blocks.swapaxes(0, 1).copy()
    for at in range(1, size):
        operation(nth[at], nth[at - 1], out=nth[at])
    operation(nth[:, 1:], operation.accumulate(nth[-1, :-1], dtype=dtype), out=nth[:, 1:])
    blocks[:] = nth.swapaxes(0, 1)
    return result[: rows + 1]


def dot(a: Matrix, b: Matrix) -> Numbers:
    """The sum of products in each column. Each product has seven digits, which is plenty."""
    sums: Numbers = np.multiply(a, b, dtype=np.float32).sum(axis=0, dtype=np.float64)
    return sums
