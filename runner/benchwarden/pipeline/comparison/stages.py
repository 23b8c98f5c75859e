"""Sequential sampling, which stops as soon as the answer is known.

The plan is a generator that yields the samples it needs. It stores nothing: a resumed run goes
through it again, finds the samples there, and makes the same decisions.
"""

import math
from collections.abc import Generator, Mapping
from typing import NamedTuple, Protocol

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.early_stop import cleared_by, may_clear
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.comparison import Change, Comparison, Spending
from benchwarden.result.state import State
from benchwarden.words import sentence

Wanted = Mapping[str, Counts]
"""The total number of samples that each cell needs, by the name of the side."""

HEAD = "head"
_FIRST_LOOK = 8
_MOST_LOOKS = 5
_LEAST_GROWTH = 1.5


class CannotRun(Exception):
    def __init__(self, side: str, verdict: Verdict):
        self.side, self.verdict = side, verdict
        self.is_fatal = side == HEAD or verdict.state is State.ERROR
        """The head or the platform failed, so no other way to run the base can help."""


class SampleSource(Protocol):
    def side(self, name: str, counts: Counts) -> Side:
        """The side's first `counts` samples, plus any that it reuses. Raises CannotRun."""

    def reuses(self, name: str) -> bool: ...


class SideNames(NamedTuple):
    base: str = "base"
    head: str = HEAD
    fresh: str = "fresh-base"
    """The side that replaces a reused base when the head regresses against it."""


class Staged(NamedTuple):
    """How the sampling ended."""

    look: InterimAnalysis
    sizes: list[int]
    counts: Counts
    cleared: set[Cell]
    base: str
    """The side that the last look was against."""

    def summary(self, test: Definition, false_alarm: float, cost: Spending) -> Comparison:
        found = summarise(self.look, false_alarm, self.cleared, cost)
        is_early = found.verdict == "regressed" and self.sizes[-1] < test.keys.samples
        changes = list(map(_cut_short, found.changes)) if is_early else found.changes
        update = {"changes": changes, "looks": self.sizes, "stopped_early": is_early}
        return found.model_copy(update=update)


def _cut_short(change: Change) -> Change:
    """After an early stop, a metric that showed no loss is not yet known to be unchanged."""
    is_settled = change.tolerance and change.unnoticed is not None
    if change.verdict not in ("unchanged", "accepted") or is_settled:
        return change
    return change.model_copy(update={"verdict": "inconclusive", "unnoticed": None})


def looks(test: Definition) -> list[int]:
    """The sample counts at which the data are analysed. They are fixed in advance."""
    most, keys = test.keys.samples, test.keys
    first = max(_FIRST_LOOK, round(math.sqrt(most)))
    in_stages = is_sampled_by_count(test) and keys.resample == "samples" and not keys.deterministic
    steps = int(math.log(most / first, _LEAST_GROWTH) + 1e-9) if in_stages else 0
    steps = min(steps, _MOST_LOOKS - 1)
    return [*(round(first * (most / first) ** (at / steps)) for at in range(steps)), most]


def compare_in_stages(
    test: Definition,
    source: SampleSource,
    rate: float,
    names: SideNames,
    full: bool = False,
    clears: bool = True,
) -> Generator[Wanted, None, Staged]:
    """Sample both sides until a verdict is known, or to the end if `full` is set.

    Without `clears`, every target gets all its samples unless a regression shows.
    """
    sizes = looks(test)[-1:] if full else looks(test)
    base, clears = names.base, clears and may_clear(test)
    counts = {Cell(variant, target): 0 for variant in test.variants for target in test.targets}
    cleared: set[Cell] = set()
    at = 0
    while True:
        counts = {cell: n if cell in cleared else sizes[at] for cell, n in counts.items()}
        yield {names.head: counts, base: counts}
        head = source.side(names.head, counts)
        hypotheses = _hypotheses(test, base, source.side(base, counts), head)
        is_last = at + 1 == len(sizes)
        share = _rate_of_look(at, len(sizes), rate)
        look = InterimAnalysis(hypotheses, share, len(sizes) == 1, is_last)
        if (look.regressed or (is_last and look.possible_losses)) and source.reuses(base):
            # One lucky base would otherwise turn every change red, for as long as it is kept.
            base, cleared = names.fresh, set()
            continue
        if look.regressed or is_last:
            return Staged(look, sizes[: at + 1], counts, cleared, base)
        if clears:
            cleared |= cleared_by(look, test, head, counts.keys() - cleared)
            if len(cleared) == len(counts):
                return Staged(look, sizes[: at + 1], counts, cleared, base)
        at += 1


def _hypotheses(test: Definition, name: str, base: Side, head: Side) -> list[Hypothesis]:
    """A metric that cannot be measured on the base alone is no fault of the head."""
    try:
        return hypotheses_of(test, base, head)
    except UserError as error:
        hypotheses_of(test, head, head)
        raise CannotRun(name, Verdict(State.SCRIPT_FAILED, sentence(str(error)))) from None


def _rate_of_look(at: int, count: int, rate: float) -> float:
    """Alpha spending: the last look gets half, since only it can detect a small loss."""
    if count == 1:
        return rate
    return rate / 2 if at + 1 == count else rate / 2 / (count - 1)
