"""The planner of a plain run: the stages, a second draw after a missed cutoff, the verdict."""

from collections.abc import Callable
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.planners.stages import Move, Stages
from benchwarden.pipeline.records.journal_state import JournalState, SecondDraw
from benchwarden.pipeline.verdicts.failures import FailureRule, Strict
from benchwarden.pipeline.verdicts.verdict import Verdict

Judge = Callable[[JournalState], tuple[Verdict, SecondDraw | None]]


class PlainPlanner:
    def __init__(
        self,
        test: Definition,
        judge: Judge,
        debug: bool = False,
        failures: FailureRule | None = None,
    ):
        self._test = test
        self._stages = Stages(test, debug)
        self._judge = judge
        self._failures = failures or Strict(test)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        stages = self._stages
        if verdict := self._failures.verdict(journal):
            return self._with_values(verdict, journal)
        if move := stages.drawing(journal, 1) or stages.batching(journal):
            return move
        if move := journal.second_draw and stages.drawing(journal, 2):
            return move
        closing = stages.closing(journal)
        if closing and (journal.second_draw or stages.is_closing(journal)):
            return closing
        verdict, second_draw = self._judge(journal)
        return second_draw or closing or verdict

    def gives_up(self, journal: JournalState) -> bool:
        return self._failures.gives_up(journal)

    def _with_values(self, verdict: Verdict, journal: JournalState) -> Verdict:
        """One failed sample in thousands must not hide what the others measured."""
        if self._test.scripts_see_samples or not journal.succeeded:
            return verdict
        judged, _ = self._judge(journal)
        return replace(verdict, values=judged.values, metrics=judged.metrics, files=judged.files)
