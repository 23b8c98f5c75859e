"""The findings that a reader sees first, in their stored order and with each target once."""

from collections import defaultdict
from collections.abc import Iterable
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
from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.finding import Finding, Kind, Place
from benchwarden.result.model import ALL, DEFAULT_TARGET, DEFAULT_VARIANT, MetricValue, Result
from benchwarden.result.phrases import movement, subject
from benchwarden.result.ranked_findings import MAX_PER_KIND, as_findings, rank
from benchwarden.result.state import Outcome
from benchwarden.words import listing

_NAMED_VALUES, _NAMED_TARGETS = 3, 8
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
    """The other values that it stands for: the same is said of them, or there is no room."""

    @property
    def target(self) -> str:
        """Empty if it is about no single target."""
        name = self.place.target if self.place else ALL
        return "" if name in (ALL, DEFAULT_TARGET) else name

    def is_told_by(self, reason: str) -> bool:
        return self.text.casefold().rstrip(".") in reason.casefold()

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
    found = _found(result.findings, result.reason, result.comparison, result.metrics)
    return _first(found, result.findings, limit)


def comparison_highlights(comparison: Comparison, limit: int) -> Highlights:
    """The same for a comparison of two tables, which has no result."""
    findings = list(as_findings(rank(comparison=comparison)))
    return _first(_found(findings, comparison.reason, comparison, []), findings, limit)


def harmed_targets(result: Result) -> list[tuple[StatusStyle, str]]:
    """For each kind of loss: its targets, the worst first."""
    found = _found(result.findings, result.reason, result.comparison, result.metrics)
    losses = [each for each in found if each.kind.state and each.target]
    return [(style, _targets(group, result.findings)) for style, group in _by_style(losses)]


def _first(found: list[Highlight], findings: list[Finding], limit: int) -> Highlights:
    groups = _by_sentence(found)
    if is_crowded := len(groups) > limit:
        groups = _by_target(groups)
    first: list[Highlight] = []
    rest: list[Highlight] = []
    for worst, *others in groups:
        is_named = worst.target and any(worst.target == each.target for each in first)
        if (is_crowded and is_named) or len(first) == limit:
            rest += [worst, *others]
        else:
            first.append(replace(worst, also=_also(worst, others, findings)))
    begun = {each.style for each in first}
    lines = [
        (style, ("also " if style in begun else "") + _where(group, findings))
        for style, group in _by_style(rest)
    ]
    return Highlights(first, lines)


def _found(
    findings: list[Finding], reason: str, comparison: Comparison | None, values: list[MetricValue]
) -> list[Highlight]:
    """The findings that add something to the reason, without means that repeat their targets."""
    changes = marked_changes(comparison) if comparison else []
    kept = {_key(each): each for each in without_repeats(changes)}
    missed = {_key(each): each for each in values if each.outcome < Outcome.STOCHASTIC}
    found = []
    for finding in findings:
        key = finding.place and _key(finding.place)
        change, value = (kept.get(key), missed.get(key)) if key else (None, None)
        is_repeat = finding.place and finding.place.averaged and not change
        if is_repeat and finding.kind is not Kind.UNNOTICED:
            continue
        each = _highlight(finding, change, value)
        is_remark = not key or finding.kind is Kind.UNNOTICED
        if each and not (is_remark and each.is_told_by(reason)):
            found.append(each)
    if all(each.is_told_by(reason) and not (each.row or each.value) for each in found):
        return []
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


def _by_sentence(found: list[Highlight]) -> list[list[Highlight]]:
    """Group the undecided and missing values whose sentences differ only in their subject."""
    groups: dict[tuple[StatusStyle, str | int], list[Highlight]] = defaultdict(list)
    for at, each in enumerate(found):
        is_open = each.kind in (Kind.UNDECIDED, Kind.NO_VALUE) and not each.row
        said = each.text.replace(subject(each.place), "", 1) if each.place and is_open else at
        groups[each.style, said].append(each)
    return list(groups.values())


def _by_target(alike: list[list[Highlight]]) -> list[list[Highlight]]:
    """Join the groups whose first findings are about the same target."""
    groups: dict[tuple[StatusStyle, str | int], list[Highlight]] = defaultdict(list)
    for at, group in enumerate(alike):
        groups[group[0].style, group[0].target or at] += group
    return list(groups.values())


def _also(worst: Highlight, others: list[Highlight], findings: list[Finding]) -> str:
    if all(each.target == worst.target for each in others):
        return _metrics(others)
    return _listed(list(map(_subject, others)), worst.kind, findings)


def _by_style(found: list[Highlight]) -> Iterable[tuple[StatusStyle, list[Highlight]]]:
    groups: dict[StatusStyle, list[Highlight]] = defaultdict(list)
    for each in found:
        groups[each.style].append(each)
    return groups.items()


def _where(group: list[Highlight], findings: list[Finding]) -> str:
    """A few findings by their values, and many by their targets."""
    is_few = len(group) <= _NAMED_VALUES
    return listing(map(_subject, group)) if is_few else _targets(group, findings)


def _targets(group: list[Highlight], findings: list[Finding]) -> str:
    names = list(dict.fromkeys(beginning(each.target, 60) or _subject(each) for each in group))
    return _listed(names, group[0].kind, findings)


def _listed(names: list[str], kind: Kind, findings: list[Finding]) -> str:
    # A result lists only so many findings of a kind, so a count of them could be too low.
    if sum(each.kind is kind for each in findings) >= MAX_PER_KIND:
        return f"{', '.join(names[:_NAMED_TARGETS])} and more"
    return listing(names, limit=_NAMED_TARGETS)


def _subject(found: Highlight) -> str:
    return beginning(subject(found.place) if found.place else found.text.rstrip("."), 80)


def _metrics(found: list[Highlight]) -> str:
    """'pnear (old and new) and rmsd (old)'."""
    variants: dict[str, list[str]] = defaultdict(list)
    for place in (each.place for each in found if each.place):
        variants[beginning(place.metric, 40)].append(beginning(place.variant, 40))
    names = (
        metric if named == [DEFAULT_VARIANT] else f"{metric} ({listing(named, limit=2)})"
        for metric, named in variants.items()
    )
    return listing(names, limit=_NAMED_VALUES)


def _key(about: Place | Change | MetricValue) -> _Key:
    averaged = not isinstance(about, MetricValue) and about.averaged
    return about.metric, about.variant, about.target, averaged
