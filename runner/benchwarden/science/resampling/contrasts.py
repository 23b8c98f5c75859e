"""Contrasts: one metric on the base and on the head, as observed and under permutation."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from benchwarden.science.frame import Frame, Numbers, Undefined
from benchwarden.science.measures.measure import Measure
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling import bootstrap
from benchwarden.science.resampling.bootstrap import BootstrapDraws
from benchwarden.science.resampling.permutations import (
    permutation_count,
    permutation_order,
    permutations,
)
from benchwarden.science.resampling.statistic import Choices, Summed, statistic
from benchwarden.science.resampling.units import Units

Both = tuple[Numbers, Numbers]
"""The base's values and the head's values."""
BothDraws = tuple[BootstrapDraws, BootstrapDraws]

_TRIALS = 16
_FEWEST_DIFFERING = 5
"""Fewer pairs that differ do not show how much pairs can."""
_MOST_UNITS = 250
"""More units are bundled into this many, which costs no power and saves much time."""
_MOST_VALUES = 10_000_000
"""The most permuted values in memory at once. Each target can have tens of thousands."""
_PERMUTED: "WeakKeyDictionary[Sampled, dict[int, Both]]" = WeakKeyDictionary()
"""A cache of each contrast's permuted values by their count, for as many as fit."""
_DRAWN: "WeakKeyDictionary[Sampled, dict[bool, BothDraws]]" = WeakKeyDictionary()
"""The same for bootstrap draws, which the mean over targets needs again."""


class Contrast(Protocol):
    base: float
    head: float
    size: int
    """The number of units on each side."""
    permutation_count: float
    paired: bool
    stratum: int
    """Contrasts in the same stratum have the same samples, and share their permutations."""

    @property
    def span(self) -> float:
        """The largest change that is possible."""

    def permuted(self, count: int) -> Both:
        """The values in `count` permutations, of which the first is the observed one."""

    def unit_values(self) -> Both | None:
        """Each unit's own value, or None if those are far from normally distributed."""

    def bootstrap_draws(self, conservative: bool) -> BothDraws | None: ...


