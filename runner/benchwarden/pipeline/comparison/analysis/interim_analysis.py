"""One look at the data: what got worse, what is settled, and what cannot be told."""

import math
from collections.abc import Collection
from functools import cached_property
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from benchwarden.pipeline.comparison.analysis.hypothesis import Question
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import Change, Judgement
from benchwarden.science.bounds import GUARDED
from benchwarden.science.resampling import t_test
from benchwarden.science.resampling.bootstrap import interval
from benchwarden.science.resampling.contrasts import Contrast
from benchwarden.science.resampling.p_values import PValues, chance_margin, p_values
from benchwarden.science.resampling.permutations import enough_units, is_enough
from benchwarden.words import counted

_FEWEST_FOR_T = 3
_MOST_FOR_T = 5
_FAR_BEYOND = 10
_NO_SIGN = PValues(1, 1, 1)
# Sums in another order, or on another processor, differ by about this much.
_ROUNDING = 1e-12


class Doubt(NamedTuple):
    why: str
    needed: int | None = None
    """The units that would settle it."""


NO_DIRECTION = Doubt("it moved, and the test does not say which way is `better`")
OTHER_ROWS = Doubt("the two sides give other rows")
ONE_DRAW = Doubt("every seed gave the same value on each side, so this may be one draw of each")


