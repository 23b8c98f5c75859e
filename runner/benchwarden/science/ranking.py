"""Ranking variants across tests: which wins, and which differences are more than noise."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from benchwarden.science.bounds import SIGN_OF_A_GAIN, Better
from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.contrasts import Contrast
from benchwarden.science.resampling.p_values import p_values
from benchwarden.science.resampling.permutations import permutation_count, permutations

_TIE = 1e-12
"""Values that differ by less than this share of their size differ by rounding only."""
_BUNDLES = 64


class Resampled(NamedTuple):
    """The means of two variants, with the samples that they come from."""

    contrast: Contrast
    units: str
    """The resampling unit: samples, rows or targets."""


@dataclass(frozen=True)
class Contest:
    """One test's headline metric."""

    test: str
    metric: str
    better: Better
    values: Mapping[str, Mapping[str, float]]
    """The values by variant and target. Missing ones are left out."""
    resampled: Callable[[str, str, Sequence[str]], Resampled | None] = lambda *_: None
    """Gives the contrast of two variants on some targets, or None if there are no samples."""


@dataclass(frozen=True)
class VariantDifference:
    """The difference between the means of two variants."""

    ahead: str
    behind: str
    size: float
    grounds: str
    """The resampling unit: samples, rows or targets."""
    p_value: float
    """The two-sided p-value, corrected for all the differences of the ranking."""
    finding: Literal["real", "within noise", "too few to tell"]


@dataclass(frozen=True)
class ContestResult:
    """One test's wins and means, over the targets on which every variant has a value."""

    test: str
    metric: str
    better: Better
    targets: int
    left_out: list[str]
    wins: dict[str, float]
    means: dict[str, float]
    differences: list[VariantDifference]


@dataclass(frozen=True)
class Ranking:
    variants: list[str]
    """The names, ordered from the most wins to the fewest."""
    wins: dict[str, float]
    false_alarm: float
    """The chance that any difference is called real by mistake."""
    tests: list[ContestResult]


def rank(contests: Sequence[Contest], false_alarm: float) -> Ranking:
    pairs = sum(math.comb(len(each.values), 2) for each in contests if _shared(each))
    results = [_result(each, false_alarm / max(pairs, 1)) for each in contests]
    names = dict.fromkeys(name for each in contests for name in each.values)
    wins = {name: sum(each.wins.get(name, 0.0) for each in results) for name in names}
    variants = sorted(wins, key=lambda name: -round(wins[name], 9))
    return Ranking(variants, wins, false_alarm, _corrected(results, false_alarm))


def _shared(contest: Contest) -> list[str]:
    """The targets that all variants have, sorted so that the order of results has no effect."""
    return sorted(set.intersection(*map(set, contest.values.values())))


def _result(contest: Contest, level: float) -> ContestResult:
    names, targets = sorted(contest.values), _shared(contest)
    left_out = sorted(set().union(*contest.values.values()) - set(targets))
    about = (contest.test, contest.metric, contest.better, len(targets), left_out)
    if not targets:
        return ContestResult(*about, {}, {}, [])
    table = np.array([[contest.values[name][each] for each in targets] for name in names])
    merits = SIGN_OF_A_GAIN[contest.better] * table
    is_best = np.isclose(merits, merits.max(axis=0), rtol=_TIE, atol=0)
    wins, means = (is_best / is_best.sum(axis=0)).sum(axis=1), (table / len(targets)).sum(axis=1)
    of = dict(zip(names, merits, strict=True))
    differences = [
        _difference(contest, pair, of, targets, level) for pair in combinations(names, 2)
    ]
    wins_of, mean_of = (dict(zip(names, each.tolist(), strict=True)) for each in (wins, means))
    return ContestResult(*about, wins_of, mean_of, differences)


def _difference(
    contest: Contest,
    pair: tuple[str, str],
    merits: Mapping[str, Numbers],
    targets: Sequence[str],
    level: float,
) -> VariantDifference:
    """The difference with its uncorrected p-value, which is as precise as `level` needs."""
    first, second = (merits[name] for name in pair)
    gains = np.where(np.isclose(first, second, rtol=_TIE, atol=0), 0.0, second - first)
    lead = float(gains.mean())
    if resampled := contest.resampled(*pair, targets):
        contrast, grounds = resampled
        [found] = p_values([(contrast, SIGN_OF_A_GAIN[contest.better])], level / 2)
        # The side that the table shows as ahead must be the one that the samples favour.
        p_value = min(1.0, 2 * (found.gain if lead > 0 else found.loss)) if lead else 1.0
        possible = contrast.permutation_count
    else:
        p_value = _by_targets(gains, level)
        grounds, possible = "targets", permutation_count(min(len(gains), _BUNDLES), paired=True)
    ahead, behind = reversed(pair) if lead > 0 else pair
    if 2 / possible > level:
        return VariantDifference(ahead, behind, abs(lead), grounds, p_value, "too few to tell")
    return VariantDifference(ahead, behind, abs(lead), grounds, p_value, "within noise")


def _by_targets(gains: Numbers, level: float) -> float:
    """The two-sided p-value of a sign-flip test of the targets' gains."""
    gains = gains[gains != 0]
    if not len(gains):
        return 1.0
    bundles = np.bincount(np.arange(len(gains)) % _BUNDLES, gains)
    count = max(2048, math.ceil(10 / level))
    kept = permutations(len(bundles), True, count).base.times[: len(bundles)]
    sums = np.abs(2 * (bundles @ kept) - bundles.sum())
    return 1 - float(np.mean(sums < sums[0] - _TIE * np.abs(bundles).sum()))


def _corrected(results: list[ContestResult], false_alarm: float) -> list[ContestResult]:
    """Correct the p-values by Holm's method, which holds under any dependence."""
    alone = np.array([each.p_value for result in results for each in result.differences])
    order = np.argsort(alone, kind="stable")
    together = np.empty(len(alone))
    together[order] = np.maximum.accumulate(alone[order] * np.arange(len(alone), 0, -1))
    corrected = iter(np.minimum(together, 1).tolist())

    def judged(difference: VariantDifference) -> VariantDifference:
        p_value = next(corrected)
        finding = "real" if p_value <= false_alarm else difference.finding
        return replace(difference, p_value=p_value, finding=finding)

    return [replace(each, differences=[*map(judged, each.differences)]) for each in results]
