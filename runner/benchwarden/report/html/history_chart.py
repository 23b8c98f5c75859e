"""A metric along runs or commits, as a small inline SVG that needs no script and no style sheet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from benchwarden.report.html.renderer import render
from benchwarden.report.styles import IDENTICAL, StatusStyle
from benchwarden.words import figure

MAX_POINTS = 240
"""A longer history is thinned to about as many, so that a chart's size has a limit."""
_TOP, _BOTTOM = 20, 130
_LEFT, _RIGHT = 13.0, 97.0
"""Heights are pixels and widths are percent, so the chart fills any width and its text stays."""


@dataclass(frozen=True)
class Point:
    label: str
    """A date or a commit. The first and the last point's labels go on the axis."""
    value: float | None
    interval: tuple[float, float] | None = None
    cutoffs: tuple[float, ...] = ()
    mark: StatusStyle | None = None
    """Its symbol is drawn at the point, or on the axis if there is no value."""
    weight: float = 0.0
    """The height of a pale column behind the point, from 0 to 1."""
    url: str | None = None
    """The page that the point links to."""


def history_chart(title: str, points: Sequence[Point]) -> Markup:
    """Draw the points, oldest first and evenly spaced. `title` is for screen readers."""
    shown = _thinned(points)
    numbers = [n for _, each in shown for n in (each.value, *(each.interval or ()), *each.cutoffs)]
    known = [number for number in numbers if number is not None]
    scale = _Scale(len(points), min(known, default=0.0), max(known, default=0.0))
    return render(
        "history.svg",
        title=title,
        points=[(scale.x(at), each) for at, each in shown],
        y=scale.y,
        step=scale.step,
        ticks=scale.ticks() if known else [],
        cutoffs=list(_cutoff_lines(shown, scale)),
        top=_TOP,
        floor=_BOTTOM + 14,
    )


@dataclass(frozen=True)
class _Scale:
    count: int
    low: float
    high: float

    @property
    def step(self) -> float:
        return (_RIGHT - _LEFT) / max(self.count, 1)

    def x(self, at: float) -> float:
        return round(_LEFT + (at + 0.5) * self.step, 2)

    def y(self, value: float) -> float:
        # The numbers are halved, since their difference could overflow.
        span = self.high / 2 - self.low / 2
        share = (value / 2 - self.low / 2) / span if span else 0.5
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    def ticks(self) -> list[tuple[float, str]]:
        ends = dict.fromkeys([self.low, self.high])
        return [(self.y(each), figure(each, *ends)) for each in ends]


def _thinned(points: Sequence[Point]) -> list[tuple[int, Point]]:
    """The points to draw, with their indices: each stretch's lowest, highest and a marked one."""
    if len(points) <= MAX_POINTS:
        return list(enumerate(points))
    size = math.ceil(3 * len(points) / MAX_POINTS)
    kept = {0, len(points) - 1}
    for start in range(0, len(points), size):
        stretch = range(start, min(start + size, len(points)))
        if values := [(value, at) for at in stretch if (value := points[at].value) is not None]:
            kept |= {min(values)[1], max(values)[1]}
        is_marked = {at: points[at].mark not in (None, IDENTICAL) for at in stretch}
        kept.add(max(stretch, key=lambda at: (is_marked[at], points[at].weight)))
    return [(at, points[at]) for at in sorted(kept)]


def _cutoff_lines(
    shown: list[tuple[int, Point]], scale: _Scale
) -> Iterator[tuple[float, float, float]]:
    """Left, right and value, for each stretch over which a cutoff stayed the same."""
    for cutoffs, stretch in groupby(shown, key=lambda each: each[1].cutoffs):
        places = [at for at, _ in stretch]
        for cutoff in cutoffs:
            yield scale.x(places[0] - 0.5), scale.x(places[-1] + 0.5), cutoff