class Sampled:
    """A measure of two sides' units. Raises Undefined if either side has no value."""

    def __init__(
        self,
        measure: Measure,
        reference: float | None,
        sides: tuple[Units, Units],
        stratum: int = 0,
        paired: bool = False,
        by_seed: bool = False,
    ):
        """`by_seed` says that the units are samples, and so only a few of all there could be."""
        self.size = min(side.count for side in sides)
        self.paired, self._by_seed = paired, by_seed
        self._measure, self._reference, self.stratum = measure, reference, stratum
        self._equal = [side.first(self.size).bundled(_MOST_UNITS) for side in sides]
        self._units = self._equal[0].count
        self.permutation_count: float = min(permutation_count(self._units, paired), 10**300)
        # Unless the measure depends on their number, all samples of the larger side are used.
        self._sides: Sequence[Units] = sides
        if measure.depends_on_size:
            self._sides = [side.first(self.size) for side in sides]
        self._measured = measure_both(measure, self._sides)
        self.base, self.head = map(float, _distance(np.array(self._measured), reference))
        base, head = self._equal
        units = [base.unit, head.unit + base.count]
        self._mixed = statistic(measure, Units.join([base, head], units, apart=not paired))
        # If most permutations have no value, the observed one stands out whatever the samples.
        if measure.is_own and np.isnan(self.permuted(_TRIALS)).any(axis=0).mean() > 0.75:
            raise Undefined(f"{measure.name} has no value when the sides' samples are mixed")

    @property
    def span(self) -> float:
        rows, samples = max(map(len, self._sides)), math.inf
        if self._measure.top:
            samples = max(len(np.unique(side.samples())) for side in self._sides)
        low, high = self._measure.possible(rows, samples)
        return high - low

    def permuted(self, count: int) -> Both:
        if count in (cached := _PERMUTED.get(self, {})):
            return cached[count]
        order = permutation_order(self._units, self.paired, count, self.stratum)
        sides = permutations(self._units, self.paired, count)
        base, head = (_distance(self._mixed(side), self._reference)[order] for side in sides)
        _PERMUTED.pop(self, None)
        if len(_PERMUTED) * (count + sum(cached)) < _MOST_VALUES:
            _PERMUTED[self] = cached | {count: (base, head)}
        return base, head

    def unit_values(self) -> Both | None:
        mixed, count = self._mixed, 2 * self._units
        if isinstance(mixed, Summed) and mixed.sums.is_share and mixed.rows <= count:
            return None  # hit or miss
        values = _distance(mixed(Choices(np.eye(count, dtype=np.bool_))), self._reference)
        # Single rows with only two distinct values may be binary, however far apart they lie.
        is_binary = len(np.unique(values)) == 2 and sum(map(len, self._equal)) == count
        if is_binary or np.isnan(values).any():
            return None
        return values[: self._units], values[self._units :]

    def bootstrap_draws(self, conservative: bool) -> BothDraws | None:
        if self.size < 2:
            return None
        base, head = _DRAWN.get(self, {}).get(conservative) or (
            self._side_draws(at, conservative) for at in (0, 1)
        )
        if len(_DRAWN) * 20 * bootstrap.DRAWS < _MOST_VALUES:
            _DRAWN.setdefault(self, {})[conservative] = base, head
        if (reference := self._reference) is None:
            return base, head
        return base.from_reference(reference), head.from_reference(reference)

    @cached_property
    def _differing_pairs(self) -> int:
        base, head = self._mixed(Choices(np.eye(2 * self._units, dtype=np.bool_))).reshape(2, -1)
        return int((~np.isclose(base, head, rtol=1e-12, atol=0)).sum())

    def _side_draws(self, at: int, conservative: bool) -> BootstrapDraws:
        if not self._measure.folds:
            return self._draws_of(self._measure, self._measured[at], at, conservative)
        # Near zero a magnitude scatters less than its uncertainty, so the signed value is drawn.
        signed = self._measure.signed
        return self._draws_of(signed, signed(self._sides[at]), at, conservative).from_reference(0)

    def _draws_of(
        self, measure: Measure, value: float, at: int, conservative: bool
    ) -> BootstrapDraws:
        side = self._sides[at]
        units = side.bundled(_MOST_UNITS)
        of_side = statistic(measure, units)
        # A few pairs that agree cannot rule out a rare one that does not, so that ignores them.
        paired = self.paired and not conservative
        paired = paired and not (self._by_seed and self._differing_pairs < _FEWEST_DIFFERING)
        stream = 2 * self.stratum + (0 if paired else at)
        if isinstance(of_side, Summed) and of_side.sums.is_average and not paired:
            return bootstrap.bootstrap_average(of_side, value, side.count, conservative, stream)
        return bootstrap.bootstrap_halves(of_side, value, units.count, stream)


