"""Which structures the page draws: those that matter most, as far as there is room."""

from collections.abc import Mapping

from benchwarden.report import structures
from benchwarden.report.html.plots.drawings import Drawing
from benchwarden.report.html.structures.figure import draw_target
from benchwarden.result.model import Result
from benchwarden.result.structures import BestStructure
from benchwarden.structures.overlay import Overlay

_MOST_FIGURES = 12


def overlay_figures(
    result: Result, overlays: Mapping[BestStructure, Overlay], room: int
) -> list[list[Drawing]]:
    """The figures of each target, within `room` bytes."""
    found: list[list[Drawing]] = []
    for rows in structures.by_target(result):
        if sum(map(len, found)) >= _MOST_FIGURES:
            break
        shown = [row for row in rows if any(each in overlays for each in row.sides)]
        figures = []
        for figure in draw_target(shown[:_MOST_FIGURES], overlays, result) if shown else ():
            if (room := room - len(figure.uri)) >= 0:
                figures.append(figure)
        found += [figures] if figures else []
        if room < 0:
            break
    return found
