"""Rows that follow each other in time are correlated, so they are resampled in long blocks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from benchwarden.errors import UserError
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.agreement import ranks
from benchwarden.science.measures.measure import Measure
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling.units import Units
from benchwarden.words import counted

_BLOCK = 10
"""Blocks of this many times g - 1/g rows miss 5% of the variance, at an inefficiency of g."""
_FEWEST_BLOCKS = 5
_FEWEST_SAMPLES = 3
_FEWEST_ROWS = 8
_SUSPECTED, _CLEAR = 2.0, 4.0  # standard errors of an autocorrelation
_APART = 6.0  # standard errors of a chi-squared statistic
_BLOCKS_IF_SUSPECTED = 20
"""Independent rows are often suspected by chance, which must cost them little power."""
_WIDTHS = (1, 8, 64, 512)
_FEWEST_MEANS = 50
_ROUNDING = 1e-9


class Correlation(NamedTuple):
    """How the rows of one target, or of several together, are correlated."""

    rows: int
    effective: float
    """The number of independent rows that would tell as much."""
    blocks: float = math.inf
    """How many nearly independent blocks each target's rows make. Infinite for single rows."""

    @property
    def effective_samples(self) -> float | None:
        return None if math.isinf(self.blocks) else self.effective

    @property
    def is_too_short(self) -> bool:
        return self.blocks < _FEWEST_BLOCKS

    def units(self, targets: Sequence[Units]) -> tuple[Units, str]:
        """The targets' rows in independent units, and what those are. Raises TooShort."""
        if math.isinf(self.blocks):
            return Units.stack(targets).by_row(), "row"
        if not self.is_too_short:
            count = int(self.blocks)
            blocks = [np.arange(len(each)) * count // len(each) for each in targets]
            return Units.join(targets, blocks), "block"
        if min(each.count for each in targets) >= _FEWEST_SAMPLES:
            return Units.stack(targets), "sample"
        raise TooShort(self)


class TooShort(Undefined):
    """A series has too few independent stretches to show its noise."""

    def __init__(self, correlation: Correlation):
        # A short series hides part of its correlation, so this asks for twice the least.
        times = math.ceil(2 * _FEWEST_BLOCKS / correlation.blocks)
        super().__init__(
            f"its {counted(correlation.rows, 'row')} are so correlated that they count as "
            f"{correlation.effective:.0f}. Run {times} times as long, take {_FEWEST_SAMPLES} or "
            "more samples, or drop the equilibration with `where`"
        )
        self.effective = correlation.effective


def correlation_of(
    measure: Measure, targets: Sequence[Sequence[Units]], paired: bool = False
) -> Correlation:
    """Each target has its rows on one side or on two. Of `paired` rows, the differences count."""
    each = [_of_target(measure, sides, paired) for sides in targets]
    rows, effective, blocks = zip(*each, strict=True)
    return Correlation(sum(rows), sum(effective), min(blocks))


def inefficiency(series: Numbers) -> float:
    """How many successive values count as one independent value."""
    return _inefficiency(_autocorrelation([series - series.mean()])) if np.ptp(series) else 1.0


def _of_target(measure: Measure, sides: Sequence[Units], paired: bool) -> Correlation:
    rows = min(map(len, sides))
    found = _of_columns(measure, sides, paired, rows) if rows >= _FEWEST_ROWS else ()
    return min([Correlation(rows, rows), *found], key=lambda each: each.blocks)


def _at_each_scale(series: list[Numbers], rows: int) -> Iterator[Correlation]:
    """A weak correlation that lasts long is lost in the noise, but shows in the means of rows."""
    for width in (each for each in _WIDTHS if each == 1 or rows >= each * _FEWEST_MEANS):
        means = [x[: len(x) // width * width].reshape(-1, width).mean(axis=1) for x in series]
        if not (means := [each - each.mean() for each in means if np.ptp(each)]):
            return
        correlations = _autocorrelation(means)
        evidence, g = correlations[1] * math.sqrt(sum(map(len, means))), _inefficiency(correlations)
        length = _BLOCK * width * (g - 1 / g)
        if evidence > (_SUSPECTED if width == 1 else _CLEAR - 1) and length > 1:
            blocks = max(rows / length, 0 if evidence > _CLEAR else _BLOCKS_IF_SUSPECTED)
            gain = float(np.concatenate(series).var() / np.concatenate(means).var())
            if blocks < rows:
                yield Correlation(rows, min(rows, gain * rows / width / g), blocks)


def _of_columns(
    measure: Measure, sides: Sequence[Units], paired: bool, rows: int
) -> Iterator[Correlation]:
    """The correlation of each column that the measure reads, by ranks, which no outlier sways."""
    columns = dict(_columns(measure, sides))
    if sides[1:] and all(np.array_equal(a, b) for a, b in columns.values()):
        return
    ordered = [n for n, each in columns.items() if all(map(_is_ordered, each, sides))]
    clock = next((n for n in ordered if _is_clock(measure, n, columns[n][0])), None)
    if ordered and not clock and not measure.is_own:
        # The program may have sorted its rows, so their order says nothing.
        for name in () if paired else ordered:
            yield from filter(None, map(_between_samples, columns[name], sides))
        return
    for name in columns.keys() - (ordered if measure.is_own else {clock}):
        values, times = columns[name], columns[clock] if clock else None
        size = _ROUNDING * max(map(scale_of, values))
        if paired and len(values[0]) == len(values[1]):
            values = [values[1] - values[0]]
        if times and not measure.is_own:
            values = list(map(_without_trend, values, times))
        if varying := [ranks(each) for each in values if np.ptp(each) > size]:
            yield from _at_each_scale([each - each.mean() for each in varying], rows)


def _between_samples(values: Numbers, units: Units) -> Correlation | None:
    """A series that only falls, as in a quench, looks sorted. But its samples lie apart."""
    _, sample, sizes = np.unique(units.samples(), return_inverse=True, return_counts=True)
    if not (freedom := len(sizes) - 1):
        return None
    centred = (ranked := ranks(values)) - ranked.mean()
    kruskal_wallis = float((np.bincount(sample, centred) ** 2 / sizes).sum() / centred.var())
    if kruskal_wallis < freedom + _APART * math.sqrt(2 * freedom):
        return None
    return Correlation(len(values), max(len(sizes), len(values) * freedom / kruskal_wallis), 1)


def _columns(measure: Measure, sides: Sequence[Units]) -> Iterator[tuple[str, list[Numbers]]]:
    """A test's own measure does not say which columns it reads, so all with numbers count."""
    for name in sides[0].names() if measure.is_own else measure.numeric_columns:
        if not measure.is_own or name not in ("sample", "seed"):
            with suppress(UserError):
                yield name, [side.numbers(name) for side in sides]
    for name in measure.text_columns:
        yield name, [_in_order_of_appearance(side.text(name).tolist()) for side in sides]


def _in_order_of_appearance(labels: list[str]) -> Numbers:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels], np.float64)


def _is_ordered(values: Numbers, units: Units) -> bool:
    """Whether the values only rise, or only fall, within each sample."""
    steps = np.diff(values)[np.diff(units.samples()) == 0]
    return bool((steps > 0).any() != (steps < 0).any())


def _is_clock(measure: Measure, name: str, values: Numbers) -> bool:
    """Whether an ordered column is the time against which the measure reads another column."""
    if measure.name == "slope":
        return bool(name == measure.options["x"])
    steps = np.diff(values)
    is_even = steps[0] > 0 and np.allclose(steps[steps >= 0], steps[0], rtol=0.01, atol=0)
    return bool(is_even) and len(measure.numeric_columns) > 1


def _without_trend(values: Numbers, time: Numbers) -> Numbers:
    time = (time - time.mean()) / scale_of(time)
    residuals: Numbers = values - time * (time @ values) / (time @ time)
    return residuals


def _autocorrelation(centred: Sequence[Numbers]) -> Numbers:
    """The autocorrelation at each lag from 0, averaged over the series."""
    lags, total = min(map(len, centred)), np.zeros(1)
    for series in centred:
        size = 1 << (2 * len(series)).bit_length()
        products = np.fft.irfft(np.abs(np.fft.rfft(series / scale_of(series), size)) ** 2)
        total = total + products[:lags] / products[0]
    return total / len(centred)


def _inefficiency(correlations: Numbers) -> float:
    """Geyer's initial monotone sequence: sums of two lags count while they stay positive."""
    pairs = correlations[: len(correlations) // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(1.0, 2 * float(np.minimum.accumulate(pairs).clip(0).sum()) - 1)
