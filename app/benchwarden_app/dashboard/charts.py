"""Status badges, and the static site's charts with intervals and change points added."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from benchwarden.report.html.history_chart import Point
from benchwarden.report.site.trends import TrendChart, trends
from benchwarden.report.styles import GREY, RED, STATE_STYLES, StatusStyle
from benchwarden.result.state import State
from benchwarden.science.drift import ChangePoint, change_points
from benchwarden.science.resampling.t_test import critical
from benchwarden.words import sentence
from benchwarden_app.dashboard.queries.history import Bounds, HistoryEntry
from benchwarden_app.dashboard.queries.schemas import NOT_RUN, WatchStatus
from benchwarden_app.dashboard.renderer import render

_FEWEST_FOR_AN_INTERVAL = 4
_LETTER, _PADDING = 6.6, 14
"""The widths of a letter and of the padding, in pixels."""
_NONE = StatusStyle("not watched", "○", GREY)
_BEST = (State.ACCEPTED, State.PASSED)
_WORST_FIRST = [
    *(STATE_STYLES[state] for state in State if state not in _BEST),
    NOT_RUN,
    *(STATE_STYLES[state] for state in _BEST),
]


@dataclass(frozen=True)
class Chart:
    trend: TrendChart
    steps: list[tuple[HistoryEntry, ChangePoint]]


def charts_of(
    found: Sequence[HistoryEntry], url_of: Callable[[int], str]
) -> tuple[list[Chart], int]:
    """The charts, and how many were left out for lack of room. `url_of` takes a result's id."""
    # Results are ordered as they were requested, which is the order of their commits.
    ordered = sorted(found, key=lambda each: each.id)
    for before, each in pairwise(ordered):
        each.definition = each.definition or before.definition  # A run that died has none.
    shown, left_out = trends(ordered)
    return [_chart(trend, ordered, url_of) for trend in shown], left_out


def _chart(trend: TrendChart, ordered: list[HistoryEntry], url_of: Callable[[int], str]) -> Chart:
    pairs = zip(trend.points, ordered, strict=True)
    points = [replace(point, url=url_of(entry.id)) for point, entry in pairs]
    latest = next(each for each in reversed(ordered) if each.readings)
    steps = change_points([point.value for point in points])
    bounds = latest.bounds.get(trend.metric, (None, None))
    if not latest.deterministic:
        for level in _levels(points, steps):
            found = with_intervals([points[at] for at in level], bounds)
            for at, point in zip(level, found, strict=True):
                points[at] = point
    for step in steps:
        points[step.index] = replace(points[step.index], weight=1.0)
    return Chart(replace(trend, points=points), [(ordered[step.index], step) for step in steps])


def _levels(points: list[Point], steps: list[ChangePoint]) -> Iterator[list[int]]:
    """The indices of each group of runs that differ only by noise.

    Failures form their own group, since a regression is not noise even before it is a change point.
    """
    failed = [bool(point.mark and point.mark.colour is RED) for point in points]
    for start, end in pairwise([0, *(step.index for step in steps), len(points)]):
        for kind in (False, True):
            yield [at for at in range(start, end) if failed[at] is kind]


def with_intervals(level: list[Point], bounds: Bounds) -> list[Point]:
    """Add 95% intervals from successive differences, which slow drift does not widen.

    This needs no samples, and works for custom measures too. It assumes normal noise.
    """
    values = [point.value for point in level if point.value is not None]
    if len(values) < _FEWEST_FOR_AN_INTERVAL:
        return level
    jumps = [after - before for before, after in pairwise(values)]
    # Neighbouring differences share a value, so they are worth two thirds of their number.
    margin = critical(2 * len(jumps) // 3) * math.hypot(*jumps) / math.sqrt(2 * len(jumps))
    if not margin or not math.isfinite(max(map(abs, values)) + margin):
        return level
    return [replace(point, interval=_around(point.value, margin, bounds)) for point in level]


def _around(value: float | None, margin: float, bounds: Bounds) -> tuple[float, float] | None:
    if value is None:
        return None
    (least, most), low, high = bounds, value - margin, value + margin
    return low if least is None else max(low, least), high if most is None else min(high, most)


def tally(tests: Sequence[WatchStatus]) -> list[tuple[StatusStyle, int]]:
    counts = Counter(each.style for each in tests)
    return [(style, counts[style]) for style in _WORST_FIRST if style in counts]


def badge(subject: str, tests: Sequence[WatchStatus]) -> str:
    """An SVG badge with the worst state. It says `passed` only if every test has passed."""
    style, count = next(iter(tally(tests)), (_NONE, 0))
    share = f"{count} of {len(tests)} " if count < len(tests) else ""
    accepted = [each.acceptance for each in tests if each.style is style and each.acceptance]
    credits = {each.credit for each in accepted}
    credit = f" {credits.pop()}" if len(credits) == 1 else ""
    texts = [subject[:60], f"{style.symbol} {share}{style.label.lower()}{credit}"]
    reasons = dict.fromkeys(f"Accepted {each.credit}: {sentence(each.reason)}" for each in accepted)
    title = "\n".join([": ".join(texts), *reasons])
    left, right = (round(_LETTER * len(text) + _PADDING) for text in texts)
    sizes = {"left": left, "right": right, "padding": _PADDING}
    return render("badge.svg", texts=texts, title=title, style=style, **sizes)
