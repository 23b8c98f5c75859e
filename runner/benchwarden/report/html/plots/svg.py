"""One plot as SVG. Importing this module loads matplotlib, which takes a while."""

import io
import warnings
from collections.abc import Iterator, Sequence
from functools import cache

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchwarden.report.html.plots.points import (
    MAX_LABELS,
    MAX_SERIES,
    Points,
    Window,
    curves,
    thinned,
)
from benchwarden.report.html.plots.views import ReferenceLine, View
from benchwarden.report.styles import BASE, EARLIER, INK, LINE_COLOURS, POINTS, RULE
from benchwarden.words import legible

WIDTH, HEIGHT = 3.4, 2.7
RASTER_FROM = 400
# A parameter's line is wide and pale, so that a cutoff at the same place leaves it visible.
_STROKES = {"cutoff": ("--", 1.2, 2.2), "parameter": ("-", 2.4, 0.5), "value": ("-", 1.2, 2.1)}
"""The dashes, width and layer of each kind of line."""
STYLE = {
    # The browser sets the text, so it has the glyphs of every script; `$` is only a dollar.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "benchwarden",
    "agg.path.chunksize": 10_000,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


def draw(
    view: View, draws: Sequence[Points], lines: Sequence[ReferenceLine], window: Window
) -> bytes:
    # "default" sets aside the user's matplotlibrc, which may ask for LaTeX or a dark theme.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        has_few = view.y is None and max(len(each.x) for each in draws) <= MAX_LABELS
        figure, axes = _new_axes() if has_few else _reused_axes()
        for earlier in (*axes.lines, *axes.patches, *axes.texts):
            earlier.remove()
        axes.set(xlim=window.x, xlabel=axis_label(view.x, 45))
        axes.xaxis.set_major_locator(_locator(window.x))
        if view.y is not None:
            _scatter(axes, view, draws, window)
        elif has_few:
            _dots(axes, draws)
        else:
            _histogram(axes, view, draws, lines, window)
        for line in filter(window.holds, lines):
            rule = axes.axvline if line.axis == "x" else axes.axhline
            dashes, width, layer = _STROKES[line.role]
            rule(line.at, color=LINE_COLOURS[line.role], ls=dashes, lw=width, zorder=layer)
        _fit_margins(figure, axes)
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=170, metadata={"Date": None})
    return svg.getvalue()


def _new_axes() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, HEIGHT))
    return figure, figure.add_subplot()


_reused_axes = cache(_new_axes)
"""Making axes and their ticks takes half of a plot's time. Only dot plots restyle the ticks."""


def _scatter(axes: Axes, view: View, draws: Sequence[Points], window: Window) -> None:
    axes.set(ylim=window.y, ylabel=axis_label(view.y or "", 34))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    if window.diagonal:
        axes.plot(window.x, window.y, color=RULE, lw=0.8, zorder=1)
    for everything, colour in zip(draws, _colours(draws), strict=True):
        if view.kind == "series":
            _curves(axes, everything, colour)
            continue
        shown = thinned(view, everything)
        many = len(shown.x) > RASTER_FROM
        # The more points, the smaller and paler.
        crowd = np.log10(len(shown.x) or 1)
        size = np.interp(crowd, (1, 3.6), (5.5, 2.6))
        alpha = np.interp(crowd, (1, 3.6), (0.9, 0.35))
        axes.plot(shown.x, shown.y, "o", color=colour, ms=size, mew=0, alpha=alpha, rasterized=many)
        _mark_outliers(axes, everything, window, colour)
    last = draws[-1]
    if view.kind == "funnel" and len(last.y):
        best = last.y.argmin()
        axes.plot(last.x[best], last.y[best], "o", ms=9, mfc="none", mec=INK, mew=1.1)
    if last.labels:
        _label_points(axes, last, window)


def _curves(axes: Axes, points: Points, colour: str) -> None:
    """Curves are not thinned, since that could drop a spike."""
    shown = curves(points)[:MAX_SERIES]
    alpha, many = max(0.35, len(shown) ** -0.5), sum(map(len, shown)) > RASTER_FROM
    for rows in shown:
        style = "o-" if len(rows) <= MAX_LABELS else "-"
        x, y = points.x[rows], points.y[rows]
        axes.plot(x, y, style, color=colour, lw=1, ms=3.5, mew=0, alpha=alpha, rasterized=many)


def _mark_outliers(axes: Axes, points: Points, window: Window, colour: str) -> None:
    beyond = np.flatnonzero(window.outside(points))[:RASTER_FROM]
    x, y = points.x[beyond].clip(*window.x), points.y[beyond].clip(*window.y)
    axes.plot(x, y, "^", color=colour, ms=5, mew=0, alpha=0.6, clip_on=False)


