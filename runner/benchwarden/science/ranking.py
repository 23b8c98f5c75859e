"""Ranking variants across tests: which wins, and which differences are more than noise."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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

Significance = Literal["real", "within noise", "too few to tell"]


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
    code: str = ""
    """The version of the code. Wins are added up only within one."""
    source: str = ""
    """Where the values come from, in words."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Tests that share a target's name share the target, unless it gets another name here."""


@dataclass(frozen=True)
class VariantDifference:
    """The difference between two variants: of their means in a test, or of their wins in all."""

    ahead: str
    behind: str
    size: float
    grounds: str
    """The resampling unit: samples, rows or targets."""
    p_value: float
    """The two-sided p-value, corrected for all the differences of the ranking."""
    finding: Significance


@dataclass(frozen=True)
class ContestResult:
    """One test's wins and means, over the targets on which every variant has a value."""

    test: str
    metric: str
    better: Better
    source: str
    targets: int
    left_out: list[str]
    wins: dict[str, float]
    means: dict[str, float]
    differences: list[VariantDifference]


@dataclass(frozen=True)
class Standing:
    """The tests that ran on one version of the code."""

    code: str
    tests: list[ContestResult]
    wins: dict[str, float]
    """Over all its tests, from the most wins to the fewest."""
    across_tests: list[VariantDifference]
    """For each two variants that meet in several tests: how many more targets one of them wins."""

    @property
    def targets(self) -> int:
        """The number of targets that a variant could win."""
        return sum(each.targets for each in self.tests if each.wins)

    def placed(self, place: int) -> list[str]:
        """The variants with the most wins for 0, and with the next most for 1."""
        counts = sorted({round(each, 9) for each in self.wins.values()}, reverse=True)
        return [name for name, n in self.wins.items() if [round(n, 9)] == counts[place : place + 1]]

    def lead(self, ahead: str, behind: str) -> Significance:
        """Whether the first variant beats the second, in all the tests taken together."""
        pair = {ahead, behind}
        in_tests = [d for t in self.tests for d in t.differences if {d.ahead, d.behind} == pair]
        found = in_tests + [d for d in self.across_tests if {d.ahead, d.behind} == pair]
        if any(each.finding == "real" and each.ahead == behind for each in found):
            return "within noise"
        if not found or all(each.finding == "too few to tell" for each in found):
            return "too few to tell"
        is_real = found[-1].finding == "real" or all(each.finding == "real" for each in in_tests)
        return "real" if is_real else "within noise"


@dataclass(frozen=True)
class Ranking:
    variants: list[str]
    """The names, in the order of the first standing that has them."""
    false_alarm: float
    """The chance that any difference is called real by mistake."""
    standings: list[Standing]

    @property
    def tests(self) -> list[ContestResult]:
        return [test for each in self.standings for test in each.tests]


def rank(contests: Sequence[Contest], false_alarm: float) -> Ranking:
    by_code: dict[str, list[Contest]] = defaultdict(list)
    for each in contests:
        by_code[each.code].append(each)
    pairs = sum(math.comb(len(each.values), 2) for each in contests if _shared(each))
    pairs += sum(len(_meetings(each)) for each in by_code.values())
    level = false_alarm / max(pairs, 1)
    standings = [_standing(code, each, level) for code, each in by_code.items()]
    names = [name for each in standings for name in each.wins]
    names += [name for each in contests for name in each.values]
    return Ranking(list(dict.fromkeys(names)), false_alarm, _corrected(standings, false_alarm))


def _standing(code: str, contests: Sequence[Contest], level: float) -> Standing:
    results = [_result(each, level) for each in contests]
    names = dict.fromkeys(name for each in results for name in each.wins)
    wins = {name: sum(each.wins.get(name, 0.0) for each in results) for name in names}
    wins = {name: wins[name] for name in sorted(wins, key=lambda name: -round(wins[name], 9))}
    across = [_across_tests(pair, shared, level) for pair, shared in _meetings(contests).items()]
    return Standing(code, results, wins, across)


def _meetings(contests: Sequence[Contest]) -> dict[tuple[str, str], list[Contest]]:
    """Each two variants that meet in several tests, with those tests."""
    met = defaultdict(list)
    for contest in filter(_shared, contests):
        for pair in combinations(sorted(contest.values), 2):
            met[pair].append(contest)
    return {pair: shared for pair, shared in met.items() if len(shared) > 1}


def _shared(contest: Contest) -> list[str]:
    """The targets that all variants have, sorted so that the order of results has no effect."""
    return sorted(set.intersection(*map(set, contest.values.values())))


