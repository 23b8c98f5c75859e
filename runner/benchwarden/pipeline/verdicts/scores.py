"""Judges each value of each metric against its cutoff, over both draws."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import NamedTuple

from benchwarden.definitions.cutoffs.limits import Limit
from benchwarden.definitions.cutoffs.table import REST, bare_name
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.validation.cutoffs import is_for_reference
from benchwarden.errors import UserError
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.verdicts.metric_units import in_unit
from benchwarden.pipeline.verdicts.metric_values import Measurer, Reading, closing_scripts
from benchwarden.pipeline.verdicts.noise import UNKNOWN, NoiseEstimator
from benchwarden.pipeline.verdicts.references import References
from benchwarden.result.model import ALL, MetricValue
from benchwarden.result.phrases import MIXED_UNITS
from benchwarden.result.state import Outcome
from benchwarden.science.bounds import Bounds
from benchwarden.science.printed_digits import is_rounding
from benchwarden.science.resampling.series import TooShort
from benchwarden.tables.formats.junit import PASSED


class Score(NamedTuple):
    value: MetricValue
    members: list[str]
    """The targets that it spans."""
    by_chance: bool
    base_has_cutoff: bool = False
    """The base's version of the test has the bound that is nearest to the value."""
    allows_for_noise: bool = False
    """Its cutoff is the tolerance around a reference, which holds for any number of samples."""
    draw: int = 1
    """The draw that the value is from."""


