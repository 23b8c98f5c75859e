"""Measures of how well two columns of numbers agree."""

import math

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.summaries import exact_sum, length, mean


def _require_spread(**columns: Numbers) -> None:
    for key, values in columns.items():
        if len(values) < 2:
            raise Undefined("it needs at least two rows")
        if values.min() == values.max():
            raise Undefined(f"{key} is {values[0]:g} in every row")


def _centred(values: Numbers) -> tuple[Numbers, float]:
    """Deviations from the mean, scaled to at most 1, and the scale."""
    deviations = values - mean(values)
    # The scale is a power of two, so that scaling rounds nothing.
    scale = math.ldexp(1, math.frexp(np.abs(deviations).max())[1])
    return deviations / scale, scale


def _dot(x: Numbers, y: Numbers) -> float:
    return exact_sum(x * y)


def pearson(x: Numbers, y: Numbers) -> float:
    _require_spread(x=x, y=y)
    x, y = _centred(x)[0], _centred(y)[0]
    return float(np.clip(_dot(x, y) / math.sqrt(_dot(x, x) * _dot(y, y)), -1, 1))


def r2(x: Numbers, y: Numbers) -> float:
    return pearson(x, y) ** 2


def slope(x: Numbers, y: Numbers) -> float:
    _require_spread(x=x)
    (x, x_scale), (y, y_scale) = _centred(x), _centred(y)
    return _dot(x, y) / _dot(x, x) * y_scale / x_scale


def mae(x: Numbers, y: Numbers) -> float:
    return mean(np.abs(x - y))


def rmse(x: Numbers, y: Numbers) -> float:
    return length(x - y) / math.sqrt(len(x))


def same_class(x: Numbers, y: Numbers, threshold: float) -> NDArray[np.bool_]:
    def side(values: Numbers) -> Numbers:
        return np.sign(values) * (np.abs(values) >= threshold)

    return np.equal(side(x), side(y))


def classified(x: Numbers, y: Numbers, threshold: float) -> float:
    return np.count_nonzero(same_class(x, y, threshold)) / len(x)


def ranks(values: Numbers) -> Numbers:
    """Ranks from 1; ties get their average."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[level]


def spearman(x: Numbers, y: Numbers) -> float:
    _require_spread(x=x, y=y)
    return pearson(ranks(x), ranks(y))


def kendall(x: Numbers, y: Numbers) -> float:
    """Tau-b, by Knight's method: in the order of x, the discordant pairs are y's inversions."""
    _require_spread(x=x, y=y)
    x_level, y_level = (np.unique(each, return_inverse=True)[1] for each in (x, y))
    both = x_level * len(x) + y_level
    pairs = math.comb(len(x), 2)
    x_ties, y_ties = _tied_pairs(x_level), _tied_pairs(y_level)
    untied = pairs - x_ties - y_ties + _tied_pairs(both)
    discordant = _inversions(y_level[np.argsort(both)])
    return (untied - 2 * discordant) / math.sqrt((pairs - x_ties) * (pairs - y_ties))


def _tied_pairs(levels: NDArray[np.intp]) -> int:
    counts = np.unique(levels, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _inversions(levels: NDArray[np.intp]) -> int:
    """Pairs that are out of order, each counted at the highest bit in which it differs."""
    total = 0
    for bit in reversed(range(int(levels.max()).bit_length())):
        # The partitions below keep values with the same higher bits together and in order.
        starts = np.diff(levels >> (bit + 1), prepend=-1) != 0
        ones = (levels >> bit) & 1 == 1
        ones_before = np.cumsum(ones) - ones
        ones_before -= np.maximum.accumulate(ones_before * starts)
        total += int(ones_before[~ones].sum())
        levels = np.concatenate([levels[~ones], levels[ones]])
    return total
