"""Forecasts each metric's values in many more runs of the same code."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from benchwarden.definitions.cutoffs.limits import worse_sides
from benchwarden.definitions.cutoffs.table import Side as Bound
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.calibration import simulation
from benchwarden.pipeline.calibration.simulation import UNBOUNDED, Pool, Range, range_of
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.target_rows import TargetRows, metrics_used
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import NotFinite
from benchwarden.pipeline.verdicts.metric_values import Measurer, Reading, reference_of
from benchwarden.science.calibration import RUNS, replicates_needed
from benchwarden.science.frame import Frame, Numbers, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.printed_digits import last_digit

_MOST_DRAWN = 300_000_000
_AVERAGES = ("mean", "median", "quantile")
"""These measures can have more digits than the numbers that they summarise."""


class Forecast(NamedTuple):
    metric: Metric
    cell: Cell
    bounds: list[Bound]
    """The bounds that need a cutoff."""
    measured: Numbers
    """The value in each simulated run, or NaN where it is undefined."""
    possible: Range = UNBOUNDED
    reference: float | None = None
    second_draw: bool = True
    rounding: float = 0.0
    """How far the value moves if the last printed digit of its column changes by one."""

    @property
    def values(self) -> Numbers:
        """The values that a cutoff is compared with."""
        return self.measured if self.reference is None else np.abs(self.measured - self.reference)


def bounded(test: Definition, metrics: dict[str, Metric]) -> dict[str, list[Bound]]:
    """The metrics that get cutoffs: on their worse side, and wherever they had one before."""
    limits, found = test.limits(metrics), {}
    for name, metric in metrics.items():
        if sides := worse_sides(metric) | limits.sides(metric):
            found[name] = sorted(sides)
    return found


def from_samples(test: Definition, side: Side, rate: float) -> list[Forecast]:
    """Pool each target's samples from all runs, and resample runs from the pools."""
    sides = bounded(test, test.metrics)
    wanted = [
        (metric, Cell(variant, group), tuple(members))
        for metric in (test.metrics[name] for name in sides)
        for variant, targets in side.targets.items()
        for group, members in test.groups(
            metric, variant, targets, partial(side.labels, metric, variant), side.targets
        ).items()
        if test.judges(metric, group)
    ]
    replicates = replicates_needed(rate, sum(len(sides[each[0].name]) for each in wanted), True)
    largest = max(map(len, side.failed.values()), default=1)
    pools = _Pools(test, side, min(replicates, _MOST_DRAWN // (RUNS * largest) + 1))
    return [pools.forecast(*each)._replace(bounds=sides[each[0].name]) for each in wanted]


class _Pools:
    def __init__(self, test: Definition, side: Side, replicates: int):
        self._test, self._side, self._replicates = test, side, replicates
        self._rng = np.random.default_rng(0)  # the same samples give the same cutoffs
        self._known: dict[tuple[str, bool, Cell], Forecast] = {}

    def forecast(self, metric: Metric, cell: Cell, members: Sequence[str]) -> Forecast:
        if (key := (metric.name, metric.has_reference, cell)) not in self._known:
            metric = metric.at(*cell)
            assert metric.measure, "only scripts give a metric without one"
            how = self._over_targets if metric.over == "targets" else self._pooled
            try:
                measured, possible = how(metric, metric.measure, cell.variant, members)
            except (Undefined, NotFinite):
                measured, possible = np.full(self._replicates * RUNS, np.nan), UNBOUNDED
            except (UserError, MeasureCrashed) as error:
                problem = f"{metric.name} of {cell.target} cannot be measured: {error}"
                raise UserError(problem) from None
            reference = None
            if metric.reference is not None:
                reference = reference_of(self._test, metric, cell, list(members))
            elif variant := metric.reference_variant:
                other = self.forecast(
                    metric.without_reference, cell._replace(variant=variant), members
                )
                reference = float(np.median(np.nan_to_num(other.measured)))
                measured, possible = measured - other.measured + reference, UNBOUNDED
            self._known[key] = Forecast(metric, cell, [], measured, possible, reference)
        return self._known[key]

    def _pooled(
        self, metric: Metric, measure: Measure, variant: str, members: Sequence[str]
    ) -> tuple[Numbers, Range]:
        pools = []
        for cell in (Cell(variant, target) for target in members):
            if not (units := self._side.units(metric, cell)):
                raise Undefined(f"no samples of {cell.target}")
            pools.append(Pool(units, max(units.count, len(self._side.failed.get(cell, ())))))
        size = self._test.keys.samples
        return simulation.from_samples(measure, pools, size, self._replicates, self._rng)

    def _over_targets(
        self, metric: Metric, measure: Measure, variant: str, members: Sequence[str]
    ) -> tuple[Numbers, Range]:
        rows = TargetRows(self._test, variant, list(members))
        parts = {
            each.name: np.stack(
                [self.forecast(each, Cell(variant, t), [t]).values for t in members]
            )
            for each in metrics_used(self._test, metric, self._test.metrics)
        }
        if not parts:  # it is made of parameters alone
            return np.full(self._replicates * RUNS, measure.of_each([rows])[0]), range_of(measure)
        return rows.measured(measure, parts), range_of(measure)


def from_whole_runs(test: Definition, runs: Sequence[Measurer], rate: float) -> list[Forecast]:
    """Each run gives one value. Those of a deterministic test are taken as they are."""
    metrics = {name: metric for run in runs for name, metric in run.metrics.items()}
    sides = bounded(test, metrics)
    seen = [each for name in sides for each in _seen(runs, metrics[name], sides[name])]
    seen = [each for each in seen if test.judges(each[0].metric, each[0].cell.target)]
    if test.is_exact:
        return [forecast._replace(second_draw=False) for forecast, _ in seen]
    checks = sum(len(forecast.bounds) for forecast, _ in seen)
    replicates = replicates_needed(rate, checks, all(forecast.second_draw for forecast, _ in seen))
    rng = np.random.default_rng(0)

    def simulated(forecast: Forecast, whole_sample: float | None) -> Numbers:
        if np.isfinite(forecast.measured).sum() < 2:
            return np.full(replicates * RUNS, np.nan)
        values = simulation.from_whole_runs(forecast.measured, replicates, rng, whole_sample)
        return np.clip(values, *forecast.possible)

    return [each._replace(measured=simulated(each, whole_sample)) for each, whole_sample in seen]


def _seen(
    runs: Sequence[Measurer], declared: Metric, bounds: list[Bound]
) -> Iterator[tuple[Forecast, float | None]]:
    """The observed values of each cell. For a fraction, also one sample's weight in it."""
    cells = {cell: members for run in runs for cell, members in run.cells(declared)}
    for cell, members in cells.items():
        metric = declared.at(*cell)
        readings = [run.read(metric, cell, members) for run in runs]
        known = [each for each in readings if each.value is not None]
        reference = known[0].reference if known else None
        measured = np.array([_measured(each, reference) for each in readings], np.float64)
        by_chance = all(each.by_chance for each in known)
        whole_sample = None
        if known and metric.measure and metric.measure.name == "fraction":
            run = runs[readings.index(known[0])]
            whole_sample = 1 / len(run.rows(metric, cell.variant, members).parts)
        possible = UNBOUNDED if metric.reference_variant else range_of(metric.measure)
        forecast = Forecast(metric, cell, bounds, measured, possible, reference, by_chance)
        if known and metric.measure and metric.measure.name in _AVERAGES and not metric.over:
            rows = runs[readings.index(known[0])].rows(metric, cell.variant, members)
            forecast = forecast._replace(rounding=_rounding(rows, metric.measure))
        yield forecast, whole_sample


def _rounding(rows: Frame, measure: Measure) -> float:
    column = measure.options["column"]
    steps = map(last_digit, rows.text(column), rows.numbers(column))
    return min(filter(None, steps), default=0.0)


def _measured(reading: Reading, reference: float | None) -> float | None:
    """Another variant's value differs between runs, so each run is shifted to one `reference`."""
    if reading.measured is None or reading.reference is None or reference is None:
        return reading.value
    return reading.measured + (reference - reading.reference)