def _label_points(axes: Axes, points: Points, window: Window) -> None:
    names = [axis_label(label, 16) for label in points.labels]
    across, up = np.interp(points.x, window.x, (0, 1)), np.interp(points.y, window.y, (0, 1))
    boxes = label_boxes(names, [*zip(across, up, strict=True)])
    for name, x, (left, bottom, right, top) in zip(names, across, boxes, strict=True):
        start, align = (left, "left") if left > x else (right, "right")
        axes.text(
            start, (bottom + top) / 2, name, transform=axes.transAxes, ha=align, va="center", size=8
        )


def _dots(axes: Axes, draws: Sequence[Points]) -> None:
    """Draw a dot plot of a few rows, with a line for each row or for each target."""
    names = list(dict.fromkeys(label for each in draws for label in each.labels))
    for each, colour in zip(draws, _colours(draws), strict=True):
        rows = [names.index(label) for label in each.labels] or each.x.argsort().argsort()
        axes.plot(each.x, rows, "o", color=colour, ms=5.5, mew=0, alpha=0.9)
    axes.set_ylim((len(names) or max(len(each.x) for each in draws)) - 0.4, -0.6)
    axes.set_yticks(range(len(names)), [axis_label(name, 16) for name in names], size=8)
    if names:
        axes.grid(axis="y", color=RULE, alpha=0.25, lw=0.6)
    else:
        axes.set_ylabel("rows, lowest first")


def _histogram(
    axes: Axes, view: View, draws: Sequence[Points], lines: Sequence[ReferenceLine], window: Window
) -> None:
    edges = _edges(draws, lines, window)
    # A value on the bound counts as within it, so it must fall into the bin on that side.
    above = any(info.options.get("above") is not None for info in view.metrics)
    for each, colour in zip(draws, _colours(draws), strict=True):
        counts = np.diff(np.searchsorted(np.sort(each.x), edges, "left" if above else "right"))
        if each is draws[-1]:
            axes.stairs(counts, edges, color=colour, fill=True, alpha=0.75, lw=0)
        else:
            axes.stairs(counts, edges, color=colour, lw=1.4, zorder=2)
    axes.relim()
    axes.autoscale(axis="y")
    axes.set_ylabel("targets" if view.over == "targets" else "rows")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _edges(draws: Sequence[Points], lines: Sequence[ReferenceLine], window: Window) -> np.ndarray:
    """Equal bins, of which none straddles the first bound."""
    low, high = window.x
    width = (high - low) / np.clip(2 * np.sqrt(len(draws[-1].x)), 22, 50)
    anchor = next((each.at for each in lines if each.role != "value" and window.holds(each)), low)
    if width > 0.2 and all((each.x == each.x.round()).all() for each in draws):
        width, anchor = np.ceil(width), np.floor(anchor) + 0.5
    steps = np.arange(np.floor((low - anchor) / width), np.ceil((high - anchor) / width) + 1)
    edges: np.ndarray = anchor + width * steps
    return edges


def _colours(draws: Sequence[Points]) -> list[str]:
    return [EARLIER] * (len(draws) - 1) + [BASE if draws[-1].of_base else POINTS]


def _locator(span: tuple[float, float]) -> MaxNLocator:
    """Choose fewer ticks where each needs many digits."""
    whole, decimals = np.log10(max(*map(abs, span), 1)), -np.log10(min(span[1] - span[0], 1))
    return MaxNLocator(3 if whole + decimals > 3 else 6, steps=[1, 2, 5, 10])


def _fit_margins(figure: Figure, axes: Axes) -> None:
    """Set the margins by counting characters, since matplotlib's layout doubles a plot's time."""
    ticks = list(axes.yaxis.get_majorticklocs())
    longest = max(map(len, axes.yaxis.get_major_formatter().format_ticks(ticks)), default=0)
    left = 0.15 + 0.078 * longest + (0.22 if axes.get_ylabel() else 0)
    figure.subplots_adjust(left / WIDTH, 0.47 / HEIGHT, 0.95, 0.94)
    axes.xaxis.set_label_coords((left / WIDTH + 0.95) / 2, 0.19 / HEIGHT, figure.transFigure)
    axes.yaxis.set_label_coords(0.22 / WIDTH, 0.56, figure.transFigure)


def axis_label(name: str, limit: int) -> str:
    name = " ".join(legible(name).split())
    return name if len(name) <= limit else f"{name[: limit - 1]}…"


Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""

# These sizes are fractions of a plot's width and height.
_LETTER, _LINE, _GAP = 0.026, 0.065, 0.02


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
