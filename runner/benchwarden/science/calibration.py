"""Cutoffs that a whole test misses at a stated rate, from many simulated runs of healthy code.

The runs come in groups of RUNS, called replicates. A replicate is one plausible true distribution,
drawn from the posterior given the few real runs. Both draws of a simulated run share a replicate.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers

RUNS = 32
ROUNDING = 1e-6
"""How far another processor may move a value, as a share of it."""
CAUGHT = 0.9
"""How often the loss that is stated for a cutoff is caught."""

_NEAR_ZERO = 1e-12
_FEWEST_REPLICATES, _MOST_REPLICATES = 128, 8192
_MOST_VALUES = 30_000_000
_MISSES_PER_CUTOFF = 24
# Whatever the rate allows, no cutoff is missed in more first draws than this.
_MOST_MISSES = 0.1

Ranks = NDArray[np.int32]


class CutoffCheck(NamedTuple):
    """One side of one metric of one target."""

    values: Numbers
    """The value in each simulated run, signed so that higher is better. NaN is a miss."""
    second_draw: bool = True
    excusable: tuple[str, str] | None = None
    """Its variant and target, if `allowed_misses` covers it."""
    side_of: Hashable = None
    """A key that both bounds of a value share, since too high and then too low is two misses."""


class Rates(NamedTuple):
    """How often each outcome happens in runs of healthy code."""

    red: float
    undefined: float
    """The share of runs that fail because a value is missing, whatever the cutoffs."""
    second_draw: float


def replicates_needed(rate: float, checks: int, second_draw: bool) -> int:
    """The number of replicates that gives each cutoff enough simulated runs beyond it."""
    each = rate / max(1, checks)
    wanted = _MISSES_PER_CUTOFF / (math.sqrt(each) if second_draw else each)
    affordable = min(wanted, _MOST_VALUES / max(1, checks)) / RUNS
    return int(min(max(affordable, _FEWEST_REPLICATES), _MOST_REPLICATES))


def choose(
    checks: Sequence[CutoffCheck], allowed: Mapping[str, int], rate: float
) -> tuple[list[float], Rates]:
    """The strictest cutoffs within the rate that are all missed equally often.

    `allowed` is how many targets of each variant may miss.
    """
    total = len(checks[0].values)
    most = int(total * _MOST_MISSES)
    worst = [np.sort(check.values[~np.isnan(check.values)])[: most + 1].copy() for check in checks]
    sides: dict[Hashable, list[int]] = {}
    for at, check in enumerate(checks):
        sides.setdefault(check.side_of or at, []).append(at)
    judged = [checks[each[0]] for each in sides.values()]
    ranks = [
        np.min([_ranks(checks[at].values, worst[at]) for at in each], axis=0)
        for each in sides.values()
    ]
    open_sides = [sum(worst[at][0] < worst[at][-1] for at in each) for each in sides.values()]

    def missed(shifts: range) -> Numbers:
        """The share of failed runs, by how many simulated values lie beyond each cutoff."""
        found = (_failing_rank(judged, ranks, allowed, shift, most + 1) for shift in shifts)
        counts = np.sum([np.bincount(each.ravel(), minlength=most + 2) for each in found], axis=0)
        shares: Numbers = counts.cumsum()[: most + 1] / (total * len(shifts))
        return shares

    beyond = np.arange(most + 1)
    # A cutoff that m simulated values miss has a true miss count of m + 1, on average.
    unseen = sum(
        2 * (beyond + 1) * (count / total) ** 2 if check.second_draw else count / total
        for check, count in zip(judged, open_sides, strict=True)
        if not (check.excusable and allowed[check.excusable[0]])
    )
    twice = missed(range(1, RUNS // 2))
    red, undefined = twice + unseen, float(twice[0])
    rank = max(0, int((red <= max(rate, undefined + rate / 2)).sum()) - 1)
    redrawn = missed(range(1))[rank] if any(check.second_draw for check in checks) else 0
    cutoffs = [float(each[min(rank, len(each) - 1)]) for each in worst]
    return cutoffs, Rates(float(red[rank]), undefined, float(redrawn))


def _ranks(values: Numbers, worst: Numbers) -> Ranks:
    """How many values are as bad as each, or worse. A value at the cutoff passes."""
    ranks = np.where(values < worst[-1], np.searchsorted(worst, values, side="right"), len(values))
    return np.where(np.isnan(values), 0, ranks).astype(np.int32).reshape(-1, RUNS)


def _failing_rank(
    checks: Sequence[CutoffCheck],
    ranks: list[Ranks],
    allowed: Mapping[str, int],
    shift: int,
    never: int,
) -> Ranks:
    """For each run, the cutoff rank from which it fails. Another run is its second draw."""
    red = np.full_like(ranks[0], never)
    later = np.roll(np.arange(RUNS), shift)
    targets: dict[str, dict[str, Ranks]] = {}
    for check, first in zip(checks, ranks, strict=True):
        both = np.maximum(first, first[:, later]) if check.second_draw else first
        if check.excusable and allowed[check.excusable[0]]:
            variant, target = check.excusable
            of_variant = targets.setdefault(variant, {})
            of_variant[target] = np.minimum(both, of_variant.get(target, both))
            both = np.where(first[:, later] == 0, both, never)  # a missing value always counts
        np.minimum(red, both, out=red)
    for variant, of_variant in targets.items():
        if len(of_variant) > (spare := allowed[variant]):
            np.minimum(red, np.partition(list(of_variant.values()), spare, axis=0)[spare], out=red)
    return red


def room_for_rounding(value: float, is_constant: bool) -> float:
    """The margin for rounding. The last digit of a printed constant such as -9.123 may differ."""
    room = ROUNDING * abs(value)
    if not is_constant:
        return room
    _, digits, place = Decimal(f"{value:.12g}").normalize().as_tuple()
    is_printed = len(digits) > 2 and int(place) < 0
    return max(room, _NEAR_ZERO, 10.0 ** int(place) if is_printed else 0)


def rounded_down(cutoff: float, healthy: float) -> float:
    """Round to few digits, by at most a twentieth of the cutoff's distance from `healthy`."""
    if healthy <= cutoff:
        return cutoff
    step = Decimal(10) ** math.floor(math.log10((healthy - cutoff) / 20))
    return float((Decimal(repr(cutoff)) / step).to_integral_value(ROUND_FLOOR) * step)


def loss_caught(check: CutoffCheck, cutoff: float) -> float:
    """By how much all values must fall for the cutoff to be missed nine times in ten."""
    each_draw = math.sqrt(CAUGHT) if check.second_draw else CAUGHT
    return float(np.quantile(check.values[~np.isnan(check.values)], each_draw)) - cutoff
