"""The p-value of a rank correlation."""

import math
from itertools import permutations

import numpy as np

from benchwarden.science.frame import Numbers
from benchwarden.science.measures.agreement import ranks, spearman
from benchwarden.science.resampling import t_test

_EXACT_UP_TO = 8


def spearman_p(x: Numbers, y: Numbers) -> float:
    """Two-sided. Exact for few rows, where Student's t would call three equal ranks certain."""
    if len(x) > _EXACT_UP_TO:
        t = math.tan(math.asin(abs(spearman(x, y)))) * math.sqrt(len(x) - 2)
        return 2 * t_test.tail(t, len(x) - 2)
    x, y = (ranks(each) - (len(x) + 1) / 2 for each in (x, y))
    products = np.abs(np.array(list(permutations(y))) @ x)
    return float(np.mean(products >= abs(x @ y)))
