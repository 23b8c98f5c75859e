"""The page's plots of files that differ."""

from collections.abc import Sequence

from benchwarden.differences.plots import Map, Plot
from benchwarden.report.html.plots.drawings import Caption, Drawing, drawing
from benchwarden.result.file_phrases import file_subject
from benchwarden.result.files import FileCheck

_MOST = 6


def file_plots(plots: Sequence[tuple[FileCheck, Plot]], source: str) -> list[Drawing]:
    if not plots:
        return []
    from benchwarden.report.html.plots.files import draw  # it loads matplotlib

    return [
        drawing(_caption(check, plot, source), draw(plot, check.against))
        for check, plot in plots[:_MOST]
    ]


def _caption(check: FileCheck, plot: Plot, source: str) -> Caption:
    worst, notes = check.difference.worst, []
    if isinstance(plot, Map) and any(None in row for row in plot.difference):
        notes.append("Black is where only one side has a number.")
    key = [("best", f"the worst difference, at {worst.place}")] if worst else []
    return Caption(file_subject(check), f"Head against {check.against}", source, key, notes)
