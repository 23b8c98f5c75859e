"""One interim analysis (a "look"): what got worse, what is settled, and what is still open."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.sides import FAILURES
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.acceptance_coverage import ROUNDING, covers_loss
from benchwarden.result.comparison import Change, Judgement
from benchwarden.result.phrases import LIKELY_WORSE, OPEN_TOLERANCE, TOO_FEW
from benchwarden.science.bounds import GUARDED
from benchwarden.science.resampling import t_test
from benchwarden.science.resampling.bootstrap import interval
from benchwarden.science.resampling.contrasts import Contrast
from benchwarden.science.resampling.p_values import PValues, chance_margin, p_values
from benchwarden.science.resampling.permutations import enough_pairs, enough_units, is_enough
from benchwarden.words import counted

_FEWEST_FOR_T = 3
_MOST_FOR_T = 5
_FAR_BEYOND = 10
_LIKELY = 0.05
"""After a proven change, a loss with an adjusted p-value below this does not pass."""
_NAMING_RATE = 0.015
"""Once a regression is proven, this is the chance per look of also naming an unharmed target."""
_RETRY_WIDENING = 2.576 / 1.96
"""This turns the margin of a one-sided 97.5% bound into that of a 99.5% bound."""
_NO_SIGN = PValues(1, 1, 1)


class Doubt(NamedTuple):
    why: str
    needed: int | None = None
    """The number of resampling units that would settle it."""


NO_DIRECTION = Doubt("it moved, and the test does not say which way is `better`")
OTHER_ROWS = Doubt("the two sides give other rows")
ONE_DRAW = Doubt("every seed gave the same value on each side, so this may be one draw of each")
LIKELY_LOSS = Doubt(LIKELY_WORSE)


class InterimAnalysis:
    def __init__(
        self,
        hypotheses: list[Hypothesis],
        rate: float,
        may_assume: bool,
        is_last: bool = True,
        behaviour: Behaviour | None = None,
        retried: Collection[Cell] = (),
    ):
        """`rate` is the false-alarm rate. `may_assume` allows a t-test for very few samples.

        The `retried` cells have failed to pass before. Each try could rule out a real loss by
        luck, so theirs takes more evidence.
        """
        self.hypotheses, self.is_last, self.behaviour = hypotheses, is_last, behaviour
        self._rate, self._may_assume, self._retried = rate, may_assume, retried
        tested = {at: q.contrast for at, q in enumerate(hypotheses) if q.contrast and q.sign}
        found = {at: self._t_test(at, c) for at, c in tested.items()} if may_assume else {}
        self._by_t = {at: difference for at, difference in found.items() if difference}
        # The permutation test and the t-test each get half of the rate if both are used.
        self._share = 0.5 if self._by_t else 1.0
        signed = [(contrast, hypotheses[at].sign) for at, contrast in tested.items()]
        self._permuted = dict(zip(tested, p_values(signed, rate * self._share), strict=True))
        self._intervals: dict[tuple[int, bool], tuple[float, float] | None] = {}

    def at_rate(self, rate: float) -> "InterimAnalysis":
        return InterimAnalysis(
            self.hypotheses, rate, self._may_assume, self.is_last, self.behaviour, self._retried
        )

    def for_naming(self) -> "InterimAnalysis":
        """The analysis that tells which targets are harmed, once it is proven that any is."""
        return self.at_rate(max(self._rate, _NAMING_RATE))

    @cached_property
    def possible_losses(self) -> list[Hypothesis]:
        """The regressions, and the real moves of metrics that have no direction."""
        moved = (at for at in range(len(self.hypotheses)) if self._moved(at, -1))
        return [self.hypotheses[at] for at in moved if not self._is_accepted(at)]

    @property
    def regressions(self) -> list[Hypothesis]:
        return [hypothesis for hypothesis in self.possible_losses if hypothesis.has_direction]

    @property
    def regressed(self) -> bool:
        return bool(self.regressions)

    @cached_property
    def likely_losses(self) -> list[Hypothesis]:
        likely = (at for at in self._permuted if self._is_likely(at))
        return [self.hypotheses[at] for at in likely if not self._is_accepted(at)]

    @property
    def has_improved(self) -> bool:
        return any(self._moved(at, 1) for at in self._permuted)

    @property
    def has_changed(self) -> bool:
        """Whether the distribution of anything that the samples print has moved."""
        return bool(self.behaviour and self.behaviour.shifts)

    @property
    def moves(self) -> list[Hypothesis]:
        """The metrics that have moved beyond chance, either way."""
        tested = enumerate(self.hypotheses)
        return [each for at, each in tested if self._moved(at, -1) or self._moved(at, 1)]

    def is_identical(self, at: int) -> bool:
        return bool(self.behaviour and self.behaviour.settles(self.hypotheses[at]))

    def unadjusted_p_value(self, at: int) -> float:
        return self._p_values(at).alone

    @property
    def least_p_value(self) -> float:
        """The smallest adjusted p-value of a loss."""
        return min((self._p_values(at).loss for at in self._permuted), default=1.0)

    def rules_out(self, at: int, wary: bool) -> bool:
        """Whether a loss as large as the hypothesis's tolerance is ruled out."""
        if not (tolerance := self.hypotheses[at].tolerance):
            return False
        unnoticed = self._unnoticed(at, wary)
        return unnoticed is not None and unnoticed < tolerance

    def change(self, at: int, cleared: Collection[Cell]) -> tuple[Change, Doubt | None]:
        hypothesis = self.hypotheses[at]
        contrast, variant = hypothesis.contrast, hypothesis.cell.variant
        is_cleared = bool(hypothesis.members) and all(each in cleared for each in hypothesis.cells)
        verdict, doubt = self._verdict(at, is_cleared)
        is_identical = self.is_identical(at)
        is_tested = at in self._by_t or doubt in (None, NO_DIRECTION, OTHER_ROWS, LIKELY_LOSS)
        is_tested &= not is_identical
        change = Change(
            variant=variant,
            target=hypothesis.cell.target,
            metric=hypothesis.metric.name,
            averaged=hypothesis.averaged,
            of_case=hypothesis.metric.is_by_case and not hypothesis.averaged,
            better=hypothesis.metric.better,
            is_share=hypothesis.is_share,
            is_distance=hypothesis.metric.has_reference,
            base=None if math.isnan(hypothesis.base) else hypothesis.base,
            head=None if math.isnan(hypothesis.head) else hypothesis.head,
            interval=None if is_identical else self._interval(at, is_cleared),
            verdict=verdict,
            p_value=self._p_value(at) if at in self._permuted and not is_identical else None,
            unnoticed=self._unnoticed(at, is_cleared)
            if verdict == "unchanged" and not is_identical
            else None,
            tolerance=hypothesis.tolerance,
            samples=contrast.size if contrast else 0,
            effective_samples=hypothesis.effective_samples,
            cleared=is_cleared,
            identical=is_identical,
            paired=bool(contrast and contrast.paired),
            method=self._method(at) if verdict and is_tested else None,
            problem=doubt.why if doubt else hypothesis.problem,
        )
        return change, doubt

    def _can_permute(self, contrast: Contrast) -> bool:
        """Whether there are enough permutations for a p-value to reach the rate."""
        return is_enough(contrast.permutation_count, self._rate / 2)

    def _t_test(self, at: int, contrast: Contrast) -> t_test.MeanDifference | None:
        is_few = contrast.size <= _MOST_FOR_T or not self._can_permute(contrast)
        if contrast.paired and self.hypotheses[at].unit == "sample":
            is_few |= contrast.size < enough_pairs(self._rate)
        values = contrast.unit_values() if is_few and contrast.size >= _FEWEST_FOR_T else None
        return t_test.difference(*values, contrast.paired) if values else None

    def _p_values(self, at: int) -> PValues:
        """The p-values, scaled so that either kind of test can be compared with the whole rate."""
        alone, loss, gain = self._permuted.get(at, _NO_SIGN)
        loss, gain = loss / self._share, gain / self._share
        if difference := self._by_t.get(at):
            sign, tests = self.hypotheses[at].sign, len(self._by_t) / self._share
            alone = difference.p_value(-sign)
            loss, gain = min(loss, alone * tests), min(gain, difference.p_value(sign) * tests)
        return PValues(alone, loss, gain)

    def _p_value(self, at: int) -> float:
        ways = len(GUARDED[self.hypotheses[at].metric.better])
        return min(1.0, ways * self._p_values(at).alone)

    def _method(self, at: int) -> Literal["permutation", "t", "tolerance"]:
        return "t" if at in self._by_t else "permutation" if at in self._permuted else "tolerance"

    def _moved(self, at: int, way: int) -> bool:
        hypothesis = self.hypotheses[at]
        is_doubtful = hypothesis.unit_change or hypothesis.one_draw
        return not is_doubtful and self._differs(at, way) and not hypothesis.is_rounding

    def _is_likely(self, at: int) -> bool:
        """A proven change makes harm far more probable, so less evidence of it is enough."""
        hypothesis = self.hypotheses[at]
        is_result = hypothesis.has_direction and not hypothesis.is_row_count
        if (
            not (is_result and max(hypothesis.loss, hypothesis.lean) > 0)
            or hypothesis.is_within_floor
        ):
            return False
        is_likely = self._p_values(at).loss <= _LIKELY and not self.rules_out(at, wary=False)
        return is_likely and self.has_changed and not hypothesis.is_rounding

    def _differs(self, at: int, way: int) -> bool:
        """Whether the move exceeds noise and tolerance. `way` is -1 for a loss, 1 for a gain."""
        hypothesis = self.hypotheses[at]
        scale = max(abs(hypothesis.base), abs(hypothesis.head), abs(hypothesis.reference or 0))
        least = hypothesis.tolerance or hypothesis.floor
        is_beyond = -way * hypothesis.loss > least + ROUNDING * scale
        # One noisy target with large numbers can outweigh all the others in a mean.
        if not (is_beyond or (-way * hypothesis.lean > 0 and not least)):
            return False
        if not hypothesis.contrast or hypothesis.one_draw:
            return not hypothesis.lacks_replicates
        found = self._p_values(at)
        return (found.gain if way > 0 else found.loss) <= self._rate

    def _is_accepted(self, at: int) -> bool:
        """Whether `accepted.yml` names it, and its loss is not clearly beyond what that covers."""
        hypothesis = self.hypotheses[at]
        if hypothesis.accepted is None:
            return False
        if math.isnan(hypothesis.loss) or not self.is_last:
            return True
        scale = max(abs(hypothesis.base), abs(hypothesis.head))
        tolerance, noise = max(hypothesis.tolerance or 0, ROUNDING * scale), 0.0
        if bounds := self._interval(at, wary=False):
            noise = hypothesis.loss - (-bounds[1] if hypothesis.sign > 0 else bounds[0])
        accepted = -hypothesis.sign * hypothesis.accepted
        # All the changes that are named share the false-alarm rate.
        named = sum(each.accepted is not None for each in self.hypotheses)
        return covers_loss(hypothesis.loss, accepted, tolerance, noise, self._rate / named)

    def _verdict(self, at: int, wary: bool) -> tuple[Judgement | None, Doubt | None]:
        verdict, doubt = self._unless_accepted(at, wary)
        is_cleared = verdict in ("regressed", "inconclusive") and self._is_accepted(at)
        return ("accepted", None) if is_cleared else (verdict, doubt)

    def _unless_accepted(self, at: int, wary: bool) -> tuple[Judgement | None, Doubt | None]:
        hypothesis = self.hypotheses[at]
        if not hypothesis.sign or (hypothesis.is_extra and hypothesis.problem):
            return None, None
        if self.is_identical(at):
            return "unchanged", None
        unit = hypothesis.unit_change
        doubt = Doubt(unit.why) if unit else ONE_DRAW if hypothesis.one_draw else None
        if doubt and (self._differs(at, -1) or self._differs(at, 1)) and not hypothesis.is_rounding:
            return "inconclusive", doubt
        if self._moved(at, -1):
            if hypothesis.has_direction:
                return "regressed", None
            return "inconclusive", OTHER_ROWS if hypothesis.is_row_count else NO_DIRECTION
        if self._moved(at, 1):
            # A two-sided metric has no gains. Its other hypothesis judges this move.
            if GUARDED[hypothesis.metric.better][1:]:
                return "unchanged", None
            if self._has_other_rows(hypothesis):
                return "inconclusive", OTHER_ROWS
            return "improved", None
        is_only_rounding = self._differs(at, -1)
        if not is_only_rounding and (doubt := self._doubt(at, wary)):
            is_dropped = hypothesis.is_extra and doubt is not LIKELY_LOSS
            is_dropped &= not self._may_fail_more(at)
            return (None, None) if is_dropped else ("inconclusive", doubt)
        return "unchanged", None

    def _may_fail_more(self, at: int) -> bool:
        hypothesis = self.hypotheses[at]
        contrast = hypothesis.contrast if hypothesis.metric is FAILURES else None
        return bool(contrast and self._may_have_collapsed(at, contrast))

    def _has_other_rows(self, hypothesis: Hypothesis) -> bool:
        return not self._other_rows.isdisjoint(hypothesis.cells)

    @cached_property
    def _other_rows(self) -> set[Cell]:
        moved = (each for each in self.possible_losses if each.is_row_count)
        return {cell for each in moved for cell in each.cells}

    def _doubt(self, at: int, wary: bool) -> Doubt | None:
        hypothesis = self.hypotheses[at]
        contrast = hypothesis.contrast
        if hypothesis.problem:
            return Doubt(hypothesis.problem)
        if self._is_likely(at):
            return LIKELY_LOSS
        if not (contrast or hypothesis.lacks_replicates) or self.rules_out(at, wary):
            return None
        size, unit = contrast.size if contrast else 1, hypothesis.unit
        enough = enough_units(self._rate / 2, bool(contrast and contrast.paired))
        if not contrast or not (at in self._by_t or self._can_permute(contrast)):
            return Doubt(f"{counted(size, unit)} {TOO_FEW}", enough)
        if hypothesis.tolerance:
            needed = max(enough, self._to_settle(at, size, hypothesis.tolerance))
            return Doubt(OPEN_TOLERANCE, needed)
        if not hypothesis.is_within_floor and self._may_have_collapsed(at, contrast):
            how = "far worse" if hypothesis.has_direction else "very different"
            why = f"it looks {how}, but {counted(size, unit)} a side cannot rule out chance"
            return Doubt(why, max(enough, 2 * size))
        return None

    def _to_settle(self, at: int, size: int, tolerance: float) -> int:
        """Estimate the units that would shrink the interval enough to give an answer."""
        loss, unnoticed = self.hypotheses[at].loss, self._unnoticed(at, wary=False)
        room = max(min(tolerance - loss, tolerance), loss)
        times = 4 if unnoticed is None else min(1.5 * (unnoticed - loss) / room, 1e3) ** 2
        return math.ceil(size * max(times, 1.5))

    def _may_have_collapsed(self, at: int, contrast: Contrast) -> bool:
        """Whether the loss is not significant, but too large to let pass."""
        hypothesis, found = self.hypotheses[at], self._p_values(at)
        before, after = abs(hypothesis.base), abs(hypothesis.head)
        is_halved = hypothesis.loss >= max(before, after) / 2 > 0
        # Near a mean of zero, any noise looks like a halving.
        is_around_zero = hypothesis.base * hypothesis.head < 0 and after < _FAR_BEYOND * before
        if is_halved and not is_around_zero and found.loss <= 5 * self._rate:
            return True
        if at not in self._by_t or not (values := contrast.unit_values()):
            return False
        base, head = (hypothesis.sign * each for each in values)
        has_one_sign = np.min(values) >= 0 or np.max(values) <= 0
        # One hypothesis in a hundred has such a p-value by chance, so check the adjusted one.
        is_unlikely = found.alone <= 0.01 and found.loss <= 0.05
        is_far = is_unlikely or (is_halved and has_one_sign)
        # A head that diverges has so much variance that the t-test detects nothing.
        gap = base.min() - head.max()
        return bool(gap > (0 if is_far else _FAR_BEYOND * np.ptp(base)))

    def _unnoticed(self, at: int, wary: bool) -> float | None:
        hypothesis = self.hypotheses[at]
        if not hypothesis.contrast:
            return None if hypothesis.lacks_replicates else max(0.0, hypothesis.loss)
        if not (bounds := self._interval(at, wary)):
            return None
        most = -bounds[0] if hypothesis.sign > 0 else bounds[1]
        if hypothesis.tolerance and any(cell in self._retried for cell in hypothesis.cells):
            most = hypothesis.loss + _RETRY_WIDENING * (most - hypothesis.loss)
        return max(0.0, most)

    def _interval(self, at: int, wary: bool) -> tuple[float, float] | None:
        if (at, wary) not in self._intervals:
            found, contrast = self._new_interval(at, wary), self.hypotheses[at].contrast
            span = contrast.span if contrast else math.inf
            self._intervals[at, wary] = found and (max(found[0], -span), min(found[1], span))
        return self._intervals[at, wary]

    def _new_interval(self, at: int, wary: bool) -> tuple[float, float] | None:
        hypothesis = self.hypotheses[at]
        change = hypothesis.head - hypothesis.base
        if difference := self._by_t.get(at):
            return change - difference.margin, change + difference.margin
        contrast, measure = hypothesis.contrast, hypothesis.metric.measure
        if not contrast or not (spreads := contrast.bootstrap_draws(wary)):
            return None
        if not (bounds := interval(*spreads)):
            return None
        # The bootstrap cannot produce an extreme value that the samples happened to miss.
        is_extreme = measure and measure.depends_on_size and not measure.is_own
        margin = chance_margin(contrast) if is_extreme and not hypothesis.averaged else 0
        return min(bounds[0], change - margin), max(bounds[1], change + margin)
