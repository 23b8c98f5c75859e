"""A permutation test of many contrasts at once, with one error rate for them all.

Each arrangement is scored by its most extreme contrast (Westfall and Young's smallest p), so
metrics that move together cost no more than one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.contrasts import Contrast, standard_changes

_SCREEN = 256
_SECOND_SCREEN = 10_000
_MOST_ARRANGEMENTS = 20_000
"""Unless the rate cannot be reached with so few."""
_MOST_VALUES = 10_000_000
_TIE = 1e-9


class PValues(NamedTuple):
    """Of so extreme a change if nothing had changed."""

    alone: float
    """Of this loss in this contrast."""
    loss: float
    gain: float
    """These two in any of the contrasts: they are to be held against the error rate."""


def p_values(contrasts: Sequence[tuple[Contrast, int]], rate: float) -> list[PValues]:
    """Each contrast comes with the sign of a gain. The result is as fine as `rate` needs."""
    if not contrasts:
        return []
    affordable = min(_MOST_ARRANGEMENTS, _MOST_VALUES // len(contrasts))
    full = math.ceil(max(2 / rate, min(affordable, max(10 / rate, 1000))))
    # Most data are soon seen to be far from the rate, and a tiny rate makes the full count dear.
    for count in (_SCREEN, _SECOND_SCREEN)[: 1 + (full > _MOST_ARRANGEMENTS)]:
        rough = _p_values(contrasts, count)
        if all(min(each.loss, each.gain) > max(0.05 * _SCREEN / count, 3 * rate) for each in rough):
            return rough
    return _p_values(contrasts, full)


def chance_margin(contrast: Contrast) -> float:
    """The change that mixing the sides' samples stays within 19 times in 20."""
    base, head = contrast.permuted(_SCREEN)
    return float(np.quantile(np.nan_to_num(np.abs(head - base)), 0.95))


def _p_values(contrasts: Sequence[tuple[Contrast, int]], count: int) -> list[PValues]:
    extremes = np.full((2, count), -np.inf)
    observed = []
    for contrast, sign in contrasts:
        scores = _scores(-sign * standard_changes(contrast, count))
        np.maximum(extremes, scores, out=extremes)
        observed.append(scores[:, 0].tolist())
    extremes.sort(axis=1)

    def beyond(side: int, score: float) -> float:
        return 1 - int(np.searchsorted(extremes[side], score - _TIE)) / count

    return [
        PValues(-math.floor(loss) / count, beyond(0, loss), beyond(1, gain))
        for loss, gain in observed
    ]


def _scores(losses: Numbers) -> Numbers:
    """For a loss and for a gain: less the number of arrangements that are as extreme.

    With many contrasts, many arrangements are the most extreme of one. The size of the change,
    as a fraction that is added, tells those apart.
    """
    order = np.argsort(losses)
    ordered = losses[order]
    as_large, as_small = np.empty((2, len(losses)))
    as_large[order] = len(losses) - np.searchsorted(ordered, ordered - _TIE)
    as_small[order] = np.searchsorted(ordered, ordered + _TIE)
    size = losses / (1 + np.abs(losses)) / 2
    return np.stack([0.5 + size - as_large, 0.5 - size - as_small])