class Across:
    """A metric of the targets' own metrics, which is recomputed in every permutation."""

    paired, stratum = False, 0

    def __init__(
        self,
        parts: Mapping[str, Sequence[Contrast]],
        combine: Callable[[Mapping[str, Numbers]], Numbers],
        reference: float | None = None,
        span: float = math.inf,
    ):
        """`combine` gets a matrix for each metric: a row per target and a column per trial."""
        self._parts, self._combine, self._reference = parts, combine, reference
        self.span = span
        self._all = [part for of_metric in parts.values() for part in of_metric]
        self.size = min(part.size for part in self._all)
        strata = ({p.stratum: float(p.permutation_count) for p in each} for each in parts.values())
        self.permutation_count = max(math.prod(each.values()) for each in strata)
        observed = self._of(lambda part: (np.array([part.base]), np.array([part.head])))
        self.base, self.head = (float(values[0]) for values in observed)

    def permuted(self, count: int) -> Both:
        def piece(trials: slice) -> Both:
            return self._of(lambda part: _copied(part.permuted(count), trials))

        step = max(1, _MOST_VALUES // len(self._all))
        base, head = np.hstack([piece(slice(at, at + step)) for at in range(0, count, step)])
        return base, head

    def unit_values(self) -> Both | None:
        found = {id(part): part.unit_values() for part in self._all}
        count = min((len(both[0]) for both in found.values() if both), default=0)
        known = {key: (b[0][:count], b[1][:count]) for key, b in found.items() if b}
        if len(known) < len(found):
            return None
        both = self._of(lambda part: known[id(part)])
        return None if np.isnan(both).any() else both

    def bootstrap_draws(self, conservative: bool) -> BothDraws | None:
        def of(part: Contrast) -> BothDraws:
            both = part.bootstrap_draws(conservative)
            assert both, "a part with two units has bootstrap draws"
            return both

        return self._draws(of) if self.size >= 2 else None

    def _draws(self, of: Callable[[Contrast], BothDraws]) -> BothDraws:
        few = slice(bootstrap.SLOW_DRAWS)
        drawn = self._of(lambda part: _copied([side.plain for side in of(part)], few))
        base, head = (BootstrapDraws(*[np.resize(each, bootstrap.DRAWS)] * 3) for each in drawn)
        return base, head

    def _of(self, values: Callable[[Contrast], Both]) -> Both:
        both = {name: np.array([values(p) for p in parts]) for name, parts in self._parts.items()}
        base, head = (self._combine({n: each[:, at] for n, each in both.items()}) for at in (0, 1))
        return _distance(base, self._reference), _distance(head, self._reference)


class Mean(Across):
    """The mean of one metric over the targets."""

    def __init__(self, parts: Sequence[Contrast]):
        span = sum(part.span for part in parts) / len(parts)
        super().__init__({"": parts}, lambda values: values[""].mean(axis=0), span=span)

    def _draws(self, of: Callable[[Contrast], BothDraws]) -> BothDraws:
        means = reduce(np.add, (np.array(of(part)) for part in self._all)) / len(self._all)
        # The extra samples are independent between targets, so their effect shrinks by √n.
        means[:, 1:] = means[:, :1] + (means[:, 1:] - means[:, :1]) / math.sqrt(len(self._all))
        return BootstrapDraws(*means[0]), BootstrapDraws(*means[1])


class Distance(Across):
    """How far one metric is from another, such as the same metric of another variant."""

    def __init__(self, one: Contrast, other: Contrast):
        # With the same permutations, a shift that both have cancels out of every one of them.
        other.stratum = one.stratum
        super().__init__({"": [one, other]}, lambda v: v[""][0] - v[""][1], 0.0, one.span)

    def _draws(self, of: Callable[[Contrast], BothDraws]) -> BothDraws:
        base, head = (
            BootstrapDraws(a.plain - b.plain, a.low - b.high, a.high - b.low).from_reference(0)
            for a, b in zip(*map(of, self._all), strict=True)
        )
        return base, head


class StandardizedMean(Mean):
    """The mean over targets, tested with each target's change in units of its own noise.

    Otherwise the target with the largest numbers would drown a small loss on all the others.
    """

    def permuted(self, count: int) -> Both:
        total = reduce(np.add, (standard_changes(part, count) for part in self._all))
        return np.zeros(count), total

    def unit_values(self) -> Both | None:
        return None


def measure_both(measure: Measure, sides: Sequence[Frame]) -> list[float]:
    """Raises Undefined, saying which side has no value."""
    values = []
    for name, side in zip(("base", "head"), sides, strict=True):
        try:
            values.append(measure(side))
        except Undefined as why:
            raise Undefined(f"on the {name}, {why}") from None
    return values


def standard_changes(contrast: Contrast, count: int) -> Numbers:
    """Head minus base in each permutation, in standard deviations. Zero where it has no value."""
    base, head = contrast.permuted(count)
    changes = head - base
    changes[np.isnan(changes)] = 0
    changes -= changes.mean()
    scale = scale_of(changes)
    deviation = scale * float(np.linalg.norm(changes / scale)) / math.sqrt(count)
    is_rounding = deviation <= 1e-12 * max(abs(contrast.base), abs(contrast.head))
    return np.zeros(count) if is_rounding else changes / deviation


def _copied(sides: Sequence[Numbers], trials: slice) -> Both:
    """Copy some trials, since a view would keep all the others in memory."""
    return sides[0][trials].copy(), sides[1][trials].copy()


def _distance(values: Numbers, reference: float | None) -> Numbers:
    return values if reference is None else np.abs(values - reference)
