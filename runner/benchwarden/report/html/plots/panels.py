"""The page's plots: a panel per target with a plot per variant, the misses first."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module

import numpy as np

from benchwarden.errors import UserError
from benchwarden.report.changes import change_row
from benchwarden.report.evidence import SAMPLE_IDS, Columns, DeclaredPlot, Evidence
from benchwarden.report.html.glossary import selection
from benchwarden.report.html.images import data_uri
from benchwarden.report.html.plots import captions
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
from benchwarden.report.values import TableCell, Values, cell
from benchwarden.result.comparison import Change
from benchwarden.result.model import DEFAULT_VARIANT, MetricInfo
from benchwarden.result.state import Outcome
from benchwarden.science.frame import Undefined
from benchwarden.words import counted, sentence

MAX_PLOTS = 24
MAX_VARIANTS = 6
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
    uri: str = ""
    key: list[tuple[str, str]] = field(default_factory=list)
    """Each mark's role and label."""
    notes: list[str] = field(default_factory=list)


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


@dataclass(frozen=True)
class _PlotData:
    """What one plot is drawn from."""

    variant: str
    cells: list[TableCell]
    draws: list[Points]
    lines: list[ReferenceLine]


@contextmanager
def loading_early() -> Iterator[None]:
    """Load matplotlib while a run of some length waits for its samples, and not after them."""

    def load() -> None:
        with suppress(Exception):  # the plots will say what is wrong
            import_module("benchwarden.report.html.plots.svg")

    (timer := threading.Timer(3, load)).start()
    try:
        yield
    finally:
        timer.cancel()