def _result(contest: Contest, level: float) -> ContestResult:
    names, targets = sorted(contest.values), _shared(contest)
    left_out = sorted(set().union(*contest.values.values()) - set(targets))
    about = (contest.test, contest.metric, contest.better, contest.source, len(targets), left_out)
    if not targets:
        return ContestResult(*about, {}, {}, [])
    table = np.array([[contest.values[name][each] for each in targets] for name in names])
    merits = SIGN_OF_A_GAIN[contest.better] * table
    is_best = np.isclose(merits, merits.max(axis=0), rtol=_TIE, atol=0)
    wins, means = (is_best / is_best.sum(axis=0)).sum(axis=1), (table / len(targets)).sum(axis=1)
    differences = [_difference(contest, pair, level) for pair in combinations(names, 2)]
    wins_of, mean_of = (dict(zip(names, each.tolist(), strict=True)) for each in (wins, means))
    # A variant that ran alone has won nothing.
    return ContestResult(*about, wins_of if differences else {}, mean_of, differences)


def _gains(contest: Contest, pair: tuple[str, str]) -> Numbers:
    """By how much the second variant is better, on each shared target."""
    targets = _shared(contest)
    first, second = (np.array([contest.values[name][each] for each in targets]) for name in pair)
    gains = SIGN_OF_A_GAIN[contest.better] * (second - first)
    return np.where(np.isclose(first, second, rtol=_TIE, atol=0), 0.0, gains)


def _difference(contest: Contest, pair: tuple[str, str], level: float) -> VariantDifference:
    """The difference with its uncorrected p-value, which is as precise as `level` needs."""
    gains = _gains(contest, pair)
    lead = float(gains.mean())
    if not (resampled := contest.resampled(*pair, _shared(contest))):
        return _uncorrected(pair, lead, "targets", _by_targets(gains, level), _flips(gains), level)
    contrast, grounds = resampled
    [found] = p_values([(contrast, SIGN_OF_A_GAIN[contest.better])], level / 2)
    # The side that the table shows as ahead must be the one that the samples favour.
    p_value = min(1.0, 2 * (found.gain if lead > 0 else found.loss)) if lead else 1.0
    return _uncorrected(pair, lead, grounds, p_value, contrast.permutation_count, level)


def _across_tests(
    pair: tuple[str, str], contests: Sequence[Contest], level: float
) -> VariantDifference:
    """A sign test, since tests share no scale. A target is one unit, however many tests have it."""
    by_target: dict[str, float] = defaultdict(float)
    for contest in contests:
        for target, sign in zip(_shared(contest), np.sign(_gains(contest, pair)), strict=True):
            by_target[contest.renamed.get(target, target)] += sign
    gains = np.array([by_target[each] for each in sorted(by_target)])
    p_value = _by_targets(gains, level)
    return _uncorrected(pair, float(gains.sum()), "targets", p_value, _flips(gains), level)


def _uncorrected(
    pair: tuple[str, str], lead: float, grounds: str, p_value: float, possible: float, level: float
) -> VariantDifference:
    """`lead` is that of the second variant, and `possible` the number of permutations."""
    ahead, behind = reversed(pair) if lead > 0 else pair
    finding: Significance = "too few to tell" if 2 / possible > level else "within noise"
    return VariantDifference(ahead, behind, abs(lead), grounds, p_value, finding)


def _flips(gains: Numbers) -> int:
    return permutation_count(min(len(gains), _BUNDLES), paired=True)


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


def _corrected(standings: list[Standing], false_alarm: float) -> list[Standing]:
    """Correct the p-values by Holm's method, which holds under any dependence."""
    found = [each for s in standings for test in s.tests for each in test.differences]
    found += [each for s in standings for each in s.across_tests]
    alone = np.array([each.p_value for each in found])
    order = np.argsort(alone, kind="stable")
    together = np.empty(len(alone))
    together[order] = np.maximum.accumulate(alone[order] * np.arange(len(alone), 0, -1))
    corrected = dict(zip(alone.tolist(), np.minimum(together, 1).tolist(), strict=True))

    def judged(difference: VariantDifference) -> VariantDifference:
        p_value = corrected[difference.p_value]
        finding = "real" if p_value <= false_alarm else difference.finding
        return replace(difference, p_value=p_value, finding=finding)

    return [
        replace(
            each,
            tests=[replace(t, differences=[*map(judged, t.differences)]) for t in each.tests],
            across_tests=[*map(judged, each.across_tests)],
        )
        for each in standings
    ]
