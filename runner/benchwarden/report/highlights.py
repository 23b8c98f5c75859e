"""The findings that a reader sees first, in their stored order and with each target once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchwarden.report.behaviour import marked_changes
from benchwarden.report.changes import ChangeRow, change_row, without_repeats
from benchwarden.report.styles import (
    FINDING_STYLES,
    NO_SIGN_OF_CHANGE,
    NO_SIGN_OF_LOSS,
    PROBABLY_WORSE,
    StatusStyle,
)
from benchwarden.report.text import beginning
from benchwarden.result.comparison import Change
from benchwarden.result.finding import Finding, Kind, Place
from benchwarden.result.model import ALL, DEFAULT_TARGET, DEFAULT_VARIANT, MetricValue, Result
from benchwarden.result.phrases import movement
from benchwarden.result.ranked_findings import MAX_PER_KIND
from benchwarden.words import listing

_Key = tuple[str, str, str, bool]


@dataclass(frozen=True)
class Highlight:
    """A finding, with the change or the value that it is about."""

    style: StatusStyle
    text: str
    kind: Kind
    place: Place | None = None
    row: ChangeRow | None = None
    """Set if the finding is that a number moved."""
    value: MetricValue | None = None
    """Set if the finding is that a number missed its cutoff."""
    also: str = ""
    """The target's other values with the same finding, if there is no room to list them."""

    @property
    def target(self) -> str:
        """Empty if it is about no single target."""
        name = self.place.target if self.place else ALL
        return "" if name in (ALL, DEFAULT_TARGET) else name

    @property
    def evidence(self) -> str:
        """'n = 20, p = 0.004'."""
        if not self.row or not (change := self.row.change).interval:
            return ""
        parts = [f"n = {change.samples:,}"] if change.samples else []
        if (p := change.p_value) is not None and self.kind is not Kind.GAIN:
            parts.append("p ≤ 0.001" if p <= 0.001 else f"p = {p:.2g}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Highlights:
    first: list[Highlight]
    rest: list[tuple[StatusStyle, str]]
    """For each kind of finding that has more: where they are, in words."""


def highlights(result: Result, limit: int) -> Highlights:
    """At most `limit` findings. If there are more, each target's worst stands for its others."""
    found = _found(result)
    if len(found) <= limit:
        return Highlights(found, [])
    first: list[Highlight] = []
    rest: list[Highlight] = []
    for each in _by_target(found):
        is_named = each.target and any(each.target == other.target for other in first)
        (rest if is_named or len(first) == limit else first).append(each)
    return Highlights(first, _summed_up(rest, result))


def harmed_targets(result: Result) -> list[tuple[StatusStyle, str]]:
    """For each kind of loss: its targets, the worst first."""
    losses = [each for each in _found(result) if each.kind.state and each.target]
    return _summed_up(losses, result)


def _found(result: Result) -> list[Highlight]:
    changes = marked_changes(result.comparison) if result.comparison else []
    rows = {_key(each): each for each in without_repeats(changes)}
    missed = {_key(each): each for each in result.metrics if each.passed is False}
    told = result.reason.casefold()
    found = []
    for finding in result.findings:
        key = finding.place and _key(finding.place)
        change, value = (rows.get(key), missed.get(key)) if key else (None, None)
        if key and key[3] and not change and finding.kind is not Kind.UNNOTICED:
            continue
        each = _highlight(finding, change, value)
        if each and (each.row or each.value or each.text.casefold().rstrip(".") not in told):
            found.append(each)
    return sorted(found, key=lambda each: (each.kind.rank, each.style is not PROBABLY_WORSE))


def _highlight(
    finding: Finding, change: Change | None, value: MetricValue | None
) -> Highlight | None:
    """None for a value that an early stop left open, and that shows no sign of a loss."""
    kind = finding.kind
    plain = Highlight(FINDING_STYLES[kind], finding.text, kind, finding.place)
    row = change and change_row(change)
    if row and (kind, row.change.verdict) == (Kind.UNDECIDED, "inconclusive"):
        if row.style in (NO_SIGN_OF_CHANGE, NO_SIGN_OF_LOSS):
            return None
        if row.style is PROBABLY_WORSE:
            return replace(plain, style=row.style, text=f"{movement(row.change)}.", row=row)
    moves = [(Kind.REGRESSION, "regressed"), (Kind.ACCEPTED, "accepted"), (Kind.GAIN, "improved")]
    if row and (kind, row.change.verdict) in moves:
        is_number = row.difference and not row.change.is_case_outcome
        return replace(plain, row=row) if is_number else plain
    is_miss = kind in (Kind.MISS, Kind.INHERITED, Kind.ACCEPTED)
    return replace(plain, value=value) if is_miss and value and not value.problem else plain


def _by_target(found: list[Highlight]) -> Iterator[Highlight]:
    groups: dict[tuple[StatusStyle, str | int], list[Highlight]] = defaultdict(list)
    for at, each in enumerate(found):
        groups[each.style, each.target or at].append(each)
    for worst, *others in groups.values():
        yield replace(worst, also=listing((_metric(e.place) for e in others if e.place), limit=3))


def _summed_up(found: list[Highlight], result: Result) -> list[tuple[StatusStyle, str]]:
    groups: dict[StatusStyle, list[Highlight]] = defaultdict(list)
    for each in found:
        groups[each.style].append(each)
    lines = []
    for style, group in groups.items():
        names = list(dict.fromkeys(map(_name, group)))
        # A result lists only so many findings of a kind, so a count of them could be too low.
        if sum(each.kind is group[0].kind for each in result.findings) >= MAX_PER_KIND:
            lines.append((style, f"{', '.join(names[:8])} and others"))
        else:
            lines.append((style, listing(names, limit=8)))
    return lines


def _name(found: Highlight) -> str:
    if found.target or not found.place:
        return beginning(found.target or found.text.rstrip("."), 60)
    return _metric(found.place)


def _metric(at: Place) -> str:
    variant = "" if at.variant == DEFAULT_VARIANT else f" ({beginning(at.variant, 40)})"
    return beginning(at.metric, 40) + variant


def _key(about: Place | Change | MetricValue) -> _Key:
    averaged = not isinstance(about, MetricValue) and about.averaged
    return about.metric, about.variant, about.target, averaged