def galleries(values: Values, evidence: Evidence, room: int) -> list[Gallery]:
    """As many plots as fit into about `room` bytes."""
    overview, declared = _overview(values), list(_declared(values, evidence, room // 2))
    room -= sum(gallery.size for gallery in declared)
    targets = {view: _targets(view, values) for view in views(values.metrics)}
    found = {view: Gallery(view.title, view.metrics) for view in targets}
    queue = [(view, *each) for view in targets for each in targets[view][:MAX_PLOTS]]
    queue.sort(key=lambda each: (_flag_order(each[2]), each[0].over is None))
    plots: list[Plot] = []
    untried = {view: len(targets[view]) for view in targets}
    for view, target, flag in queue:
        if len(plots) >= MAX_PLOTS or sum(len(plot.uri) for plot in plots) + overview.size > room:
            break
        untried[view] -= 1
        if drawn := _target_plots(view, target, values, evidence):
            found[view].panels.append(Panel(target, flag, drawn))
            found[view].paired |= any(role == "base" for plot in drawn for role, _ in plot.key)
            plots += drawn
    for view, gallery in found.items():
        # A view whose targets turned out to have nothing to plot has left nothing out.
        if gallery.panels or untried[view] == len(targets[view]):
            gallery.notes = _gallery_notes(view, untried[view], len(values.variants))
    ordered = sorted(
        found.values(), key=lambda each: _flag_order(each.panels[0].flag if each.panels else None)
    )
    return [
        gallery for gallery in (*ordered, *declared, overview) if gallery.panels or gallery.notes
    ]


def _targets(view: View, values: Values) -> list[tuple[str, StatusStyle | None]]:
    """The view's targets, each with its flag, the worst first."""
    regressed = dict.fromkeys(values.regressed(view.metrics), _REGRESSED)
    flags = {outcome: OUTCOME_STYLES[outcome] for outcome in Outcome if outcome.needs_a_look}
    others = {target: flags.get(outcome) for target, outcome in values.targets(view.metrics)}
    return [(t, regressed.get(t, others[t])) for t in regressed | others if t in others]


def _flag_order(flag: StatusStyle | None) -> int:
    return [_REGRESSED, *(OUTCOME_STYLES[outcome] for outcome in Outcome), None].index(flag)


def _gallery_notes(view: View, untried: int, variants: int) -> list[str]:
    notes = [
        f"{info.name} {rows[0].lower()}{rows[1:]}."
        for info in view.metrics
        if (rows := selection(info))
    ]
    if untried:
        notes.append(f"Left out: the plots of {counted(untried, 'target')}. Misses come first.")
    if variants > MAX_VARIANTS:
        notes.append(f"Each target shows {MAX_VARIANTS} of {variants} variants, misses first.")
    return notes


def _target_plots(view: View, target: str, values: Values, evidence: Evidence) -> list[Plot]:
    data = []
    try:
        for variant in values.variants_of(view.metrics, target, MAX_VARIANTS):
            own = list(values.at(view.metrics, variant, target))
            # A second draw is made for the metric that missed, which may be any of them.
            asked = max(own, key=lambda value: len(value.draws) * _has_columns(view, value.metric))
            draws = [points(view, each) for each in evidence.draws(asked.metric, variant, target)]
            head = _PlotData(values.label(variant), [*map(cell, own)], draws, lines(view, own))
            if (rows := evidence.base(asked.metric, variant, target)) is None:
                data.append(head)
            else:
                data += _sides(head, points(view, rows), [*map(values.change, own)])
    except Exception as error:  # A failed plot must not cost the user the result.
        return [Plot("", [], notes=[_failure_note(error)])]
    # A single number needs no plot, since the table shows it.
    if all(len(draw.x) < 2 for each in data for draw in each.draws):
        return []
    return _plots(view, data)


def _sides(head: _PlotData, base: Points, changes: Sequence[Change | None]) -> list[_PlotData]:
    """The base beside the head, under the same cutoffs. `changes` go with the head's cells."""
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
    shared = [line for line in head.lines if line.role != "value"]
    return [
        _PlotData(f"{name}base", before, [replace(base, of_base=True)], shared),
        _PlotData(f"{name}head", after, head.draws, head.lines),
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
        flags = dict(_targets(replace(view, metrics=values.metrics), values))
        targets = sorted(plot.variants, key=lambda target: _flag_order(flags.get(target)))
        for target in targets:
            count = sum(len(panel.plots) for panel in gallery.panels)
            if count >= MAX_PLOTS / len(plots) or gallery.size > room / len(plots):
                break
            drawn = _declared_plots(view, plot, target)
            gallery.panels.append(Panel(target, flags.get(target), drawn))
        gallery.paired = plot.base is not None
        variants = max(map(len, plot.variants.values()), default=0)
        gallery.notes = _gallery_notes(view, len(targets) - len(gallery.panels), variants)
        yield gallery
    if rest := plots[MAX_PLOTS:]:
        yield Gallery("More plots", [], notes=[f"Left out: {counted(len(rest), 'plot')}."])


def _declared_plots(view: View, plot: DeclaredPlot, target: str) -> list[Plot]:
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
    return _plots(view, data)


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
        gallery.panels.append(Panel(info.name, None, _plots(view, data)))
    if gallery.panels and len(values.variants) > MAX_VARIANTS:
        gallery.notes.append(f"Shown: the first {MAX_VARIANTS} of {len(values.variants)} variants.")
    return gallery


def _plots(view: View, data: Sequence[_PlotData]) -> list[Plot]:
    plots = [Plot(each.variant, each.cells, notes=["There are no rows to plot."]) for each in data]
    filled = {at: each for at, each in enumerate(data) if any(len(d.x) for d in each.draws)}
    if not filled:
        return plots
    try:
        from benchwarden.report.html.plots import convergence
        from benchwarden.report.html.plots.svg import draw

        if view.kind == "convergence":
            last = [each.draws[-1] for each in filled.values()]
            for at, each in filled.items():
                slope = next((line.at for line in each.lines), None)
                svg, key = convergence.draw(view, each.draws[-1], slope, last)
                plots[at] = replace(plots[at], uri=data_uri(svg), key=key, notes=[])
            return plots
        with np.errstate(all="ignore"):
            scales = windows(view, [(each.draws, each.lines) for each in filled.values()])
            for (at, each), window in zip(filled.items(), scales, strict=True):
                uri = data_uri(draw(view, each.draws, each.lines, window))
                key = captions.key(view, each.draws, each.lines, window)
                notes = captions.omissions(view, each.draws, window)
                if len(set(scales)) > 1:
                    notes.append("The scales of these plots differ.")
                plots[at] = replace(plots[at], uri=uri, key=key, notes=notes)
    except Exception as error:  # A failed plot must not cost the user the result.
        return [plot if plot.uri else replace(plot, notes=[_failure_note(error)]) for plot in plots]
    return plots


def _failure_note(error: Exception) -> str:
    return f"This plot could not be drawn ({type(error).__name__}: {error})."
