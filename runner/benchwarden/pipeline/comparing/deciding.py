"""A test's state, from its comparison and its cutoffs together."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.judging.by_cutoffs import Waivers, is_miss, judge
from benchwarden.pipeline.judging.scoring import Scorer
from benchwarden.pipeline.judging.verdict import Verdict, missed, subject
from benchwarden.pipeline.records.ledger import Cell, Ledger, SecondDraw
from benchwarden.pipeline.records.requests import Fail
from benchwarden.result.comparison import FAILURE_RATE, Comparison
from benchwarden.result.model import MetricValue
from benchwarden.result.state import State
from benchwarden.words import listing


class Decider:
    def __init__(
        self, test: Definition, comparison: Comparison, base: Ledger | None, short: Collection[Cell]
    ):
        """`short` are the cells whose sampling stopped early."""
        self._test, self._comparison = test, comparison
        self._of_base = _cutoffs_met(test, base) if base else {}
        self._waivers = Waivers(short, {key for key, met in self._of_base.items() if not met})

    def __call__(self, head: Ledger) -> tuple[Verdict, SecondDraw | None]:
        plain, second_draw = judge(self._test, head, waivers=self._waivers)
        if plain.state is State.SCRIPT_FAILED:
            return plain, None
        state, reason = self._decide(plain, head)
        verdict = replace(plain, state=state, reason=reason, comparison=self._comparison)
        return verdict, None if self._comparison.verdict == "regressed" else second_draw

    def _decide(self, plain: Verdict, head: Ledger) -> tuple[State, str]:
        comparison = self._comparison
        misses = [value for value in plain.values if is_miss(value)]
        if comparison.verdict == "regressed":
            return State.FAILED, comparison.reason
        if any(head.requests(Fail)) or any(value.value is None for value in misses):
            return plain.state, plain.reason
        if new := [value for value in misses if self._of_base.get(_key(value))]:
            return self._newly_missed(new)
        if misses:
            return State.INCONCLUSIVE, f"{missed(misses)} {comparison.reason}"
        inherited = [subject(value) for value in plain.values if value.inherited]
        shared = f" {listing(inherited, limit=3)} missed the cutoff, as on the base."
        is_judged = any(each.verdict and each.metric != FAILURE_RATE for each in comparison.changes)
        if is_judged and comparison.verdict != "inconclusive":
            return State.PASSED, comparison.reason + shared * bool(inherited)
        if inherited:
            return State.INCONCLUSIVE, comparison.reason + shared
        if any(value.passed is not None for value in plain.values):
            return State.PASSED, f"{plain.reason} {comparison.reason}"
        if is_judged or (comparison.base_problem and plain.values):
            return State.INCONCLUSIVE, comparison.reason
        return plain.state, plain.reason

    def _newly_missed(self, values: list[MetricValue]) -> tuple[State, str]:
        reason = f"{missed(values)} The base meets {'them' if values[1:] else 'it'}"
        if self._test.keys.deterministic:
            return State.FAILED, f"{reason}."
        mend = "More samples would settle it, with cutoffs that are calibrated for them."
        return (
            State.INCONCLUSIVE,
            f"{reason}, but the two differ no more than chance allows. {mend}",
        )


def _key(value: MetricValue) -> tuple[str, Cell]:
    return value.metric, Cell(value.variant, value.target)


def _cutoffs_met(test: Definition, base: Ledger) -> dict[tuple[str, Cell], bool]:
    with suppress(UserError):
        values = [score.value for score in Scorer(test, base, debug=False).scores()]
        judged = (each for each in values if each.cutoff is not None and each.value is not None)
        return {_key(each): bool(each.passed) for each in judged}
    return {}
