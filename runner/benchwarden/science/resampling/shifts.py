"""Rank tests of whether any of many per-sample summaries has moved, with one error rate for all.

A rank statistic of equally large sides has tails no heavier than the normal distribution's, so
no permutations are needed.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from benchwarden.science.frame import Numbers

Group = TypeVar("Group", bound=Hashable)
Name = TypeVar("Name", bound=Hashable)

NEGLIGIBLE = 1e-3
"""A difference below this share of the samples' scatter is taken for rounding."""
_ROUNDING = 1e-9


def z_scores(base: Numbers, head: Numbers, paired: bool) -> Numbers:
    """The z of each column, as independent samples and as pairs. NaN where there is no test.

    Each row is a sample, and the two sides have equally many.
    """
    count = len(base)
    ranks = _centred_ranks(_rounded(np.vstack([base, head])))
    differences = ranks[count:] - ranks[:count]
    total, as_pairs = differences.sum(axis=0), (differences**2).sum(axis=0)
    apart = (ranks**2).sum(axis=0) * 2 * count / (2 * count - 1)
    if paired:
        # Pairs whose sides move against each other scatter more than independent samples do.
        apart = np.maximum(apart, as_pairs - total**2 / count)
    variances = np.array([apart, as_pairs * paired])
    scores: Numbers = total / np.sqrt(np.where(variances > 0, variances, math.nan))
    return scores


def moved(
    scores: Mapping[Group, Mapping[Name, Numbers]], rate: float, pools: bool
) -> Iterator[tuple[Group, Name, float]]:
    """The summaries that moved, each with its p-value after correcting for all the tests.

    With `pools`, a small move of all groups counts too, for the group that shows it best.
    """
    places = [(group, name) for group, of_group in scores.items() for name in of_group]
    by_name: dict[Name, list[Group]] = defaultdict(list)
    for group, name in places:
        by_name[name].append(group)
    pooled = {name: groups for name, groups in by_name.items() if pools and groups[1:]}
    kinds = 2 if pooled else 1
    single = _corrected(np.array([scores[group][name] for group, name in places]), kinds)
    for (group, name), p_value in zip(places, single, strict=True):
        if p_value <= rate:
            yield group, name, p_value
    stacks = [
        np.array([scores[group][name] for group in groups]) for name, groups in pooled.items()
    ]
    sums = np.array([_pooled(stack) for stack in stacks])
    for name, stack, z, p_value in zip(pooled, stacks, sums, _corrected(sums, kinds), strict=True):
        if p_value <= rate:
            test = np.nanargmax(np.abs(z))
            clearest = np.nanargmax(stack[:, test] * z[test])
            yield pooled[name][clearest], name, p_value


def _pooled(scores: Numbers) -> Numbers:
    tested = np.isfinite(scores).sum(axis=0)
    pooled: Numbers = np.nansum(scores, axis=0) / np.sqrt(np.where(tested, tested, math.nan))
    return pooled


def _corrected(scores: Numbers, kinds: int) -> list[float]:
    """Each row's smallest two-sided p-value, with Bonferroni's correction."""
    tests = kinds * int(np.isfinite(scores).sum())
    largest = np.nan_to_num(np.abs(scores)).max(axis=1) if tests else np.zeros(len(scores))
    return [min(1.0, 2 * max(tests, 1) * NormalDist().cdf(-z)) for z in largest]


def _rounded(values: Numbers) -> Numbers:
    """Ranks would make a clear move of a difference in the last digits."""
    scaled = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    centred = scaled - np.median(scaled, axis=0)
    rounded: Numbers = np.round(
        centred / np.maximum(NEGLIGIBLE * np.abs(centred).mean(axis=0), _ROUNDING)
    )
    return rounded


def _centred_ranks(values: Numbers) -> Numbers:
    """Ties get their average rank, and each column's ranks add up to zero."""
    ranks = np.empty_like(values)
    for at, (column, ordered) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, at] = ordered.searchsorted(column) + ordered.searchsorted(column, "right")
    return ranks - len(values)
