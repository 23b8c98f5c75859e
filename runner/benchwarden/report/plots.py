"""Drawing one plot as SVG. Importing this module loads matplotlib, which takes a while."""

import io
import warnings
from collections.abc import Sequence

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchwarden.report.palette import EARLIER, INK, LINE_COLOURS, POINTS, RULE
from benchwarden.report.points import MAX_LABELS, Frame, Points, thinned
from benchwarden.report.views import Line, View
from benchwarden.words import printable

WIDTH, HEIGHT = 3.7, 2.8
RASTER_FROM = 300
_DASHES = {"cutoff": "--", "parameter": ":", "value": "-"}
_STYLE = {
    # The browser sets the text, so it has the glyphs of every script; `$` is only a dollar.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "benchwarden",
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


def draw(view: View, draws: Sequence[Points], lines: Sequence[Line], frame: Frame) -> bytes:
    # "default" sets aside the user's matplotlibrc, which may ask for LaTeX or a dark theme.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(WIDTH, HEIGHT))
        axes = figure.add_subplot(xlim=frame.x, xlabel=_text(view.x, 45))
        axes.xaxis.set_major_locator(_locator(frame.x))
        if view.y is not None:
            _scatter(axes, view, draws, frame)
        elif max(len(each.x) for each in draws) <= MAX_LABELS:
            _dots(axes, draws)
        else:
            _histogram(axes, view, draws, lines, frame)
        for line in filter(frame.holds, lines):
            rule = axes.axvline if line.axis == "x" else axes.axhline
            rule(line.at, color=LINE_COLOURS[line.role], ls=_DASHES[line.role], lw=1.2, zorder=1.5)
        _fit_margins(figure, axes)
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=170, metadata={"Date": None})
    return svg.getvalue()


def _scatter(axes: Axes, view: View, draws: Sequence[Points], frame: Frame) -> None:
    axes.set(ylim=frame.y, ylabel=_text(view.y or "", 34))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if frame.diagonal:
        axes.plot(frame.x, frame.y, color=RULE, lw=0.8, zorder=1)
    for everything, colour in zip(draws, _colours(draws), strict=True):
        shown = thinned(view, everything)
        many, beyond = len(shown.x) > RASTER_FROM, frame.outside(shown)
        size, alpha = (2.6, 0.4) if many else (4.6, 0.6 if len(shown.x) > MAX_LABELS else 0.9)
        x, y = shown.x.clip(*frame.x), shown.y.clip(*frame.y)
        for chosen, marker in ((~beyond, "o"), (beyond, "^")):
            axes.plot(
                *(x[chosen], y[chosen], marker),
                color=colour,
                ms=size,
                mew=0,
                alpha=alpha,
                clip_on=False,
                rasterized=many and bool(chosen.any()),
            )
    last = draws[-1]
    if view.kind == "funnel" and len(last.y):
        best = last.y.argmin()
        axes.plot(last.x[best], last.y[best], "o", ms=9, mfc="none", mec=INK, mew=1.1)
    if len(set(last.labels)) == len(last.labels):
        _label_points(axes, last, frame)


def _label_points(axes: Axes, points: Points, frame: Frame) -> None:
    for label, x, y in zip(points.labels, points.x, points.y, strict=False):
        side, align = (-1, "right") if x > np.mean(frame.x) else (1, "left")
        axes.annotate(
            _text(label, 16), (x, y), (5 * side, 2), textcoords="offset points", ha=align, size=7.5
        )


def _dots(axes: Axes, draws: Sequence[Points]) -> None:
    """A few rows, each on a line of its own, or on its target's."""
    names = list(dict.fromkeys(label for each in draws for label in each.labels))
    for each, colour in zip(draws, _colours(draws), strict=True):
        rows = [names.index(label) for label in each.labels] or list(range(len(each.x)))
        axes.plot(each.x, rows, "o", color=colour, ms=5.5, mew=0, alpha=0.9)
    axes.set_ylim((len(names) or max(len(each.x) for each in draws)) - 0.4, -0.6)
    axes.set_yticks(range(len(names)), [_text(name, 16) for name in names], size=8)
    if names:
        axes.grid(axis="y", color=RULE, alpha=0.25, lw=0.6)
    else:
        axes.set_ylabel("rows, in order")


def _histogram(
    axes: Axes, view: View, draws: Sequence[Points], lines: Sequence[Line], frame: Frame
) -> None:
    edges = _edges(draws, lines, frame)
    for each, colour in zip(draws, _colours(draws), strict=True):
        # Negated, so that a value on an edge counts to its left, as it does for `below`.
        counts = np.histogram(-each.x, -edges[::-1])[0][::-1]
        last = each is draws[-1]
        axes.stairs(
            counts, edges, color=colour, fill=last, alpha=0.75 if last else 1, lw=1.4 * (not last)
        )
    axes.set_ylabel("targets" if view.over == "targets" else "rows")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _edges(draws: Sequence[Points], lines: Sequence[Line], frame: Frame) -> np.ndarray:
    """Equal bins, of which none straddles the first bound."""
    low, high = frame.x
    width = (high - low) / np.clip(2 * np.sqrt(len(draws[-1].x)), 22, 50)
    anchor = next((each.at for each in lines if each.role != "value" and frame.holds(each)), low)
    if width > 0.2 and all((each.x == each.x.round()).all() for each in draws):
        width, anchor = np.ceil(width), np.floor(anchor) + 0.5
    steps = np.arange(np.floor((low - anchor) / width), np.ceil((high - anchor) / width) + 1)
    edges: np.ndarray = anchor + width * steps
    return edges


def _colours(draws: Sequence[Points]) -> list[str]:
    return [EARLIER] * (len(draws) - 1) + [POINTS]


def _locator(span: tuple[float, float]) -> MaxNLocator:
    """Fewer ticks where each needs many digits."""
    digits = np.log10(max(map(abs, span)) / (span[1] - span[0]))
    return MaxNLocator(3 if digits > 2 else 5, steps=[1, 2, 5, 10])


def _fit_margins(figure: Figure, axes: Axes) -> None:
    """By counting characters, since matplotlib's own layout doubles the time of a plot."""
    ticks = list(axes.yaxis.get_majorticklocs())
    longest = max(map(len, axes.yaxis.get_major_formatter().format_ticks(ticks)), default=0)
    left = 0.15 + 0.078 * longest + (0.22 if axes.get_ylabel() else 0)
    figure.subplots_adjust(left / WIDTH, 0.47 / HEIGHT, 0.95, 0.94)


def _text(name: str, limit: int) -> str:
    name = " ".join(printable(name).split()).translate({0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD})
    return name if len(name) <= limit else f"{name[: limit - 1]}…"
