"""A test's metrics over its runs, as charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from markupsafe import Markup

from benchwarden.report.html.history_chart import Point, history_chart
from benchwarden.report.site.entries import HistoryValue
from benchwarden.report.styles import (
    CHANGE_STYLES,
    GREY,
    IDENTICAL,
    OUTCOME_STYLES,
    STATE_STYLES,
    StatusStyle,
)
from benchwarden.result.model import ALL, DEFAULT_VARIANT
from benchwarden.result.state import Outcome, State

MAX_CHARTS = 60
_TROUBLES = {
    "regressed": CHANGE_STYLES["regressed"],
    "missed": OUTCOME_STYLES[Outcome.MISSED],
    "accepted": CHANGE_STYLES["accepted"],
    "stochastic": OUTCOME_STYLES[Outcome.STOCHASTIC],
}
_REDEFINED = StatusStyle("the test was edited", "◆", GREY)


class ChartedRun(Protocol):
    """What a chart needs to know about one run."""

    @property
    def label(self) -> str: ...
    @property
    def state(self) -> State: ...
    @property
    def platform(self) -> str | None: ...
    @property
    def definition(self) -> str: ...
    @property
    def readings(self) -> list[HistoryValue]: ...


_Key = tuple[str, str, str | None]
_Run = tuple[ChartedRun, dict[_Key, HistoryValue]]


@dataclass(frozen=True)
class TrendChart:
    metric: str
    title: str
    points: list[Point]

    @property
    def chart(self) -> Markup:
        return history_chart(f"{self.metric} over the runs: {self.title}", self.points)


def trends(entries: Sequence[ChartedRun]) -> tuple[list[TrendChart], int]:
    """The charts of `entries`, which are oldest first, and how many were left out."""
    # Platforms differ, so each has a history of its own.
    platforms: dict[str | None, list[_Run]] = {}
    for each in entries:
        readings = {(r.metric, r.variant, r.target): r for r in each.readings}
        platforms.setdefault(each.platform, []).append((each, readings))
    wanted = dict.fromkeys(
        ((r.metric, r.variant, r.target), each.platform)
        for each in reversed(entries)
        for r in each.readings
    )
    shown = [_trend(key, platforms[platform]) for key, platform in list(wanted)[:MAX_CHARTS]]
    return shown, len(wanted) - len(shown)


def _trend(key: _Key, runs: list[_Run]) -> TrendChart:
    metric, variant, target = key
    where = {None: "mean of all targets", ALL: "all targets"}.get(target, target)
    parts = [where, variant if variant != DEFAULT_VARIANT else "", runs[0][0].platform]
    title = " · ".join(filter(None, parts))
    points = [
        _point(entry, readings.get(key), entry.definition != before.definition)
        for (entry, readings), (before, _) in zip(runs, [runs[0], *runs], strict=False)
    ]
    return TrendChart(metric, title, points)


def _point(entry: ChartedRun, reading: HistoryValue | None, is_redefined: bool) -> Point:
    label = entry.label
    mark = _REDEFINED if is_redefined else None
    if reading is None:
        return Point(label, None, mark=STATE_STYLES[entry.state] if entry.state.exit_code else mark)
    if reading.identical and not reading.trouble:
        return Point(label, None, mark=mark or IDENTICAL)
    mark = _TROUBLES[reading.trouble] if reading.trouble else mark
    return Point(label, reading.value, cutoffs=reading.cutoffs, mark=mark)
