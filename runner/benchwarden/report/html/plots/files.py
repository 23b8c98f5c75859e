"""Where two files differ: profiles over each other, or a map of the difference.

Importing this module loads matplotlib, which takes a while.
"""

import io
import warnings
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from benchwarden.differences.plots import Map, Plot, Profile
from benchwarden.report.html.plots.drawings import Body
from benchwarden.report.styles import BASE, INK, POINTS, RED, RULE
from benchwarden.words import legible, without_addresses

_STYLE = {
    # The browser sets the text, so it has the glyphs of every script; `$` is only a dollar.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "benchwarden",
    "font.size": 8.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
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
_SIZE = (5.25, 3.5)
"""In inches, of which each has 96 pixels."""
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_MOST_DOTS = 40
_RING: dict[str, Any] = {"marker": "o", "ms": 14, "mfc": "none", "mew": 1.3, "clip_on": False}


def draw(plot: Plot, earlier: str) -> Body:
    """`earlier` is the name of the side that the head is compared with."""
    # "default" sets aside the user's matplotlibrc, which may ask for LaTeX or a dark theme.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=_SIZE, layout="constrained")
        if isinstance(plot, Profile):
            _profile(figure, plot, earlier)
        else:
            _map(figure, plot, earlier)
        figure.savefig(svg := io.StringIO(), format="svg", metadata=_NO_METADATA)
    root = without_addresses(legible(svg.getvalue()[svg.getvalue().index("<svg") :]))
    return Body([Markup(root)], round(96 * _SIZE[0]), round(96 * _SIZE[1]))


def _profile(figure: Figure, plot: Profile, earlier: str) -> None:
    """The difference has axes of its own, since it is often too small to see above."""
    above, below = figure.subplots(2, sharex=True, height_ratios=(5, 2))
    x, base, head = (np.array(each, float) for each in (plot.x, plot.base, plot.head))
    dots = "o" if len(x) <= _MOST_DOTS else ""
    above.plot(x, base, color=BASE, lw=3.5, alpha=0.45, marker=dots, ms=6, mew=0, label=earlier)
    above.plot(x, head, color=POINTS, lw=1.2, marker=dots, ms=3, label="head")
    above.set(ylabel=plot.name[:30])
    above.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.97))
    below.axhline(0, color=RULE, lw=0.6)
    below.plot(x, head - base, color=RED.ink, lw=1, marker=dots, ms=3)
    below.set(xlabel=plot.axis[:60], ylabel="difference")
    below.ticklabel_format(axis="y", scilimits=(-3, 4))
    below.xaxis.set_major_locator(MaxNLocator(7, integer=bool((x == x.round()).all())))
    value = np.fmax(head[plot.worst], np.where(np.isnan(head), base, np.nan)[plot.worst])
    above.plot(x[plot.worst], value, mec=INK, **_RING)


def _map(figure: Figure, plot: Map, earlier: str) -> None:
    axes, gaps = figure.add_subplot(), np.array(plot.difference, float)
    reach = float(np.nan_to_num(np.abs(gaps)).max()) or 1.0
    (left, right), (bottom, top) = plot.columns, plot.rows
    image = axes.imshow(
        gaps,
        cmap=matplotlib.colormaps["RdBu_r"].with_extremes(bad=INK),
        vmin=-reach,
        vmax=reach,
        origin="lower",
        aspect="auto",
        interpolation="none",
        extent=(left - 0.5, right - 0.5, bottom - 0.5, top - 0.5),
    )
    axes.plot(plot.worst[1], plot.worst[0], mec=INK, **_RING)
    axes.set(ylabel=plot.axes[0][:30], xlabel=plot.axes[1][:60])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True))
    figure.colorbar(image, label=f"{plot.name[:24]}: head − {earlier}")
