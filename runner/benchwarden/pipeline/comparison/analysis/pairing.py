"""Matches the samples of two sides, and groups them into resampling units."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.seed_pairs import Link, Sides, link_of, matched
from benchwarden.pipeline.comparison.analysis.sides import FAILURES, Side, units_of
from benchwarden.pipeline.comparison.analysis.unit_changes import UnitChanges
from benchwarden.pipeline.records.batches import Batches
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling.batches import Batched, shows_the_change
from benchwarden.science.resampling.contrasts import Sampled
from benchwarden.science.resampling.series import correlation_of
from benchwarden.science.resampling.units import Units

_NAMES = ("base", "head")
_NOT_RUN = Batches({}, "the scripts' numbers for batches of the samples are lacking. Run it again")
_BLIND = (
    "batches of the samples do not show that. Let the scripts read the samples from `rows` and "
    "`kept`, or raise `samples`"
)


class Pairing:
    """The methods raise Undefined if a side lacks the data."""

    def __init__(
        self,
        test: Definition,
        base: Side,
        head: Side,
        fewest_pairs: int = 0,
        may_assume: bool = False,
    ):
        """Below `fewest_pairs`, only a t-test can use pairs, and only if `may_assume` allows it."""
        self._test, self._fewest_pairs, self._may_assume = test, fewest_pairs, may_assume
        self.sides = base, head

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        base, head = self.sides
        return {variant: self._targets_of(variant) for variant in {**head.targets, **base.targets}}

    @cached_property
    def unit_changes(self) -> UnitChanges:
        base, head = self.sides
        return UnitChanges(self._test, {**base.metrics, **head.metrics}, base, head)

    @cached_property
    def any_failed(self) -> bool:
        failed = chain.from_iterable(side.failed.items() for side in self.sides)
        return any(any(samples) for cell, samples in failed if cell in self._strata)

    @cached_property
    def _strata(self) -> dict[Cell, int]:
        cells = (Cell(v, target) for v, targets in self.targets.items() for target in targets)
        return {cell: at for at, cell in enumerate(cells)}

    @property
    def is_linked(self) -> bool:
        return any(side.is_linked for side in self.sides)

    def stratum(self, cells: Sequence[Cell]) -> int:
        return 0 if self.is_linked else self._strata[cells[0]]

    def ran_alike(self, cell: Cell) -> bool:
        """Whether both sides ran equally many samples, none of which failed."""
        base, head = (side.failed.get(cell, []) for side in self.sides)
        return base == head and not any(base)

    def has_several(self, cell: Cell) -> bool:
        """Whether both sides have more than one sample."""
        metrics = self.sides[1].metrics.values()
        for metric in [m for m in metrics if m.measure and m.over != "targets"] or [FAILURES]:
            try:
                if min(side.count for side in self.units(metric, cell)) > 1:
                    return True
            except (Undefined, UserError):  # the metric itself reports that
                continue
        return False

    def recorded_for(self, metric: Metric, variant: str) -> list[str]:
        cells = chain.from_iterable(side.recorded.get(metric.name, ()) for side in self.sides)
        return list(dict.fromkeys(cell.target for cell in cells if cell.variant == variant))

    def recorded(self, metric: Metric, cell: Cell) -> list[float]:
        values = [side.recorded.get(metric.name, {}).get(cell, math.nan) for side in self.sides]
        for name, value in zip(_NAMES, values, strict=True):
            if not math.isfinite(value):
                raise Undefined(f"no script recorded a number for the {name}")
        return values

    def batched(self, metric: Metric, cell: Cell, reference: float | None) -> Batched:
        """The contrast of a recorded number, from the smallest batches that show its change."""
        wholes = self.recorded(metric, cell)
        base, head = (side.batches.get((metric.name, cell), _NOT_RUN) for side in self.sides)
        for size in sorted(base.values.keys() & head.values.keys()):
            if shows_the_change(wholes, both := (base.values[size], head.values[size])):
                return Batched(wholes, both, size, reference)
        raise Undefined(
            head.problem or (base.problem and f"for the base, {base.problem}") or _BLIND
        )

    def whole(self, metric: Metric, cells: Sequence[Cell]) -> Sides:
        return _joined([self.units(metric, cell) for cell in cells], by_target=False)

    def by_target(self, metric: Metric, cells: Sequence[Cell]) -> Sides:
        pairs = [self.units(metric, cell) for cell in cells]
        return _joined([_first(pair, _fewest([pair])) for pair in pairs], by_target=True)

    def contrast(
        self, metric: Metric, measure: Measure, reference: float | None, cells: Sequence[Cell]
    ) -> Sampled:
        """The nth samples of all targets form one unit. Pairs are used as such where that helps."""

        def of(sides: Sides, paired: bool) -> Sampled:
            return Sampled(measure, reference, sides, self.stratum(cells), paired, by_seed=True)

        pairs = [self.units(metric, cell) for cell in cells]
        found = [matched(self.sides, *each) for each in zip(cells, pairs, strict=True)]
        if metric is FAILURES or None in found:
            return of(_as_one(pairs), paired=False)
        by_seed = _as_one([each for each in found if each])
        link = link_of(by_seed, self._columns(measure, by_seed[0]))
        # Times share the machine's speed, even if a few pairs cannot prove that.
        is_timed = metric.name in self._test.timings and by_seed[0].count >= self._fewest_pairs
        if link in (Link.NONE, Link.EQUAL) and not is_timed:
            return of(_as_one(pairs) if link is Link.NONE else by_seed, paired=False)
        if by_seed[0].count >= self._fewest_pairs:
            return of(by_seed, paired=True)
        if self._may_assume:
            contrast = of(by_seed, paired=link is not Link.PERHAPS_OPPOSITE)
            return contrast if contrast.unit_values() else of(by_seed, paired=False)
        return of(by_seed, paired=link is Link.OPPOSITE)

    def contrast_of_rows(
        self, metric: Metric, measure: Measure, reference: float | None, cells: Sequence[Cell]
    ) -> tuple[Sampled, str, float | None]:
        """The contrast, its unit, and the effective sample size. Raises TooShort."""
        pairs = [_first(p, _fewest([p])) for p in (self.units(metric, cell) for cell in cells)]
        paired = _are_the_same_cases(metric, *_joined(pairs, by_target=False))
        correlation = correlation_of(measure, pairs, paired)
        (base, unit), (head, _) = map(correlation.units, zip(*pairs, strict=True))
        if unit == "sample":
            contrast = self.contrast(metric, measure, reference, cells)
        else:
            if paired and measure.name == "slope" and not measure.top:
                # Swapped rows would turn a difference in level into slopes that hide a real one.
                base, head = (side.centred(measure.options["y"]) for side in (base, head))
            contrast = Sampled(measure, reference, (base, head), self.stratum(cells), paired)
        return contrast, unit, correlation.effective_samples

    def _columns(self, measure: Measure, units: Units) -> Iterable[str]:
        """The columns that a measure reads. A test's own measure does not say, and may read any."""
        if not measure.is_own:
            return [*measure.numeric_columns, *measure.text_columns]
        return (name for name in units.names() if name not in KEY_COLUMNS)

    def units(self, metric: Metric, cell: Cell) -> Sides:
        base, head = (units_of(side, metric, cell) for side in self.sides)
        if base is None or head is None:
            lacking = "neither side has" if base is head else f"the {_NAMES[head is None]} has no"
            if metric.group is not None and not metric.is_by_class:
                raise Undefined(f"{lacking} such {metric.by}")
            rows = f" with rows that meet `where: {metric.where.text}`" if metric.where else ""
            raise Undefined(f"{lacking} samples of {cell.target}{rows}")
        return base, head

    def _targets_of(self, variant: str) -> list[str]:
        """A target that is expected to crash is compared only if it ran on both sides."""
        base, head = (dict.fromkeys(side.targets.get(variant, ())) for side in self.sides)
        expected = self._test.expected_failures
        return [t for t in head | base if t not in expected or (t in base and t in head)]


