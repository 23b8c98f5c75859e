"""The page's plots: a panel per target with a plot per variant, the worst first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from benchwarden.errors import UserError
from benchwarden.report.changes import change_row
from benchwarden.report.evidence import SAMPLE_IDS, Columns, DeclaredPlot, Evidence
from benchwarden.report.html.glossary import selection
from benchwarden.report.html.plots import captions, convergence, svg
from benchwarden.report.html.plots.choice import (
    MAX_PLOTS,
    MAX_VARIANTS,
    PanelChoice,
    candidates,
    in_order_of_need,
)
from benchwarden.report.html.plots.drawings import Body, Caption, Drawing, Key, drawing, source_of
from benchwarden.report.html.plots.points import Points, points, windows
from benchwarden.report.html.plots.views import (
    ReferenceLine,
    View,
    cutoff_lines,
    lines,
    rmsd_column,
    views,
)
from benchwarden.report.styles import CHANGE_STYLES, OUTCOME_STYLES, StatusStyle
from benchwarden.report.text import beginning
from benchwarden.report.values import TableCell, Values, cell
from benchwarden.result.comparison import Change, FailureCount
from benchwarden.result.finding import Place
from benchwarden.result.model import ALL, DEFAULT_TARGET, DEFAULT_VARIANT, MetricInfo, MetricValue
from benchwarden.result.state import Outcome
from benchwarden.science.frame import Undefined
from benchwarden.words import counted, sentence

OVERVIEW_FROM = 25
"""With this many targets, a metric also gets a histogram of its values."""
MAX_OVERVIEWS = 3
_REGRESSED = CHANGE_STYLES["regressed"]
_UNJUDGED = OUTCOME_STYLES[Outcome.UNJUDGED]


@dataclass(frozen=True)
class Plot:
    variant: str
    """The variant's name, followed in a comparison by "base" or "head"."""
    cells: list[TableCell]
    drawing: Drawing | None = None
    notes: list[str] = field(default_factory=list)
    """Why there is no drawing."""
    of_base: bool = False

    @property
    def uri(self) -> str:
        return self.drawing.uri if self.drawing else ""


@dataclass(frozen=True)
class Panel:
    target: str
    flag: StatusStyle | None
    """The regression or outcome for which the target needs a look, if any."""
    plots: list[Plot]


