"""Computing a measure on many choices of units at once. All resampling uses this.

A choice gives each row a weight. A built-in measure follows from weighted sums (`sums.py`) or from
running totals of the weights (`by_order.py`), and a `top` only changes the weights.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Subset, Undefined, samples_of
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.measures.top import MOST_TIE_BREAKS, Rows, Selection, Top
from benchwarden.science.resampling.by_order import OfTimes, by_order
from benchwarden.science.resampling.sorted_rows import Matrix, SortedRows
from benchwarden.science.resampling.sums import Sums, average_of, sums_of
from benchwarden.science.resampling.units import Ids, Units

_CELLS_AT_ONCE = 8_000_000
_CELLS_IN_CACHE = 1_000_000
_BYTES_TO_KEEP = 16_000_000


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
        return self.times.astype(np.float64, copy=False)


Statistic = Callable[[Choices], Numbers]
"""Gives a value for each choice; NaN where the measure has none."""


@np.errstate(all="ignore")
def statistic(measure: Measure, units: Units) -> Statistic:
    """Choose the fastest way to compute the measure on resampled units."""
    if measure.folds:
        signed = statistic(measure.signed, units)
        return lambda choices: np.abs(signed(choices))
    # Some choices may have a value though all rows together have none, as with a third label.
    with suppress(Undefined, MeasureCrashed):
        if len(units) and measure.per_sample:
            return _of_samples(measure, units)
        if len(units) and not measure.is_own and (found := _at_once(measure, units)):
            return found
    return lambda choices: measure.of_each(map(units.weighted, choices.times.T))


def _of_samples(measure: Measure, units: Units) -> Statistic:
    """Each sample is measured once. It lies within one unit, since its rows are never resampled."""
    first_rows, samples = samples_of(units)
    values = measure.of_samples(samples)
    is_share = measure.name != "count" and bool(np.isin(values, (0, 1)).all())
    sums = average_of(values, is_share)
    return Summed(sums, units.unit[first_rows], np.ones(len(values)), units.count)


def _at_once(measure: Measure, units: Units) -> Statistic | None:
    if (top := measure.top) and not top.per_sample:
        return partial(_of_top, replace(measure, top=None), top, units)
    best = top.select(units) if top else None
    rows, shares = best.shares() if best else (np.arange(len(units)), np.ones(len(units)))
    frame, unit = Subset(units, rows), units.unit[rows]
    if sums := sums_of(measure.name, measure.options, frame, unit):
        return Summed(sums, unit, shares, units.count)
    if best:
        return partial(_of_tie_breaks, measure, best, units)
    of = by_order(measure.name, measure.options, frame, unit)
    return partial(_in_pieces, of, len(units)) if of else None


def _with_rows(units: Units, rows: Rows, unit: Ids) -> Units:
    return Units(units, rows, unit, units.samples()[rows])


def _of_tie_breaks(measure: Measure, best: Selection, units: Units, choices: Choices) -> Numbers:
    plain = replace(measure, top=None)
    kept = (_with_rows(units, rows, units.unit[rows]) for rows in measure.tie_breaks(units, best))
    return _mean(statistic(plain, each)(choices) for each in kept)


def _mean(values: Iterable[Numbers]) -> Numbers:
    mean: Numbers = np.mean(list(values), axis=0)
    return mean


@np.errstate(all="ignore")
def _in_pieces(of: OfTimes, rows: int, choices: Choices) -> Numbers:
    # Once glibc has freed a large block, it keeps the memory of one piece for the next.
    np.empty(_BYTES_TO_KEEP, np.uint8)
    step = max(_CELLS_IN_CACHE // rows, min(_CELLS_AT_ONCE // rows, 32), 1)
    starts = range(0, choices.times.shape[1], step)
    values = np.concatenate([of(choices.times[:, at : at + step]) for at in starts])
    return np.where(np.isfinite(values), values, math.nan)


def _of_top(plain: Measure, top: Top, units: Units, choices: Choices) -> Numbers:
    """Rows that tie for the last places share them, or else take them in some random orders.

    The orders depend only on the values of all the rows, so a permutation test stays valid.
    """
    _, level, sizes = np.unique(units.numbers(top.score), return_inverse=True, return_counts=True)
    kept = top.kept(len(units))
    reach = min(kept * 5 // 4 + 40, len(units))
    if plain.takes_shares:
        return _of_best(plain, top, units, level, reach, choices)
    # The larger a tie is beside the top, the more orders it takes to average their noise out.
    rivals = sizes[: np.sort(level)[reach - 1] + 1].max() - 1
    turns = min(10 * rivals // kept + 1, MOST_TIE_BREAKS)
    by_value = np.argsort(np.lexsort(plain.columns_of(units)))
    random = np.random.RandomState(0)  # its stream never changes
    orders = (level * len(units) + random.permutation(len(units))[by_value] for _ in range(turns))
    return _mean(_of_best(plain, top, units, each, reach, choices) for each in orders)


def _of_best(
    plain: Measure, top: Top, units: Units, place: Ids, reach: int, choices: Choices
) -> Numbers:
    """Look at the first `reach` rows, and further only for the choices that need more."""
    rows = np.flatnonzero(place <= np.partition(place, reach - 1)[reach - 1])
    unit, rows_of_unit = units.unit[rows], np.bincount(units.unit).astype(np.float64)
    best = SortedRows(place[rows], unit)

    def of(times: Matrix) -> Numbers:
        sizes, size = np.unique(rows_of_unit @ times, return_inverse=True)
        kept = np.array([top.kept(int(each)) for each in sizes])[size]
        totals = best.totals(times)
        better, no_worse = best.around(totals)
        places = np.minimum(kept, totals[-1]).astype(totals.dtype)
        taken = np.minimum(no_worse, places) - np.minimum(better, places)
        if plain.takes_shares:
            taken = taken / np.maximum(no_worse - better, 1)
            taken *= times.take(unit, axis=0)
        # Rows that are never kept may hold values so large that they would swamp the others.
        used = np.flatnonzero(taken.any(axis=1)) if taken.any() else np.arange(1)
        of_rows = statistic(plain, _with_rows(units, rows[used], np.arange(len(used))))
        values = of_rows(Choices(taken[used]))
        if len(far := np.flatnonzero(totals[-1] < kept)):
            further = min(2 * len(rows), len(units))
            values[far] = _of_best(plain, top, units, place, further, Choices(times.take(far, 1)))
        return values

    return _in_pieces(of, max(len(rows), units.count), choices)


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