class Scorer:
    def __init__(self, test: Definition, journal: JournalState, debug: bool, rate: float):
        """`rate` is the test's share of the run's false alarms."""
        self.first = Measurer(test, journal, 1, as_declared=True)
        self._second = Measurer(test, journal, 2, True) if journal.second_draw else None
        self._noise = [NoiseEstimator(test, each) for each in (self.first, self._second) if each]
        self._references = References(self.first, self._noise[0], rate)
        self._redrawn = journal.second_draw
        self._test = test
        self._debug = debug
        closing = closing_scripts(test)
        # A closing script may yet add the rows that a metric lacks.
        self._awaits_scripts = not closing <= {origin.stage for origin in journal.scripts}
        limits = test.limits(self.first.metrics)
        # A cutoff whose number no script recorded counts as missed, and is not skipped.
        awaited = [bare_name(c) for c in limits.unused if not is_for_reference(test, limits, c)]
        self.metrics = self.first.metrics | {n: Metric(n, better="higher") for n in awaited}
        self._limits = test.limits(self.metrics)

    def scores(self) -> Iterator[Score]:
        for metric in self.metrics.values():
            cells = dict(self.first.cells(metric))
            try:
                scores = [self._score(metric, cell, members) for cell, members in cells.items()]
            except UserError:
                if self._awaits_scripts:
                    continue
                raise
            yield from scores
            if self._test.is_partial and (metric.over or not cells):
                continue  # what it lacks may be of the targets that were left out
            if not self._debug:
                is_judged = any(score.value.cutoff is not None for score in scores)
                is_judged |= self._test.is_partial
                is_judged |= not all(self._test.judges(metric, cell.target) for cell in cells)
                yield from self._omissions(metric, cells, is_judged)
            elif not cells and not metric.measure:
                # A debug run reports this, so that the user learns of it before the full run.
                for value, *_ in self._omissions(metric, cells, False)[:1]:
                    yield Score(value.model_copy(update={"outcome": Outcome.UNJUDGED}), [], False)

    def with_errors(self, score: Score) -> MetricValue:
        """The value with its standard error, where that can be estimated."""
        value, noise = score.value, self._noise[score.draw - 1]
        metric = self.metrics[value.metric]
        if value.value is None or not (noise.is_noisy(metric) or metric.uncertainty):
            return value
        try:
            found = noise.of(metric, Cell(value.variant, value.target), score.members)
        except TooShort as short:
            return value.model_copy(update={"effective_samples": short.effective})
        except (*UNKNOWN, UserError):
            return value
        errors = {
            "standard_error": found.estimate.error or None,
            "reference_error": found.estimate.reference_error or None,
            "effective_samples": found.effective_samples,
        }
        return value.model_copy(update=errors)

    def _score(self, metric: Metric, cell: Cell, members: list[str]) -> Score:
        metric = metric.at(*cell)
        reading = first = self.first.read(metric, cell, members)
        limit = None if self._debug else self._limits.of(metric, *cell, first.reference)
        draws: tuple[float | None, ...] = ()
        tolerance = self._noisy_tolerance(metric, limit, first)
        may_redraw = first.by_chance and tolerance is None
        if self._second and may_redraw and self._was_redrawn(metric, cell.variant, members):
            second = self._second.read(metric, cell, members)
            draws = (first.value, second.value)
            if limit and _outcome(first, limit) is not Outcome.MET:
                reading = second
                if None not in draws and second.unit != first.unit:
                    ways = (
                        f"{in_unit(first.unit)} in one draw, and {in_unit(second.unit)} in the next"
                    )
                    reading = Reading(problem=f"{MIXED_UNITS}: it is {ways}. Print it in one unit")
                limit = self._limits.of(metric, *cell, second.reference or first.reference)
        limit = limit and _allowing_for_rounding(limit, metric, reading)
        is_only_shown = self._debug or not self._test.judges(metric, cell.target)
        outcome = Outcome.UNJUDGED if is_only_shown else _outcome(reading, limit)
        draw = 1 if reading is first else 2
        if outcome is Outcome.MET and draw == 2:
            outcome = Outcome.STOCHASTIC
        old = limit.of_base if limit else None
        is_the_bases = bool(limit and old and limit.bounds.nearest(reading.value) in astuple(old))
        if limit and tolerance is not None:
            outcome, most, problem = self._references.judge(metric, cell, members, first, tolerance)
            reading = first._replace(problem=problem)
            if not metric.tolerance:
                limit = limit._replace(bounds=Bounds(at_most=most))
        if outcome is Outcome.UNJUDGED and self._is_uncovered(metric, cell):
            outcome = Outcome.UNDECIDED
            reading = reading._replace(problem="no row of the cutoffs covers it")
        if (reading.problem or "").startswith(MIXED_UNITS):
            is_judged = not is_only_shown and (limit or metric.better != "none")
            outcome = Outcome.UNDECIDED if is_judged else Outcome.UNJUDGED
        value = _value(metric, cell, reading, limit, outcome, draws)
        return Score(value, members, may_redraw, is_the_bases, tolerance is not None, draw)

    def _noisy_tolerance(self, metric: Metric, limit: Limit | None, read: Reading) -> float | None:
        """The tolerance around a reference if either has an error, unless a cutoff replaces it."""
        is_exact = self._test.keys.deterministic and not metric.uncertainty
        if is_exact or not limit or limit.line or not metric.must_agree:
            return None
        tolerance = metric.tolerance.of(read.reference or 0) if metric.tolerance else 0.0
        return tolerance if limit.bounds == Bounds(at_most=tolerance) else None

    def _is_uncovered(self, metric: Metric, cell: Cell) -> bool:
        test = self._test
        is_exempt = self._debug or cell.target in test.expected_failures | test.newly_muted
        # A case that a suite has gained is judged by its own assertions.
        is_exempt |= metric.is_by_case and metric.name == PASSED
        return not is_exempt and self._limits.lacks_row(metric, *cell)

    def _was_redrawn(self, metric: Metric, variant: str, members: list[str]) -> bool:
        if not self._redrawn or (self.first.needs_scripts(metric) and not self._redrawn.scripts):
            return False
        return bool(members) and self._redrawn.cells >= cells_read(metric, variant, members)

    def _omissions(
        self, metric: Metric, reported: dict[Cell, list[str]], is_judged: bool
    ) -> list[Score]:
        """Cutoffs and declared metrics that were left without a value."""
        due = [cell for cell in self._due(metric, reported) if cell not in reported]
        if not due and (not reported or (not is_judged and self._limits.is_set(metric))):
            due = [Cell(next(iter(self.first.cell_rows.targets)), REST if reported else ALL)]
        problem = "nothing ran under this name" if metric.measure else "no script recorded it"
        nothing = Reading(problem=problem)
        limits = ((cell, self._limits.of(metric, *cell, None)) for cell in due)
        return [
            Score(_value(metric, c, nothing, limit, Outcome.MISSING), [], False)
            for c, limit in limits
        ]

    def _due(self, metric: Metric, reported: dict[Cell, list[str]]) -> Iterator[Cell]:
        """The cells with a cutoff for the metric, unless the loader could check them."""
        test, cell_rows = self._test, self.first.cell_rows
        if not (test.scripts_see_samples or metric.is_by_column):
            return
        spans_targets = metric.over or {cell.target for cell in reported} == {ALL}
        variants = {cell.variant: None for cell in reported}
        if not reported or test.keys.variants or cell_rows.any_cells:
            variants |= dict.fromkeys(cell_rows.targets)

        def the_rest(variant: str) -> list[str]:
            targets = [] if spans_targets else cell_rows.targets.get(variant, list(test.targets))
            is_split = any(cell.variant == variant for cell in reported)
            return [each for each in targets if not (is_split and cell_rows.is_unnamed(each))]

        due: dict[Cell, None] = {}
        # A tolerance can be a cutoff too, and holds for every target.
        for target, of_variant in [*(test.cutoffs.rows if test.cutoffs else ()), (REST, REST)]:
            for variant in variants if of_variant == REST else [of_variant]:
                names = the_rest(variant) if target == REST else [target]
                due |= {Cell(variant, name): None for name in names}
        for cell in due:
            if self._limits.of(metric, *cell, None) and not cell_rows.failed_as_expected(cell):
                yield cell


