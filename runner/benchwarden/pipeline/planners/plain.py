"""The plan of a run on one commit: the stages in order, a second draw for misses, the verdict."""

from collections.abc import Callable
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.planners.planner import Move
from benchwarden.pipeline.planners.stages import Stages
from benchwarden.pipeline.records.ledger import Ledger, SecondDraw
from benchwarden.pipeline.verdicts.failures import FailureRule, Strict
from benchwarden.pipeline.verdicts.verdict import Verdict

Judge = Callable[[Ledger], tuple[Verdict, SecondDraw | None]]


class PlainPlanner:
    def __init__(
        self,
        test: Definition,
        judging: Judge,
        debug: bool = False,
        failures: FailureRule | None = None,
    ):
        self._test = test
        self._stages = Stages(test, debug)
        self._judge = judging
        self._failures = failures or Strict(test)

    def next_move(self, ledger: Ledger) -> Move | Verdict:
        stages = self._stages
        if verdict := self._failures.verdict(ledger):
            return self._with_values(verdict, ledger)
        if move := stages.drawing(ledger, 1) or stages.batching(ledger):
            return move
        if move := ledger.second_draw and stages.drawing(ledger, 2):
            return move
        closing = stages.closing(ledger)
        if closing and (ledger.second_draw or stages.is_closing(ledger)):
            return closing
        verdict, second_draw = self._judge(ledger)
        return second_draw or closing or verdict

    def gives_up(self, ledger: Ledger) -> bool:
        return self._failures.gives_up(ledger)

    def _with_values(self, verdict: Verdict, ledger: Ledger) -> Verdict:
        """One failed sample in thousands must not hide what the others measured."""
        if self._test.scripts_see_samples or not ledger.succeeded:
            return verdict
        judged, _ = self._judge(ledger)
        return replace(verdict, values=judged.values, metrics=judged.metrics)
