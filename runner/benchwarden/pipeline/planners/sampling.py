"""The planner that only collects samples, for a comparison, a bisection or a calibration."""

from collections.abc import Mapping

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.pipeline.planners.stages import BUILT_IN_SUBMIT, Batch, Move, Quota, Stages
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.verdicts.failures import FailureRule
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State

Counts = Mapping[Cell, int]
"""The number of samples in each cell."""

SAMPLED = Verdict(State.MEASURED, "The samples have run.")


def is_sampled_by_count(test: Definition) -> bool:
    """Whether samples can be added at any time. Scripts that make samples or numbers run once."""
    has_own_samples = test.replaces(Stage.SUBMIT) or not test.keys.command
    return not (has_own_samples or test.runs_whole or test.scripts_may_give_numbers)


class SamplingPlanner:
    """Fills the first draw up to the counts, or runs its scripts if they choose the samples."""

    def __init__(
        self,
        test: Definition,
        counts: Counts,
        failures: FailureRule,
        close: bool = False,
        batches: bool = False,
    ):
        """`close` runs the closing scripts too, after which there can be no second draw.

        `batches` measures the noise of the numbers that scripts record.
        """
        self._test, self._counts, self._failures = test, counts, failures
        self._close, self._batches = close, batches
        self._stages = Stages(test)
        self._by_count = is_sampled_by_count(test)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        if verdict := self._failures.verdict(journal):
            return verdict
        if not self._by_count:
            stages = self._stages
            move = stages.drawing(journal, 1) or (self._batches and stages.batching(journal))
            return move or (self._close and stages.closing(journal)) or SAMPLED
        held, command = journal.first_draw(), self._test.keys.command or ""
        lacking = ((cell, count - held[cell]) for cell, count in self._counts.items())
        if not (quotas := [Quota(command, [cell], more) for cell, more in lacking if more > 0]):
            return SAMPLED
        return self._stages.building(journal) or Batch(Origin(BUILT_IN_SUBMIT, 1), quotas)

    def gives_up(self, journal: JournalState) -> bool:
        return self._failures.gives_up(journal)

    def is_behind(self, journal: JournalState) -> bool:
        """Whether an earlier leg finished these counts and went on to plan more."""
        held = journal.first_draw()
        if not self._by_count or any(held[cell] < n for cell, n in self._counts.items()):
            return False
        open_keys = (k for k in journal.planned if k not in journal.outcomes and k.draw == 1)
        if any(key.number <= self._counts.get(Cell.of(key), 0) for key in open_keys):
            return False
        return len(journal.planned) > sum(self._counts.values())
