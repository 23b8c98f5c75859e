"""Whether two sides print identical rows, and if not, whether their distribution has changed."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import underlying
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.seed_pairs import Sides, matched, seeds_of
from benchwarden.pipeline.comparison.analysis.sides import PRINTED, Side, labels_in
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import NotFinite
from benchwarden.result.comparison import ColumnSummary, Shift
from benchwarden.science.frame import Numbers
from benchwarden.science.measures.summaries import scale_of
from benchwarden.science.resampling import shifts
from benchwarden.science.resampling.units import Units
from benchwarden.tables.names import describes_the_call, is_timing
from benchwarden.tables.numbers import parse_number

FEWEST_PAIRS = 10
"""Fewer identical pairs than this leave too much open to settle a verdict."""
_FEWEST_TO_TEST = 3
_MOST_SHIFTS = 20
_EXACT_BELOW = 2**53
"""Larger integers, such as checksums, can differ although they give the same float."""

_Summaries = dict[tuple[str, ColumnSummary], Numbers]
_Unequal = dict[str | None, list[int]]
"""The positions of the pairs that differ in each column, and under None in their number of rows."""


class DifferingPair(NamedTuple):
    """The fields of a result's `SeedDifference`, which is too heavy to make for every pair."""

    variant: str
    target: str
    seed: int | None
    column: str | None


class _Column(NamedTuple):
    cells: NDArray[np.generic]
    numbers: Numbers
    """NaN for a cell that is no finite number."""


@dataclass(frozen=True)
class _CellBehaviour:
    pairs: int = 0
    differing: Sequence[tuple[int, DifferingPair]] = ()
    """The pairs that differ, each with its position."""
    scores: _Summaries = field(default_factory=dict)
    means: _Summaries = field(default_factory=dict)
    """Each summary's mean over the samples of each side."""
    tested: int = 0
    left_out: Sequence[str] = ()
    untouched: Collection[str] = ()
    """The columns that are equal in every pair, although most seeds give another value."""