def cells_read(metric: Metric, variant: str, members: list[str]) -> set[Cell]:
    return {Cell(each, target) for each in metric.variants_read(variant) for target in members}


def _allowing_for_rounding(limit: Limit, metric: Metric, reading: Reading) -> Limit:
    """A tolerance around a reference cannot be finer than the last digit that is printed."""
    measured, reference, allowed = reading.measured, reading.reference, limit.bounds.at_most
    if measured is None or reference is None or allowed is None or not metric.must_agree:
        return limit
    is_own = 0 < allowed == metric.tolerance.of(reference) if metric.tolerance else not limit.line
    if not is_own or not is_rounding(measured, reference):
        return limit
    widened = max(allowed, abs(measured - reference))
    return limit._replace(bounds=replace(limit.bounds, at_most=widened))


def _outcome(reading: Reading, limit: Limit | None) -> Outcome:
    if reading.value is None:
        # Without a cutoff, a value that chance may have left undefined is no sure failure.
        return Outcome.UNDECIDED if reading.by_chance and not limit else Outcome.MISSING
    if limit is None:
        return Outcome.UNJUDGED
    return Outcome.MET if limit.bounds.met_by(reading.value, reading.reference) else Outcome.MISSED


def _value(
    metric: Metric,
    cell: Cell,
    reading: Reading,
    limit: Limit | None,
    outcome: Outcome,
    draws: tuple[float | None, ...] = (),
) -> MetricValue:
    return MetricValue(
        variant=cell.variant,
        target=cell.target,
        metric=metric.name,
        value=reading.value,
        cutoff=limit.bounds.nearest(reading.value) if limit else None,
        outcome=outcome,
        at_least=limit.bounds.at_least if limit else None,
        at_most=limit.bounds.at_most if limit else None,
        line=limit.line if limit else None,
        draws=draws,
        measured=reading.measured,
        reference=reading.reference,
        remark=reading.remark,
        unit=reading.unit,
        problem=reading.problem,
    )