def _fewest(pairs: Sequence[Sides]) -> int:
    return min(side.count for pair in pairs for side in pair)


def _first(pair: Sides, count: int) -> Sides:
    return pair[0].first(count), pair[1].first(count)


def _as_one(pairs: Sequence[Sides]) -> Sides:
    fewest = _fewest(pairs)
    equal = [_first(pair, fewest) for pair in pairs] if pairs[1:] else pairs
    return _joined(equal, by_target=False)


def _joined(pairs: Sequence[Sides], by_target: bool) -> Sides:
    if len(pairs) == 1 and not by_target:
        return pairs[0]

    def join(parts: Sequence[Units]) -> Units:
        units = [np.full(len(p), at) if by_target else p.unit for at, p in enumerate(parts)]
        return Units.join(parts, units)

    base, head = map(join, zip(*pairs, strict=True))
    return base, head


def _are_the_same_cases(metric: Metric, base: Units, head: Units) -> bool:
    """Whether the rows are paired, as when both sides predict the same measured values."""
    if len(base) != len(head) or len(metric.columns) < 2:
        return False
    columns = ((base.text(name), head.text(name)) for name in metric.columns)
    # A column of few values could agree by being sorted, with no pairing behind it.
    return any((a == b).all() and (a[1:] != a[:-1]).sum() > len(a) / 4 for a, b in columns)
