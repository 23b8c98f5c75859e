"""The marks of one plot of rows: a scatter plot, curves, a dot plot or a histogram."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.axes import HEIGHT, TICK_SIZE, WIDTH, Axes, Axis
from benchwarden.report.html.plots.drawings import Body
from benchwarden.report.html.plots.points import (
    MAX_LABELS,
    MAX_SERIES,
    Points,
    Window,
    curves,
    thinned,
)
from benchwarden.report.html.plots.shapes import STROKES, Spot
from benchwarden.report.html.plots.views import ReferenceLine, View
from benchwarden.report.styles import BASE, EARLIER, POINTS, RULE
from benchwarden.science.frame import Numbers

_MOST_OUTLIERS = 400
_NAME_WIDTH = 90

_Marks = tuple[Axes, list[Markup]]


def draw(
    view: View,
    draws: Sequence[Points],
    lines: Sequence[ReferenceLine],
    window: Window,
    peers: Sequence[Points],
) -> Body:
    """`peers` are the draws of all plots with this window, whose bins and heights must agree."""
    if view.y is not None:
        axes = Axes(Axis(view.x, window.x), Axis(view.y, window.y))
        marks = list(_scatter(axes, view, draws, window))
    elif max(len(each.x) for each in peers) <= MAX_LABELS:
        axes, marks = _dots(view, draws, window)
    else:
        axes, marks = _histogram(view, draws, lines, window, peers)
    shown = list(filter(window.holds, lines))
    behind = [_rule(axes, line) for line in shown if line.role == "parameter"]
    in_front = [_rule(axes, line) for line in shown if line.role != "parameter"]
    return Body([*behind, *marks, *in_front, *axes.frame()], WIDTH, HEIGHT)


def _rule(axes: Axes, line: ReferenceLine) -> Markup:
    ends = [line.at, line.at], [-np.inf, np.inf]
    spots = axes.spots(*ends) if line.axis == "x" else axes.spots(*ends[::-1])
    return shapes.line(spots, **STROKES[line.role])


def _scatter(axes: Axes, view: View, draws: Sequence[Points], window: Window) -> Iterator[Markup]:
    if window.diagonal:
        yield shapes.line(axes.spots(window.x, window.y), **STROKES["diagonal"])
    for everything, colour in zip(draws, _colours(draws), strict=True):
        if view.kind == "series":
            yield from _curves(axes, everything, colour)
            continue
        shown = thinned(view, everything)
        # The more points, the smaller and paler.
        crowd = np.log10(len(shown.x) or 1)
        size, opacity = (
            np.interp(crowd, (1, 3.6), (6.5, 3)),
            np.interp(crowd, (1, 3.6), (0.9, 0.35)),
        )
        inside = ~window.outside(shown)
        yield shapes.dots(axes.spots(shown.x[inside], shown.y[inside]), colour, size, opacity)
        if len(beyond := np.flatnonzero(window.outside(everything))[:_MOST_OUTLIERS]):
            yield shapes.triangles(axes.spots(everything.x[beyond], everything.y[beyond]), colour)
    last = draws[-1]
    if view.kind == "funnel" and len(last.y):
        best = [last.y.argmin()]
        yield shapes.ring(*axes.spots(last.x[best], last.y[best])[0], radius=5.5)
    if last.labels:
        yield from _point_labels(axes, last)


def _curves(axes: Axes, points: Points, colour: str) -> Iterator[Markup]:
    shown = curves(points)[:MAX_SERIES]
    opacity = max(0.35, len(shown) ** -0.5)
    for rows in shown:
        spots = outline(axes, points.x[rows], points.y[rows])
        yield shapes.line(spots, stroke=colour, stroke_width=1.2, stroke_opacity=opacity)
        if len(rows) <= MAX_LABELS:
            yield shapes.dots(spots, colour, 4.5, opacity)


def outline(axes: Axes, x: Numbers, y: Numbers) -> list[Spot]:
    """The lowest and highest point of a curve in each column of pixels, so no spike is lost."""
    columns = axes.across(x).round()
    order = np.lexsort([y, columns])
    lowest = np.unique(columns[order], return_index=True)[1]
    highest = np.append(lowest[1:], len(order)) - 1
    kept = np.union1d(order[lowest], order[highest]) if len(x) > axes.width else slice(None)
    return axes.spots(x[kept], y[kept])


def _point_labels(axes: Axes, points: Points) -> Iterator[Markup]:
    names = [shapes.shortened(label, _NAME_WIDTH, TICK_SIZE) for label in points.labels]
    floor = float(axes.down(-np.inf))
    spots = axes.spots(points.x, points.y)
    shares = [((x - axes.left) / axes.width, (floor - y) / axes.height) for x, y in spots]
    boxes = label_boxes(names, shares)
    for name, (across, _), (left, bottom, right, top) in zip(names, shares, boxes, strict=True):
        start, anchor = (left, "start") if left > across else (right, "end")
        x, y = axes.left + start * axes.width, floor - (bottom + top) / 2 * axes.height
        yield shapes.text(name, x, y + 3.3, anchor, font_size=9.5)


def _dots(view: View, draws: Sequence[Points], window: Window) -> _Marks:
    """A dot plot of a few rows, with a line for each row or for each target."""
    names = list(dict.fromkeys(label for each in draws for label in each.labels))
    ticks = [(at, shapes.shortened(name, _NAME_WIDTH, TICK_SIZE)) for at, name in enumerate(names)]
    span = ((len(names) or max(len(each.x) for each in draws)) - 0.4, -0.6)
    axes = Axes(Axis(view.x, window.x), Axis("" if names else "rows, lowest first", span, ticks))
    marks = [
        shapes.line(axes.spots(window.x, [at, at]), stroke=RULE, stroke_opacity=0.25)
        for at in range(len(names))
    ]
    for each, colour in zip(draws, _colours(draws), strict=True):
        rows = [names.index(label) for label in each.labels] or each.x.argsort().argsort()
        marks.append(shapes.dots(axes.spots(each.x, rows), colour, 6.5, 0.9))
    return axes, marks


def _histogram(
    view: View,
    draws: Sequence[Points],
    lines: Sequence[ReferenceLine],
    window: Window,
    peers: Sequence[Points],
) -> _Marks:
    edges = _edges(peers, lines, window)
    # A value on the bound counts as within it, so it must fall into the bin on that side.
    above = any(info.options.get("above") is not None for info in view.metrics)

    def counts_of(points: Points) -> np.ndarray:
        return np.diff(np.searchsorted(np.sort(points.x), edges, "left" if above else "right"))

    counts = map(counts_of, draws)
    span = (0, 1.05 * max(1, *(int(counts_of(each).max()) for each in peers)))
    noun = "targets" if view.over == "targets" else "rows"
    axes = Axes(Axis(view.x, window.x), Axis(noun, span, is_count=True))
    *earlier, last = (axes.spots(edges.repeat(2), np.pad(each.repeat(2), 1)) for each in counts)
    filled = shapes.line(last, fill=_colours(draws)[-1], fill_opacity=0.75)
    return axes, [filled, *(shapes.line(e, stroke=EARLIER, stroke_width=1.6) for e in earlier)]


def _edges(draws: Sequence[Points], lines: Sequence[ReferenceLine], window: Window) -> np.ndarray:
    """Equal bins, of which none straddles the first bound."""
    low, high = window.x
    width = (high - low) / np.clip(2 * np.sqrt(max(len(each.x) for each in draws)), 22, 50)
    anchor = next((each.at for each in lines if each.role != "value" and window.holds(each)), low)
    if width > 0.2 and all((each.x == each.x.round()).all() for each in draws):
        width, anchor = np.ceil(width), np.floor(anchor) + 0.5
    steps = np.arange(np.floor((low - anchor) / width), np.ceil((high - anchor) / width) + 1)
    edges: np.ndarray = anchor + width * steps
    return edges


def _colours(draws: Sequence[Points]) -> list[str]:
    return [EARLIER] * (len(draws) - 1) + [BASE if draws[-1].of_base else POINTS]


Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""

# These sizes are fractions of a plot's width and height.
_LETTER, _LINE, _GAP = 0.023, 0.07, 0.02


def label_boxes(labels: Sequence[str], spots: Sequence[tuple[float, float]]) -> Iterator[Box]:
    """For each point, the box beside it that overlaps least. Spots are fractions of the plot."""
    taken = [(x - _GAP, y - _GAP, x + _GAP, y + _GAP) for x, y in spots]
    for label, (x, y) in zip(labels, spots, strict=True):
        width = _LETTER * len(label)
        boxes = [
            (left, bottom, left + width, bottom + _LINE)
            for bottom in (y - _LINE / 2, y + _GAP / 2, y - _GAP / 2 - _LINE)
            for left in (x + _GAP, x - _GAP - width)
        ]
        taken.append(min(boxes, key=lambda box: _cost(box, taken)))
        yield taken[-1]


def _cost(box: Box, taken: Sequence[Box]) -> float:
    cut_off = _overlap(box, box) - _overlap(box, (0, 0, 1.04, 1.04))
    return round(3 * cut_off + sum(_overlap(box, other) for other in taken), 6)


def _overlap(one: Box, other: Box) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    return max(width, 0) * max(height, 0)