@dataclass
class Gallery:
    """The panels of one view."""

    title: str
    metrics: list[MetricInfo]
    panels: list[Panel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    paired: bool = False
    """Whether each of the head's plots follows one of the base."""

    @property
    def size(self) -> int:
        return sum(len(plot.uri) for panel in self.panels for plot in panel.plots)

    @property
    def drawings(self) -> list[Drawing]:
        return [plot.drawing for panel in self.panels for plot in panel.plots if plot.drawing]


@dataclass(frozen=True)
class LeadPlots:
    """The plots of one target and variant, which the first screen repeats."""

    title: str
    target: str
    plots: list[Plot]

    @property
    def size(self) -> int:
        return sum(len(plot.uri) for plot in self.plots)


@dataclass(frozen=True)
class _PlotData:
    """What one plot is drawn from."""

    variant: str
    cells: list[TableCell]
    draws: list[Points]
    lines: list[ReferenceLine]
    failures: FailureCount | None = None
    number: str | None = None
    """The first metric's value on these rows, if its cell's is from other samples."""


def galleries(values: Values, evidence: Evidence, room: int) -> list[Gallery]:
    """As many plots as fit into about `room` bytes."""
    overview, declared = _overview(values), list(_declared(values, evidence, room // 2))
    room -= sum(gallery.size for gallery in declared)
    by_view, sides = _choices(values), 2 if values.changes else 1
    found = {view: Gallery(view.title, view.metrics) for view in by_view}
    targets = {view: values.count_targets(view.metrics) for view in by_view}
    untried = dict(targets)
    drawn: list[tuple[PanelChoice, list[Plot]]] = []
    count, room = 0, room - overview.size
    for choice in in_order_of_need(list(by_view.values())):
        if count + sides * len(choice.variants) > MAX_PLOTS or room < 0:
            break
        untried[choice.view] -= 1
        if plots := _target_plots(choice, values, evidence):
            drawn.append((choice, plots))
            count, room = count + len(plots), room - sum(len(plot.uri) for plot in plots)
    drawn.sort(key=lambda each: each[0].rank)
    for choice, plots in drawn:
        found[choice.view].panels.append(Panel(choice.target, choice.flag, plots))
        found[choice.view].paired |= any(plot.of_base for plot in plots)
    for view, gallery in found.items():
        # A view whose targets turned out to have nothing to plot has left nothing out.
        if gallery.panels or untried[view] == targets[view]:
            gallery.notes = _gallery_notes(view, untried[view], len(values.variants))
    ordered = [found[view] for view in dict.fromkeys([*(each.view for each, _ in drawn), *found])]
    return [
        gallery for gallery in (*ordered, *declared, overview) if gallery.panels or gallery.notes
    ]


def lead_plots(
    found: Sequence[Gallery], places: Sequence[Place | MetricValue], values: Values
) -> LeadPlots | None:
    """The plots of the first of these values that has any."""
    for place, gallery in product(places, found):
        if all(info.name != place.metric for info in gallery.metrics):
            continue
        name = values.label(place.variant)
        labels = {name, *(f"{name}: {side}" if name else side for side in ("base", "head"))}
        of_target = (plot for e in gallery.panels if e.target == place.target for plot in e.plots)
        if plots := [plot for plot in of_target if plot.uri and plot.variant in labels]:
            return LeadPlots(gallery.title, place.target, plots)
    return None


def _choices(values: Values) -> dict[View, list[PanelChoice]]:
    """Each view's targets. A comparison that has too many plots drops their calm variants."""
    found = {view: candidates(view, values) for view in views(values.metrics)}
    pairs = sum(len(each.variants) for choices in found.values() for each in choices)
    if values.changes and 2 * pairs > MAX_PLOTS:
        return {view: candidates(view, values, only_flagged=True) for view in found}
    return found


def _gallery_notes(view: View, untried: int, variants: int) -> list[str]:
    notes = [
        f"{info.name} {rows[0].lower()}{rows[1:]}."
        for info in view.metrics
        if (rows := selection(info))
    ]
    if untried:
        notes.append(f"Left out: the plots of {counted(untried, 'target')}. The worst come first.")
    if variants > MAX_VARIANTS:
        notes.append(f"Each target shows {MAX_VARIANTS} of {variants} variants, the worst first.")
    return notes


def _target_plots(choice: PanelChoice, values: Values, evidence: Evidence) -> list[Plot]:
    view, target, data = choice.view, choice.target, []
    try:
        for variant in choice.variants:
            own = list(values.at(choice.metrics, variant, target))
            # A second draw is made for the metric that missed, which may be any of them.
            declared = values.at(view.metrics, variant, target)
            asked = max(
                declared, key=lambda value: len(value.draws) * _has_columns(view, value.metric)
            )
            draws = [points(view, each) for each in evidence.draws(asked.metric, variant, target)]
            head = _PlotData(values.label(variant), [*map(cell, own)], draws, lines(view, own))
            head = replace(head, failures=asked.failures)
            if (rows := evidence.base(asked.metric, variant, target)) is None:
                data.append(head)
                continue
            changes = [*map(values.change, own)]
            # A second draw is about a cutoff, so its plot shows what the cutoff judged.
            compared = evidence.head(asked.metric, variant, target) if len(draws) == 1 else None
            if compared is not None:
                head = _as_compared(
                    view, replace(head, draws=[points(view, compared)]), own, changes
                )
            data += _sides(view, head, points(view, rows), own, changes)
    except Exception as error:  # A failed plot must not cost the user the result.
        return [Plot("", [], notes=[_failure_note(error)])]
    # A single number needs no plot, since the table shows it.
    if all(len(draw.x) < 2 for each in data for draw in each.draws):
        return []
    return _plots(view, data, _caption(target, view.title, values))


def _as_compared(
    view: View, head: _PlotData, own: Sequence[MetricValue], changes: Sequence[Change | None]
) -> _PlotData:
    """The head with the numbers of its changes, which may rest on other samples than its values."""
    pairs = list(zip(own, changes, strict=True))
    moved = [_with_number(v, c.head) if c and c.has_other_head(v.value) else v for v, c in pairs]
    number = change_row(changes[0]).head if changes[0] and moved[0] is not own[0] else None
    return replace(head, lines=lines(view, moved), number=number)


def _with_number(value: MetricValue, number: float | None) -> MetricValue:
    """A change holds only the distance from a reference, and not what was measured."""
    return value.model_copy(update={"value": number, "measured": None})


def _sides(
    view: View,
    head: _PlotData,
    base: Points,
    own: Sequence[MetricValue],
    changes: Sequence[Change | None],
) -> list[_PlotData]:
    """The base beside the head, under the same cutoffs. `changes` go with the head's values."""
    name = f"{head.variant}: " if head.variant else ""
    rows = [change_row(change) if change else None for change in changes]
    before = [
        TableCell(row.change.metric, Outcome.UNJUDGED, _UNJUDGED, row.base, "", [])
        for row in rows
        if row
    ]
    after = [
        replace(each, notes=[*each.notes, row.finding]) if row and row.style is _REGRESSED else each
        for each, row in zip(head.cells, rows, strict=True)
    ]
    of_base = (_with_number(v, c.base if c else None) for v, c in zip(own, changes, strict=True))
    marks = [line for line in head.lines if line.role != "value"]
    marks += [line for line in lines(view, of_base) if line.role == "value"]
    return [
        _PlotData(f"{name}base", before, [replace(base, of_base=True)], marks),
        replace(head, variant=f"{name}head", cells=after),
    ]


def _has_columns(view: View, metric: str) -> bool:
    """Whether the metric's rows have both axes. A funnel also shows metrics of one column."""
    info = next(info for info in view.metrics if info.name == metric)
    return view.kind != "funnel" or bool("score" in info.options and rmsd_column(info))


def _declared(values: Values, evidence: Evidence, room: int) -> Iterator[Gallery]:
    """The test's own `plots`, which share the room equally."""
    plots = evidence.declared_plots
    for plot in plots[:MAX_PLOTS]:
        view, gallery = View(plot.kind, plot.x, plot.y, plot.over, None), Gallery(plot.title, [])
        flags = {
            e.target: e.flag for e in candidates(replace(view, metrics=values.metrics), values)
        }
        targets = [
            each for each in dict.fromkeys([*flags, *plot.variants]) if each in plot.variants
        ]
        for target in targets:
            count = sum(len(panel.plots) for panel in gallery.panels)
            if count >= MAX_PLOTS / len(plots) or gallery.size > room / len(plots):
                break
            drawn = _declared_plots(view, plot, target, values)
            gallery.panels.append(Panel(target, flags.get(target), drawn))
        gallery.paired = plot.base is not None
        variants = max(map(len, plot.variants.values()), default=0)
        gallery.notes = _gallery_notes(view, len(targets) - len(gallery.panels), variants)
        yield gallery
    if rest := plots[MAX_PLOTS:]:
        yield Gallery("More plots", [], notes=[f"Left out: {counted(len(rest), 'plot')}."])


def _declared_plots(view: View, plot: DeclaredPlot, target: str, values: Values) -> list[Plot]:
    def side(name: str, columns: Columns, of_base: bool = False) -> _PlotData:
        found = replace(points(view, columns), samples=columns[SAMPLE_IDS], of_base=of_base)
        return _PlotData(name, [], [found], [])

    data = []
    for variant in plot.variants[target][:MAX_VARIANTS]:
        name = "" if variant == DEFAULT_VARIANT else variant
        try:
            sides = [side(name, plot.head(variant, target))]
        except (Undefined, UserError) as why:
            return [Plot(name, [], notes=[sentence(f"this plot could not be drawn: {why}")])]
        with suppress(Undefined, UserError):  # the base need not print these columns
            if plot.base:
                prefix = f"{name}: " if name else ""
                base = side(f"{prefix}base", plot.base(variant, target), of_base=True)
                sides = [base, replace(sides[0], variant=f"{prefix}head")]
        data += sides
    return _plots(view, data, _caption(target, plot.title, values))


def _overview(values: Values) -> Gallery:
    gallery = Gallery("Values across all targets", [])
    for info in values.metrics:
        columns = {each: values.column(info.name, each) for each in values.variants[:MAX_VARIANTS]}
        if max(map(len, columns.values())) < OVERVIEW_FROM or len(gallery.panels) == MAX_OVERVIEWS:
            continue
        data = []
        for variant, column in columns.items():
            numbers = np.array([each.value for each in column.values() if each.value is not None])
            cutoffs = [*{(each.at_least, each.at_most): each for each in column.values()}.values()]
            common = [*cutoff_lines("x", cutoffs[0])] if len(cutoffs) == 1 else []
            data.append(_PlotData(values.label(variant), [], [Points(numbers, numbers)], common))
        view = View("distribution", info.name, None, "targets", None)
        plots = _plots(view, data, _caption(ALL, view.title, values))
        gallery.panels.append(Panel(info.name, None, plots))
    if gallery.panels and len(values.variants) > MAX_VARIANTS:
        gallery.notes.append(f"Shown: the first {MAX_VARIANTS} of {len(values.variants)} variants.")
    return gallery


def _caption(target: str, subtitle: str, values: Values) -> Caption:
    """The words that all plots of a panel share."""
    title = {ALL: "All targets", DEFAULT_TARGET: values.result.test}.get(target, target)
    return Caption(beginning(title, 60), beginning(subtitle, 100), source_of(values.result))


def _plots(view: View, data: Sequence[_PlotData], shared: Caption) -> list[Plot]:
    plots = [Plot(each.variant, each.cells, notes=["There are no rows to plot."]) for each in data]
    filled = {at: each for at, each in enumerate(data) if any(len(d.x) for d in each.draws)}
    if not filled:
        return plots
    try:
        with np.errstate(all="ignore"):
            for at, (body, key, notes) in zip(
                filled, _drawn(view, [*filled.values()]), strict=True
            ):
                each = filled[at]
                notes += [sentence(each.failures.text)] if each.failures else []
                title = " · ".join(filter(None, [shared.title, each.variant]))
                caption = shared._replace(
                    title=title, key=key, notes=notes, value=_value(view, each)
                )
                of_base = each.draws[-1].of_base
                plots[at] = Plot(each.variant, each.cells, drawing(caption, body), of_base=of_base)
    except Exception as error:  # A failed plot must not cost the user the result.
        return [plot if plot.uri else replace(plot, notes=[_failure_note(error)]) for plot in plots]
    return plots


def _drawn(view: View, data: Sequence[_PlotData]) -> Iterator[tuple[Body, Key, list[str]]]:
    """Each plot's marks, key and notes, on a common scale where that is possible."""
    if view.kind == "convergence":
        last = [each.draws[-1] for each in data]
        for each in data:
            slope = next((line.at for line in each.lines), None)
            yield *convergence.draw(view, each.draws[-1], slope, last), []
        return
    scales = windows(view, [(each.draws, each.lines) for each in data])
    for each, window in zip(data, scales, strict=True):
        notes = captions.omissions(view, each.draws, window)
        notes += ["Each variant has its own scale."] * (len(set(scales)) > 1)
        key = captions.key(view, each.draws, each.lines, window)
        alike = (other for other, scale in zip(data, scales, strict=True) if scale == window)
        peers = [draw for other in alike for draw in other.draws]
        yield svg.draw(view, each.draws, each.lines, window, peers), key, notes


def _value(view: View, data: _PlotData) -> str:
    """The value of the plot's first metric."""
    if not data.cells:
        return ""
    metric, number = data.cells[0].metric, data.number or data.cells[0].value.partition(" ± ")[0]
    is_distance = any(info.has_reference for info in view.metrics if info.name == metric)
    return f"{metric}: {number} from its reference" if is_distance else f"{metric} = {number}"


def _failure_note(error: Exception) -> str:
    return f"This plot could not be drawn ({type(error).__name__}: {error})."
