"""Measures of one column. `shares` weighs rows that tie for the last places of a `top`."""

import math

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Undefined


def exact_sum(values: Numbers) -> float:
    """A sum that does not depend on the order in which samples finished."""
    return math.fsum(values.tolist()) if np.isfinite(values).all() else math.nan


def mean(values: Numbers, shares: Numbers | None = None) -> float:
    if len(values) == 1:
        return float(values[0])
    # The second pass makes the mean of equal values that very value, which matters at a cutoff.
    weights = np.ones(len(values)) if shares is None else shares
    total = exact_sum(weights)
    rough = exact_sum(values * weights) / total
    terms = np.concatenate([values * weights, -rough * weights])
    return rough + exact_sum(terms) / total


def sd(values: Numbers) -> float:
    if len(values) < 2:
        raise Undefined("a standard deviation needs at least two rows")
    return length(values - mean(values)) / math.sqrt(len(values) - 1)


def length(vector: Numbers) -> float:
    """The Euclidean norm, also of values whose squares a float cannot hold."""
    return math.hypot(*vector.tolist())


def scale_of(values: Numbers) -> float:
    """A divisor that brings the values within ±1, so that their squares cannot overflow."""
    return float(np.abs(values).max()) or 1


def within(values: Numbers, below: float | None, above: float | None) -> NDArray[np.bool_]:
    if above is None:
        return values <= (math.inf if below is None else below)
    return values >= above if below is None else (values >= above) & (values <= below)


def count(
    values: Numbers, below: float | None, above: float | None, shares: Numbers | None = None
) -> float:
    inside = within(values, below, above)
    return float(np.count_nonzero(inside)) if shares is None else exact_sum(shares[inside])


def fraction(
    values: Numbers, below: float | None, above: float | None, shares: Numbers | None = None
) -> float:
    total = len(values) if shares is None else exact_sum(shares)
    return count(values, below, above, shares) / total
