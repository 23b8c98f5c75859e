"""The commits of a bisection, with what has been run on each and what it showed."""

import math
from collections import Counter
from collections.abc import Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.signals import Signal
from benchwarden.pipeline.comparison.analysis.hypotheses import value_of
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.unit_changes import UnitChanges
from benchwarden.pipeline.comparison.stages import CannotRun, Lab
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.model import BisectedCommit
from benchwarden.result.state import State

REPEAT = "+"
"""In the name of a side, between the commit and the number of a run that is added to it."""


class Suspects:
    def __init__(self, test: Definition, history: Sequence[BisectedCommit], lab: Lab):
        self.commits = list(history)
        self.signal: Signal | None = None
        """What is followed, once it is chosen."""
        self._test, self._lab = test, lab
        self._by_count = is_sampled_by_count(test)
        self._held: dict[str, dict[Cell, int]] = {}
        self._good: Side | None = None
        # The ends are run first of all.
        self._runs = Counter([0, len(history) - 1])

    def more_of(self, at: int, signal: Signal, more: int) -> tuple[str, Counts]:
        """Samples are added to a commit's; a whole run needs a side of its own."""
        name = self.commits[at].sha
        if signal.group and self._by_count:
            held = max(self._held.get(name, {}).get(cell, 0) for cell in signal.cells)
            return name, dict.fromkeys(signal.cells, held + more)
        self._runs[at] += 1
        repeat = f"{REPEAT}{self._runs[at]}" if self._runs[at] > 1 else ""
        return name + repeat, dict.fromkeys(signal.cells, more)

    def side(self, at: int, counts: Counts, name: str | None = None) -> Side | State:
        """Its samples, or how it broke. Either is noted for the report."""
        name = name or self.commits[at].sha
        try:
            side = self._lab.side(name, counts)
        except CannotRun as failure:
            self.note(at, problem=failure.verdict.reason)
            return failure.verdict.state
        held = self._held.setdefault(name, {})
        before = sum(held.values())
        held |= counts if self._by_count else {c: len(each) for c, each in side.failed.items()}
        self.note(at, samples=self.commits[at].samples + sum(held.values()) - before)
        self._good = side if at == 0 else self._good
        if why := self._other_unit(side):
            self.note(at, problem=why)
            return State.INCONCLUSIVE
        value = value_of(self._test, self.signal.question, side) if self.signal else math.nan
        if not math.isnan(value):
            self.note(at, value=value)
        return side

    def _other_unit(self, side: Side) -> str | None:
        """A commit between the ends may print what is followed in a unit of its own."""
        if not (self.signal and self._good):
            return None
        about = self.signal.question
        changes = UnitChanges(self._test, side.metrics, self._good, side)
        change = changes.of(about.metric, about.cell.variant, about.members)
        return f"It prints {about.metric.name} in another unit." if change else None

    def note(self, at: int, **facts: object) -> None:
        self.commits[at] = self.commits[at].model_copy(update=facts)
