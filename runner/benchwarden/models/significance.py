"""The p-value of a rank correlation."""

import math
from itertools import permutations

import numpy as np

from benchwarden.science.agreement import ranks, spearman
from benchwarden.science.frame import Numbers

_EXACT_UP_TO = 8


def spearman_p(x: Numbers, y: Numbers) -> float:
    """Two-sided. Exact for few rows, where Student's t would call three equal ranks certain."""
    if len(x) > _EXACT_UP_TO:
        return _students_p(math.asin(abs(spearman(x, y))), len(x) - 2)
    x, y = (ranks(each) - (len(x) + 1) / 2 for each in (x, y))
    products = np.abs(np.array(list(permutations(y))) @ x)
    return float(np.mean(products >= abs(x @ y)))


def _students_p(angle: float, freedom: int) -> float:
    """For t = tan(angle) * sqrt(freedom), by the finite series of whole degrees of freedom."""
    sine, cosine, is_odd = math.sin(angle), math.cos(angle), freedom % 2
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    within = 2 / math.pi * (angle + sine * total) if is_odd else sine * total
    return max(0.0, 1 - within)
