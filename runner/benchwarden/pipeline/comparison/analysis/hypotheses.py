"""Builds the hypotheses to test from the samples of two sides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from statistics import fmean

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis import seed_effect
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.pairing import Pairing
from benchwarden.pipeline.comparison.analysis.rounding import Rounding
from benchwarden.pipeline.comparison.analysis.row_counts import (
    Counts,
    beyond_scatter,
    unequal_counts,
)
from benchwarden.pipeline.comparison.analysis.sides import FAILURES, MEAN_ROWS, RowCount, Side
from benchwarden.pipeline.comparison.analysis.target_rows import TargetRows, metrics_used
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import NotFinite
from benchwarden.pipeline.verdicts.metric_values import reference_of
from benchwarden.result.model import ALL
from benchwarden.result.phrases import short
from benchwarden.science.bounds import GUARDED, SIGN_OF_A_GAIN, Amount
from benchwarden.science.frame import Arrays, Frame, Numbers, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling.batches import MEAN
from benchwarden.science.resampling.contrasts import (
    Across,
    Contrast,
    Distance,
    Mean,
    Sampled,
    StandardizedMean,
    measure_both,
)
from benchwarden.science.resampling.permutations import enough_pairs
from benchwarden.science.resampling.series import TooShort
from benchwarden.science.resampling.units import Units
from benchwarden.tables.formats.junit import PASSED


def hypotheses_of(
    test: Definition, base: Side, head: Side, rate: float = 0.01, may_assume: bool = True
) -> list[Hypothesis]:
    """`rate` and `may_assume` are those of the analysis, and say how few pairs it can test."""
    pairing = Pairing(test, base, head, enough_pairs(rate), may_assume)
    metrics = {**base.metrics, **head.metrics}
    rounding = Rounding(test, pairing, metrics)
    return [
        replace(
            each,
            rounding=None if each.is_row_count else rounding,
            timing=test.timings.get(each.metric.name),
            accepted=test.accepted.get((each.metric.name, *each.cell, each.averaged)),
        )
        for variant, targets in pairing.targets.items()
        for each in _VariantHypotheses(test, pairing, metrics, variant, targets).hypotheses()
    ]


def value_of(test: Definition, hypothesis: Hypothesis, side: Side) -> float:
    """The hypothesis's metric, measured on another side. NaN if it has no value there."""
    metric, (variant, name), members = hypothesis.metric, hypothesis.cell, hypothesis.members
    builder = _VariantHypotheses(
        test, Pairing(test, side, side), dict(side.metrics), variant, members, True
    )
    try:
        if hypothesis.averaged:
            return fmean(builder.measure(metric, target, [target]).head for target in members)
        return builder.measure(metric, name, members).head
    except UserError:  # a test's own measure need not work on a few samples, or on every commit
        return math.nan


