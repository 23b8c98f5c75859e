"""A value with its standard error, and whether it lies within a tolerance of a reference."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from benchwarden.science.bounds import Bounds
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.measure import Measure
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling import t_test
from benchwarden.science.resampling.batches import standard_error
from benchwarden.science.resampling.bootstrap import random_halves
from benchwarden.science.resampling.statistic import Choices, Summed, statistic
from benchwarden.science.resampling.units import Units

Agreement = Literal["within", "beyond", "undecided"]

_MOST_UNITS = 250
_RULED_OUT = 0.025
"""The one-sided error rate for calling a value within its tolerance, as in a comparison."""


class Estimate(NamedTuple):
    value: float
    error: float
    units: int
    """The number of independent units that the error is estimated from."""
    of_all_hits: float | None = None
    """The value if all units were hits. None unless each unit is a hit or a miss."""
    may_be_constant: bool = False
    """Whether the units are all 0 or all 1, as those of a conserved quantity would be."""

    def agreement(self, reference: float, tolerance: float, rate: float) -> Agreement:
        """A true value at the tolerance's edge is `beyond` at the rate, and `within` in 2.5%."""
        edges = reference - tolerance, reference + tolerance
        if not Bounds(at_most=tolerance).met_by(abs(self.value - reference), reference):
            way = 1 if self.value > reference else -1
            p_value = sum(self._p_value(edge, way) for edge in edges)
            return "beyond" if p_value <= rate else "undecided"
        is_exact = not (self.error or self.of_all_hits)
        if is_exact or (self.may_be_constant and self.value == reference):
            return "within"
        p_value = max(self._p_value(edges[0], 1), self._p_value(edges[1], -1))
        return "within" if p_value <= _RULED_OUT else "undecided"

    def times_as_many(self, reference: float, tolerance: float) -> float:
        """The factor by which the units must grow for the edge to be four standard errors away."""
        error = self.error
        if self.of_all_hits:
            error = max(error, math.sqrt(self.of_all_hits * tolerance / self.units) / 2)
        room = max(abs(tolerance - abs(self.value - reference)), min(tolerance, error))
        return min(max(4 * error / room, 1.25), 1e3) ** 2 if room else 4

    def _p_value(self, truth: float, way: int) -> float:
        """The probability of a value this far or farther from `truth` in the direction `way`."""
        if self.of_all_hits:
            hits = round(self.units * self.value / self.of_all_hits)
            share = truth / self.of_all_hits
            if way < 0:
                hits, share = self.units - hits, 1 - share
            return _binomial_tail(hits, self.units, share)
        freedom = min(self.units, _MOST_UNITS) - 1
        return t_test.MeanDifference(self.value - truth, self.error, freedom).p_value(way)


def estimate_from_units(measure: Measure, units: Units) -> Estimate:
    """Estimate by the jackknife, or by random halves where it fails, as for a median."""
    value, bundles = measure(units), units.bundled(_MOST_UNITS)
    of, count = statistic(measure, bundles), bundles.count
    if not isinstance(of, Summed):
        half = (count + 1) // 2
        error = _standard_deviation(of(random_halves(count))) * math.sqrt(half / (count - half))
        # Only the few samples near a quantile carry information on its noise.
        return Estimate(value, error, min(count, round(2 * math.sqrt(count))))
    error = _standard_deviation(of(Choices(~np.eye(count, dtype=np.bool_)))) * math.sqrt(count - 1)
    found = Estimate(value, error, units.count)
    is_counted = measure.name in ("mean", "fraction", "count", "classified", "accuracy")
    if not (is_counted and of.sums.is_share and of.rows <= units.count):
        return found
    return found._replace(
        of_all_hits=units.count if measure.name == "count" else 1,
        may_be_constant=measure.name == "mean" and value in (0, 1),
    )


def estimate_from_batches(whole: float, batches: Sequence[float]) -> Estimate:
    found = Estimate(whole, standard_error(whole, batches), len(batches))
    if set(batches) <= {0, 1} and math.isclose(whole, sum(batches) / len(batches)):
        return found._replace(of_all_hits=1, may_be_constant=whole in (0, 1))
    return found


def estimate_from_draws(value: float, draws: Numbers, units: int) -> Estimate:
    return Estimate(value, _standard_deviation(draws), units)


def _standard_deviation(values: Numbers) -> float:
    known = values[np.isfinite(values)]
    if len(known) < 0.9 * len(values):
        raise Undefined("it has no value on a part of the samples. Raise `samples`")
    scale = scale_of(known)
    spread = float((known / scale).std())
    return scale * spread if spread > 1e-14 else 0.0


def _binomial_tail(hits: int, trials: int, share: float) -> float:
    """The probability of so many hits or more. `share` is clipped to between 0 and 1."""
    if not 0 < share < 1:
        return float(share >= 1)
    counts = np.arange(trials + 1)
    ways = np.append(0, np.cumsum(np.log(trials - counts[:-1]) - np.log(counts[1:])))
    logs = ways + counts * math.log(share) + (trials - counts) * math.log1p(-share)
    return float(np.exp(logs[hits:]).sum())
