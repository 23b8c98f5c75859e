"""Whether the head's results are identical or changed, as every report shows it."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from benchwarden.report.text import beginning
from benchwarden.result.comparison import Change, Comparison, SeedDifference
from benchwarden.result.model import Result
from benchwarden.result.next_steps import WITH_ARTIFACT
from benchwarden.result.phrases import OPEN_TOLERANCE, TOO_FEW, of_cell, shifted
from benchwarden.words import counted

_SHOWN_SHIFTS = 3


class Clues(NamedTuple):
    """What moved and where to look for the cause. The commands follow the last sentence."""

    sentences: Sequence[str] = ()
    commands: Sequence[str] = ()


def clues(comparison: Comparison | None) -> Clues:
    if not comparison:
        return Clues()
    moved = _what_moved(comparison)
    if not (first := comparison.first_difference):
        return Clues(moved)
    if comparison.base_repeats is False:
        return Clues([*moved, _does_not_repeat(first)])
    return Clues([*moved, _first_seed(comparison, first)], first.commands or ())


def is_identical(result: Result) -> bool:
    return bool(result.comparison and result.comparison.behaviour == "identical")


def repeats_its_base(result: Result) -> bool:
    """Whether its values are no news for a history: they are the base's, on a few of its seeds."""
    return is_identical(result) and not result.definition.deterministic


def marked_changes(comparison: Comparison) -> list[Change]:
    """The changes, each with what follows for it from the whole comparison.

    If all rows are identical, so is each value that is equal on both sides. After an early stop,
    a lack of samples is no problem of a single value.
    """

    def marked(change: Change) -> Change:
        if comparison.behaviour == "identical" and change.base == change.head:
            return change.model_copy(update={"identical": True})
        if comparison.stopped_early and (change.problem or "").endswith((TOO_FEW, OPEN_TOLERANCE)):
            return change.model_copy(update={"problem": None})
        return change

    return list(map(marked, comparison.changes))


def as_shown(result: Result) -> Result:
    """Identical results need no cutoffs, and their few samples could seem to miss them."""
    if not is_identical(result):
        return result
    values = [each.without_unneeded_cutoff() for each in result.metrics]
    return result.model_copy(update={"metrics": values})


def _what_moved(comparison: Comparison) -> list[str]:
    if comparison.behaviour == "same":
        return ["No column of numbers has moved beyond chance."]
    untold = [each for each in map(shifted, comparison.moved) if each not in comparison.reason]
    if not untold:
        return []
    lead = "What moved" if len(untold) == len(comparison.moved) else "What else moved"
    more = ["and more"] if untold[_SHOWN_SHIFTS:] else []
    return [f"{lead}: {'; '.join([*map(beginning, untold[:_SHOWN_SHIFTS]), *more])}."]


def _first_seed(comparison: Comparison, first: SeedDifference) -> str:
    pairs = counted(comparison.pairs, "pair")
    count = f"The rows differ in {comparison.differing_pairs:,} of {pairs}"
    name = "a sample" if first.seed is None else f"seed {first.seed}"
    column = first.column and f"in the column {beginning(first.column, 80)}"
    how = column or "where one side gave fewer rows or none"
    found = f"{count}, first for {name}{beginning(of_cell(first))}, {how}."
    if not first.commands:
        return found
    where = f", {WITH_ARTIFACT}" if first.needs_artifact else ""
    return f"{found} To replay it on the head and on the base{where}, run:"


def _does_not_repeat(first: SeedDifference) -> str:
    said = "The base does not repeat itself by seed, so a pair that differs is no clue."
    if not first.column:
        return said
    name = beginning(first.column, 80)
    in_yaml = name if re.fullmatch(r"[^\W\d]\w*", name) else json.dumps(name, ensure_ascii=False)
    return (
        f"{said} The first column to differ is {name}. If that is no result, "
        f"`ignore: [{in_yaml}]` in test.yml leaves it out, once the base has it too."
    )