class _VariantHypotheses:
    def __init__(
        self,
        test: Definition,
        pairing: Pairing,
        metrics: dict[str, Metric],
        variant: str,
        targets: list[str],
        exactly: bool = False,
    ):
        """With `exactly`, only the values are computed and their noise is ignored."""
        self._exactly = exactly
        self._test, self._pairing, self._metrics = test, pairing, metrics
        self._variant, self._targets = variant, targets
        self._measured_before: dict[tuple[str, str], Hypothesis] = {}

    def hypotheses(self) -> Iterator[Hypothesis]:
        yield from self._unless_one_draw(list(self._of_metrics()))
        cells = [cell for cell in self._cells if cell.target not in self._test.muted]
        for rows, counts in unequal_counts(self._test, self._pairing, self._metrics, cells):
            yield from self._of_rows(rows, counts)

    def _of_metrics(self) -> Iterator[Hypothesis]:
        failures = [FAILURES] if self._pairing.any_failed else []
        for metric in [*self._metrics.values(), *failures]:
            measured = [
                self.measure(metric, name, members) for name, members in self._groups(metric)
            ]
            for sign in _signs(metric):
                asked = [
                    replace(each, sign=sign if self._is_judged(each) else 0) for each in measured
                ]
                yield from asked
                known = [each for each in asked if _has_values(each) and each.members]
                known = [each for each in known if self._test.judges(metric, each.cell.target)]
                if len(known) > 1 and self._is_averaged(metric):
                    yield self._average(metric, sign, known)

    def _of_rows(self, rows: RowCount, counts: Counts) -> Iterator[Hypothesis]:
        exact = counts.keys() if self._test.keys.deterministic else beyond_scatter(counts)
        measured = []
        for cell, both in counts.items():
            hypothesis = Hypothesis(rows, cell, [cell.target], sign=0, is_extra=True)
            if cell in exact or min(map(len, both)) == 1:
                hypothesis = replace(hypothesis, lacks_replicates=cell not in exact)
                measured.append(_exactly(hypothesis, [fmean(side) for side in both]))
            else:
                sides, stratum = self._pairing.units(rows, cell), self._pairing.stratum([cell])
                measured.append(_from(hypothesis, Sampled(MEAN_ROWS, None, sides, stratum)))
        for sign in _signs(rows):
            asked = [replace(each, sign=sign) for each in measured]
            yield from asked
            if len(asked) > 1 and not exact:
                yield self._average(rows, sign, asked)

    def _unless_one_draw(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """Equal samples are evidence only if the seed is seen to move some result."""
        test, results = self._test, seed_effect.results(self._test, self._metrics.values())

        def varies(metrics: list[Metric]) -> bool:
            sides = self._pairing.sides
            return any(seed_effect.varies(test, side, metrics, self._cells) for side in sides)

        if test.keys.deterministic or self._by_target or varies(results):
            return hypotheses
        if not any(map(self._pairing.has_several, self._cells)) and test.keys.resample == "rows":
            return hypotheses
        others = (m for m in self._metrics.values() if m not in results and m.over != "targets")
        noisy = {FAILURES.name, *(each.name for each in others if varies([each]))}
        noisy |= {name for name, each in self._metrics.items() if test.reads_usage(each)}

        def marked(hypothesis: Hypothesis) -> Hypothesis:
            metric = hypothesis.metric
            used = metrics_used(test, metric, self._metrics) if metric.over == "targets" else []
            if not hypothesis.contrast or any(each.name in noisy for each in [metric, *used]):
                return hypothesis
            return replace(hypothesis, one_draw=seed_effect.likely_causes(test))

        return list(map(marked, hypotheses))

    @cached_property
    def _cells(self) -> list[Cell]:
        return [Cell(self._variant, target) for target in self._targets]

    @cached_property
    def _by_target(self) -> bool:
        """Whether the permutation test swaps whole targets between the sides."""
        if self._test.keys.resample != "samples":
            return self._test.keys.resample == "targets"
        return not any(map(self._pairing.has_several, self._cells))

    def _is_noisy(self, metric: Metric) -> bool:
        if self._test.keys.read.is_suite and metric.name == PASSED:
            return False  # one failure fails the test, so there is no rate to estimate
        always = metric is FAILURES or self._test.reads_usage(metric)
        return not self._exactly and (always or not self._test.keys.deterministic)

    def _is_averaged(self, metric: Metric) -> bool:
        return self._is_noisy(metric) and not metric.over and metric.better != "none"

    def _groups(self, metric: Metric) -> Iterator[tuple[str, list[str]]]:
        if metric.measure:
            labels, ran = partial(self._labels, metric), self._pairing.targets
            yield from self._test.groups(metric, self._variant, self._targets, labels, ran).items()
            return
        if self._variant == metric.reference_variant:
            return
        targets = set(self._targets)
        for name in self._pairing.recorded_for(metric, self._variant):
            yield name, [name] if name in targets else []

    def _labels(self, metric: Metric, target: str) -> list[str] | None:
        """A case that a suite has gained has nothing to be compared with, and hides nothing."""
        base, head = (side.labels(metric, self._variant, target) for side in self._pairing.sides)
        if base is None or head is None:
            return None
        return base if self._test.keys.read.is_suite else list(dict.fromkeys(base + head))

    def measure(self, metric: Metric, name: str, members: list[str]) -> Hypothesis:
        if (key := (metric.name, name)) not in self._measured_before:
            self._measured_before[key] = self._new(
                metric.at(self._variant, name), Cell(self._variant, name), members
            )
        return self._measured_before[key]

    def _new(self, metric: Metric, cell: Cell, members: list[str]) -> Hypothesis:
        if metric.reference_variant:
            return self._from_variant(metric, cell, members, metric.reference_variant)
        hypothesis = Hypothesis(metric, cell, members, sign=0, is_extra=metric is FAILURES)
        if change := self._pairing.unit_changes.of(metric, cell.variant, members):
            hypothesis = replace(hypothesis, unit_change=change)
            if change.is_certain:
                return replace(hypothesis, problem=change.why)
        try:
            if metric.reference is not None:
                reference = reference_of(self._test, metric, cell, members)
                hypothesis = replace(hypothesis, reference=reference)
            return self._measured(hypothesis)
        except (Undefined, NotFinite) as why:
            return replace(hypothesis, problem=str(why).rstrip("."))
        except (UserError, MeasureCrashed) as error:
            if self._test.mutes(metric, cell.target):
                return replace(hypothesis, problem=str(error).rstrip("."))
            raise UserError(f"{metric.name} of {cell.target} cannot be measured: {error}") from None

    def _from_variant(
        self, metric: Metric, cell: Cell, members: list[str], variant: str
    ) -> Hypothesis:
        """The distance between two variants, which a change that moves both leaves as it was."""
        of_other = _VariantHypotheses(
            self._test, self._pairing, self._metrics, variant, self._targets, self._exactly
        )
        own = self._new(metric.without_reference, cell, members)
        plain = metric.without_reference.at(variant, cell.target)
        other = of_other._new(plain, Cell(variant, cell.target), members)
        found = replace(
            own,
            metric=metric,
            base=abs(own.base - other.base),
            head=abs(own.head - other.head),
            reference=None if math.isnan(other.base) else other.base,
            problem=own.problem or (other.problem and f"for {variant}, {other.problem}"),
            lacks_replicates=own.lacks_replicates or other.lacks_replicates,
            unit_change=own.unit_change or other.unit_change,
        )
        if not (own.contrast and other.contrast):
            is_unknown = bool(own.contrast or other.contrast) or found.lacks_replicates
            has_values = not math.isnan(found.base + found.head)
            return replace(found, contrast=None, lacks_replicates=is_unknown and has_values)
        return _from(found, Distance(own.contrast, other.contrast))

    def _is_judged(self, hypothesis: Hypothesis) -> bool:
        """With `resample: targets`, a single target has no noise estimate and is not judged."""
        if not self._test.judges(hypothesis.metric, hypothesis.cell.target):
            return False
        is_of_a_target = hypothesis.members and not hypothesis.metric.over
        by_targets = self._test.keys.resample == "targets" and self._is_noisy(hypothesis.metric)
        # The mean over targets omits a target without values, so that one is judged by itself.
        has_other_unit = hypothesis.unit_change and hypothesis.problem
        return bool(has_other_unit) or not (is_of_a_target and by_targets)

    def _recorded(self, hypothesis: Hypothesis) -> Hypothesis:
        metric, cell = hypothesis.metric, hypothesis.cell
        base, head = values = self._pairing.recorded(metric, cell)
        if not self._is_noisy(metric):
            return _exactly(hypothesis, values)
        try:
            return _from(hypothesis, self._pairing.batched(metric, cell, hypothesis.reference))
        except Undefined as why:
            if math.isclose(base, head, rel_tol=1e-12):  # noise would have moved it
                return _exactly(hypothesis, values)
            moved = f"it went from {short(base, head)} to {short(head, base)}"
            problem = f"{moved}, and its noise is unknown: {why}"
            return _exactly(replace(hypothesis, lacks_replicates=True, problem=problem), values)

    def _measured(self, hypothesis: Hypothesis) -> Hypothesis:
        metric, pairing = hypothesis.metric, self._pairing
        if not (measure := metric.measure):
            return self._recorded(hypothesis)
        if metric.over == "targets":
            return self._over_targets(hypothesis, measure)
        cells = [Cell(self._variant, target) for target in hypothesis.members]
        if not self._is_noisy(metric):
            return _exactly(hypothesis, measure_both(measure, pairing.whole(metric, cells)))
        if self._by_target:
            sides = pairing.by_target(metric, cells)
            if metric.over:
                return _by_swapping(hypothesis, measure, sides)
            return _exactly(
                replace(hypothesis, lacks_replicates=True), measure_both(measure, sides)
            )
        reference = hypothesis.reference
        if self._test.resampled(metric) != "rows" or metric is FAILURES:
            return _from(hypothesis, pairing.contrast(metric, measure, reference, cells))
        try:
            contrast, unit, effective = pairing.contrast_of_rows(metric, measure, reference, cells)
        except TooShort as why:
            hypothesis = replace(
                hypothesis, lacks_replicates=True, problem=str(why), effective_samples=why.effective
            )
            return _exactly(hypothesis, measure_both(measure, pairing.whole(metric, cells)))
        return _from(replace(hypothesis, unit=unit, effective_samples=effective), contrast)

    def _over_targets(self, hypothesis: Hypothesis, measure: Measure) -> Hypothesis:
        used = {
            each.name: [self.measure(each, target, [target]) for target in hypothesis.members]
            for each in metrics_used(self._test, hypothesis.metric, self._metrics)
        }
        if part := next((p for p in chain(*used.values()) if not _has_values(p)), None):
            raise Undefined(f"{part.metric.name} of {part.cell.target} has none: {part.problem}")
        rows = TargetRows(self._test, self._variant, hypothesis.members)
        sides = [rows.holding({n: _values(p)[at] for n, p in used.items()}) for at in (0, 1)]
        values = measure_both(measure, sides)
        contrasts = {name: _contrasts(parts) for name, parts in used.items()}
        if used and all(contrasts.values()):
            return _from(hypothesis, _across(measure, hypothesis.reference, rows, contrasts))
        if not self._is_noisy(hypothesis.metric):
            return _exactly(hypothesis, values)
        return _by_swapping(hypothesis, measure, _each_row_a_unit(sides))

    def _average(self, metric: Metric, sign: int, parts: list[Hypothesis]) -> Hypothesis:
        references = [abs(part.reference) for part in parts if part.reference is not None]
        if metric.tolerances:
            each_own = [part.tolerance or 0 for part in parts]
            mean = Amount(fmean(each_own)) if any(each_own) else None
            metric = replace(metric, tolerance=mean)
        hypothesis = Hypothesis(
            metric,
            Cell(self._variant, ALL),
            [part.cell.target for part in parts],
            sign,
            averaged=True,
            is_extra=parts[0].is_extra or self._test.keys.resample != "targets",
            unit_change=next(filter(None, (part.unit_change for part in parts)), None),
        )
        if contrasts := _contrasts(parts):
            lean = int(np.sign([part.loss for part in parts]).sum())
            hypothesis = _from(replace(hypothesis, lean=lean), StandardizedMean(contrasts))
        else:
            sides = _each_row_a_unit([Arrays({"value": values}) for values in _values(parts)])
            hypothesis = _by_swapping(hypothesis, MEAN, sides)
        return replace(hypothesis, reference=float(np.mean(references)) if references else None)


def _has_values(hypothesis: Hypothesis) -> bool:
    return not hypothesis.problem or hypothesis.lacks_replicates


def _signs(metric: Metric) -> list[int]:
    """The signs of an improvement. A metric that must stay the same is tested both ways."""
    return [SIGN_OF_A_GAIN[way] for way in GUARDED[metric.better]] or [0]


def _across(
    measure: Measure, reference: float | None, rows: TargetRows, parts: dict[str, list[Contrast]]
) -> Contrast:
    is_plain_mean = measure.name == "mean" and not (measure.top or measure.magnitude)
    is_plain_mean &= reference is None
    if is_plain_mean and rows.is_given(column := measure.options["column"]) and column in parts:
        return Mean(parts[column])
    low, high = measure.possible(len(rows))
    return Across(parts, partial(rows.measured, measure), reference, high - low)


def _contrasts(parts: list[Hypothesis]) -> list[Contrast]:
    """The contrast of each part, or an empty list if any part lacks one."""
    found = [part.contrast for part in parts if part.contrast]
    return found if len(found) == len(parts) else []


def _values(parts: list[Hypothesis]) -> tuple[Numbers, Numbers]:
    return np.array([part.base for part in parts]), np.array([part.head for part in parts])


def _each_row_a_unit(frames: Sequence[Frame]) -> tuple[Units, Units]:
    base, head = (Units.of(frame, np.arange(len(frame))) for frame in frames)
    return base, head


def _by_swapping(
    hypothesis: Hypothesis, measure: Measure, sides: tuple[Units, Units]
) -> Hypothesis:
    contrast = Sampled(measure, hypothesis.reference, sides, paired=True)
    return _from(replace(hypothesis, unit="target"), contrast)


def _from(hypothesis: Hypothesis, contrast: Contrast) -> Hypothesis:
    return replace(hypothesis, base=contrast.base, head=contrast.head, contrast=contrast)


def _exactly(hypothesis: Hypothesis, values: Sequence[float]) -> Hypothesis:
    reference = hypothesis.reference
    base, head = (value if reference is None else abs(value - reference) for value in values)
    return replace(hypothesis, base=base, head=head)