class Behaviour:
    """All that the samples printed counts, judged or not, except timings and ignored columns."""

    def __init__(self, test: Definition, base: Side, head: Side, rate: float):
        self._test, self._sides, self.rate = test, (base, head), rate
        self.is_deterministic = test.keys.deterministic
        self.leaves_out_files = bool(test.keys.keep and not test.keys.files)
        """Whether samples keep files that nothing compares, as they often hold dates or paths."""
        self._read = {name for each in test.metrics.values() for name in each.inputs(test.derived)}

    @cached_property
    def pairs(self) -> int:
        return sum(each.pairs for each in self._cells.values())

    @cached_property
    def differences(self) -> list[DifferingPair]:
        """The pairs that differ, the earliest first."""
        differing = (pair for each in self._cells.values() for pair in each.differing)
        return [pair for _, pair in sorted(differing, key=lambda each: each[0])]

    @property
    def is_testable(self) -> bool:
        return sum(each.tested for each in self._cells.values()) >= _FEWEST_TO_TEST

    def is_timing(self, metric: str) -> bool:
        known = self._sides[1].metrics.get(metric)
        is_recorded = known and not known.measure
        return metric in self._test.timings or bool(is_recorded and describes_the_call(metric))

    def left_out(self) -> list[str]:
        """The columns that differ within a pair, but that do not count because of their names."""
        found = dict.fromkeys(name for each in self._cells.values() for name in each.left_out)
        return [name for name in found if name not in self._read]

    def is_identical(self, hypotheses: Sequence[Hypothesis]) -> bool:
        """The metrics count too, since scripts may make numbers from files that samples kept."""
        own = [q for q in hypotheses if not (q.is_extra or self.is_timing(q.metric.name))]
        has_evidence = self.pairs or any(not each.metric.measure for each in own)
        has_unpaired = any(each.tested > each.pairs for each in self._cells.values())
        is_alike = not (self.differences or has_unpaired) and all(map(_is_equal, own))
        return bool(has_evidence) and is_alike

    def settles(self, hypothesis: Hypothesis) -> bool:
        """Whether the value is the same on both sides because enough of its pairs are."""
        is_noisy = hypothesis.contrast or hypothesis.lacks_replicates
        if hypothesis.problem or not (is_noisy and _is_equal(hypothesis)):
            return False
        cells = [self._cells.get(cell) for cell in hypothesis.cells]
        if not cells or not all(each and self._is_alike(each, hypothesis) for each in cells):
            return False
        pairs = sum(each.pairs for each in cells if each) if self.differences else self.pairs
        return pairs >= FEWEST_PAIRS

    def _is_alike(self, cell: _CellBehaviour, hypothesis: Hypothesis) -> bool:
        """Whether the pairs agree in their rows, or at least in all that the metric reads."""
        if not cell.differing:
            return cell.pairs > 0
        metric = hypothesis.metric
        reads_rows = metric.measure and not (metric.measure.is_own or metric.over == "targets")
        if not reads_rows or hypothesis.is_row_count or self._sides[1].is_linked:
            return False
        printed = {name for name, _ in cell.means}
        parameters = self._test.parameters(*hypothesis.cells[0]).keys() - printed
        read = metric.inputs(self._test.derived) - parameters
        return bool(read) and read.issubset(cell.untouched)

    @cached_property
    def shifts(self) -> list[Shift]:
        """What has moved beyond chance, the clearest first."""
        # Targets that share their seeds, or the rows of one script, may share their luck.
        seeds = Counter(seed for of in self._sides[1].seeds.values() for seed in of.values())
        pools = not self._sides[1].is_linked and max(seeds.values(), default=1) == 1
        # A proven change lowers the bar for a loss anywhere, so a muted target must not prove one.
        muted = self._test.muted
        scores = {c: each.scores for c, each in self._cells.items() if c.target not in muted}
        # A metric that has clearly moved is a change too, so this test gets half of the rate.
        found = shifts.moved(scores, self.rate / 2, pools)
        by_place: dict[tuple[Cell, str], Shift] = {}
        # A mean is the easiest to picture, so it comes first wherever it has moved.
        for cell, (column, summary), p_value in sorted(
            found, key=lambda e: (e[1][1] != "mean", e[2])
        ):
            base, head = self._cells[cell].means[column, summary].tolist()
            place = {**cell._asdict(), "column": column, "summary": summary}
            shift = Shift(**place, base=base, head=head, p_value=p_value)
            by_place.setdefault((cell, column), shift)
        return list(by_place.values())[:_MOST_SHIFTS]

    @cached_property
    def _cells(self) -> dict[Cell, _CellBehaviour]:
        targets = self._sides[1].targets
        cells = (Cell(variant, target) for variant in targets for target in targets[variant])
        return {cell: self._of_cell(cell) for cell in cells}

    def _of_cell(self, cell: Cell) -> _CellBehaviour:
        base, head = (side.units(PRINTED, cell) for side in self._sides)
        units = base, head
        one_sided = list(self._one_sided(cell, units))
        printed = self._names(base) if base else []
        if not (base and head) or not (names := list(filter(self._is_result, printed))):
            return _CellBehaviour(len(one_sided), one_sided)
        pairs = matched(self._sides, cell, (base, head))
        count = min(base.count, head.count)
        both = pairs or (base.first(count), head.first(count))
        columns = {name: [_column(side, name) for side in both] for name in names}
        summaries = _summaries(both, columns)
        scores = {}
        if summaries:
            values = np.stack(list(summaries.values()), axis=2)
            found = shifts.z_scores(values[0], values[1], paired=bool(pairs))
            scores = dict(zip(summaries, found.T, strict=True))
        means = {key: each.mean(axis=1) for key, each in summaries.items()}
        unequal = self._unequal(cell, pairs, columns) if pairs else {}
        differing = [*self._differing(cell, pairs[1], unequal), *one_sided] if pairs else one_sided
        paired = len(one_sided) + (pairs[0].count if pairs else 0)
        left_out = [n for n in printed if n not in names and pairs and _has_other_text(pairs, n)]
        untouched = [] if one_sided or not pairs else _untouched(unequal, summaries)
        return _CellBehaviour(paired, differing, scores, means, both[0].count, left_out, untouched)

    def _names(self, base: Units) -> list[str]:
        """The base's printed columns. A column that only the head prints changes no result."""
        derived, ignored = self._test.derived, self._test.keys.ignore
        printed = (n for n in base.names() if n in underlying(n, derived))
        return [name for name in printed if name not in ignored]

    def _is_result(self, name: str) -> bool:
        """A name such as `survival_time` may be either, and a metric that reads it decides."""
        return not (is_timing(name) if name in self._read else describes_the_call(name))

    def _one_sided(
        self, cell: Cell, units: Sequence[Units | None]
    ) -> Iterator[tuple[int, DifferingPair]]:
        """The seeds that ran on both sides, and gave rows on only one."""
        with_rows = []
        for side, own in zip(self._sides, units, strict=True):
            seeds = seeds_of(side, cell, own) if own else None
            with_rows.append(set() if seeds is None else set(seeds.tolist()))
        base, head = (side.seeds.get(cell, {}).values() for side in self._sides)
        lopsided = (with_rows[0] ^ with_rows[1]) & set(base)
        for at, seed in enumerate(head):
            if seed in lopsided:
                yield at, DifferingPair(*cell, seed, None)

    def _unequal(
        self, cell: Cell, pairs: Sides, columns: dict[str, list[_Column | None]]
    ) -> _Unequal:
        base, head = pairs
        is_as_long = np.bincount(base.unit) == np.bincount(head.unit)
        found: _Unequal = {None: np.flatnonzero(~is_as_long).tolist()}
        rows = [is_as_long[side.unit] for side in pairs]
        printed = [(side.printed_units or {}).get(cell, {}) for side in self._sides]
        knows_units = all(side.printed_units is not None for side in self._sides)
        for name, (before, now) in columns.items():
            has_other_unit = knows_units and printed[0].get(name) != printed[1].get(name)
            differs = np.arange(base.count)
            if before and now and not has_other_unit:
                unequal = before.cells[rows[0]] != now.cells[rows[1]]
                numbers = before.numbers[rows[0]]
                unequal &= (numbers != now.numbers[rows[1]]) | (np.abs(numbers) >= _EXACT_BELOW)
                differs = np.unique(base.unit[rows[0]][unequal])
            found[name] = differs.tolist() if before else []
        return found

    def _differing(
        self, cell: Cell, head: Units, unequal: _Unequal
    ) -> Iterator[tuple[int, DifferingPair]]:
        first = {at: column for column in reversed(unequal) for at in unequal[column]}
        seeds = seeds_of(self._sides[1], cell, head)
        for at, column in first.items():
            seed = int(seeds[at]) if seeds is not None and seeds[at] >= 0 else None
            yield at, DifferingPair(*cell, seed, column)


