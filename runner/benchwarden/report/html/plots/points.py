"""The points of a plot: which are drawn, and on what scale."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from benchwarden.report.evidence import SAMPLE_IDS, Columns
from benchwarden.report.html.plots.views import ReferenceLine, View
from benchwarden.science.frame import Frame, Numbers, Undefined
from benchwarden.science.measures.convergence import Exact, convergence, errors_by_step
from benchwarden.science.measures.top import Top

Span = tuple[float, float]

MAX_POINTS = 4000
ALWAYS_KEPT = 500
MAX_LABELS = 20
MAX_SERIES = 20


@dataclass(frozen=True)
class Points:
    """One draw's rows. In a distribution, `y` is `x` again."""

    x: Numbers
    y: Numbers
    labels: Sequence[str] = ()
    not_finite: int = 0
    chosen_from: int = 0
    """How many rows there were before `top` kept these; 0 if it was not applied."""
    of_base: bool = False
    samples: NDArray[np.int64] | None = None
    """For a series: the sample of each row."""
    asymptotic: range = range(0)
    """For the errors of an order of convergence: those that it is taken from."""


@dataclass(frozen=True)
class Window:
    x: Span
    y: Span
    diagonal: bool = False
    """Whether both axes measure the same thing, on the same scale."""

    def holds(self, line: ReferenceLine) -> bool:
        low, high = self.x if line.axis == "x" else self.y
        return low <= line.at <= high

    def outside(self, points: Points) -> NDArray[np.bool_]:
        (left, right), (bottom, top) = self.x, self.y
        return (points.x < left) | (points.x > right) | (points.y < bottom) | (points.y > top)


def points(view: View, columns: Columns) -> Points:
    try:
        x = np.asarray(columns[view.x], dtype=float)
        y = np.asarray(columns[view.y or view.x], dtype=float)
    except (KeyError, ValueError):
        # To a test's own measure, `x` or `column` need not be a column of numbers.
        return Points(np.empty(0), np.empty(0))
    finite = np.isfinite(x) & np.isfinite(y)
    best = _best_rows(view.top, columns) if view.top else None
    shown = np.flatnonzero(finite) if best is None else best[finite[best]]
    if view.kind == "convergence":
        exact = (
            np.asarray(columns[view.exact])[shown] if isinstance(view.exact, str) else view.exact
        )
        return _errors(x[shown], y[shown], exact)
    labels: list[str] = []
    if view.over and "target" in columns and len(shown) <= MAX_LABELS:
        labels = [str(target) for target in np.asarray(columns["target"])[shown]]
    return Points(x[shown], y[shown], labels, int((~finite).sum()), 0 if best is None else len(x))


def _errors(x: Numbers, y: Numbers, exact: Exact) -> Points:
    """A point for each step. They are worth seeing even if they give no order."""
    steps, errors, asymptotic = np.empty(0), np.empty(0), range(0)
    with suppress(Undefined):
        steps, errors = errors_by_step(x, y, exact)
        asymptotic = convergence(x, y, exact).asymptotic
    return Points(steps[: len(errors)], np.abs(errors), asymptotic=asymptotic)


def _best_rows(top: Top, columns: Columns) -> NDArray[np.intp] | None:
    """The rows that `top` keeps, unless they are unknown or too few to make a plot."""
    if top.per_sample and SAMPLE_IDS not in columns:
        return None
    scores = SimpleNamespace(numbers=columns.__getitem__, samples=lambda: columns[SAMPLE_IDS])
    rows = next(top.select(cast(Frame, scores)).tie_breaks([]))
    return rows if len(rows) > 1 else None


def windows(
    view: View, variants: Sequence[tuple[list[Points], list[ReferenceLine]]]
) -> list[Window]:
    """A window for each variant. They share an axis unless that would flatten one of them."""
    own = [_window(view, draws, lines) for draws, lines in variants]
    for at, (draws, _) in enumerate(variants[:-1]):
        if draws[-1].of_base:  # The head comes next, and must share the base's scale.
            base, head = own[at : at + 2]
            own[at] = own[at + 1] = Window(_union([base.x, head.x]), _union([base.y, head.y]))
    xs, ys = _shared([each.x for each in own]), _shared([each.y for each in own])
    if view.kind != "pairs":
        return [Window(x, y) for x, y in zip(xs, ys, strict=True)]
    differences = any(info.measure in ("mae", "rmse", "classified") for info in view.metrics)
    return [
        Window(_union([x, y]), _union([x, y]), diagonal=True)
        if differences or _alike([x, y], stretch=1.6)
        else Window(x, y)
        for x, y in zip(xs, ys, strict=True)
    ]


