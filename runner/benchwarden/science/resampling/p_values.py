"""A permutation test of many contrasts at once, with one error rate for them all.

Each permutation is scored by its most extreme contrast (Westfall and Young's minimum p), so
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
_MOST_PERMUTATIONS = 20_000
"""This limit is exceeded only if the error rate cannot be reached within it."""
_MOST_VALUES = 10_000_000
_TIE = 1e-9


class PValues(NamedTuple):
    """One-sided p-values. `loss` and `gain` are corrected for testing all the contrasts."""

    alone: float
    """The uncorrected p-value of a loss."""
    loss: float
    gain: float


def p_values(contrasts: Sequence[tuple[Contrast, int]], rate: float) -> list[PValues]:
    """Each contrast comes with the sign of a gain. The result is as precise as `rate` needs."""
    if not contrasts:
        return []
    affordable = min(_MOST_PERMUTATIONS, _MOST_VALUES // len(contrasts))
    full = math.ceil(max(2 / rate, min(affordable, max(10 / rate, 1000))))
    # A few permutations usually show that no p-value is near the rate, which saves the rest.
    for count in (_SCREEN, _SECOND_SCREEN)[: 1 + (full > _MOST_PERMUTATIONS)]:
        rough = _p_values(contrasts, count)
        if all(min(each.loss, each.gain) > max(0.05 * _SCREEN / count, 3 * rate) for each in rough):
            return rough
    return _p_values(contrasts, full)


def chance_margin(contrast: Contrast) -> float:
    """The change that 95% of the permutations stay within."""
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
    """Score each permutation, for a loss and for a gain, by minus the number that are as extreme.

    With many contrasts, many permutations are the most extreme for one of them. The size of the
    change is added as a fraction to break those ties.
    """
    order = np.argsort(losses)
    ordered = losses[order]
    as_large, as_small = np.empty((2, len(losses)))
    as_large[order] = len(losses) - np.searchsorted(ordered, ordered - _TIE)
    as_small[order] = np.searchsorted(ordered, ordered + _TIE)
    size = losses / (1 + np.abs(losses)) / 2
    return np.stack([0.5 + size - as_large, 0.5 - size - as_small])
