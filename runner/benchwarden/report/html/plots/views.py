"""Which kind of plot shows which metrics, and the lines that it needs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from benchwarden.result.model import MetricInfo, MetricValue
from benchwarden.science.measures.top import Top
from benchwarden.words import figure

Axis = Literal["x", "y"]
Kind = Literal["funnel", "pairs", "distribution", "scatter", "series", "convergence"]

_IN_THE_COLUMNS_UNITS = {"mean", "median", "min", "max", "quantile"}
_RMSD = re.compile(r"rmsd|(?<![a-z])[il]?rms(?![a-z])", re.IGNORECASE)
_NOT_NUMBERS = {"accuracy", "sequence_recovery", "kl_divergence", "profile_similarity"}


@dataclass(frozen=True)
class View:
    """One plot, repeated for each target and variant."""

    kind: Kind
    x: str
    y: str | None
    over: str | None
    by: str | None
    top: Top | None = None
    """The rows that its metrics keep. A funnel shows all rows regardless."""
    where: str | None = None
    exact: float | str | None = None
    """For an order of convergence: the exact answer, or its column."""
    metrics: list[MetricInfo] = field(default_factory=list, compare=False)
    """The metrics that the plot shows. The rows of the first are drawn."""

    @property
    def title(self) -> str:
        title = f"{self.y} against {self.x}" if self.y else f"Distribution of {self.x}"
        title = f"Convergence of {self.y} in {self.x}" if self.kind == "convergence" else title
        pooled = f", rows pooled by {self.by}" if self.by else ", all rows pooled"
        scope = {None: "", "rows": pooled, "targets": ", a point per target"}
        return title + scope[self.over]

    def axis_of(self, column: object) -> Axis | None:
        if column == self.x:
            return "x"
        return "y" if column and column == self.y else None

    def largest(self, option: str) -> float:
        """The largest value that a metric gives this option, or 0."""
        return max((_number(info, option) or 0.0 for info in self.metrics), default=0.0)


@dataclass(frozen=True)
class ReferenceLine:
    axis: Axis
    at: float
    role: Literal["cutoff", "parameter", "value"]
    label: str


def views(metrics: Sequence[MetricInfo]) -> list[View]:
    """A view for each set of columns. A funnel also takes the metrics of its two columns."""
    own = [(info, view) for info in metrics if (view := _view(info))]
    funnels = [view for _, view in own if view.kind == "funnel"]
    found: dict[View, View] = {}
    for info, view in own:
        home = next((funnel for funnel in funnels if _shows(funnel, view)), view)
        found.setdefault(home, home).metrics.append(info)
    for view in found:
        view.metrics.sort(key=lambda info: _view(info) != view)
    return list(found)


def lines(view: View, values: Iterable[MetricValue]) -> list[ReferenceLine]:
    """The cutoffs and parameters that are in the units of one of the view's axes."""
    infos = {info.name: info for info in view.metrics}
    own = ((infos[value.metric].at(value.variant, value.target), value) for value in values)
    found = [line for info, value in own for line in _lines(view, info, value)]
    return list(dict.fromkeys(found))


def cutoff_lines(
    axis: Axis, value: MetricValue, centre: float | None = None
) -> Iterator[ReferenceLine]:
    """The lines of a value's cutoffs. With a `centre`, the cutoffs are distances from it."""
    for relation, bound in (("≥ ", value.at_least), ("≤ ", value.at_most)):
        if bound is None:
            continue
        wanted = "within ±" if centre is not None and relation == "≤ " else relation
        label = f"cutoff: {value.metric} {wanted}{figure(bound, value.value)}"
        for at in [bound] if centre is None else [centre - bound, centre + bound]:
            yield ReferenceLine(axis, at, "cutoff", label)


def rmsd_column(info: MetricInfo) -> str | None:
    """The RMSD that the metric reads: that of its key `rmsd`, or a column with such a name."""
    named = (info.options.get(key) for key in ("column", "irms"))
    rmsds = (each for each in named if isinstance(each, str) and _RMSD.search(each))
    own = info.options.get("rmsd")
    return own if isinstance(own, str) else next(rmsds, None)


def _view(info: MetricInfo) -> View | None:
    names = {key: name for key, name in info.options.items() if isinstance(name, str)}
    if info.measure in _NOT_NUMBERS:
        return None
    if "score" in names and (rmsd := rmsd_column(info)):
        return View("funnel", rmsd, names["score"], info.over, info.by, None, info.where)
    top = None if "top" in info.parameters else Top.read(info.options)
    if info.measure == "order":
        exact = names.get("exact", _number(info, "exact"))
        rows = (info.over, info.by, top, info.where)
        return View("convergence", names["x"], names["y"], *rows, exact=exact)
    if "x" in names and "y" in names:
        return View("pairs", names["x"], names["y"], info.over, info.by, top, info.where)
    if "column" in names:
        return View("distribution", names["column"], None, info.over, info.by, top, info.where)
    return None


def _shows(funnel: View, other: View) -> bool:
    same_rows = (funnel.over, funnel.by, funnel.where) == (other.over, other.by, other.where)
    return same_rows and other.kind == "distribution" and funnel.axis_of(other.x) is not None


def _lines(view: View, info: MetricInfo, value: MetricValue) -> Iterator[ReferenceLine]:
    yield from _parameter_lines(view, info)
    if info.measure == "order" and value.reference is not None:
        yield ReferenceLine("y", value.reference, "parameter", "expected slope")
    if info.options.get("magnitude"):  # its value has no place among the signed numbers
        return
    axis = "x" if info.measure == "weighted_rmsd" else view.axis_of(info.options.get("column"))
    if axis is None or info.measure not in {*_IN_THE_COLUMNS_UNITS, "weighted_rmsd"}:
        return
    if value.reference is not None:
        yield ReferenceLine(axis, value.reference, "parameter", f"reference {value.reference:.12g}")
    elif info.has_reference:
        return
    cutoffs = list(cutoff_lines(axis, value, value.reference))
    yield from cutoffs
    measured = value.measured if info.has_reference else value.value
    if view.kind == "distribution" and measured is not None:
        shown = figure(measured, value.reference, *(line.at for line in cutoffs))
        yield ReferenceLine(axis, measured, "value", f"{info.measure} {shown}")


def _parameter_lines(view: View, info: MetricInfo) -> Iterator[ReferenceLine]:
    if view.kind == "funnel":
        for option, name in {"lambda": "λ", "radius": "radius"}.items():
            if (at := _number(info, option)) is not None:
                yield ReferenceLine(
                    "x", at, "parameter", f"{name} = {at:.12g}, the {view.x} that counts as near"
                )
    if info.measure == "classified" and (threshold := _number(info, "threshold")):
        for at in (-threshold, threshold):
            label = f"threshold ±{threshold:.12g} between the classes"
            yield ReferenceLine("x", at, "parameter", label)
            yield ReferenceLine("y", at, "parameter", label)
    column = info.options.get("column")
    for option, sign in {"below": "≤", "above": "≥"}.items():
        if (axis := view.axis_of(column)) and (at := _number(info, option)) is not None:
            yield ReferenceLine(
                axis, at, "parameter", f"{info.name} counts {column} {sign} {at:.12g}"
            )


def _number(info: MetricInfo, option: str) -> float | None:
    value = info.options.get(option)
    return float(value) if isinstance(value, int | float) else None
