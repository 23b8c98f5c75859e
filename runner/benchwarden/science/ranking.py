"""Variants against each other across tests: who wins, and which differences are more than noise."""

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
    """What is shuffled: samples, rows or targets."""


@dataclass(frozen=True)
class Contest:
    """One test's headline metric."""

    test: str
    metric: str
    better: Better
    values: Mapping[str, Mapping[str, float]]
    """By variant and target. What has no value is left out."""
    resampled: Callable[[str, str, Sequence[str]], Resampled | None] = lambda *_: None
    """For two variants and their targets. None if there are no samples to go by."""


@dataclass(frozen=True)
class VariantDifference:
    """Between the means of two variants."""

    ahead: str
    behind: str
    size: float
    grounds: str
    """What was shuffled to see what noise alone would give: samples, rows or targets."""
    p_value: float
    """Two-sided, and corrected for all the differences of the ranking."""
    finding: Literal["real", "within noise", "too few to tell"]


@dataclass(frozen=True)
class ContestResult:
    """Wins and means are over the targets on which every variant has a value."""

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
    """The one with the most wins first."""
    wins: dict[str, float]
    false_alarm: float
    """The chance that any difference is called real by mistake."""
    tests: list[ContestResult]


def rank(contests: Sequence[Contest], false_alarm: float) -> Ranking:
    pairs = sum(math.comb(len(each.values), 2) for each in contests if _shared(each))
    standings = [_standing(each, false_alarm / max(pairs, 1)) for each in contests]
    names = dict.fromkeys(name for each in contests for name in each.values)
    wins = {name: sum(each.wins.get(name, 0.0) for each in standings) for name in names}
    variants = sorted(wins, key=lambda name: -round(wins[name], 9))
    return Ranking(variants, wins, false_alarm, _corrected(standings, false_alarm))


def _shared(contest: Contest) -> list[str]:
    """Sorted, so that the order of the results makes no difference to the answer."""
    return sorted(set.intersection(*map(set, contest.values.values())))


def _standing(contest: Contest, level: float) -> ContestResult:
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
    """With its own p-value, as yet uncorrected, and as fine as `level` needs."""
    first, second = (merits[name] for name in pair)
    gains = np.where(np.isclose(first, second, rtol=_TIE, atol=0), 0.0, second - first)
    lead = float(gains.mean())
    if resampled := contest.resampled(*pair, targets):
        contrast, grounds = resampled
        [found] = p_values([(contrast, SIGN_OF_A_GAIN[contest.better])], level / 2)
        # The side that the table shows as ahead must be the one that the samples favour.
        chance = min(1.0, 2 * (found.gain if lead > 0 else found.loss)) if lead else 1.0
        arrangements = contrast.permutation_count
    else:
        chance = _by_targets(gains, level)
        grounds, arrangements = "targets", permutation_count(min(len(gains), _BUNDLES), paired=True)
    ahead, behind = reversed(pair) if lead > 0 else pair
    is_hopeless = 2 / arrangements > level
    return VariantDifference(
        ahead,
        behind,
        abs(lead),
        grounds,
        chance,
        "too few to tell" if is_hopeless else "within noise",
    )


def _by_targets(gains: Numbers, level: float) -> float:
    """The chance of so large a sum either way, if each target's gain could as well be a loss."""
    gains = gains[gains != 0]
    if not len(gains):
        return 1.0
    bundles = np.bincount(np.arange(len(gains)) % _BUNDLES, gains)
    kept = permutations(len(bundles), True, max(2048, math.ceil(10 / level))).base.times[
        : len(bundles)
    ]
    sums = np.abs(2 * (bundles @ kept) - bundles.sum())
    return 1 - float(np.mean(sums < sums[0] - _TIE * np.abs(bundles).sum()))


def _corrected(standings: list[ContestResult], false_alarm: float) -> list[ContestResult]:
    """By Holm's method, which holds however the differences depend on each other."""
    alone = np.array([each.p_value for standing in standings for each in standing.differences])
    order = np.argsort(alone, kind="stable")
    together = np.empty(len(alone))
    together[order] = np.maximum.accumulate(alone[order] * np.arange(len(alone), 0, -1))
    corrected = iter(np.minimum(together, 1).tolist())

    def judged(difference: VariantDifference) -> VariantDifference:
        chance = next(corrected)
        finding = "real" if chance <= false_alarm else difference.finding
        return replace(difference, p_value=chance, finding=finding)

    return [replace(each, differences=[*map(judged, each.differences)]) for each in standings]
