"""Bootstrap draws of a measure, and the confidence interval of a change."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.statistic import Choices, Statistic, Summed
from benchwarden.science.resampling.t_test import critical

DRAWS = 1000
SLOW_DRAWS = 200  # for measures that are not averages


class BootstrapDraws(NamedTuple):
    """`low` and `high` each include one extra sample, as low or as high as can be expected.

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
    """The 95% interval of head minus base. None if too many draws have no value."""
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
    """Draw random halves of the units, since repeated units would bias a minimum or a top."""
    halves = measure(random_halves(count))
    if np.isnan(halves).all():
        return BootstrapDraws(*[np.full(DRAWS, math.nan)] * 3)
    half = (count + 1) // 2
    scale = math.sqrt(half / (count - half)) * _small_sample_factor(count)
    drawn = value + (halves - np.nanmean(halves)) * scale
    drawn = drawn[np.random.RandomState(stream).randint(len(drawn), size=DRAWS)]
    return BootstrapDraws(drawn, drawn, drawn)


def _small_sample_factor(count: int) -> float:
    """Widen an interval to Student's t, since a few units understate the spread."""
    return critical(2 * count - 2) / 1.96


@lru_cache(maxsize=16)
def _dirichlet(count: int) -> tuple[Numbers, Numbers]:
    """Random weights for the units, which add up to their number, and for the extra sample."""
    drawn = np.random.RandomState(count).standard_exponential((count + 1, DRAWS))
    drawn *= count / drawn[1:].sum(axis=0)
    return drawn[1:], drawn[0]


@lru_cache(maxsize=16)
def random_halves(count: int) -> Choices:
    keys = np.random.RandomState(count).random_sample((count, SLOW_DRAWS))
    return Choices(keys.argsort(axis=0) < (count + 1) // 2)
