"""One metric's change from base to head in words, as tables and JUnit show it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from benchwarden.report.styles import (
    CHANGE_STYLES,
    GREY,
    IDENTICAL,
    UNCHANGED_IN_THE_REST,
    StatusStyle,
)
from benchwarden.report.text import beginning, difference, rough, signed
from benchwarden.result.comparison import Change
from benchwarden.result.model import ALL, DEFAULT_VARIANT
from benchwarden.result.phrases import remarks_on
from benchwarden.words import figure

_UNPROVEN = StatusStyle("loss not proven", "↘", GREY)


@dataclass(frozen=True)
class ChangeRow:
    change: Change
    target: str
    """The target, and the variant if it has a name."""
    base: str
    head: str
    difference: str
    interval: str
    unnoticed: str
    """The largest loss that is not ruled out. It is empty unless the verdict is `unchanged`."""
    style: StatusStyle
    notes: list[str]

    @property
    def finding(self) -> str:
        return "; ".join([self.style.text, *self.notes])

    @property
    def with_interval(self) -> str:
        return f"{self.difference} ({self.interval})" if self.interval else self.difference


def change_row(change: Change) -> ChangeRow:
    base, head = change.base, change.head
    moved = None if base is None or head is None else difference(base, head)
    head = base if moved == 0 else head
    low, high = change.interval or (0, 0)
    notes = [beginning(change.problem)] if change.problem else []
    notes += remarks_on(change)
    if change.cleared:
        notes.append("cleared early")
    if change.method == "t":
        notes.append("t-test")
    return ChangeRow(
        change=change,
        target=place(change),
        base="no value" if base is None else figure(base, head),
        head="no value" if head is None else figure(head, base),
        difference="" if moved is None else signed(moved),
        interval=f"{signed(low)} to {signed(high)}" if low != high else "",
        unnoticed=_unnoticed(change),
        style=_style(change),
        notes=notes,
    )


def place(change: Change) -> str:
    """The target, and the variant if it has a name."""
    spanning = "mean of all targets" if change.averaged else "all targets"
    target = spanning if change.target == ALL else beginning(change.target, 80)
    named = change.variant != DEFAULT_VARIANT
    return f"{target} ({beginning(change.variant, 80)})" if named else target


def worth_counting(changes: Iterable[Change]) -> list[Change]:
    """The changes, without the failure rates that are zero on both sides."""
    return [
        each for each in changes if not each.is_failure_rate or (each.base, each.head) != (0, 0)
    ]


def worth_showing(changes: Iterable[Change]) -> list[Change]:
    """The changes that get a row in a table. Identical values are only counted."""
    moved = (each for each in worth_counting(changes) if not _is_unmoved_case(each))
    return [each for each in moved if _style(each) is not IDENTICAL]


def _is_unmoved_case(change: Change) -> bool:
    return change.of_case and change.verdict in ("unchanged", None) and change.base == change.head


def tally(changes: Iterable[Change]) -> list[tuple[StatusStyle, int]]:
    """How many changes have each verdict, in their stored order."""
    return list(Counter(map(_style, worth_counting(changes))).items())


def first_rows(changes: Iterable[Change], limit: int) -> tuple[list[ChangeRow], int]:
    """The first rows in the stored order, and how many are left out."""
    shown = worth_showing(changes)
    return [*map(change_row, shown[:limit])], len(shown[limit:])


def as_table(rows: list[ChangeRow], sides: tuple[str, str]) -> list[list[str]]:
    """A header and then the rows, in plain text, without the columns that none of them fills."""
    header = ["Metric", "Target", *sides, "Change (95% interval)", "Unnoticed loss", "Finding"]
    body = [
        [r.change.metric, r.target, r.base, r.head, r.with_interval, r.unnoticed, r.finding]
        for r in rows
    ]
    filled = [at for at in range(len(header)) if any(line[at] for line in body)]
    return [[line[at] for at in filled] for line in (header, *body)]


def _losses(change: Change) -> list[float]:
    """The ends of the change's interval, with a loss counted as positive."""
    ends = change.interval or ()
    is_two_sided = change.better in ("same", "unknown")
    rise_is_a_loss = sum(ends) > 0 if is_two_sided else change.better == "lower"
    return [end if rise_is_a_loss else -end for end in ends]


def _style(change: Change) -> StatusStyle:
    """An interval that lies wholly on the side of loss must not be called unchanged."""
    if change.identical and change.verdict in ("unchanged", None):
        return IDENTICAL
    losses = _losses(change) if change.verdict == "unchanged" else []
    if losses and min(losses) > 0 and max(losses) > (change.tolerance or 0):
        return _UNPROVEN
    if change.verdict == "unchanged" and change.failures:
        return UNCHANGED_IN_THE_REST
    return CHANGE_STYLES[change.verdict]


def _unnoticed(change: Change) -> str:
    if change.verdict != "unchanged" or change.identical:
        return ""
    if change.unnoticed is None:
        return "unknown"
    return f"up to {rough(change.unnoticed)}" if change.unnoticed > 0 else "none"
