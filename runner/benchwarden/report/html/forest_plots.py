"""The page's tables of changes: one per metric, with each interval drawn on a common scale."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from benchwarden.report.changes import (
    ChangeRow,
    change_row,
    change_style,
    worth_counting,
    worth_showing,
)
from benchwarden.report.html.footnotes import footnotes
from benchwarden.report.html.metric_tables import MAX_ROWS, MAX_TABLES
from benchwarden.report.styles import is_flag
from benchwarden.report.text import rough
from benchwarden.result.comparison import Change
from benchwarden.result.model import ALL
from benchwarden.science.bounds import GUARDED, SIGN_OF_A_GAIN

MAX_BARS = 400
"""The limit for all tables together."""
_DIRECTIONS = {
    "higher": ("worse", "better"),
    "lower": ("better", "worse"),
    "same": ("worse", "worse"),
}


@dataclass(frozen=True)
class Bar:
    """A change, and where its marks lie in percent of the plot's width. No change is at 50."""

    row: ChangeRow
    point: float | None
    interval: tuple[float, float] | None
    tolerance: list[float]


@dataclass(frozen=True)
class Forest:
    metric: str
    better: str
    extent: str
    """The change at either end of the scale."""
    bars: list[Bar]
    left_out: int
    left_out_regressions: int
    identical: int
    """The changes that get no row, since nothing moved."""

    @property
    def directions(self) -> tuple[str, str]:
        """What a fall and what a rise means."""
        return _DIRECTIONS.get(self.better, ("", ""))

    @cached_property
    def footnotes(self) -> dict[str, int]:
        return footnotes(bar.row.problem for bar in self.bars)

    @property
    def has_tolerance(self) -> bool:
        return any(bar.tolerance for bar in self.bars)

    @property
    def has_unnoticed(self) -> bool:
        return any(bar.row.unnoticed for bar in self.bars)


def forests(changes: Sequence[Change]) -> tuple[list[Forest], list[str]]:
    """The tables in the stored order of the changes, and the metrics that were left out."""
    groups: dict[str, list[Change]] = defaultdict(list)
    for change in worth_showing(changes):
        groups[change.metric].append(change)
    ordered = list(groups.values())
    shown, rest = ordered[:MAX_TABLES], ordered[MAX_TABLES:]
    totals = Counter(each.metric for each in worth_counting(changes))
    limit = min(MAX_ROWS, MAX_BARS // (len(shown) or 1))
    tables = [_forest(group, limit, totals[group[0].metric] - len(group)) for group in shown]
    return tables, [group[0].metric for group in rest]


def _forest(changes: list[Change], limit: int, identical: int) -> Forest:
    ordered = _by_target(changes, limit)
    shown, rest = ordered[:limit], ordered[limit:]
    sizes = [abs(n) for each in shown for n in _marks(each) if n and math.isfinite(n)]
    extent = float(rough(max(sizes, default=0.0)))
    bars = [_bar(each, extent or 1.0) for each in shown]
    regressions = sum(each.verdict == "regressed" for each in rest)
    label = rough(extent) if extent else ""
    return Forest(shown[0].metric, shown[0].better, label, bars, len(rest), regressions, identical)


def _by_target(changes: list[Change], limit: int) -> list[Change]:
    """Marked targets, then all targets, then the rest. If all fit, variants stay together."""
    ordered = sorted(
        changes, key=lambda e: 1 if e.target == ALL else 0 if is_flag(change_style(e)) else 2
    )
    if len(changes) > limit:
        return ordered
    places = {target: at for at, target in enumerate(dict.fromkeys(e.target for e in ordered))}
    return sorted(ordered, key=lambda each: places[each.target])


def _difference(change: Change) -> float | None:
    return None if change.base is None or change.head is None else change.head - change.base


def _marks(change: Change) -> list[float | None]:
    return [_difference(change), *(change.interval or ()), change.tolerance]


def in_percent(change: float, extent: float) -> float:
    """Where a change lies across the plot."""
    return round(50 + 46 * max(-1.0, min(change / extent, 1.0)), 1)


def _bar(change: Change, extent: float) -> Bar:
    across = partial(in_percent, extent=extent)
    difference, interval = _difference(change), change.interval
    losses = [-SIGN_OF_A_GAIN[way] * (change.tolerance or 0) for way in GUARDED[change.better]]
    return Bar(
        change_row(change),
        None if difference is None else across(difference),
        interval and (across(interval[0]), across(interval[1])),
        [across(loss) for loss in losses if loss],
    )
