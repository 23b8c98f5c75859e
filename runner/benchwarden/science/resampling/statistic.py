"""Computing a measure on many selections of units at once. All resampling uses this."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Frame, Numbers, Subset
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling.sums import Sums, sums_of
from benchwarden.science.resampling.units import Ids, Units

_QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}
_BLOCK = 32
_ADDING_UP = np.tri(_BLOCK, dtype=np.float32)
"""Multiplying by this matrix is many times faster than a cumulative sum."""
_CELLS_AT_ONCE = 8_000_000


class Choices:
    """How often each unit (a row) is taken in each choice (a column)."""

    def __init__(self, times: NDArray[Any]):
        self.times = times

    def totals(self, terms: Numbers) -> Numbers:
        """Sum the chosen units' terms. Many choices are summed in pieces, to save memory."""
        if self.times.size <= _CELLS_AT_ONCE:
            return terms @ self._weights
        pieces = np.array_split(self.times, self.times.size // _CELLS_AT_ONCE + 1, axis=1)
        return np.hstack([terms @ piece for piece in pieces])

    @cached_property
    def _weights(self) -> Numbers:
        return self.times.astype(np.float64)


Statistic = Callable[[Choices], Numbers]
"""Gives a value for each choice; NaN where the measure has none."""


def statistic(measure: Measure, units: Units) -> Statistic:
    """Choose the fastest way to compute the measure on resampled units."""

    def one_by_one(choices: Choices) -> Numbers:
        return measure.of_each(map(units.weighted, choices.times.T))

    if measure.top and not measure.top.per_sample:
        return one_by_one
    frame: Frame = units
    unit, shares = units.unit, np.ones(len(units))
    if measure.top:
        rows, shares = measure.top.select(units).shares()
        frame, unit = Subset(units, rows), unit[rows]
    with np.errstate(all="ignore"):
        if sums := sums_of(measure.name, measure.options, frame, unit):
            return Summed(sums, unit, shares, units.count)
    if measure.name in (*_QUANTILES, "quantile") and (shares == 1).all():
        q = measure.options["q"] if measure.name == "quantile" else _QUANTILES[measure.name]
        return _Quantile(frame.numbers(measure.options["column"]), unit, q)
    return one_by_one


class Summed:
    def __init__(self, sums: Sums, unit: Ids, shares: Numbers, count: int):
        self.sums = sums
        by_unit = [np.bincount(unit, each * shares, count) for each in sums.terms]
        self.of_units = np.array(by_unit, np.float64)
        self.rows = float(shares.sum())

    def __call__(self, choices: Choices) -> Numbers:
        return self.finish(choices.totals(self.of_units))

    @np.errstate(all="ignore")
    def finish(self, totals: Numbers) -> Numbers:
        values = self.sums.finish(totals)
        return np.where(np.isfinite(values), values, math.nan)


class _Quantile:
    """The rows are sorted once. A rank is then found by its block first, and within that."""

    def __init__(self, values: Numbers, unit: Ids, q: float):
        order = np.argsort(values, kind="stable")
        self._values, self._unit, self._q = values[order], unit[order], q

    def __call__(self, choices: Choices) -> Numbers:
        step = max(1, _CELLS_AT_ONCE // len(self._unit))
        starts = range(0, choices.times.shape[1], step)
        return np.concatenate([self._of(choices.times[:, at : at + step]) for at in starts])

    def _of(self, times: NDArray[Any]) -> Numbers:
        rows, columns = len(self._unit), np.arange(times.shape[1])
        blocks = np.zeros((-(-rows // _BLOCK) * _BLOCK, len(columns)), times.dtype)
        blocks[:rows] = times[self._unit]
        blocks = blocks.reshape(-1, _BLOCK, len(columns))
        sizes = blocks.sum(axis=1, dtype=np.int32)
        ends = sizes.cumsum(axis=0)

        def ranked(rank: Numbers) -> Numbers:
            block = np.minimum((ends <= rank).sum(axis=0), len(ends) - 1)
            rest = rank - ends[block, columns] + sizes[block, columns]
            so_far = _ADDING_UP @ blocks[block, :, columns].T.astype(np.float32)
            inside = (so_far <= rest.astype(np.float32)).sum(axis=0, dtype=np.int8)
            found: Numbers = np.take(self._values, block * _BLOCK + inside, mode="clip")
            return found

        place = self._q * (ends[-1] - 1)
        below = ranked(np.floor(place))
        above = ranked(np.ceil(place)) if (place % 1).any() else below
        return np.where(ends[-1] > 0, below + (above - below) * (place % 1), math.nan)
