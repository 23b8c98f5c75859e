"""Chooses a test's cutoffs from forecasts, and estimates the loss that each can catch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from benchwarden.definitions.cutoffs.table import Side as Bound
from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.calibration.forecasts import Forecast
from benchwarden.result.comparison import Change
from benchwarden.result.model import ALL
from benchwarden.result.phrases import subject
from benchwarden.science import calibration
from benchwarden.science.bounds import Bounds
from benchwarden.science.calibration import ROUNDING, CutoffCheck, Rates
from benchwarden.science.printed_digits import is_rounding
from benchwarden.words import figure

_SIGNS: dict[Bound, int] = {"at_least": 1, "at_most": -1}
# Aim below the requested rate, since its estimate has an error of its own.
_AIM = 0.75


class Cutoff(NamedTuple):
    forecast: Forecast
    bound: Bound
    healthy: float | None = None
    """The value of a typical run. None if no run gave one."""
    value: float | None = None
    """The cutoff. None if no cutoff could ever be missed."""
    loss: float | None = None
    """The smallest loss that is caught nine times in ten. None if only a collapse is."""
    is_constant: bool = False


@dataclass(frozen=True)
class Calibration:
    cutoffs: list[Cutoff]
    rates: Rates | None
    """The estimated rates. None if nothing is random."""
    allowed: dict[str, int]
    """How many targets of each variant may miss."""


def set_cutoffs(test: Definition, forecasts: Sequence[Forecast], rate: float) -> Calibration:
    every = [Cutoff(forecast, bound) for forecast in forecasts for bound in forecast.bounds]
    lacking = [each for each in every if np.isnan(each.forecast.measured).all()]
    known = [each for each in every if not np.isnan(each.forecast.measured).all()]
    known = [each for each in known if not _has_tolerance_for_cutoff(test, each.forecast)]
    checks = [_check(each) for each in known]
    allowed, rates = _allowed(test, known), None
    while True:
        if test.is_exact or not checks:
            found = [float(np.nanmin(check.values)) for check in checks]
        else:
            found, rates = calibration.choose(checks, allowed, _AIM * rate)
        cutoffs = list(map(partial(_finished, test), known, checks, found))
        # A percentage in `allowed_misses` counts only the targets that end up with a cutoff.
        left = _allowed(test, [each for each in cutoffs if each.value is not None])
        fewer = {variant: min(count, left.get(variant, 0)) for variant, count in allowed.items()}
        if fewer == allowed:
            return Calibration(cutoffs + lacking, rates, allowed)
        allowed = fewer


def far_from_reference(test: Definition, forecasts: Sequence[Forecast]) -> Iterator[str]:
    """Describe each value that a typical run has beyond the tolerance around its reference."""
    for each in forecasts:
        tolerance, reference = each.metric.tolerance, each.reference
        if tolerance and reference is not None and not np.isnan(each.measured).all():
            typical = float(np.nanmedian(each.measured))
            distance, allowed = abs(typical - reference), tolerance.of(reference)
            is_near = Bounds(at_most=allowed).met_by(distance, reference)
            is_near |= bool(allowed) and is_rounding(typical, reference)
            if not is_near and not _has_own_cutoff(test, each):
                variant, target = each.cell
                name = subject(Change(variant=variant, target=target, metric=each.metric.name))
                far, near = figure(distance, allowed), figure(allowed, distance)
                yield f"{name} is {far} from its reference, beyond its tolerance of {near}."


def _has_tolerance_for_cutoff(test: Definition, forecast: Forecast) -> bool:
    """The tolerance around a reference judges already, and must not be loosened."""
    must_agree = forecast.metric.must_agree and forecast.reference is not None
    return must_agree and (test.keys.deterministic or not _has_own_cutoff(test, forecast))


def _has_own_cutoff(test: Definition, forecast: Forecast) -> bool:
    metric = forecast.metric
    limit = test.limits({metric.name: metric}).of(metric, *forecast.cell, forecast.reference)
    return bool(limit and limit.line)


def _is_excusable(forecast: Forecast) -> bool:
    return not forecast.metric.over and forecast.cell.target != ALL


def _allowed(test: Definition, cutoffs: Sequence[Cutoff]) -> dict[str, int]:
    cells = {each.forecast.cell for each in cutoffs if _is_excusable(each.forecast)}
    targets = Counter(cell.variant for cell in cells)
    return {variant: test.keys.allowed_misses.count_of(count) for variant, count in targets.items()}


def _check(cutoff: Cutoff) -> CutoffCheck:
    forecast = cutoff.forecast
    excusable = forecast.cell if _is_excusable(forecast) else None
    values = _SIGNS[cutoff.bound] * forecast.values
    return CutoffCheck(
        values, forecast.second_draw, excusable, (forecast.metric.name, forecast.cell)
    )


def _finished(test: Definition, cutoff: Cutoff, check: CutoffCheck, found: float) -> Cutoff:
    """Round the cutoff and add its loss. Signs are flipped meanwhile, so that higher is better."""
    forecast, sign = cutoff.forecast, _SIGNS[cutoff.bound]
    healthy, measured = float(np.nanmedian(check.values)), float(np.nanmedian(forecast.measured))
    spread = np.nanmax(check.values) - np.nanmin(check.values)
    is_constant = bool(spread <= ROUNDING * abs(measured))
    room = max(calibration.room_for_rounding(measured, is_constant), forecast.rounding)
    if is_constant and (tolerance := forecast.metric.tolerance):
        room = max(
            room, tolerance.of(measured if forecast.reference is None else forecast.reference)
        )
    if not test.is_exact and (timing := test.timings.get(forecast.metric.name)):
        room += timing.floor(measured)
    value = calibration.rounded_down(found - room, healthy)
    cutoff = cutoff._replace(healthy=sign * healthy + 0.0, is_constant=is_constant)
    worst = min(sign * end for end in _possible(forecast))
    if value <= worst:
        return cutoff
    loss = calibration.loss_caught(check, value)
    return cutoff._replace(value=sign * value + 0.0, loss=loss if healthy - loss >= worst else None)


def _possible(forecast: Forecast) -> tuple[float, float]:
    if (reference := forecast.reference) is None:
        return forecast.possible
    return 0, max(abs(end - reference) for end in forecast.possible)