def _is_equal(hypothesis: Hypothesis) -> bool:
    base, head = hypothesis.base, hypothesis.head
    return base == head or (math.isnan(base) and math.isnan(head))


def _untouched(unequal: _Unequal, summaries: _Summaries) -> list[str]:
    """A column of few values, such as hit or miss, can agree in many pairs by chance."""
    means = {name: both[0] for (name, summary), both in summaries.items() if summary == "mean"}
    varied = (name for name, each in means.items() if 2 * len(np.unique(each)) > len(each))
    return [name for name in varied if not (unequal[name] or unequal[None])]


def _has_other_text(pairs: Sides, name: str) -> bool:
    base, head = pairs
    return name not in head.names() or not np.array_equal(base.text(name), head.text(name))


def _column(units: Units, name: str) -> _Column | None:
    """None if a formula gives it no value. A column that the side lacks is empty."""
    if name not in units.names():
        return _Column(np.full(len(units), "", object), np.full(len(units), math.nan))
    try:
        numbers = units.numbers(name)
        is_exact = np.abs(numbers).max(initial=0) < _EXACT_BELOW
        return _Column(numbers if is_exact else units.text(name), numbers)
    except NotFinite:
        return None
    except UserError:
        cells = labels_in(units, name)
        numbers = np.array([parse_number(cell) for cell in cells], float)
        return _Column(cells, np.where(np.isfinite(numbers), numbers, math.nan))


def _summaries(sides: Sides, columns: dict[str, list[_Column | None]]) -> _Summaries:
    """For each column and summary, a row for each side with a value for each sample."""
    found: _Summaries = {}
    starts = [np.flatnonzero(np.diff(side.unit, prepend=-1)) for side in sides]
    has_series = any(len(side) > side.count for side in sides)

    def of_samples(reduce: np.ufunc, values: Sequence[Numbers]) -> Numbers:
        return np.array([reduce.reduceat(*each) for each in zip(values, starts, strict=True)])

    lengths = of_samples(np.add, [np.ones(len(side)) for side in sides])
    for name, both in columns.items():
        values = [each.numbers for each in both if each]
        if len(values) < 2 or np.isnan(pooled := np.concatenate(values)).all():
            continue
        if np.isnan(pooled).any():
            gaps = [np.isnan(each).astype(float) for each in values]
            found[name, "missing"] = of_samples(np.add, gaps) / lengths
            if any(each.all() for each in gaps):
                continue
            values = [np.nan_to_num(each, nan=float(np.nanmedian(pooled))) for each in values]
        scale = scale_of(np.concatenate(values))
        values = [each / scale for each in values]
        means = of_samples(np.add, values) / lengths
        found[name, "mean"] = means * scale
        found[name, "scatter"] = np.abs(means - np.median(means)) * scale
        if has_series:
            found[name, "least"] = of_samples(np.minimum, values) * scale
            found[name, "greatest"] = of_samples(np.maximum, values) * scale
            squares = [(v - m[s.unit]) ** 2 for v, m, s in zip(values, means, sides, strict=True)]
            found[name, "spread"] = np.sqrt(of_samples(np.add, squares) / lengths) * scale
    return found
