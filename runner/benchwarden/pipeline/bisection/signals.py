"""Chooses the metric and target to bisect by: the one with the most information per sample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.bisection.chosen_samples import SeedIndex
from benchwarden.pipeline.comparison.analysis.hypotheses import value_of
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.bisection import Split, best_split
from benchwarden.science.frame import Numbers
from benchwarden.science.resampling.units import Units

_MOST_CANDIDATES = 8
_MOST_OBSERVATIONS = 100
_FEWEST_OBSERVATIONS = 3


@dataclass(frozen=True)
class Signal:
    test: Definition
    hypothesis: Hypothesis
    group: int | None
    """How many samples make one observation. None for all of a run."""
    split: Split

    @property
    def cells(self) -> list[Cell]:
        return self.hypothesis.cells

    @property
    def needs_control(self) -> bool:
        """A machine's speed drifts, so a timing counts only against the good commit beside it."""
        return self.hypothesis.is_timed

    def tally(self, side: Side, start: int, stop: int, control: Side | None) -> tuple[int, int]:
        """How many observations among these samples look good, and how many bad."""
        losses = _losses(self.test, self.hypothesis, side, self.group, range(start, stop), control)
        bad = int((losses > self.split.threshold).sum())
        return len(losses) - bad, bad


def choose_signal(test: Definition, look: InterimAnalysis, good: Side, bad: Side) -> Signal:
    lost = sorted(look.regressions or look.possible_losses, key=_relative_loss, reverse=True)
    found = [
        Signal(test, hypothesis, group, split)
        for hypothesis in _candidates(look, lost)
        for group, split in _splits(test, hypothesis, good, bad)
    ]
    if best := max(found, key=_information_per_sample, default=None):
        return best
    # The gap between the ends is far larger than their noise, so the midpoint separates them.
    halfway = -lost[0].sign * (lost[0].base + lost[0].head) / 2
    if lost[0].is_timed:
        halfway = -lost[0].sign * _contrast(lost[0].head, lost[0].base) / 2
    return Signal(test, lost[0], None, Split(halfway, 0.05, 0.95))


def proven_with(look: InterimAnalysis, followed: Hypothesis) -> Hypothesis:
    """The followed loss if it is proven, or else the proven average that it is a part of."""
    lost = look.possible_losses
    averages = (e for e in lost if e.averaged and _average_of(e) == _average_of(followed))
    return followed if followed in lost else next(averages)


def _average_of(hypothesis: Hypothesis) -> tuple[str, str]:
    return hypothesis.metric.name, hypothesis.cell.variant


def _relative_loss(hypothesis: Hypothesis) -> float:
    return hypothesis.loss / (max(abs(hypothesis.base), abs(hypothesis.head)) or 1)


def _information_per_sample(signal: Signal) -> float:
    return signal.split.information / (signal.group or 1) / len(signal.cells)


def _candidates(look: InterimAnalysis, lost: list[Hypothesis]) -> list[Hypothesis]:
    """Where only an average regressed, the targets that add most to it may serve as well."""
    averaged = {_average_of(each) for each in lost if each.averaged}
    parts = [
        (look.unadjusted_p_value(at), at)
        for at, each in enumerate(look.hypotheses)
        if _average_of(each) in averaged and not each.averaged and each.loss > 0
    ]
    best_parts = [look.hypotheses[at] for _, at in sorted(parts)[:3]]
    return [*lost[:_MOST_CANDIDATES], *(each for each in best_parts if each not in lost)]


def _splits(
    test: Definition, hypothesis: Hypothesis, good: Side, bad: Side
) -> Iterator[tuple[int, Split]]:
    """The best threshold for each group size. Some losses, such as more spread, need groups."""
    size = hypothesis.contrast.size if hypothesis.contrast and hypothesis.unit == "sample" else 0
    group = 1
    while size // group >= _FEWEST_OBSERVATIONS:
        samples = range(min(size, group * _MOST_OBSERVATIONS))
        if hypothesis.is_timed:
            # The good commit would scatter as much around no loss.
            losses = _losses(test, hypothesis, bad, group, samples, good)
            ends = [losses - np.median(losses) if len(losses) else losses, losses]
        else:
            ends = [_losses(test, hypothesis, side, group, samples) for side in (good, bad)]
        if all(map(len, ends)) and (split := best_split(*ends)) and split.information:
            yield group, split
        group *= 3


def _losses(
    test: Definition,
    hypothesis: Hypothesis,
    side: Side,
    group: int | None,
    samples: range,
    control: Side | None = None,
) -> Numbers:
    """The loss of each group of samples, relative to the control's. Some may have no value."""

    def values_of(side: Side) -> list[float]:
        if group is None:
            return [value_of(test, hypothesis, side)]
        whole, starts = SeedIndex(side), samples[: len(samples) // group * group : group]
        return [value_of(test, hypothesis, _Group(whole, at, group)) for at in starts]

    values = map(_contrast, values_of(side), values_of(control)) if control else values_of(side)
    return np.array([-hypothesis.sign * value for value in values if not math.isnan(value)])


def _contrast(value: float, control: float) -> float:
    return (value - control) / (abs(value) + abs(control) or 1)


class _Group(Side):
    """A few of a side's samples. It has no recorded numbers, since those need a whole run."""

    def __init__(self, whole: SeedIndex, start: int, size: int):
        self._whole, side = whole, whole.side
        self._start, self._stop = start, start + size
        self.targets, self.metrics = side.targets, side.metrics
        self.failed = {cell: each[start : self._stop] for cell, each in side.failed.items()}

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        units = self._whole.units(metric, cell)
        has_all = units is not None and units.count >= self._stop
        return units.between(self._start, self._stop) if units and has_all else None
