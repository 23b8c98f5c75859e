"""One metric's change from base to head in words, as tables and JUnit show it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from benchwarden.report.styles import (
    CHANGE_STYLES,
    IDENTICAL,
    NO_SIGN_OF_CHANGE,
    NO_SIGN_OF_LOSS,
    PROBABLY_WORSE,
    UNCHANGED_IN_THE_REST,
    UNPROVEN_LOSS,
    StatusStyle,
    urgency,
)
from benchwarden.report.text import beginning, difference, rough, signed
from benchwarden.result.comparison import Change
from benchwarden.result.model import ALL, DEFAULT_VARIANT
from benchwarden.result.phrases import LIKELY_WORSE, remarks_on, short
from benchwarden.words import figure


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
    problem: str | None
    """The first of the notes, if that says why there is no verdict."""

    @property
    def finding(self) -> str:
        return "; ".join([self.style.text, *self.notes])

    @property
    def movement(self) -> str:
        """'0.8 → 0.64', in no more digits than the change needs."""
        base, head = self.change.base or 0, self.change.head or 0
        return f"{short(base, head)} → {short(head, base)}"

    @property
    def with_interval(self) -> str:
        return f"{self.difference} ({self.interval})" if self.interval else self.difference


def change_row(change: Change) -> ChangeRow:
    base, head = change.base, change.head
    moved = None if base is None or head is None else difference(base, head)
    head = base if moved == 0 else head
    low, high = change.interval or (0, 0)
    problem = (
        beginning(change.problem) if change.problem and change.problem != LIKELY_WORSE else None
    )
    notes = [problem] if problem else []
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
        style=change_style(change),
        notes=notes,
        problem=problem,
    )


def place(change: Change) -> str:
    """The target, and the variant if it has a name."""
    target = target_name(change.target, change.averaged)
    named = change.variant != DEFAULT_VARIANT
    return f"{target} ({beginning(change.variant, 80)})" if named else target


def target_name(target: str, averaged: bool = False) -> str:
    spanning = "mean of all targets" if averaged else "all targets"
    return spanning if target == ALL else beginning(target, 80)


def worth_counting(changes: Iterable[Change]) -> list[Change]:
    """The changes, without the failure rates that are zero on both sides."""
    return [
        each for each in changes if not each.is_failure_rate or (each.base, each.head) != (0, 0)
    ]


def worth_showing(changes: Iterable[Change]) -> list[Change]:
    """The changes that get a row in a table, the worst first. Identical values are only counted."""
    moved = (each for each in worth_counting(changes) if not _is_unmoved_case(each))
    shown = (each for each in moved if change_style(each) is not IDENTICAL)
    return sorted(shown, key=lambda each: urgency(change_style(each)))


def without_repeats(changes: Iterable[Change]) -> list[Change]:
    """The changes, without the means over targets that only repeat what single targets show."""
    found = list(changes)
    shown = {(each.metric, change_style(each)) for each in found if not each.averaged}
    # A target's proven loss says more than a probable one of the mean.
    proven = (each for each in found if each.verdict == "regressed" and not each.averaged)
    shown |= {(each.metric, PROBABLY_WORSE) for each in proven}
    return [e for e in found if not (e.averaged and (e.metric, change_style(e)) in shown)]


def _is_unmoved_case(change: Change) -> bool:
    return change.of_case and change.verdict in ("unchanged", None) and change.base == change.head


def tally(changes: Iterable[Change]) -> list[tuple[StatusStyle, int]]:
    """How many changes have each verdict, the worst first."""
    counts = Counter(map(change_style, without_repeats(worth_counting(changes))))
    return sorted(counts.items(), key=lambda each: urgency(each[0]))


def first_rows(changes: Iterable[Change], limit: int) -> tuple[list[ChangeRow], int]:
    """The worst rows, and how many are left out."""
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


def change_style(change: Change) -> StatusStyle:
    """The verdict, or what the interval shows where the verdict alone would hide it."""
    if change.identical and change.verdict in ("unchanged", None):
        return IDENTICAL
    losses = _losses(change)
    shows_a_loss = losses and min(losses) > 0 and max(losses) > (change.tolerance or 0)
    if change.verdict == "unchanged" and shows_a_loss:
        return UNPROVEN_LOSS
    if change.verdict == "unchanged" and change.failures:
        return UNCHANGED_IN_THE_REST
    if change.verdict != "inconclusive":
        return CHANGE_STYLES[change.verdict]
    # Only an early stop leaves a change inconclusive without a problem.
    is_cut_short = losses and not change.problem
    has_direction = change.better != "unknown" and not change.is_row_count
    if change.problem == LIKELY_WORSE or (is_cut_short and shows_a_loss and has_direction):
        return PROBABLY_WORSE
    if is_cut_short and min(losses) <= 0:
        return NO_SIGN_OF_LOSS if max(losses) < 0 else NO_SIGN_OF_CHANGE
    return CHANGE_STYLES["inconclusive"]


def _unnoticed(change: Change) -> str:
    if change.verdict != "unchanged" or change.identical:
        return ""
    if change.unnoticed is None:
        return "unknown"
    return f"up to {rough(change.unnoticed)}" if change.unnoticed > 0 else "none"
