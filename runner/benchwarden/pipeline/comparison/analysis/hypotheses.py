"""From two sides' samples to the list of what is to be compared."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis import seed_effect
from benchwarden.pipeline.comparison.analysis.hypothesis import Question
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
from benchwarden.science.bounds import GUARDED, SIGN_OF_A_GAIN
from benchwarden.science.frame import Arrays, Frame, Numbers, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling.batches import MEAN
from benchwarden.science.resampling.contrasts import (
    Across,
    Contrast,
    Mean,
    Sampled,
    StandardizedMean,
    measure_both,
)
from benchwarden.science.resampling.units import Units


def ask(test: Definition, base: Side, head: Side) -> list[Question]:
    pairing = Pairing(test, base, head)
    metrics = {**base.metrics, **head.metrics}
    rounding = Rounding(test, pairing, metrics)
    return [
        _with_accepted(
            replace(question, rounding=None if question.is_row_count else rounding), test
        )
        for variant, targets in pairing.targets.items()
        for question in _Variant(test, pairing, metrics, variant, targets).questions()
    ]


def value_of(test: Definition, question: Question, side: Side) -> float:
    """What the question is about, on other samples. NaN if it has no value there."""
    metric, (variant, name), members = question.metric, question.cell, question.members
    asking = _Variant(test, Pairing(test, side, side), dict(side.metrics), variant, members, True)
    try:
        if question.averaged:
            return fmean(asking.ask(metric, target, [target]).head for target in members)
        return asking.ask(metric, name, members).head
    except UserError:  # a test's own measure need not work on a few samples, or on every commit
        return math.nan


class _Variant:
    def __init__(
        self,
        test: Definition,
        pairing: Pairing,
        metrics: dict[str, Metric],
        variant: str,
        targets: list[str],
        exactly: bool = False,
    ):
        """`exactly` gives only the values, whatever their noise."""
        self._exactly = exactly
        self._test, self._pairing, self._metrics = test, pairing, metrics
        self._variant, self._targets = variant, targets
        self._asked: dict[tuple[str, str], Question] = {}

    def questions(self) -> Iterator[Question]:
        yield from self._unless_one_draw(list(self._of_metrics()))
        for rows, counts in unequal_counts(self._test, self._pairing, self._metrics, self._cells):
            yield from self._of_rows(rows, counts)

    def _of_metrics(self) -> Iterator[Question]:
        failures = [FAILURES] if self._pairing.any_failed else []
        for metric in [*self._metrics.values(), *failures]:
            measured = [self.ask(metric, name, members) for name, members in self._groups(metric)]
            for sign in _signs(metric):
                asked = [replace(each, sign=sign * self._is_judged(each)) for each in measured]
                yield from asked
                known = [each for each in asked if _has_values(each) and each.members]
                if len(known) > 1 and self._is_averaged(metric):
                    yield self._average(metric, sign, known)

    def _of_rows(self, rows: RowCount, counts: Counts) -> Iterator[Question]:
        exact = counts.keys() if self._test.keys.deterministic else beyond_scatter(counts)
        measured = []
        for cell, both in counts.items():
            question = Question(rows, cell, [cell.target], sign=0, is_extra=True)
            if cell in exact or min(map(len, both)) == 1:
                question = replace(question, lacks_replicates=cell not in exact)
                measured.append(_exactly(question, [fmean(side) for side in both]))
            else:
                sides, stratum = self._pairing.units(rows, cell), self._pairing.stratum([cell])
                measured.append(_from(question, Sampled(MEAN_ROWS, None, sides, stratum)))
        for sign in _signs(rows):
            asked = [replace(each, sign=sign) for each in measured]
            yield from asked
            if len(asked) > 1 and not exact:
                yield self._average(rows, sign, asked)

    def _unless_one_draw(self, questions: list[Question]) -> list[Question]:
        """Equal samples are evidence only if the seed is seen to move some result."""
        test, results = self._test, seed_effect.results(self._test, self._metrics.values())

        def varies(metrics: list[Metric]) -> bool:
            sides = self._pairing.sides
            return any(seed_effect.varies(test, side, metrics, self._cells) for side in sides)

        if test.keys.deterministic or self._by_target or varies(results):
            return questions
        if not any(map(self._pairing.has_several, self._cells)) and test.keys.resample == "rows":
            return questions
        others = (m for m in self._metrics.values() if m not in results and m.over != "targets")
        noisy = {FAILURES.name, *(each.name for each in others if varies([each]))}

        def marked(question: Question) -> Question:
            metric = question.metric
            used = metrics_used(test, metric, self._metrics) if metric.over == "targets" else []
            if not question.contrast or any(each.name in noisy for each in [metric, *used]):
                return question
            return replace(question, one_draw=seed_effect.likely_causes(test))

        return list(map(marked, questions))

    @cached_property
    def _cells(self) -> list[Cell]:
        return [Cell(self._variant, target) for target in self._targets]

    @cached_property
    def _by_target(self) -> bool:
        """Whether whole targets are what is swapped between the sides."""
        if self._test.keys.resample != "samples":
            return self._test.keys.resample == "targets"
        return not any(map(self._pairing.has_several, self._cells))

    def _is_noisy(self, metric: Metric) -> bool:
        return not self._exactly and (metric is FAILURES or not self._test.keys.deterministic)

    def _is_averaged(self, metric: Metric) -> bool:
        return self._is_noisy(metric) and not metric.over and metric.better != "none"

    def _groups(self, metric: Metric) -> Iterator[tuple[str, list[str]]]:
        if metric.measure:
            yield from self._test.groups(metric, self._variant, self._targets).items()
            return
        targets = set(self._targets)
        for name in self._pairing.recorded_for(metric, self._variant):
            yield name, [name] if name in targets else []

    def ask(self, metric: Metric, name: str, members: list[str]) -> Question:
        if (key := (metric.name, name)) not in self._asked:
            self._asked[key] = self._new(metric, Cell(self._variant, name), members)
        return self._asked[key]

    def _new(self, metric: Metric, cell: Cell, members: list[str]) -> Question:
        question = Question(metric, cell, members, sign=0, is_extra=metric is FAILURES)
        if change := self._pairing.unit_changes.of(metric, cell.variant, members):
            question = replace(question, unit_change=change)
            if change.is_certain:
                return replace(question, problem=change.why)
        try:
            if metric.reference is not None:
                reference = reference_of(self._test, metric, cell, members)
                question = replace(question, reference=reference)
            return self._measured(question)
        except (Undefined, NotFinite) as why:
            return replace(question, problem=str(why).rstrip("."))
        except (UserError, MeasureCrashed) as error:
            raise UserError(f"{metric.name} of {cell.target} cannot be measured: {error}") from None

    def _is_judged(self, question: Question) -> bool:
        """With `resample: targets`, only the targets together say anything."""
        is_of_a_target = question.members and not question.metric.over
        by_targets = self._test.keys.resample == "targets" and self._is_noisy(question.metric)
        # The targets together leave out one that has no values.
        has_other_unit = question.unit_change and question.problem
        return bool(has_other_unit) or not (is_of_a_target and by_targets)

    def _recorded(self, question: Question) -> Question:
        metric, cell = question.metric, question.cell
        base, head = values = self._pairing.recorded(metric, cell)
        if not self._is_noisy(metric):
            return _exactly(question, values)
        try:
            return _from(question, self._pairing.batched(metric, cell, question.reference))
        except Undefined as why:
            if math.isclose(base, head, rel_tol=1e-12):  # noise would have moved it
                return _exactly(question, values)
            moved = f"it went from {short(base, head)} to {short(head, base)}"
            problem = f"{moved}, and its noise is unknown: {why}"
            return _exactly(replace(question, lacks_replicates=True, problem=problem), values)

    def _measured(self, question: Question) -> Question:
        metric, pairing = question.metric, self._pairing
        if not (measure := metric.measure):
            return self._recorded(question)
        if metric.over == "targets":
            return self._over_targets(question, measure)
        cells = [Cell(self._variant, target) for target in question.members]
        if not self._is_noisy(metric):
            return _exactly(question, measure_both(measure, pairing.whole(metric, cells)))
        if self._by_target:
            sides = pairing.by_target(metric, cells)
            if metric.over:
                return _by_swapping(question, measure, sides)
            return _exactly(replace(question, lacks_replicates=True), measure_both(measure, sides))
        sides, paired = pairing.by_unit(metric, cells)
        contrast = Sampled(measure, question.reference, sides, pairing.stratum(cells), paired)
        return _from(replace(question, unit=self._test.keys.resample[:-1]), contrast)

    def _over_targets(self, question: Question, measure: Measure) -> Question:
        used = {
            each.name: [self.ask(each, target, [target]) for target in question.members]
            for each in metrics_used(self._test, question.metric, self._metrics)
        }
        for part in (part for parts in used.values() for part in parts if not _has_values(part)):
            raise Undefined(f"{part.metric.name} of {part.cell.target} has none: {part.problem}")
        rows = TargetRows(self._test, self._variant, question.members)
        sides = [rows.holding({n: _values(p)[at] for n, p in used.items()}) for at in (0, 1)]
        values = measure_both(measure, sides)
        contrasts = {name: _contrasts(parts) for name, parts in used.items()}
        if used and all(contrasts.values()):
            return _from(question, _across(measure, question.reference, rows, contrasts))
        if not self._is_noisy(question.metric):
            return _exactly(question, values)
        return _by_swapping(question, measure, _each_row_a_unit(sides))

    def _average(self, metric: Metric, sign: int, parts: list[Question]) -> Question:
        references = [abs(part.reference) for part in parts if part.reference is not None]
        question = Question(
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
            question = _from(replace(question, lean=lean), StandardizedMean(contrasts))
        else:
            sides = _each_row_a_unit([Arrays({"value": values}) for values in _values(parts)])
            question = _by_swapping(question, MEAN, sides)
        return replace(question, reference=float(np.mean(references)) if references else None)


def _has_values(question: Question) -> bool:
    return not question.problem or question.lacks_replicates


def _with_accepted(question: Question, test: Definition) -> Question:
    size = test.accepted.get((question.metric.name, *question.cell, question.averaged))
    return question if size is None else replace(question, accepted=size)


def _signs(metric: Metric) -> list[int]:
    """Of a gain. What must stay the same is asked about both ways."""
    return [SIGN_OF_A_GAIN[way] for way in GUARDED[metric.better]] or [0]


def _across(
    measure: Measure, reference: float | None, rows: TargetRows, parts: dict[str, list[Contrast]]
) -> Contrast:
    is_plain_mean = measure.name == "mean" and not measure.top and reference is None
    if is_plain_mean and rows.is_given(column := measure.options["column"]) and column in parts:
        return Mean(parts[column])
    return Across(parts, partial(rows.measured, measure), reference)


def _contrasts(parts: list[Question]) -> list[Contrast]:
    """Of all, or of none."""
    found = [part.contrast for part in parts if part.contrast]
    return found if len(found) == len(parts) else []


def _values(parts: list[Question]) -> tuple[Numbers, Numbers]:
    return np.array([part.base for part in parts]), np.array([part.head for part in parts])


def _each_row_a_unit(frames: Sequence[Frame]) -> tuple[Units, Units]:
    base, head = (Units.of(frame, np.arange(len(frame))) for frame in frames)
    return base, head


def _by_swapping(question: Question, measure: Measure, sides: tuple[Units, Units]) -> Question:
    contrast = Sampled(measure, question.reference, sides, paired=True)
    return _from(replace(question, unit="target"), contrast)


def _from(question: Question, contrast: Contrast) -> Question:
    return replace(question, base=contrast.base, head=contrast.head, contrast=contrast)


def _exactly(question: Question, values: Sequence[float]) -> Question:
    reference = question.reference
    base, head = (value if reference is None else abs(value - reference) for value in values)
    return replace(question, base=base, head=head)
