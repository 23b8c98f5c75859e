"""The HTML page: one file, with no script and no outside request."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchwarden import words
from benchwarden.report import behaviour, bisections, failures
from benchwarden.report.changes import tally as tally_changes
from benchwarden.report.comparisons import SIDES, edits_title
from benchwarden.report.evidence import Evidence
from benchwarden.report.highlights import Highlights, harmed_targets, highlights
from benchwarden.report.html.documents import Documents, documents
from benchwarden.report.html.file_plots import file_plots
from benchwarden.report.html.forest_plots import forests
from benchwarden.report.html.metric_tables import metric_tables
from benchwarden.report.html.overview import overview_grid
from benchwarden.report.html.plots.bisection import bisection_chart, bisection_drawing
from benchwarden.report.html.plots.drawings import Drawing, source_of
from benchwarden.report.html.plots.intervals import forest_drawing
from benchwarden.report.html.plots.panels import galleries, lead_plots
from benchwarden.report.html.renderer import render
from benchwarden.report.html.structures.section import overlay_figures
from benchwarden.report.margins import Margin, nearest_by_metric, nearest_first
from benchwarden.report.metrics_csv import tab_separated
from benchwarden.report.styles import StatusStyle, style_of
from benchwarden.report.values import Values, tally_values
from benchwarden.report.verdicts import sample_counts
from benchwarden.result.finding import Kind, Place
from benchwarden.result.model import FailureCause, MetricValue, Result, RunInfo
from benchwarden.result.state import Outcome, State

ROOM = 4_700_000
"""The bytes that a page's chapters may take, which keeps the page under 5 MB."""
_PROSE_ROOM = 700_000
_FIRST_ROWS = 6
"""The findings and margins that fit on the first screen."""


@dataclass(frozen=True)
class Chapter:
    """One test's part of a page."""

    test: str
    state: State
    style: StatusStyle
    reason: str
    edits: str
    """The title of the notice that the test is new or was edited. Otherwise it is empty."""
    causes: list[FailureCause]
    harmed: list[tuple[StatusStyle, str]]
    nearest: Margin | None
    """The narrowest margin of a test that is green."""
    run: RunInfo
    cpu_hours: float
    anchor: str
    full: Markup
    brief: Markup
    """The HTML without plots and documents, for a page that has no room for them."""
    drawings: list[Drawing]
    """The figures of `full`, which the result folder also gets as files."""


