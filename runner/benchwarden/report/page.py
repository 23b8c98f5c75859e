"""The HTML page: one file, with no script and no outside request."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from benchwarden import words
from benchwarden.report import glossary, grids, palette, states, text
from benchwarden.report.documents import Documents, documents
from benchwarden.report.evidence import Evidence
from benchwarden.report.panels import galleries
from benchwarden.report.values import Values
from benchwarden.result.model import Result, RunInfo
from benchwarden.result.state import State

ROOM = 4_700_000
"""Bytes for a page's chapters, which leaves it under 5 MB."""
_PROSE_ROOM = 700_000


@dataclass(frozen=True)
class Chapter:
    """One test's part of a page."""

    test: str
    state: State
    reason: str
    run: RunInfo
    cpu_hours: float
    anchor: str
    full: Markup
    brief: Markup
    """Without plots and documents, for a page that has no room for them."""


def chapter(result: Result, evidence: Evidence | None) -> Chapter:
    values = Values(result)
    tables, metrics_left_out = grids.grids(values)
    anchor = "test-" + hashlib.sha256(words.legible(result.test).encode()).hexdigest()[:10]
    context = {
        "result": result,
        "anchor": anchor,
        "tally": sorted(values.tally.items()),
        "grids": tables,
        "metrics_left_out": metrics_left_out,
    }
    brief = _render("chapter.html", **context, galleries=[], documents=Documents(), brief=True)
    plots, added = [], Documents()
    if evidence:
        room = ROOM - _PROSE_ROOM - _size(brief)
        plots = galleries(values, evidence, room // 2)
        added = documents(evidence, room - sum(gallery.size for gallery in plots))
    full = _render("chapter.html", **context, galleries=plots, documents=added, brief=False)
    return Chapter(
        result.test, result.state, result.reason, result.run, result.cpu_hours, anchor, full, brief
    )


def page(chapters: Sequence[Chapter]) -> str:
    """The chapters, gravest first, after an overview if there are several."""
    ordered = sorted(chapters, key=lambda each: (each.state.rank, each.test))
    tally = Counter(each.state for each in ordered)
    context = {"chapters": ordered, "tally": list(tally.items())}
    frame = _render("page.html", **context, bodies={})
    return _render("page.html", **context, bodies=_bodies(ordered, ROOM - _size(frame)))


def _bodies(chapters: Sequence[Chapter], room: int) -> dict[str, Markup]:
    """By anchor, as much of each chapter as fits. Tests that did not pass are served first."""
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


def _render(template: str, **context: object) -> Markup:
    return Markup(_environment().get_template(template).render(context))


def _plain(value: object) -> object:
    """Applied to all that a template prints: no control characters, no lone surrogates."""
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return words.legible(value)
    return value


def _cpu_time(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.1f}" if hours >= 1 else f"{hours:.2g}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("benchwarden.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        start=text.beginning,
        end=text.ending,
        hours=_cpu_time,
        thousands="{:,}".format,
        counted=words.counted,
        duration=words.duration,
        failures=words.failures,
        listing=words.listing,
        definition=glossary.definition,
        parameters=glossary.parameters,
        look=states.STATE_LOOKS.__getitem__,
    )
    environment.globals.update(colours=states.COLOURS, palette=palette, open_rows=grids.OPEN_ROWS)
    return environment
