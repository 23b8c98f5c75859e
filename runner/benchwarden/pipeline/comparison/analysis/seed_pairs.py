"""Samples of two sides that had the same seed, and whether to test them as pairs."""

import math
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np

from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.sides import Side, labels_in
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.frame import Numbers
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling.shifts import NEGLIGIBLE
from benchwarden.science.resampling.t_test import critical
from benchwarden.science.resampling.units import Ids, Units

Sides = tuple[Units, Units]

_SUSPECTED_OPPOSITE = -1.7
_MOST_FREEDOM = 60
_FAR_APART, _PLENTY = 6, 32


class Link(Enum):
    """How the two samples of a pair are related."""

    NONE = auto()
    """Nothing is gained by testing them as pairs."""
    EQUAL = auto()
    """They differ by rounding at most, of which a paired test would make a regression."""
    ALIKE = auto()
    OPPOSITE = auto()
    """As when the head uses 1 - u for a random u. An unpaired test would raise false alarms."""
    PERHAPS_OPPOSITE = auto()


def seeds_of(side: Side, cell: Cell, units: Units) -> Ids | None:
    """The seed of each unit. Rows that a script made without samples go by their number."""
    if not (seeds := side.seeds.get(cell, {})) and not side.is_linked:
        return None
    return np.array([seeds.get(number, -1 - number) for number in units.sample_numbers().tolist()])


def matched(sides: tuple[Side, Side], cell: Cell, units: Sides) -> Sides | None:
    """The samples whose seeds both sides have, in the head's order. None if most have no match."""
    base, head = (seeds_of(side, cell, own) for side, own in zip(sides, units, strict=True))
    if base is None or head is None:
        return None
    _, of_base, of_head = np.intersect1d(base, head, return_indices=True)
    if 2 * len(of_head) <= min(len(base), len(head)):
        return None
    order = np.argsort(of_head)
    return units[0].chosen(of_base[order]), units[1].chosen(of_head[order])


def link_of(pairs: Sides, columns: Iterable[str]) -> Link:
    """Judge the link by the samples' means of the columns."""
    means = [both for name in columns if (both := _means(pairs, name)) is not None]
    if all(np.abs(both[1] - both[0]).max() <= NEGLIGIBLE * both.std() for both in means):
        return Link.EQUAL
    if (freedom := pairs[0].count - 2) < 1:
        return Link.NONE
    scores = [_t_of_correlation(both, freedom) for both in means]
    clear = critical(min(freedom, _MOST_FREEDOM))
    if max(scores) > clear:
        return Link.NONE if any(map(_are_far_apart, means)) else Link.ALIKE
    if min(scores) < -clear:
        return Link.OPPOSITE
    return Link.PERHAPS_OPPOSITE if min(scores) < _SUSPECTED_OPPOSITE else Link.NONE


def _means(pairs: Sides, name: str) -> Numbers | None:
    """Each sample's mean, with a row for each side. Text counts as its rank in the alphabet."""
    try:
        values = np.concatenate([side.numbers(name) for side in pairs])
    except UserError:
        try:
            labels = np.concatenate([labels_in(side, name) for side in pairs])
        except UserError:
            return None
        values = np.unique(labels, return_inverse=True)[1].astype(float)
    unit = np.append(pairs[0].unit, pairs[1].unit + pairs[0].count)
    means: Numbers = np.bincount(unit, values / scale_of(values)) / np.bincount(unit)
    return means.reshape(2, -1)


def _are_far_apart(both: Numbers) -> bool:
    """However large a shift is, n pairs give no p-value below 2⁻ⁿ, and two groups do."""
    error = math.sqrt(both.var(axis=1, ddof=1).sum() / both.shape[1])
    is_few = both.shape[1] < _PLENTY
    return is_few and abs(float(both[1].mean() - both[0].mean())) > _FAR_APART * error


def _t_of_correlation(both: Numbers, freedom: int) -> float:
    if not np.ptp(both, axis=1).all():
        return 0.0
    r = float(np.corrcoef(both).flat[1])
    return r * math.sqrt(freedom / max(1 - r * r, 1e-300))
