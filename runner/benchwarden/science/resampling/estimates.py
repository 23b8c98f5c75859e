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
from benchwarden.science.resampling.bootstrap import SLOW_DRAWS, random_halves
from benchwarden.science.resampling.series import inefficiency
from benchwarden.science.resampling.statistic import Choices, Summed, statistic
from benchwarden.science.resampling.units import Units

Agreement = Literal["within", "beyond", "undecided"]

_MOST_UNITS = 250
_NODES = np.linspace(-4, 4, 33)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
"""A standard normal distribution, for averaging over the error of a reference."""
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
    reference_error: float = 0.0
    """The standard error of the reference that the value is compared with."""
    reference_units: float = math.inf

    @property
    def combined_error(self) -> float:
        return math.hypot(self.error, self.reference_error)

    def agreement(self, reference: float, tolerance: float, rate: float) -> Agreement:
        """A true value at the tolerance's edge is `beyond` at the rate, and `within` in 2.5%."""
        edges = reference - tolerance, reference + tolerance
        if not Bounds(at_most=tolerance).met_by(abs(self.value - reference), reference):
            way = 1 if self.value > reference else -1
            p_value = sum(self._p_value(edge, way) for edge in edges)
            return "beyond" if p_value <= rate else "undecided"
        is_constant = self.may_be_constant and self.value == reference
        if not self.reference_error and (is_constant or not (self.error or self.of_all_hits)):
            return "within"
        p_value = max(self._p_value(edges[0], 1), self._p_value(edges[1], -1))
        return "within" if p_value <= _RULED_OUT else "undecided"

    def margin(self, reference: float, rate: float) -> float:
        """The largest distance from the reference, on the value's side, that noise explains."""
        way = 1 if self.value > reference or self.value == reference == 0 else -1

        def is_beyond(distance: float) -> bool:
            moved = self._replace(value=reference + way * distance)
            return moved.agreement(reference, 0, rate) == "beyond"

        if not (high := self.of_all_hits or self.combined_error):
            return 0.0
        while not (self.of_all_hits or is_beyond(high)) and math.isfinite(2 * high):
            high *= 2
        low = 0.0
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (low, middle) if is_beyond(middle) else (middle, high)
        return low

    def times_as_many(self, reference: float, tolerance: float) -> float | None:
        """The factor by which the units must grow for the edge to be four standard errors away.

        None if the uncertainty of a known value is in the way, which no units lessen.
        """
        error = self.error if math.isinf(self.reference_units) else self.combined_error
        if self.of_all_hits:
            error = max(error, math.sqrt(self.of_all_hits * tolerance / self.units) / 2)
        room = max(abs(tolerance - abs(self.value - reference)), min(tolerance, error))
        if math.isinf(self.reference_units) and self.reference_error:
            if room <= 3 * self.reference_error or not error:
                return None
            room = math.sqrt(room**2 - (3 * self.reference_error) ** 2)
        return min(max(4 * error / room, 1.25), 1e3) ** 2 if room else 4

    def _p_value(self, truth: float, way: int) -> float:
        """The probability of a value this far or farther from `truth` in the direction `way`."""
        if self.of_all_hits:
            hits = round(self.units * self.value / self.of_all_hits)
            nodes, weights = (_NODES, _WEIGHTS) if self.reference_error else (np.zeros(1), [1.0])
            shares = (truth + nodes * self.reference_error) / self.of_all_hits
            if way < 0:
                hits, shares = self.units - hits, 1 - shares
            return float(np.dot([_binomial_tail(hits, self.units, s) for s in shares], weights))
        error = self.combined_error
        return t_test.MeanDifference(self.value - truth, error, self._freedom).p_value(way)

    @property
    def _freedom(self) -> int:
        """The degrees of freedom of the combined error, by Welch and Satterthwaite."""
        parts = (self.error, self.units), (self.reference_error, self.reference_units)
        inverse = sum((e / self.combined_error) ** 4 / (units - 1) for e, units in parts if e)
        return round(1 / max(inverse, 1 / (_MOST_UNITS - 1)))


def estimate_from_units(measure: Measure, units: Units, halves: int = SLOW_DRAWS) -> Estimate:
    """Estimate by the jackknife, or by random `halves` where it fails, as for a median."""
    value, bundles = measure(units), units.bundled(_MOST_UNITS)
    of, count = statistic(measure.signed, bundles), bundles.count
    if not isinstance(of, Summed):
        half, drawn = (count + 1) // 2, Choices(random_halves(count).times[:, :halves])
        error = _standard_deviation(of(drawn)) * math.sqrt(half / (count - half))
        # Only the few samples near a quantile carry information on its noise.
        return Estimate(value, error, min(count, round(2 * math.sqrt(count))))
    error = _standard_deviation(_jackknife(of)) * math.sqrt(count - 1)
    found = Estimate(value, error, units.count)
    is_counted = measure.name in ("mean", "fraction", "count", "classified", "accuracy")
    if not (is_counted and of.sums.is_share and of.rows <= units.count):
        return found
    return found._replace(
        of_all_hits=units.count if measure.name == "count" else 1,
        may_be_constant=measure.name == "mean" and value in (0, 1),
    )


def estimate_from_series(measure: Measure, blocks: Units, halves: int = SLOW_DRAWS) -> Estimate:
    """Few long blocks give a rough error. Short ones, corrected for their correlation, a finer."""
    if blocks.count < _MOST_UNITS:
        short = blocks.divided(-(-_MOST_UNITS // blocks.count))
        of = statistic(measure.signed, short)
        if isinstance(of, Summed) and np.isfinite(values := _jackknife(of)).all():
            error = _standard_deviation(values) * math.sqrt(
                (short.count - 1) * inefficiency(values)
            )
            return Estimate(measure(blocks), error, min(2 * blocks.count, short.count))
    return estimate_from_units(measure, blocks, halves)


def _jackknife(of: Summed) -> Numbers:
    """The values without each unit in turn."""
    return of(Choices(~np.eye(of.of_units.shape[1], dtype=np.bool_)))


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
