"""One metric's value in words, as tables, panels and JUnit show it."""

from dataclasses import dataclass

from benchwarden.result.model import MetricValue
from benchwarden.result.state import Outcome
from benchwarden.words import figure


@dataclass(frozen=True)
class TableCell:
    metric: str
    outcome: Outcome
    value: str
    cutoff: str
    """Such as '≥ 0.5'; empty if there is none."""
    notes: list[str]
    is_best: bool = False
    """Of the variants of its target, unless they are all level."""


def cell(value: MetricValue) -> TableCell:
    # A miss must never round to its cutoff, so each number gets the digits that tell them apart.
    numbers = [value.value, *value.draws, value.at_least, value.at_most, value.cutoff]

    def number(each: float | None) -> str:
        return "no value" if each is None else figure(each, *numbers)

    notes = [value.problem] if value.problem else []
    notes += [f"draw {draw}: {number(each)}" for draw, each in enumerate(value.draws, start=1)]
    if value.measured is not None and value.reference is not None:
        pair = (value.measured, value.reference)
        # In digits that resolve the cutoff: -32.77 twice says nothing about 0.0001.
        measured, reference = (figure(n, *pair, pair[1] + (value.at_most or 0)) for n in pair)
        notes.append(f"measured {measured}, reference {reference}")

    if value.at_least is not None and value.at_most is not None:
        cutoff = f"{number(value.at_least)} to {number(value.at_most)}"
    elif value.at_least is not None:
        cutoff = f"≥ {number(value.at_least)}"
    elif value.at_most is not None:
        cutoff = f"≤ {number(value.at_most)}"
    else:
        cutoff = "" if value.cutoff is None else number(value.cutoff)
    return TableCell(value.metric, value.outcome, number(value.value), cutoff, notes)