def chapter(result: Result, evidence: Evidence | None) -> Chapter:
    result = behaviour.as_shown(result)
    values = Values(result)
    tables, metrics_left_out = metric_tables(values)
    anchor = "test-" + hashlib.sha256(words.legible(result.test).encode()).hexdigest()[:10]
    changes, changes_left_out = forests(values.changes)
    style = style_of(result)
    has_cutoffs = any(each.outcome is not Outcome.UNJUDGED for each in result.metrics)
    found = highlights(result, _FIRST_ROWS)
    is_green = result.state.exit_code == 0
    margins = nearest_by_metric(result.metrics) if is_green else []
    context = {
        "result": result,
        "style": style,
        "highlights": found,
        "margins": margins[: max(1, _FIRST_ROWS - len(found.first))],
        "overview": None if result.bisection else overview_grid(values),
        "lead": None,
        "sample_counts": sample_counts(result),
        "compared": tally_changes(values.changes) if result.comparison else [],
        "forests": changes,
        "forests_left_out": changes_left_out,
        "chart": (chart := result.bisection and bisection_chart(result.bisection)),
        "forest_drawings": [],
        "chart_drawing": None,
        "plain_table": "",
        "anchor": anchor,
        "has_cutoffs": has_cutoffs,
        "rest_on_other_samples": values.rest_on_other_samples,
        "tally": tally_values(result.metrics)
        if has_cutoffs or not behaviour.is_identical(result)
        else [],
        "file_plots": [],
        "overlay_figures": [],
        "grids": tables,
        "metrics_left_out": metrics_left_out,
    }
    brief = render("chapter.html", **context, galleries=[], documents=Documents(), brief=True)
    plots, added, source = [], Documents(), source_of(result)
    sides = bisections.ENDS if result.bisection else SIDES
    drawings = [forest_drawing(each, sides, source) for each in changes]
    context |= {"forest_drawings": [*drawings], "plain_table": (table := tab_separated(result))}
    if result.bisection and chart:
        drawings.append(bisection_drawing(result.bisection, chart, source))
        context["chart_drawing"] = drawings[-1]
    if evidence:
        context["file_plots"] = of_files = file_plots(evidence.file_plots, source)
        drawings += of_files
        room = ROOM - _PROSE_ROOM - _size(brief + table) - sum(len(each.uri) for each in drawings)
        context["overlay_figures"] = drawn = overlay_figures(result, evidence.overlays, room // 2)
        drawings += (overlays := [each for of_target in drawn for each in of_target])
        room -= sum(len(each.uri) for each in overlays)
        plots = galleries(values, evidence, room // 2)
        context["lead"] = lead = lead_plots(plots, _first_places(found, margins), values)
        room -= sum(gallery.size for gallery in plots) + (lead.size if lead else 0)
        added = documents(evidence, room)
        drawings += [each for gallery in plots for each in gallery.drawings]
    full = render("chapter.html", **context, galleries=plots, documents=added, brief=False)
    return Chapter(
        test=result.test,
        state=result.state,
        style=style,
        reason=result.reason,
        edits=edits_title(result.goalposts) if result.goalposts else "",
        causes=failures.causes(result),
        harmed=harmed_targets(result),
        nearest=margins[0] if margins else None,
        run=result.run,
        cpu_hours=result.cpu_hours,
        anchor=anchor,
        full=full,
        brief=brief,
        drawings=drawings,
    )


def page(chapters: Sequence[Chapter]) -> str:
    """A page of the chapters, the worst first, after an overview if there are several."""
    ordered = sorted(chapters, key=lambda e: (e.state.rank, nearest_first(e.nearest), e.test))
    tally = Counter(each.state for each in ordered)
    is_green = all(each.state.exit_code == 0 for each in ordered)
    narrow = [each for each in ordered if each.nearest and is_green]
    nearest = min(narrow, key=lambda each: nearest_first(each.nearest), default=None)
    context = {"chapters": ordered, "tally": list(tally.items()), "nearest": nearest}
    frame = render("page.html", **context, bodies={})
    return render("page.html", **context, bodies=_bodies(ordered, ROOM - _size(frame)))


def framed(stored: str | None, result: Result) -> str:
    """The page for a sandboxed frame: the stored one, or else a new one without plots."""
    html = page([chapter(result, None)]) if stored is None else stored
    # Links must open outside the frame. `str.replace` drops Markup, as the page is not trusted.
    return str.replace(html, "<head>", '<head><base target="_blank">', 1)


def _first_places(found: Highlights, margins: Sequence[Margin]) -> list[Place | MetricValue]:
    """The values that the first screen names, in its order. A mere doubt needs no plot."""
    places = (each.place for each in found.first if each.kind is not Kind.UNNOTICED)
    return [*filter(None, places), *(each.of for each in margins)]


def _bodies(chapters: Sequence[Chapter], room: int) -> dict[str, Markup]:
    """Map each anchor to as much of its chapter as fits. Tests that did not pass go first."""
    bodies: dict[str, Markup] = {}
    bad = [each for each in chapters if each.state.exit_code]
    for group in (bad, [each for each in chapters if not each.state.exit_code]):
        offers = [(each.anchor, each.brief) for each in group]
        offers += [(each.anchor, each.full) for each in group]
        for anchor, body in offers:
            cost = _size(body) - _size(bodies.get(anchor, ""))
            if cost <= room:
                bodies[anchor] = body
                room -= cost
    return bodies


def _size(html: str) -> int:
    return len(html.encode())
