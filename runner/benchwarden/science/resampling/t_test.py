"""Student's t, for when there are too few samples to permute. It assumes normal noise."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers
from benchwarden.science.measures.summaries import scale_of

_ROUNDING = 1e-12


class MeanDifference(NamedTuple):
    """The head's mean minus the base's, with its standard error and degrees of freedom."""

    size: float
    error: float
    freedom: int

    def p_value(self, sign: int) -> float:
        """The one-sided p-value in the direction of `sign`."""
        if not self.error:
            return 0.0 if sign * self.size > 0 else 1.0
        return tail(sign * self.size / self.error, self.freedom)

    @property
    def margin(self) -> float:
        """Half the width of its 95% interval."""
        return critical(self.freedom) * self.error


def difference(base: Numbers, head: Numbers, paired: bool) -> MeanDifference:
    n = len(base)
    scale = scale_of(np.array([base, head]))
    base, head = base / scale, head / scale
    variance = np.var(head - base, ddof=1) if paired else base.var(ddof=1) + head.var(ddof=1)
    size, error = float(head.mean() - base.mean()), math.sqrt(variance / n)
    freedom = n - 1 if paired else 2 * n - 2
    size, error = (scale * each if abs(each) > _ROUNDING else 0.0 for each in (size, error))
    return MeanDifference(size, error, freedom)


def tail(t: float, freedom: int) -> float:
    """The upper tail probability of `t`, by the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(freedom))
    odd = freedom % 2
    term, total = math.sin(angle) * math.cos(angle) ** odd, 0.0
    for k in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (k + 1) / (k + 2)
    within = 2 / math.pi * (angle + total) if odd else total
    return max(0.0, (1 - within) / 2)


@cache
def critical(freedom: int) -> float:
    """The critical value of t for an upper tail of 2.5%."""
    low, high = 1.0, 13.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if tail(middle, freedom) > 0.025 else (low, middle)
    return high
