"""A model's time and memory against the number of inputs, as a PNG."""

from collections.abc import Sequence
from io import BytesIO

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchwarden.models.levels.deep import SIZES, Cost, per_input, split_time
from benchwarden.report.styles import INK, POINTS, RULE
from benchwarden.words import duration

_STYLE = {
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
}


def draw_plot(id: str, costs: Sequence[Cost]) -> bytes:
    memory = {cost.inputs: cost.megabytes for cost in costs if cost.megabytes}
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(8.4 if memory else 4.6, 3.4), layout="constrained")
        panels = figure.subplots(1, 2 if memory else 1, squeeze=False)[0]
        _draw_time(panels[0], costs)
        panels[0].set_title(f"Wall time of {id}")
        if memory:
            panels[1].plot(list(memory), list(memory.values()), "o-", color=POINTS)
            panels[1].set(title="Peak memory", ylabel="MB", ylim=(0, 1.15 * max(memory.values())))
        for axes in panels:
            axes.set(xscale="log", xlabel="Inputs", xlim=(SIZES[0] / 1.6, SIZES[-1] * 1.6))
            axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
            axes.set_xticks([], minor=True)
        png = BytesIO()
        # A later test replaces only a plot that names this software.
        figure.savefig(png, format="png", dpi=150, metadata={"Software": "benchwarden"})
    return png.getvalue()


def _draw_time(axes: Axes, costs: Sequence[Cost]) -> None:
    sizes, seconds = [cost.inputs for cost in costs], [cost.seconds for cost in costs]
    start_up, each = split_time(costs)
    line = np.geomspace(sizes[0], sizes[-1])
    axes.plot(sizes, seconds, "o", color=POINTS, label="measured", zorder=3)
    label = f"{duration(start_up)} to start, then {per_input(each)} an input"
    axes.plot(line, start_up + each * line, "--", color=RULE, label=label)
    axes.set(yscale="log", ylabel="Seconds", ylim=(min(seconds) / 4, max(seconds) * 4))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend(loc="upper left", frameon=False)
