"""Permutations of the base's and the head's units. The first is always the observed one.

They are seeded, so that the same data always give the same verdict.
"""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.resampling.statistic import Choices

# With this many units, one target has enough permutations, so all targets share them. The test
# then stays valid even if the targets' samples are not quite independent.
_SHARED_FROM = 10
_AT_ONCE = 5000


class Permutations(NamedTuple):
    """The units that each permutation gives to each side. The base's units are numbered first."""

    base: Choices
    head: Choices


def permutation_count(size: int, paired: bool) -> int:
    """How many permutations two sides of that size have."""
    return 1 << size if paired else math.comb(2 * size, size)


def is_enough(count: float, rate: float) -> bool:
    """Whether that many permutations allow a p-value within the rate, with room for a tie."""
    return count * rate >= 2


def enough_units(rate: float, paired: bool) -> int:
    """The fewest units on each side with which a permutation test can reach the rate."""
    return next(size for size in range(1, 100) if is_enough(permutation_count(size, paired), rate))


def enough_pairs(rate: float) -> int:
    """The fewest pairs for which swapping leaves room to correct for many tests."""
    return enough_units(rate / 32, paired=True)


@lru_cache(maxsize=12)
def permutations(size: int, paired: bool, count: int) -> Permutations:
    """Draw `count` random permutations, or list them all if there are no more than that."""
    random = np.random.RandomState(size)  # its stream never changes
    if paired:
        if permutation_count(size, paired) <= count:
            swapped = (np.arange(1 << size) >> np.arange(size)[:, None]) & 1 == 1
        else:
            swapped = random.random_sample((size, count)) < 0.5
        in_base = np.concatenate([~swapped, swapped])
    elif permutation_count(size, paired) <= count:
        chosen = np.array(list(combinations(range(2 * size), size)))
        in_base = (chosen[None] == np.arange(2 * size)[:, None, None]).any(axis=2)
    else:
        pieces = (min(_AT_ONCE, count - done) for done in range(0, count, _AT_ONCE))
        keys = (random.random_sample((piece, 2 * size)) for piece in pieces)
        halves = [each < np.median(each, axis=1, keepdims=True) for each in keys]
        in_base = np.ascontiguousarray(np.vstack(halves).T)
    in_base[:, 0] = np.arange(2 * size) < size
    return Permutations(Choices(in_base), Choices(~in_base))


@lru_cache(maxsize=256)
def permutation_order(size: int, paired: bool, count: int, stratum: int) -> NDArray[np.intp]:
    """Which of the permutations a target uses in each of the `count` trials."""
    order = np.arange(count)
    if size < _SHARED_FROM:
        order[1:] = np.random.RandomState(stratum).permutation(order[1:])
    return order % min(count, permutation_count(size, paired))