def thinned(view: View, all_points: Points) -> Points:
    """A seeded random subset that keeps a funnel's lowest scores, or else the farthest outliers."""
    x, y = all_points.x, all_points.y
    if len(x) <= MAX_POINTS:
        return all_points
    interest = y if view.kind == "funnel" else -_mahalanobis(x, y)
    order = np.argpartition(interest, ALWAYS_KEPT)
    rest = np.random.default_rng(0).choice(order[ALWAYS_KEPT:], MAX_POINTS - ALWAYS_KEPT, False)
    kept = np.concatenate([rest, order[:ALWAYS_KEPT]])
    return Points(x[kept], y[kept])


def curves(points: Points) -> list[NDArray[np.intp]]:
    """The rows of each sample in the order of x. Samples of one row each form one curve."""
    samples = points.samples
    if samples is None or len(np.unique(samples)) == len(samples):
        samples = np.zeros(len(points.x), np.int64)
    order = np.lexsort([points.x, samples])
    return np.split(order, np.flatnonzero(np.diff(samples[order])) + 1)


def _mahalanobis(x: Numbers, y: Numbers) -> Numbers:
    """The squared Mahalanobis distance, which is large off the trend and at its ends."""
    centred = np.stack([x - x.mean(), y - y.mean()]) / [[x.std() or 1], [y.std() or 1]]
    distance: Numbers = (centred * (np.linalg.pinv(np.cov(centred)) @ centred)).sum(axis=0)
    return distance


def _window(view: View, draws: list[Points], lines: list[ReferenceLine]) -> Window:
    x, y = np.concatenate([d.x for d in draws]), np.concatenate([d.y for d in draws])
    if view.kind == "funnel":
        # The best-scoring point of each draw decides most measures, so it is always in sight.
        best = [float(d.x[d.y.argmin()]) for d in draws if len(d.x)]
        xs = (
            min(0.0, x.min()),
            max(_upper_limit(x, x.min(), 0.9, 5 * view.largest("lambda")), *best),
        )
        ys = (y.min(), _upper_limit(y, y.min(), 0.5, 10 * view.largest("kT")))
    elif view.kind == "distribution" and len(x) > MAX_LABELS:
        middle = float(np.median(x))
        xs = ys = (-_upper_limit(-x, -middle, 0.95), _upper_limit(x, middle, 0.95))
    else:
        xs, ys = (x.min(), x.max()), (y.min(), y.max())
    xs = _padded(xs, [line.at for line in lines if line.axis == "x"])
    if view.kind == "distribution":
        return Window(xs, xs)
    return Window(xs, _padded(ys, [line.at for line in lines if line.axis == "y"]))


def _upper_limit(values: Numbers, start: float, bulk: float, least_reach: float = 0.0) -> float:
    """The highest value that is not an outlier, judged by how far the bulk is from `start`."""
    reaches = (
        np.quantile(values, [bulk, (1 + bulk) / 2, (9 + bulk) / 10, 1], method="lower") - start
    )
    # Where most samples find the same minimum, the bulk has no width: look further out.
    reach = next((each for each in reaches if each > 1e-6 * abs(start)), 0.0)
    fence = max(5 * reach, least_reach)
    if not reach or values.max() <= start + 1.5 * fence:
        return float(values.max())
    return float(values[values <= start + fence].max())


def _padded(span: Span, marks: Iterable[float]) -> Span:
    """The span with a margin, widened to the marks that are near enough not to flatten it."""
    low, high = span
    reach = 10 * (high - low) if high - low > 1e-6 * abs(low) else np.inf
    low, high = _union([span, *((at, at) for at in marks if low - reach <= at <= high + reach)])
    margin = max(0.05 * (high - low), 1e-9 * abs(low)) if high > low else 0.05 * abs(low) or 0.5
    return low - margin, high + margin


def _shared(spans: list[Span]) -> list[Span]:
    return [_union(spans)] * len(spans) if _alike(spans, stretch=4) else spans


def _alike(spans: list[Span], stretch: float) -> bool:
    low, high = _union(spans)
    return high - low <= stretch * min(end - start for start, end in spans)


def _union(spans: list[Span]) -> Span:
    return float(min(low for low, _ in spans)), float(max(high for _, high in spans))
