"""Whether a noisy value is within its tolerance of its reference, allowing for its noise."""

import math
from functools import cache

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import NotFinite, Rows
from benchwarden.pipeline.verdicts.metric_values import Measurer, Reading
from benchwarden.result.phrases import short
from benchwarden.result.state import Outcome
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling import estimates
from benchwarden.science.resampling.batches import is_degenerate
from benchwarden.science.resampling.bootstrap import SLOW_DRAWS
from benchwarden.science.resampling.estimates import Estimate
from benchwarden.science.resampling.units import Units
from benchwarden.words import counted, figure


class References:
    def __init__(self, test: Definition, measurer: Measurer, rate: float):
        """All values with a reference and a tolerance share the false-alarm `rate`."""
        self._test, self._measurer = test, measurer
        judged = (
            m for m in measurer.metrics.values() if m.has_tolerance and m.reference is not None
        )
        self._rate = rate / max(1, sum(len(list(measurer.cells(metric))) for metric in judged))
        self._rng = np.random.RandomState(0)  # the same samples give the same verdict
        self._drawn = cache(self._draw)

    def judge(
        self, metric: Metric, cell: Cell, members: list[str], reading: Reading, tolerance: float
    ) -> tuple[Outcome, str | None]:
        """The value's outcome, and the reason if it is undecided."""
        if reading.reference is None:
            return Outcome.UNDECIDED if reading.by_chance else Outcome.MISSING, reading.problem
        try:
            estimate, unit, count = self._estimate(metric, cell, members)
        except (Undefined, NotFinite, MeasureCrashed) as why:
            return Outcome.UNDECIDED, f"its noise is unknown: {why}"
        agreement = estimate.agreement(reading.reference, tolerance, self._rate)
        if agreement != "undecided":
            return Outcome.MET if agreement == "within" else Outcome.MISSED, None
        needed = math.ceil(count * estimate.times_as_many(reading.reference, tolerance))
        more = f"`samples: {needed}`" if unit == "sample" else f"About {counted(needed, unit)}"
        noise = f"with a standard error of {short(estimate.error, 0)}, " if estimate.error else ""
        question = f"whether it is within {figure(tolerance)} of {reading.reference:.15g}"
        return Outcome.UNDECIDED, (
            f"{noise}{counted(count, unit)} cannot tell {question}. {more} would do"
        )

    def _estimate(
        self, metric: Metric, cell: Cell, members: list[str]
    ) -> tuple[Estimate, str, int]:
        """The estimate, the name of its resampling unit, and the number of such units."""
        metric = metric.at(*cell)
        if not (measure := metric.measure):
            return self._recorded(metric, cell)
        rows = self._measurer.rows(metric, cell.variant, members)
        resample = self._test.keys.resample
        by_targets = resample == "targets" or (
            resample == "samples" and self._has_one(cell, members)
        )
        if metric.over and by_targets and len(members) > 1:
            unit, by_target = "target", np.unique(rows.targets(), return_inverse=True)[1]
            units = Units.of(rows, by_target)
        elif metric.over == "targets":
            return self._over_targets(measure, measure(rows), cell.variant, members)
        elif resample == "rows":
            unit, units = "row", rows.by_sample(metric).by_row()
        else:
            unit, units = "sample", rows.by_sample(metric)
        if units.count < 2:
            fix = "`samples: 6` would show it, or set `deterministic: true` if there is none"
            raise Undefined(f"there is only 1 {unit}. {fix}")
        return estimates.estimate_from_units(measure, units), unit, units.count

    def _has_one(self, cell: Cell, members: list[str]) -> bool:
        cell_rows = self._measurer.cell_rows
        return all(cell_rows.count(Cell(cell.variant, target)) < 2 for target in members)

    def _recorded(self, metric: Metric, cell: Cell) -> tuple[Estimate, str, int]:
        whole = self._measurer.recorded[metric.name][cell]
        batches = self._measurer.batches[metric.name, cell]
        for size, values in batches.values.items():
            if not is_degenerate(whole, values):
                return estimates.estimate_from_batches(whole, values), "sample", size * len(values)
        raise Undefined(batches.problem or "batches of the samples do not show it. Raise `samples`")

    def _over_targets(
        self, measure: Measure, value: float, variant: str, members: list[str]
    ) -> tuple[Estimate, str, int]:
        """A parametric bootstrap, which draws each target's metrics from their standard errors."""
        cells = [Cell(variant, target) for target in members]

        def table(at: int) -> Rows:
            return self._measurer.target_rows(cells, lambda c, n: float(self._drawn(n, c)[at]))

        measure(table(0))  # raises why a target's noise is unknown
        draws = measure.of_each(map(table, range(SLOW_DRAWS)), also_nan=(NotFinite,))
        count = max(2, min(map(self._measurer.cell_rows.count, cells)))
        return estimates.estimate_from_draws(value, draws, count), "sample", count

    def _draw(self, name: str, cell: Cell) -> Numbers:
        metric = self._measurer.metrics[name]
        reading = self._measurer.read(metric, cell, [cell.target])
        if reading.value is None:
            raise Undefined(f"{name} of {cell.target} has no value")
        estimate = self._estimate(metric, cell, [cell.target])[0]
        drawn = self._rng.normal(estimate.value, estimate.error, SLOW_DRAWS)
        return drawn if reading.reference is None else np.abs(drawn - reading.reference)
