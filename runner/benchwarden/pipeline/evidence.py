"""Gathering what the page shows beyond the result: rows to plot, figures and sections."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from benchwarden.definitions.scripts import Stage
from benchwarden.errors import UserError
from benchwarden.pipeline.ledger import Cell, Ledger, Origin
from benchwarden.pipeline.measuring import Measurer
from benchwarden.pipeline.requests import ShowFigure, ShowSection
from benchwarden.pipeline.workspace import Workspace
from benchwarden.report.evidence import SAMPLE_IDS, Columns, Evidence, Figure, Section
from benchwarden.science.measures import Undefined


def gather_evidence(workspace: Workspace, ledger: Ledger) -> Evidence:
    test = workspace.test

    @cache
    def measurer(draw: int) -> Measurer:
        return Measurer(test, ledger, draw)

    def draws(name: str, variant: str, target: str) -> Sequence[Columns]:
        if not (metric := test.metrics.get(name)) or not (measure := metric.measure):
            return []
        members = [target]
        if metric.over:
            members = dict(measurer(1).cells(metric)).get(Cell(variant, target), [])
        twice = all(ledger.draw_of(Cell(variant, each), 2) == 2 for each in members)
        found = []
        for draw in (1, 2) if twice else (1,):
            try:
                rows = measurer(draw).rows(metric, variant, members)
                columns: dict[str, Any] = {
                    column: rows.numbers(column) for column in measure.numeric_columns
                }
                columns |= {column: rows.values(column) for column in measure.text_columns}
            except (Undefined, UserError):
                break
            columns[SAMPLE_IDS] = rows.samples()
            found.append({"target": rows.targets()} | columns if metric.over else columns)
        return found

    figures = [
        Figure(workspace.folder / each.path, _labelled(each.caption, origin))
        for origin, each in ledger.requests(ShowFigure)
    ]
    sections = [
        Section(_labelled(each.title, origin), each.markdown)
        for origin, each in ledger.requests(ShowSection)
    ]
    has_own_plots = bool(figures) and test.replaces(Stage.PLOT)
    return Evidence(test.folder, (lambda *_: []) if has_own_plots else draws, figures, sections)


def _labelled(text: str, origin: Origin) -> str:
    return text if origin.draw == 1 else f"{text} (second draw)".strip()
