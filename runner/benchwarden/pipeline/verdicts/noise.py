"""The standard errors of one commit's values."""

from functools import cache
from typing import NamedTuple

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import NotFinite, Rows
from benchwarden.pipeline.verdicts.metric_values import Measurer, uncertainty_of
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling import estimates
from benchwarden.science.resampling.batches import is_degenerate
from benchwarden.science.resampling.bootstrap import SLOW_DRAWS
from benchwarden.science.resampling.estimates import Estimate
from benchwarden.science.resampling.series import correlation_of
from benchwarden.science.resampling.units import Units

UNKNOWN = (Undefined, NotFinite, MeasureCrashed)
"""The errors that say why a value's noise is unknown."""

_QUICK_DRAWS = 20
"""For an error that is only shown, since a test's own measure may be slow. It is good to 16%."""


class Noise(NamedTuple):
    estimate: Estimate
    unit: str
    """The name of the resampling unit."""
    size: int
    """The number of such units."""
    effective_samples: float | None = None


class NoiseEstimator:
    def __init__(self, test: Definition, measurer: Measurer):
        self._test, self._measurer = test, measurer
        self._rng = np.random.RandomState(0)  # the same samples give the same verdict
        self._drawn = cache(self._draw)
        self._known: dict[tuple[str, Cell], Noise] = {}

    def is_noisy(self, metric: Metric) -> bool:
        return not self._test.keys.deterministic or self._test.reads_usage(metric)

    def of(self, metric: Metric, cell: Cell, members: list[str]) -> Noise:
        """The noise of the value and of its reference. Raises one of UNKNOWN."""
        found = self._of_value(metric, cell, members)
        if variant := metric.reference_variant:
            other = self._of_value(metric, Cell(variant, cell.target), members).estimate
            error, units = other.error, float(other.units)
            if other.of_all_hits and not other.may_be_constant:  # no miss in ten is no certainty
                error = max(error, other.of_all_hits / (other.units + 1))
        else:
            error, units = uncertainty_of(self._test, metric, cell, members), np.inf
        estimate = found.estimate._replace(reference_error=error, reference_units=units)
        return found._replace(estimate=estimate)

    def _of_value(self, metric: Metric, cell: Cell, members: list[str]) -> Noise:
        if (key := (metric.name, cell)) not in self._known:
            self._known[key] = self._estimate(metric.at(*cell), cell, members)
        return self._known[key]

    def _estimate(self, metric: Metric, cell: Cell, members: list[str]) -> Noise:
        if not self.is_noisy(metric):
            value = self._measurer.read(metric.without_reference, cell, members).value
            return Noise(Estimate(value or 0.0, 0.0, 1), "sample", 1)
        if not (measure := metric.measure):
            return self._recorded(metric, cell)
        draws = _QUICK_DRAWS if measure.is_own and not metric.must_agree else SLOW_DRAWS
        resample, effective = self._test.resampled(metric), None
        has_one = resample != "rows" and self._has_one(cell, members)
        by_targets = metric.over and len(members) > 1 and (resample == "targets" or has_one)
        if metric.over == "targets":
            rows = self._measurer.rows(metric, cell.variant, members)
            if not by_targets:
                return self._over_targets(measure, measure(rows), cell.variant, members, draws)
            units, unit = Units.of(rows, np.arange(len(rows))), "target"
        elif has_one and not by_targets:
            raise _only_one("sample")
        else:
            targets = self._by_sample(metric, cell.variant, members)
            if by_targets:
                numbers = [np.full(len(each), at) for at, each in enumerate(targets)]
                units, unit = Units.join(targets, numbers), "target"
            elif resample == "rows":
                correlation = correlation_of(measure, [[each] for each in targets])
                (units, unit), effective = correlation.units(targets), correlation.effective_samples
            else:
                units, unit = Units.stack(targets), "sample"
        if units.count < 2:
            raise _only_one(unit)
        if unit == "block":
            estimate = estimates.estimate_from_series(measure, units, draws)
            return Noise(estimate, "row", len(units), effective)
        estimate = estimates.estimate_from_units(measure, units, draws)
        return Noise(estimate, unit, units.count, effective)

    def _by_sample(self, metric: Metric, variant: str, members: list[str]) -> list[Units]:
        """The samples of each target that has rows."""
        parts = (self._measurer.cell_rows.parts(metric, Cell(variant, each)) for each in members)
        return [Rows(each, self._test.derived).by_sample(metric) for each in parts if each]

    def _has_one(self, cell: Cell, members: list[str]) -> bool:
        cell_rows = self._measurer.cell_rows
        return all(cell_rows.count(Cell(cell.variant, target)) < 2 for target in members)

    def _recorded(self, metric: Metric, cell: Cell) -> Noise:
        whole = self._measurer.recorded[metric.name][cell]
        if not (batches := self._measurer.batches.get((metric.name, cell))):
            raise Undefined("the scripts have not run on batches of the samples")
        for size, values in batches.values.items():
            if not is_degenerate(whole, values):
                estimate = estimates.estimate_from_batches(whole, values)
                return Noise(estimate, "sample", size * len(values))
        raise Undefined(batches.problem or "batches of the samples do not show it. Raise `samples`")

    def _over_targets(
        self, measure: Measure, value: float, variant: str, members: list[str], draws: int
    ) -> Noise:
        """A parametric bootstrap, which draws each target's metrics from their standard errors."""
        cells = [Cell(variant, target) for target in members]

        def table(at: int) -> Rows:
            return self._measurer.target_rows(cells, lambda c, n: float(self._drawn(n, c)[at]))

        measure(table(0))  # raises why a target's noise is unknown
        values = measure.signed.of_each(map(table, range(draws)), also_nan=(NotFinite,))
        count = max(2, min(map(self._measurer.cell_rows.count, cells)))
        return Noise(estimates.estimate_from_draws(value, values, count), "sample", count)

    def _draw(self, name: str, cell: Cell) -> Numbers:
        metric = self._measurer.metrics[name]
        reading = self._measurer.read(metric, cell, [cell.target])
        if reading.value is None:
            raise Undefined(f"{name} of {cell.target} has no value")
        if cell.variant == metric.reference_variant:
            return np.zeros(SLOW_DRAWS)
        estimate = self.of(metric, cell, [cell.target]).estimate
        drawn = self._rng.normal(estimate.value, estimate.combined_error, SLOW_DRAWS)
        return drawn if reading.reference is None else np.abs(drawn - reading.reference)


def _only_one(unit: str) -> Undefined:
    fix = "`samples: 6` would show it, or set `deterministic: true` if there is none"
    return Undefined(f"there is only 1 {unit}. {fix}")
