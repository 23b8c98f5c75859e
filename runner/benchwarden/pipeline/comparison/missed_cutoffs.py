"""What a missed cutoff means when there is a base: inherited, accepted, undecided or a loss."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.verdicts.scores import Score, Scorer
from benchwarden.result.comparison import Judgement
from benchwarden.result.model import MetricValue
from benchwarden.result.state import Outcome

_Key = tuple[str, str, str]


class MissReview:
    def __init__(
        self, test: Definition, base: JournalState, hypotheses: Sequence[Hypothesis], rate: float
    ):
        self._test, self._base, self._rate = test, base, rate
        self._questions = {(q.metric.name, *q.cell): q for q in hypotheses if not q.averaged}

    def __call__(self, misses: Sequence[Score]) -> list[MetricValue]:
        """The missed values, each with its outcome in the light of the base."""
        if not misses:
            return []
        of_base, judgements = self._base_values(), self._judgements(misses)
        return [
            self._reviewed(miss, of_base.get(_key(miss.value)), judgements.get(_key(miss.value)))
            for miss in misses
        ]

    def _reviewed(
        self, miss: Score, of_base: MetricValue | None, judgement: Judgement | None
    ) -> MetricValue:
        value, hypothesis = miss.value, self._questions.get(_key(miss.value))
        if of_base is None or of_base.value is None or not miss.base_has_cutoff:
            of_base = None
        is_shared = bool(of_base and _side(of_base) == _side(value))
        is_named = bool(hypothesis and hypothesis.accepted is not None)
        # A miss of the tolerance around a reference is already beyond its noise.
        is_timed = hypothesis and self._test.reads_usage(hypothesis.metric)
        is_exact = self._test.keys.deterministic and not is_timed
        may_be_chance = not (is_exact or miss.allows_for_noise)
        problem = None
        if judgement in (None, "regressed"):
            outcome = Outcome.MISSED
            problem = "the base misses it by less" if is_shared else None
        elif is_shared and judgement in ("unchanged", "improved"):
            outcome = Outcome.INHERITED
        elif is_named and judgement != "inconclusive":
            outcome = Outcome.ACCEPTED
        elif hypothesis and hypothesis.unit_change and judgement == "inconclusive":
            outcome, problem = Outcome.UNDECIDED, hypothesis.unit_change.why
        elif is_shared:
            outcome, problem = Outcome.UNDECIDED, "so does the base, and perhaps by less"
        elif of_base and of_base.passed and may_be_chance:
            outcome = Outcome.UNDECIDED
            problem = "the base meets it, but the two differ no more than chance allows"
        else:
            outcome = Outcome.MISSED
        return value.model_copy(update={"outcome": outcome, "problem": problem})

    def _base_values(self) -> dict[_Key, MetricValue]:
        with suppress(UserError):
            scores = Scorer(self._test, self._base, False, self._rate).scores()
            return {_key(each.value): each.value for each in scores}
        return {}

    def _judgements(self, misses: Sequence[Score]) -> dict[_Key, Judgement | None]:
        """Test whether each value moved towards the bound it misses, whatever `better` says."""
        asked = {}
        for value in (each.value for each in misses):
            if hypothesis := self._questions.get(_key(value)):
                is_low = _side(value)[0]
                metric = replace(hypothesis.metric, better="higher" if is_low else "lower")
                asked[_key(value)] = replace(hypothesis, metric=metric, sign=1 if is_low else -1)
        look = InterimAnalysis(list(asked.values()), self._rate, may_assume=True)
        return {key: look.change(at, ())[0].verdict for at, key in enumerate(asked)}


def _key(value: MetricValue) -> _Key:
    return value.metric, value.variant, value.target


def _side(value: MetricValue) -> tuple[bool, bool, bool]:
    """Whether the value is too low, is too high, and is below its reference."""
    number, (low, high) = value.value or 0, (value.at_least, value.at_most)
    is_missed = not value.bounds.met_by(number, value.reference)
    return (
        is_missed and low is not None and number < low,
        is_missed and high is not None and number > high,
        (value.measured or 0) < (value.reference or 0),
    )
