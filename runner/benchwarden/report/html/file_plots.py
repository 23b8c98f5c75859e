"""The page's plots of files that differ."""

from collections.abc import Sequence
from typing import NamedTuple

from benchwarden.differences.plots import Map, Plot
from benchwarden.report.html.images import data_uri
from benchwarden.result.file_phrases import file_subject
from benchwarden.result.files import FileCheck

_MOST = 6


class FilePlot(NamedTuple):
    title: str
    caption: str
    uri: str


def file_plots(plots: Sequence[tuple[FileCheck, Plot]]) -> list[FilePlot]:
    if not plots:
        return []
    from benchwarden.report.html.plots.files import draw  # it loads matplotlib

    return [
        FilePlot(file_subject(check), _caption(check, plot), data_uri(draw(plot, check.against)))
        for check, plot in plots[:_MOST]
    ]


def _caption(check: FileCheck, plot: Plot) -> str:
    worst = check.difference.worst
    caption = f"The ring marks {worst.place}." if worst else ""
    if isinstance(plot, Map) and any(None in row for row in plot.difference):
        caption += " Black is where only one side has a number."
    return caption
