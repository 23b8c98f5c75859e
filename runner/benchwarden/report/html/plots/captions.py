"""The key and the notes under a plot."""

from collections.abc import Sequence

import numpy as np

from benchwarden.report.html.plots.points import (
    ALWAYS_KEPT,
    MAX_POINTS,
    MAX_SERIES,
    Points,
    Window,
    curves,
)
from benchwarden.report.html.plots.views import ReferenceLine, View
from benchwarden.words import counted


def key(
    view: View, draws: Sequence[Points], lines: Sequence[ReferenceLine], window: Window
) -> list[tuple[str, str]]:
    """The role and the label of each kind of mark."""
    noun = "target" if view.over == "targets" else "row"
    *earlier, last = (_count(view, draw, noun) for draw in draws)
    marks = [("earlier", f"draw {number}, {rows}") for number, rows in enumerate(earlier, 1)]
    role = "base" if draws[-1].of_base else "points"
    marks.append((role, f"draw {len(draws)}, {last}" if earlier else last))
    if view.kind == "funnel":
        marks.append(("best", f"lowest {view.y}{_coinciding(draws[-1], window)}"))
    if view.y and (beyond := _outliers(draws, window)):
        marks.append(("base outliers" if draws[-1].of_base else "outliers", beyond))
    if window.diagonal:
        marks.append(("diagonal", "equal values"))
    for line in lines:
        marks.append((line.role, line.label + ("" if window.holds(line) else " (off the scale)")))
    return list(dict.fromkeys(marks))


def _count(view: View, draw: Points, noun: str) -> str:
    if view.kind == "series" and (samples := len(curves(draw))) > 1:
        return f"{counted(len(draw.x), noun)}, with a curve for each of {samples:,} samples"
    if draw.chosen_from:
        return f"the best {len(draw.x):,} of {counted(draw.chosen_from, noun)}"
    some_are_kept = any("top" in info.options | info.parameters for info in view.metrics)
    return ("all " if some_are_kept else "") + counted(len(draw.x), noun)


def _coinciding(draw: Points, window: Window) -> str:
    """A minimum that most samples find is one dot, so the key says how many lie under it."""
    if not len(draw.y):
        return ""
    best = draw.y.argmin()
    near_x = abs(draw.x - draw.x[best]) < np.ptp(window.x) / 1000
    count = int((near_x & (draw.y - draw.y[best] < np.ptp(window.y) / 1000)).sum())
    return f" ({count:,} rows coincide)" if count > max(1, len(draw.y) / 20) else ""


def _outliers(draws: Sequence[Points], window: Window) -> str:
    beyond = sum(int(window.outside(draw).sum()) for draw in draws)
    return f"{counted(beyond, 'outlier')} beyond the scale" if beyond else ""


def omissions(view: View, draws: Sequence[Points], window: Window) -> list[str]:
    """Notes on the points that the plot leaves out."""
    notes = [f"Only the rows where {view.where}."] if view.where else []
    if not view.y and (beyond := _outliers(draws, window)):
        notes.append(f"Left out: {beyond}.")
    if view.kind == "series":
        if (count := len(curves(draws[-1]))) > MAX_SERIES:
            notes.append(f"Shown: the first {MAX_SERIES} of {counted(count, 'sample')}.")
    elif view.y and any(len(draw.x) > MAX_POINTS for draw in draws):
        kept = "lowest-scoring" if view.kind == "funnel" else "most outlying"
        notes.append(
            f"Thinned to {MAX_POINTS:,} points: the {ALWAYS_KEPT} {kept} and a random choice."
        )
    if not_finite := sum(draw.not_finite for draw in draws):
        notes.append(f"{counted(not_finite, 'row')} without a finite number left out.")
    return notes
