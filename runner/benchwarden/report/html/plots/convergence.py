"""The log-log plot of an order of convergence. Importing this module loads matplotlib."""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchwarden.report.html.plots.points import Points
from benchwarden.report.html.plots.svg import HEIGHT, STYLE, WIDTH, axis_label
from benchwarden.report.html.plots.views import View
from benchwarden.report.styles import BASE, INK, LINE_COLOURS, POINTS
from benchwarden.science.frame import Numbers
from benchwarden.words import counted, figure

_MOST_TICKS = 5


class Drawing(NamedTuple):
    svg: bytes
    key: list[tuple[str, str]]
    """The role and the label of each kind of mark."""


def draw(view: View, errors: Points, expected: float | None, others: Sequence[Points]) -> Drawing:
    """The `others` are the plots beside it, which share its scale."""
    used = np.isin(np.arange(len(errors.x)), errors.asymptotic)
    key = [("base" if errors.of_base else "points", counted(int(used.sum()), "step"))]
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        canvas = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
        axes = canvas.add_subplot(xscale="log")
        axes.set_yscale("log", nonpositive="mask")
        colour = BASE if errors.of_base else POINTS
        axes.plot(errors.x[used], errors.y[used], "o-", color=colour, ms=5.5, mew=0, lw=1)
        if not used.all():
            axes.plot(errors.x[~used], errors.y[~used], "o", ms=5.5, mfc="none", mec=INK, mew=1.1)
            key.append(("best", f"{counted(int((~used).sum()), 'step')} left out"))
        axes.update_datalim([(x, y) for e in others for x, y in zip(e.x, e.y, strict=True) if y])
        axes.autoscale_view()
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        if expected is not None:
            finest, ends = max(errors.asymptotic, default=0), np.array(axes.get_xlim())
            line = errors.y[finest] * (ends / errors.x[finest]) ** expected
            axes.plot(ends, line, color=LINE_COLOURS["parameter"], lw=2.4, zorder=0.5)
            key.append(("parameter", f"expected slope {figure(expected)}"))
        ticks = _far_enough_apart(errors.x, np.ptp(np.log(axes.get_xlim())) / _MOST_TICKS)
        axes.set_xticks(ticks, [f"{each:.3g}" for each in ticks])
        axes.yaxis.set_major_formatter("{x:.0e}")
        if np.ptp(np.log10(axes.get_ylim())) < 2:
            axes.set_yticks(np.geomspace(*axes.get_ylim(), 5)[1:-1])
            axes.yaxis.set_major_formatter("{x:.3g}")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_locator(NullLocator())
        what = "change to the next step" if view.exact is None else f"error of {view.y}"
        axes.set(xlabel=axis_label(view.x, 45), ylabel=axis_label(what, 34))
        canvas.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return Drawing(svg.getvalue(), key)


def _far_enough_apart(steps: Numbers, gap: float) -> list[float]:
    """The steps whose labels do not overlap. `gap` is on the logarithmic scale."""
    kept: list[float] = []
    for step in sorted(steps):
        if not kept or np.log(step / kept[-1]) >= gap:
            kept.append(step)
    return kept
