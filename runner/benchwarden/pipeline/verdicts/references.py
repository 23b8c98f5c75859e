"""Whether a value agrees with its reference, allowing for the errors of both."""

import math
from typing import NamedTuple

from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.metric_values import Measurer, Reading
from benchwarden.pipeline.verdicts.noise import UNKNOWN, Noise, NoiseEstimator
from benchwarden.result.phrases import short
from benchwarden.result.state import Outcome
from benchwarden.science.bounds import Bounds
from benchwarden.words import counted, figure

_FEWEST_UNITS = 3
"""Two samples say so little about their noise that it would explain almost any distance."""


class Agreement(NamedTuple):
    outcome: Outcome
    allowed: float
    """The tolerance, or without one the distance that the errors explain."""
    problem: str | None = None
    """Why it is undecided."""


class References:
    def __init__(self, measurer: Measurer, noise: NoiseEstimator, rate: float):
        """All values that must agree with a reference share the false-alarm `rate`."""
        judged = (each for each in measurer.metrics.values() if each.must_agree)
        self._rate = rate / max(1, sum(len(list(measurer.cells(metric))) for metric in judged))
        self._noise = noise

    def judge(
        self, metric: Metric, cell: Cell, members: list[str], reading: Reading, tolerance: float
    ) -> Agreement:
        if reading.value is None or (reference := reading.reference) is None:
            outcome = Outcome.UNDECIDED if reading.by_chance else Outcome.MISSING
            return Agreement(outcome, tolerance, reading.problem)
        try:
            noise = self._noise.of(metric, cell, members)
        except UNKNOWN as why:
            return Agreement(Outcome.UNDECIDED, tolerance, f"its noise is unknown: {why}")
        if not metric.tolerance:
            margin = noise.estimate.margin(reference, self._rate)
            if self._noise.is_noisy(metric) and _cannot_miss(noise, reference, margin):
                few = f"{counted(noise.size, noise.unit)} could not show any disagreement"
                return Agreement(Outcome.UNDECIDED, tolerance, f"{few}. Use at least 10")
            is_met = Bounds(at_most=margin).met_by(reading.value, reference)
            if is_met and _is_all_noise(noise, reference):
                far = "it is off by more than the reference's size, which only its noise excuses"
                return Agreement(Outcome.UNDECIDED, tolerance, f"{far}. Give it a `tolerance`")
            return Agreement(Outcome.MET if is_met else Outcome.MISSED, margin)
        found = noise.estimate.agreement(reference, tolerance, self._rate)
        if found == "undecided":
            return Agreement(Outcome.UNDECIDED, tolerance, _why_open(noise, reference, tolerance))
        return Agreement(Outcome.MET if found == "within" else Outcome.MISSED, tolerance)


def _cannot_miss(noise: Noise, reference: float, margin: float) -> bool:
    """Whether the noise would explain any distance, as that of a few hits and misses does."""
    if noise.size < _FEWEST_UNITS:
        return True
    most = None if noise.estimate.may_be_constant else noise.estimate.of_all_hits
    return most is not None and margin > 0.999 * max(reference, most - reference)


def _is_all_noise(noise: Noise, reference: float) -> bool:
    """A run that blows up has an error so large that it would explain any value."""
    estimate = noise.estimate
    is_far = abs(estimate.value - reference) > abs(reference) > 10 * estimate.reference_error
    return is_far and not estimate.of_all_hits


def _why_open(noise: Noise, reference: float, tolerance: float) -> str:
    estimate, unit, count, _ = noise
    is_known = math.isinf(estimate.reference_units)
    shown = f"{reference:.15g}" if is_known else figure(reference, estimate.value)
    question = f"whether it is within {figure(tolerance)} of {shown}"
    if (times := estimate.times_as_many(reference, tolerance)) is None:
        uncertainty = figure(estimate.reference_error)
        return f"the reference's uncertainty of {uncertainty} leaves open {question}"
    needed = math.ceil(count * times)
    more = f"`samples: {needed}`" if unit == "sample" else f"About {counted(needed, unit)}"
    error = estimate.combined_error
    said = f"with a standard error of {short(error, 0)}, " if error else ""
    return f"{said}{counted(count, unit)} cannot tell {question}. {more} would do"
