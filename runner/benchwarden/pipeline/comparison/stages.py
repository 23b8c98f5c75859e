"""The plan of a comparison: sample in stages, and stop as soon as the answer is known.

It is a generator that yields what it wants sampled. It keeps nothing: a resumed run goes through
it again, finds the samples there, and comes to the same decisions.
"""

import math
from collections.abc import Generator, Mapping
from typing import NamedTuple, Protocol

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.hypotheses import ask
from benchwarden.pipeline.comparison.analysis.hypothesis import Question
from benchwarden.pipeline.comparison.analysis.interim_analysis import Look
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.early_stop import cleared_by, may_clear
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import sentence

Wanted = Mapping[str, Counts]
"""By side: how many samples each cell is to have in all."""

_FIRST_LOOK = 8
_MOST_LOOKS = 5
_LEAST_GROWTH = 1.5


class CannotRun(Exception):
    def __init__(self, side: str, verdict: Verdict):
        self.side, self.verdict = side, verdict


class Lab(Protocol):
    def side(self, name: str, counts: Counts) -> Side:
        """Its first so many samples, and any that it reuses. Raises CannotRun."""

    def reuses(self, name: str) -> bool: ...


class Names(NamedTuple):
    base: str = "base"
    head: str = "head"
    fresh: str = "fresh-base"
    """Takes the place of a reused base that the head regresses against."""


class Staged(NamedTuple):
    """How the sampling ended."""

    look: Look
    sizes: list[int]
    counts: Counts
    cleared: set[Cell]
    base: str
    """The side that the last look was against."""


def looks(test: Definition) -> list[int]:
    """The samples a target at which the data are judged: by number, never by who ends first."""
    most, keys = test.keys.samples, test.keys
    first = max(_FIRST_LOOK, round(math.sqrt(most)))
    in_stages = is_sampled_by_count(test) and keys.resample == "samples" and not keys.deterministic
    steps = int(math.log(most / first, _LEAST_GROWTH) + 1e-9) if in_stages else 0
    steps = min(steps, _MOST_LOOKS - 1)
    return [*(round(first * (most / first) ** (at / steps)) for at in range(steps)), most]


def compare_in_stages(
    test: Definition,
    lab: Lab,
    rate: float,
    names: Names,
    full: bool = False,
    clears: bool = True,
) -> Generator[Wanted, None, Staged]:
    """`full` never stops early.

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
        head = lab.side(names.head, counts)
        questions = _ask(test, base, lab.side(base, counts), head)
        is_last = at + 1 == len(sizes)
        look = Look(questions, _rate_of_look(at, len(sizes), rate), len(sizes) == 1, is_last)
        if (look.regressed or (is_last and look.possible_losses)) and lab.reuses(base):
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


def _ask(test: Definition, name: str, base: Side, head: Side) -> list[Question]:
    """A metric that cannot be measured on the base alone is no fault of the head."""
    try:
        return ask(test, base, head)
    except UserError as error:
        ask(test, head, head)
        raise CannotRun(name, Verdict(State.SCRIPT_FAILED, sentence(str(error)))) from None


def _rate_of_look(at: int, count: int, rate: float) -> float:
    """The last look has half, since only it can see a small loss. The others share the rest."""
    if count == 1:
        return rate
    return rate / 2 if at + 1 == count else rate / 2 / (count - 1)
