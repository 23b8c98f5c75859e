"""The values that a measure might well have had, going by the units at hand."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.statistic import Choices, Statistic, Summed
from benchwarden.science.resampling.t_test import critical

DRAWS = 1000
SLOW_DRAWS = 200
"""For measures that are computed one draw at a time."""


class BootstrapDraws(NamedTuple):
    """`low` and `high` each count one more sample, as low or as high as can be expected.

    Without it, ten hits in ten would rule out any miss.
    """

    plain: Numbers
    low: Numbers
    high: Numbers

    def from_reference(self, reference: float) -> "BootstrapDraws":
        low, high = self.low - reference, self.high - reference
        nearest = np.maximum(np.maximum(low, -high), 0)
        return BootstrapDraws(np.abs(self.plain - reference), nearest, np.maximum(-low, high))


def interval(base: BootstrapDraws, head: BootstrapDraws) -> tuple[float, float] | None:
    """95%, of the head's value less the base's. None if too many draws have no value."""
    low, high = head.low - base.high, head.high - base.low
    known = np.isfinite(low + high)
    if known.mean() < 0.9:
        return None
    low, high = np.sort(low[known]), np.sort(high[known])
    beyond = len(low) // 40
    return float(low[beyond]), float(high[-1 - beyond])


def bootstrap_average(
    average: Summed, value: float, samples: int, conservative: bool, stream: int
) -> BootstrapDraws:
    """A Bayesian bootstrap. With `conservative`, the extra sample of any share is 0 or 1."""
    terms = average.of_units
    count = terms.shape[1]
    weights, extra = _dirichlet(count)
    totals = np.roll(terms @ weights, 37 * stream, axis=1)
    extra = np.roll(extra, 37 * stream)
    at_bounds = average.sums.is_share and (conservative or average.rows <= samples)
    each = terms[0, terms[1] > 0] / terms[1, terms[1] > 0]
    ends = (0.0, 1.0) if at_bounds else (each.min(), each.max())
    typical = terms[1].sum() / samples
    # The scale matters only to a count, which must not grow by the extra sample.
    more = [
        (totals + np.outer([end * typical, typical], extra)) / (1 + extra / samples) for end in ends
    ]
    draws = map(average.finish, (totals, *more))
    widening = (
        1 if at_bounds else _small_sample_factor(count) * math.sqrt((count + 1) / (count - 1))
    )
    return BootstrapDraws(*(value + (drawn - value) * widening for drawn in draws))


def bootstrap_halves(measure: Statistic, value: float, count: int, stream: int) -> BootstrapDraws:
    """From random halves of the units: a bootstrap's repeats mislead for a minimum or a top."""
    halves = measure(random_halves(count))
    if np.isnan(halves).all():
        return BootstrapDraws(*[np.full(DRAWS, math.nan)] * 3)
    half = (count + 1) // 2
    scale = math.sqrt(half / (count - half)) * _small_sample_factor(count)
    drawn = value + (halves - np.nanmean(halves)) * scale
    drawn = drawn[np.random.RandomState(stream).randint(len(drawn), size=DRAWS)]
    return BootstrapDraws(drawn, drawn, drawn)


def _small_sample_factor(count: int) -> float:
    """A few units show less spread than there is."""
    return critical(2 * count - 2) / 1.96


@lru_cache(maxsize=16)
def _dirichlet(count: int) -> tuple[Numbers, Numbers]:
    """Weights for the units that add up to their number, and the extra sample's beside them."""
    drawn = np.random.RandomState(count).standard_exponential((count + 1, DRAWS))
    drawn *= count / drawn[1:].sum(axis=0)
    return drawn[1:], drawn[0]


@lru_cache(maxsize=16)
def random_halves(count: int) -> Choices:
    lots = np.random.RandomState(count).random_sample((count, SLOW_DRAWS))
    return Choices(lots.argsort(axis=0) < (count + 1) // 2)