class Look:
    def __init__(
        self, questions: list[Question], rate: float, may_assume: bool, is_last: bool = True
    ):
        """`rate` is its chance of a false alarm. `may_assume` normal noise, for want of samples."""
        self._is_last = is_last
        self.questions = questions
        self._rate = rate
        tested = {at: q.contrast for at, q in enumerate(questions) if q.contrast and q.sign}
        found = {at: self._student(c) for at, c in tested.items()} if may_assume else {}
        self._by_t = {at: difference for at, difference in found.items() if difference}
        # Each kind of test has half of the rate, where both are in use.
        self._share = 0.5 if self._by_t else 1.0
        signed = [(contrast, questions[at].sign) for at, contrast in tested.items()]
        self._permuted = dict(zip(tested, p_values(signed, rate * self._share), strict=True))
        self._intervals: dict[tuple[int, bool], tuple[float, float] | None] = {}

    @cached_property
    def possible_losses(self) -> list[Question]:
        """The regressions, and the real moves of metrics that have no direction."""
        moved = (at for at in range(len(self.questions)) if self._moved(at, -1))
        return [self.questions[at] for at in moved if not self._is_accepted(at)]

    @property
    def regressions(self) -> list[Question]:
        return [question for question in self.possible_losses if question.has_direction]

    @property
    def regressed(self) -> bool:
        return bool(self.regressions)

    def chance_alone(self, at: int) -> float:
        return self._chances(at).alone

    @property
    def least_chance(self) -> float:
        """Of its most extreme loss, if nothing had changed."""
        return min((self._chances(at).loss for at in self._permuted), default=1.0)

    def rules_out(self, at: int, wary: bool) -> bool:
        """Whether a loss as large as the question's tolerance is ruled out."""
        if not (tolerance := self.questions[at].tolerance):
            return False
        unnoticed = self._unnoticed(at, wary)
        return unnoticed is not None and unnoticed < tolerance

    def change(self, at: int, cleared: Collection[Cell]) -> tuple[Change, Doubt | None]:
        question = self.questions[at]
        contrast, variant = question.contrast, question.cell.variant
        members = question.members
        is_cleared = bool(members) and all(Cell(variant, each) in cleared for each in members)
        verdict, doubt = self._verdict(at, is_cleared)
        is_tested = at in self._by_t or doubt in (None, NO_DIRECTION, OTHER_ROWS)
        change = Change(
            variant=variant,
            target=question.cell.target,
            metric=question.metric.name,
            averaged=question.averaged,
            better=question.metric.better,
            is_share=question.is_share,
            base=None if math.isnan(question.base) else question.base,
            head=None if math.isnan(question.head) else question.head,
            interval=self._interval(at, is_cleared),
            verdict=verdict,
            p_value=self._p_value(at) if at in self._permuted else None,
            unnoticed=self._unnoticed(at, is_cleared) if verdict == "unchanged" else None,
            tolerance=question.tolerance,
            samples=contrast.size if contrast else 0,
            cleared=is_cleared,
            method=self._method(at) if verdict and is_tested else None,
            problem=doubt.why if doubt else question.problem,
        )
        return change, doubt

    def _student(self, contrast: Contrast) -> t_test.MeanDifference | None:
        is_few = contrast.size <= _MOST_FOR_T or not is_enough(
            contrast.permutation_count, self._rate / 2
        )
        values = contrast.unit_values() if is_few and contrast.size >= _FEWEST_FOR_T else None
        return t_test.difference(*values, contrast.paired) if values else None

    def _chances(self, at: int) -> PValues:
        """Scaled so that either kind of test can be held against the whole rate."""
        alone, loss, gain = self._permuted.get(at, _NO_SIGN)
        loss, gain = loss / self._share, gain / self._share
        if difference := self._by_t.get(at):
            sign, tests = self.questions[at].sign, len(self._by_t) / self._share
            alone = difference.p_value(-sign)
            loss, gain = min(loss, alone * tests), min(gain, difference.p_value(sign) * tests)
        return PValues(alone, loss, gain)

    def _p_value(self, at: int) -> float:
        ways = len(GUARDED[self.questions[at].metric.better])
        return min(1.0, ways * self._chances(at).alone)

    def _method(self, at: int) -> Literal["permutation", "t", "tolerance"]:
        return "t" if at in self._by_t else "permutation" if at in self._permuted else "tolerance"

    def _moved(self, at: int, way: int) -> bool:
        question = self.questions[at]
        is_doubtful = question.unit_change or question.one_draw
        return not is_doubtful and self._differs(at, way) and not question.is_rounding

    def _differs(self, at: int, way: int) -> bool:
        """Beyond chance and beyond the tolerance: for the worse with -1, the better with 1."""
        question = self.questions[at]
        scale = max(abs(question.base), abs(question.head), abs(question.reference or 0))
        is_beyond = -way * question.loss > (question.tolerance or 0) + _ROUNDING * scale
        # The noise of one target with large numbers can turn a mean against all the others.
        if not (is_beyond or (-way * question.lean > 0 and not question.tolerance)):
            return False
        if not question.contrast or question.one_draw:
            return not question.lacks_replicates
        found = self._chances(at)
        return (found.gain if way > 0 else found.loss) <= self._rate

    def _is_accepted(self, at: int) -> bool:
        """Whether `accepted.yml` names it, and its loss is not clearly beyond what that covers."""
        question = self.questions[at]
        if question.accepted is None:
            return False
        if math.isnan(question.loss) or not self._is_last:
            return True
        scale = max(abs(question.base), abs(question.head))
        margin = max(question.tolerance or 0, _ROUNDING * scale)
        if bounds := self._interval(at, wary=False):
            least_loss = -bounds[1] if question.sign > 0 else bounds[0]
            # The 95% interval, widened so that all the named changes share the false-alarm rate.
            widening = NormalDist().inv_cdf(1 - self._rate / self._named) / 1.96
            margin = max(margin, (question.loss - least_loss) * widening)
        return question.loss - margin <= max(0.0, -question.sign * question.accepted)

    @cached_property
    def _named(self) -> int:
        return sum(question.accepted is not None for question in self.questions)

    def _verdict(self, at: int, wary: bool) -> tuple[Judgement | None, Doubt | None]:
        verdict, doubt = self._unless_accepted(at, wary)
        is_cleared = verdict in ("regressed", "inconclusive") and self._is_accepted(at)
        return ("accepted", None) if is_cleared else (verdict, doubt)

    def _unless_accepted(self, at: int, wary: bool) -> tuple[Judgement | None, Doubt | None]:
        question = self.questions[at]
        if not question.sign or (question.is_extra and question.problem):
            return None, None
        unit = question.unit_change
        doubt = Doubt(unit.why) if unit else ONE_DRAW if question.one_draw else None
        if doubt and (self._differs(at, -1) or self._differs(at, 1)) and not question.is_rounding:
            return "inconclusive", doubt
        if self._moved(at, -1):
            if question.has_direction:
                return "regressed", None
            return "inconclusive", OTHER_ROWS if question.is_row_count else NO_DIRECTION
        if self._moved(at, 1):
            # A metric that is guarded both ways has no gains. Its other question judges this move.
            if GUARDED[question.metric.better][1:]:
                return "unchanged", None
            if self._has_other_rows(question):
                return "inconclusive", OTHER_ROWS
            return "improved", None
        is_only_rounding = self._differs(at, -1)
        if not is_only_rounding and (doubt := self._doubt(at, wary)):
            return (None, None) if question.is_extra else ("inconclusive", doubt)
        return "unchanged", None

    def _has_other_rows(self, question: Question) -> bool:
        cells = (Cell(question.cell.variant, target) for target in question.members)
        return not self._other_rows.isdisjoint(cells)

    @cached_property
    def _other_rows(self) -> set[Cell]:
        moved = (each for each in self.possible_losses if each.is_row_count)
        return {Cell(each.cell.variant, target) for each in moved for target in each.members}

    def _doubt(self, at: int, wary: bool) -> Doubt | None:
        question = self.questions[at]
        contrast = question.contrast
        if question.problem:
            return Doubt(question.problem)
        if not (contrast or question.lacks_replicates) or self.rules_out(at, wary):
            return None
        size, unit = contrast.size if contrast else 1, question.unit
        enough = enough_units(self._rate / 2, bool(contrast and contrast.paired))
        if not contrast or not (
            at in self._by_t or is_enough(contrast.permutation_count, self._rate / 2)
        ):
            return Doubt(f"{counted(size, unit)} a side cannot tell a loss from chance", enough)
        if question.tolerance:
            why = "a loss as large as its tolerance is neither shown nor ruled out"
            return Doubt(why, max(enough, self._to_settle(at, size, question.tolerance)))
        if self._may_have_collapsed(at, contrast):
            how = "far worse" if question.has_direction else "very different"
            why = f"it looks {how}, but {counted(size, unit)} a side cannot rule out chance"
            return Doubt(why, max(enough, 2 * size))
        return None

    def _to_settle(self, at: int, size: int, tolerance: float) -> int:
        """The interval must shrink to fit between the loss and the farther of the two answers."""
        loss, unnoticed = self.questions[at].loss, self._unnoticed(at, wary=False)
        room = max(min(tolerance - loss, tolerance), loss)
        times = 4 if unnoticed is None else min(1.5 * (unnoticed - loss) / room, 1e3) ** 2
        return math.ceil(size * max(times, 1.5))

    def _may_have_collapsed(self, at: int, contrast: Contrast) -> bool:
        """Short of proof, but too grave to pass."""
        question, found = self.questions[at], self._chances(at)
        before, after = abs(question.base), abs(question.head)
        is_halved = question.loss >= max(before, after) / 2 > 0
        # Beside a mean of zero, all noise looks like a halving.
        is_around_zero = question.base * question.head < 0 and after < _FAR_BEYOND * before
        if is_halved and not is_around_zero and found.loss <= 5 * self._rate:
            return True
        if at not in self._by_t or not (values := contrast.unit_values()):
            return False
        base, head = (question.sign * each for each in values)
        has_one_sign = np.min(values) >= 0 or np.max(values) <= 0
        # Among many questions, one in a hundred is that unlikely by chance.
        is_unlikely = found.alone <= 0.01 and found.loss <= 0.05
        is_far = is_unlikely or (is_halved and has_one_sign)
        # A head that blows up scatters so widely that Student's t sees nothing.
        gap = base.min() - head.max()
        return bool(gap > (0 if is_far else _FAR_BEYOND * np.ptp(base)))

    def _unnoticed(self, at: int, wary: bool) -> float | None:
        question = self.questions[at]
        if not question.contrast:
            return None if question.lacks_replicates else max(0.0, question.loss)
        if not (bounds := self._interval(at, wary)):
            return None
        return max(0.0, -bounds[0] if question.sign > 0 else bounds[1])

    def _interval(self, at: int, wary: bool) -> tuple[float, float] | None:
        if (at, wary) not in self._intervals:
            self._intervals[at, wary] = self._new_interval(at, wary)
        return self._intervals[at, wary]

    def _new_interval(self, at: int, wary: bool) -> tuple[float, float] | None:
        question = self.questions[at]
        change = question.head - question.base
        if difference := self._by_t.get(at):
            return change - difference.margin, change + difference.margin
        contrast, measure = question.contrast, question.metric.measure
        if not contrast or not (spreads := contrast.bootstrap_draws(wary)):
            return None
        if not (bounds := interval(*spreads)):
            return None
        # A side's own samples cannot show the best value that it happened to miss.
        is_extreme = measure and measure.depends_on_size and not measure.is_own
        margin = chance_margin(contrast) if is_extreme and not question.averaged else 0
        low, high = min(bounds[0], change - margin), max(bounds[1], change + margin)
        if question.is_share:
            return max(low, -1.0), min(high, 1.0)
        return low, high
