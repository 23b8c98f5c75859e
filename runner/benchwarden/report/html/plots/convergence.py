"""The log-log plot of an order of convergence."""

from collections.abc import Sequence

import numpy as np

from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.axes import HEIGHT, WIDTH, Axes, Axis, Tick, round_ticks
from benchwarden.report.html.plots.drawings import Body, Key
from benchwarden.report.html.plots.points import Points, Span
from benchwarden.report.html.plots.views import View
from benchwarden.report.styles import BASE, POINTS
from benchwarden.science.frame import Numbers
from benchwarden.words import counted, figure

_MOST_TICKS = 5
_RAISED = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw(
    view: View, errors: Points, expected: float | None, others: Sequence[Points]
) -> tuple[Body, Key]:
    """The `others` are the plots beside it, which share its scale."""
    x, y = np.log10(errors.x), np.log10(errors.y)
    across = _span(np.concatenate([each.x for each in others]))
    up = _span(np.concatenate([each.y for each in others]))
    what = "change to the next step" if view.exact is None else f"error of {view.y}"
    axes = Axes(Axis(view.x, across, _step_ticks(x, across)), Axis(what, up, _error_ticks(up)))

    is_asymptotic = np.isin(np.arange(len(x)), errors.asymptotic)
    used, left_out = is_asymptotic & np.isfinite(y), ~is_asymptotic & np.isfinite(y)
    role, colour = ("base", BASE) if errors.of_base else ("points", POINTS)
    spots, key = axes.spots(x[used], y[used]), [(role, counted(int(is_asymptotic.sum()), "step"))]
    marks = [shapes.line(spots, stroke=colour), shapes.dots(spots, colour, 6.5)] if spots else []
    marks += [shapes.ring(*spot, radius=3.2) for spot in axes.spots(x[left_out], y[left_out])]
    if not is_asymptotic.all():
        key.append(("best", f"{counted(int((~is_asymptotic).sum()), 'step')} left out"))
    finest = max(errors.asymptotic, default=0)
    if expected is not None and np.isfinite(y[finest]):
        # The line passes through the finest step, and ends where it leaves the plot.
        reach = x[finest] + (np.array(up) - y[finest]) / expected if expected else np.array(across)
        ends = reach.clip(*across)
        slope = axes.spots(ends, y[finest] + expected * (ends - x[finest]))
        marks.insert(0, shapes.line(slope, **shapes.STROKES["parameter"]))
        key.append(("parameter", f"expected slope {figure(expected)}"))
    return Body([*marks, *axes.frame()], WIDTH, HEIGHT), key


def _span(numbers: Numbers) -> Span:
    """The logarithms' range, with a margin. An error of zero has no place in it."""
    logarithms = np.log10(numbers[numbers > 0]) if (numbers > 0).any() else np.zeros(1)
    margin = 0.06 * float(np.ptp(logarithms)) or 0.5
    return float(logarithms.min()) - margin, float(logarithms.max()) + margin


def _step_ticks(steps: Numbers, span: Span) -> list[Tick]:
    """The steps whose labels do not overlap."""
    kept: list[float] = []
    for step in sorted(steps):
        if not kept or step - kept[-1] >= (span[1] - span[0]) / _MOST_TICKS:
            kept.append(step)
    return [(step, f"{10**step:.3g}") for step in kept]


def _error_ticks(span: Span) -> list[Tick]:
    if span[1] - span[0] < 2:
        return [(at, f"{10**at:.3g}") for at in np.linspace(*span, 5)[1:-1]]
    powers = round_ticks(span, _MOST_TICKS + 1, lambda _: 1, whole=True)
    return [(at, f"10{label.translate(_RAISED)}") for at, label in powers]
