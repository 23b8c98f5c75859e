"""The noise of a number that a script records, estimated from disjoint batches of samples."""

import math
from collections.abc import Sequence

import numpy as np

from benchwarden.science.frame import Arrays, Numbers
from benchwarden.science.measures.measure import bind
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling.bootstrap import BootstrapDraws
from benchwarden.science.resampling.contrasts import Sampled
from benchwarden.science.resampling.units import Units

FEWEST_BATCHES = 3
MOST_BATCHES = 16
"""Each batch costs a run of the scripts, and more would add little power."""

MEAN = bind("mean", {"column": "value"})

_ROUNDING = 1e-9
_CLEAR = 6  # standard errors


def batch_counts(samples: int) -> dict[int, int]:
    """The sizes of batch to try, the smallest first, each with the number of batches."""
    if samples < FEWEST_BATCHES:
        return {}
    most = samples // math.ceil(samples / MOST_BATCHES)
    counts: dict[int, int] = {}
    for halvings in range(most.bit_length()):
        count = max(most >> halvings, FEWEST_BATCHES)
        counts.setdefault(samples // count, count)
    return counts


def is_degenerate(whole: float, batches: Sequence[float]) -> bool:
    """Whether all batches give one value that is not the whole's, as a spread of 0 would be."""
    rounding = _ROUNDING * abs(whole)
    return max(batches) - min(batches) <= rounding < abs(whole - batches[0])


def standard_error(whole: float, batches: Sequence[float]) -> float:
    values = np.array(batches)
    return _error(values) * _widening(whole, values)


def shows_the_change(wholes: Sequence[float], batches: Sequence[Sequence[float]]) -> bool:
    """False if the number moved far more than its batches did, so that they cannot judge it."""
    base, head = map(np.array, batches)
    change = wholes[1] - wholes[0]
    shown = float(head.mean() - base.mean()) * math.copysign(1, change)
    noise = _CLEAR * math.hypot(_error(base), _error(head)) + _ROUNDING * max(map(abs, wholes))
    widening = min(map(_widening, wholes, (base, head)))
    # A script's own random numbers make it as noisy as one batch.
    explained = max(widening, 0.7 * math.sqrt(len(base))) * (noise + 3 * max(shown, 0))
    return shown > noise or abs(change) <= explained


class Batched(Sampled):
    """A contrast that reports the values of all samples, but permutes the batches' values."""

    def __init__(
        self,
        wholes: Sequence[float],
        batches: Sequence[Sequence[float]],
        size: int,
        reference: float | None,
    ):
        """Each batch has `size` samples."""
        count = min(map(len, batches))
        values = np.array([each[:count] for each in batches])
        if not np.allclose(values.mean(axis=1), wholes, rtol=_ROUNDING, atol=0):
            # Both sides get the same scale and shift, which leaves the test exact.
            widening = np.mean(list(map(_widening, wholes, values)))
            values = np.mean(wholes) + widening * (values - values.mean())
        base, head = (Units.of(Arrays({"value": each}), np.arange(count)) for each in values)
        # A script may mix the targets, so all its numbers share their permutations.
        super().__init__(MEAN, reference, (base, head), stratum=0)
        self._wholes, self.size = wholes, count * size
        self.base, self.head = (w if reference is None else abs(w - reference) for w in wholes)

    def _side_draws(self, at: int, conservative: bool) -> BootstrapDraws:
        shift = self._wholes[at] - self._measured[at]
        return BootstrapDraws(*(drawn + shift for drawn in super()._side_draws(at, conservative)))


def _error(values: Numbers) -> float:
    scale = scale_of(values)
    return scale * float((values / scale).std(ddof=1)) / math.sqrt(len(values))


def _widening(whole: float, values: Numbers) -> float:
    """How many times noisier than the batches' mean the number is taken to be.

    The gap between the two tells a mean (1) from a minimum, and from a sum (the batches' count).
    """
    gap, error = abs(whole - float(values.mean())) / 2, _error(values)
    if gap <= max(error, _ROUNDING * abs(whole)):
        return 1
    return len(values) if gap >= error * len(values) else gap / error
