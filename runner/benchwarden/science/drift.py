"""Change points and slow drift in a metric's history."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.bounds import Amount
from benchwarden.science.frame import Numbers

Series = Sequence[float | None]
"""A metric's values, oldest first. Those that are None or not finite are ignored."""
_Places = NDArray[np.intp]

_FEWEST = 6
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ChangePoint:
    index: int
    """The position in the series of the first value at the new level."""
    before: float
    after: float
    """The medians up to the neighbouring change points."""


@dataclass(frozen=True)
class Drift:
    start: float
    end: float
    """The medians of the series' first and last quarter."""
    count: int
    p_value: float


def drift(
    series: Series,
    better: Literal["higher", "lower"],
    tolerance: Amount | None = None,
    false_alarm: float = 0.001,
) -> Drift | None:
    """A trend for the worse, by Mann and Kendall's test, that has lost more than the tolerance.

    It goes by ranks, so it assumes only that the runs are independent. Its time grows with the
    square of their number.
    """
    values = _finite(series)[1]
    if (count := len(values)) < _FEWEST:
        return None
    losses = _rounded(-values if better == "higher" else values)
    rises = np.triu(np.sign(losses[None, :] - losses[:, None])).sum()
    if rises <= 0:
        return None
    ties = np.unique(losses, return_counts=True)[1]
    variance = (_pair_weight(np.array([count])) - _pair_weight(ties)) / 18
    p_value = NormalDist().cdf(-(rises - 1) / math.sqrt(variance))
    quarter = max(count // 4, 2)
    start, end = float(np.median(values[:quarter])), float(np.median(values[-quarter:]))
    loss = start - end if better == "higher" else end - start
    if p_value > false_alarm or loss <= (tolerance.of(start) if tolerance else 0):
        return None
    return Drift(start, end, count, p_value)


def change_points(series: Series, false_alarm: float = 0.01) -> list[ChangePoint]:
    """Where the level changed and stayed so for two values or more. A lone outlier is no change.

    `false_alarm` is for the whole series, if its noise is about normal.
    """
    places, values = _finite(series)
    if (count := len(values)) < _FEWEST:
        return []
    scaled = _rounded(values)
    smooth = _running_median(scaled)
    bar = -NormalDist().inv_cdf(false_alarm / (2 * count * math.log2(count)))
    # The noise is itself estimated, and the less well the shorter the series is.
    least = bar * (1 + 12 / count) * _noise(scaled, smooth)
    cuts, stretches = [], [(0, count)]
    while stretches:
        start, end = stretches.pop()
        size, at = _sharpest_step(smooth[start:end])
        if size > least:
            cuts.append(start + at)
            stretches += [(start, start + at), (start + at, end)]
    cuts.sort()
    levels = [float(np.median(each)) for each in np.split(values, cuts)]
    return [ChangePoint(int(places[cut]), *levels[n : n + 2]) for n, cut in enumerate(cuts)]


def _finite(series: Series) -> tuple[_Places, Numbers]:
    values = np.array(series, dtype=float)
    places = np.flatnonzero(np.isfinite(values))
    return places, values[places]


def _rounded(values: Numbers) -> Numbers:
    """Scale to within ±1, and drop the last digits, in which equal sums may differ."""
    return np.round(values / (np.abs(values).max() or 1) / _ROUNDING) * _ROUNDING


def _pair_weight(sizes: NDArray[np.intp]) -> float:
    return float((sizes * (sizes - 1) * (2 * sizes + 5)).sum())


def _running_median(values: Numbers) -> Numbers:
    inner = np.median([values[:-2], values[1:-1], values[2:]], axis=0)
    return np.pad(inner, 1, mode="edge")


def _noise(values: Numbers, smooth: Numbers) -> float:
    """A standard deviation that steps do not inflate. The factors are those of normal noise."""
    from_neighbours = 1.048 * np.median(np.abs(np.diff(values)))
    # This estimate is for a series that mostly repeats one value, such as a hit rate near 1.
    from_outliers = 1.772 * np.mean(np.abs(values - smooth))
    return float(max(from_neighbours, from_outliers, _ROUNDING))


def _sharpest_step(values: Numbers) -> tuple[float, int]:
    """The largest difference of means, in standard errors of unit noise, and its place.

    Windows of all widths are tried, so that a short dip in a long series is found too.
    """
    if (count := len(values)) < 4:
        return 0.0, 0
    sums = np.concatenate([[0], np.cumsum(values - values[0])])
    at = np.arange(2, count - 1)
    widths = 2 ** np.arange(1, count.bit_length() + 1)[:, None]
    starts, ends = np.maximum(at - widths, 0), np.minimum(at + widths, count)
    sizes = _step_sizes(sums, starts, at, ends)
    best = np.unravel_index(sizes.argmax(), sizes.shape)
    # The step need not be in the very middle of the window that shows it best.
    inside = np.arange(starts[best] + 2, ends[best] - 1)
    sizes = _step_sizes(sums, starts[best], inside, ends[best])
    return float(sizes.max()), int(inside[sizes.argmax()])


def _step_sizes(sums: Numbers, start: _Places, at: _Places, end: _Places) -> Numbers:
    left, right = at - start, end - at
    gaps = (sums[end] - sums[at]) / right - (sums[at] - sums[start]) / left
    return np.asarray(np.abs(gaps) / np.sqrt(1 / left + 1 / right))
