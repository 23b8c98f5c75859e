"""A calibration in words."""

from collections.abc import Iterator

from benchwarden.definitions.cutoffs.comments import (
    CutoffUnits,
    calibrated_samples,
)
from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.calibration.cutoff_choice import Calibration, Cutoff
from benchwarden.pipeline.calibration.real_runs import UnitsOfMetrics
from benchwarden.report.text import percent
from benchwarden.result.comparison import Change
from benchwarden.result.phrases import subject
from benchwarden.words import counted, figure, listing

_ADVISED_RUNS = 5


def promise(calibration: Calibration, rate: float) -> str:
    if not (rates := calibration.rates):
        return (
            "Nothing is left to chance, so the cutoffs only leave room for rounding or tolerance."
        )
    return (
        f"Asked for {percent(rate)} false alarms. By estimate, {percent(rates.red)} of healthy "
        f"runs are red, and {percent(rates.second_draw)} need a second draw."
    )


def losses(calibration: Calibration) -> list[list[str]]:
    """A header, and a line for each cutoff."""
    lines = [["metric", "healthy", "cutoff", "loss"]]
    for each in calibration.cutoffs:
        healthy = "no value" if each.healthy is None else figure(each.healthy, each.value)
        if each.value is None:
            lines.append([_name(each), healthy, "-", "catches nothing"])
            continue
        loss = "a collapse" if each.loss is None else f"{float(f'{each.loss:.2g}'):g}"
        lines.append(
            [_name(each), healthy, f"{each.bound.replace('_', ' ')} {cutoff_cell(each)}", loss]
        )
    return lines


def warnings(test: Definition, calibration: Calibration, rate: float, runs: int) -> Iterator[str]:
    cutoffs, rates = calibration.cutoffs, calibration.rates
    is_noisy = not test.is_exact
    kinds = {
        "No cutoff for {}: too few runs gave a value, and a run without one is not green.": [
            each for each in cutoffs if each.healthy is None
        ],
        "No cutoff can catch anything for {}: healthy code reaches the worst possible value. "
        "More samples or more --runs may help.": [
            each for each in cutoffs if each.healthy is not None and each.value is None
        ],
        "Only a collapse is sure to be caught for {}. More samples would help.": [
            each for each in cutoffs if each.value is not None and each.loss is None
        ],
        "One rare sample can miss the cutoff of {}, and the runs may have shown none. So false "
        "alarms can be far above the estimate. A median or a quantile is steadier.": [
            each for each in cutoffs if is_noisy and _bounds_one_sample(each)
        ],
        "The same value came out every time for {}, so only rounding or `tolerance` is allowed.": [
            each for each in cutoffs if each.is_constant and each.value is not None and is_noisy
        ],
        "The test is called deterministic, but its runs differ in {}.": [
            each
            for each in cutoffs
            if each.value is not None and not (each.is_constant or is_noisy)
        ],
    }
    for text, found in kinds.items():
        if found:
            yield text.format(listing(dict.fromkeys(map(_name, found))))
    if rates and rates.red > rate:
        why = "A metric sometimes has no value" if rates.undefined else "The rate is too low to set"
        yield f"{why}: expect {percent(rates.red)} false alarms, not {percent(rate)}."
    if spare := max(calibration.allowed.values(), default=0):
        yield f"A loss on only {counted(spare, 'target')} passes, as `allowed_misses` says."
    if rates and runs < _ADVISED_RUNS:
        yield f"{runs} runs say little about rare outcomes. More --runs give tighter cutoffs."


def _bounds_one_sample(cutoff: Cutoff) -> bool:
    """A floor under a minimum, or a ceiling over a maximum."""
    metric = cutoff.forecast.metric
    if cutoff.value is None or cutoff.is_constant or cutoff.forecast.reference is not None:
        return False
    name = metric.measure.name if metric.measure and metric.over != "targets" else None
    return (name, cutoff.bound) in {("min", "at_least"), ("max", "at_most")}


def missed_cutoffs(test: Definition, calibration: Calibration, units: UnitsOfMetrics) -> str | None:
    """The present cutoffs that a typical run of this code misses, in a sentence."""
    forecasts = [each.forecast for each in calibration.cutoffs]
    limits = test.limits({each.metric.name: each.metric for each in forecasts})
    is_resized = (calibrated_samples(test.cutoffs) or test.declared_samples) != test.keys.samples
    missed, old_units = {}, CutoffUnits(test.cutoffs)
    for each in calibration.cutoffs:
        metric, reference = each.forecast.metric, each.forecast.reference
        if is_resized and metric.measure and metric.measure.depends_on_size:
            continue  # its old cutoff says nothing of this number of samples
        cell = each.forecast.cell
        if was := old_units.other_than(units[metric.name].get(cell), metric.name, cell):
            # A loss could hide behind the new unit, so a person has to vouch for the code.
            missed[_name(each)] = f"{_name(each)} (made for numbers in {was})"
            continue
        old = limits.of(metric, *cell, reference)
        if old and each.healthy is None:
            missed[_name(each)] = f"{_name(each)} (no value)"
        elif old and each.healthy is not None and not old.bounds.met_by(each.healthy, reference):
            bound = old.bounds.nearest(each.healthy)
            figures = f"{figure(each.healthy, bound)} against {figure(bound, each.healthy)}"
            missed[_name(each)] = f"{_name(each)} ({figures})"
    return f"This code misses the old cutoffs of {listing(missed.values())}." if missed else None


def _name(cutoff: Cutoff) -> str:
    variant, target = cutoff.forecast.cell
    name = cutoff.forecast.metric.name
    return subject(Change(variant=variant, target=target, metric=name))


def cutoff_cell(cutoff: Cutoff) -> str:
    return "-" if cutoff.value is None else repr(cutoff.value).removesuffix(".0")
