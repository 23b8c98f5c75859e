"""The figures of one target: each variant's model over the reference, the base beside the head."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from markupsafe import Markup

from benchwarden.report import structures
from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.drawings import Body, Caption, Drawing, drawing, source_of
from benchwarden.report.html.structures.painting import painted
from benchwarden.report.html.structures.projection import has_ties, project, seen_from_two_sides
from benchwarden.report.styles import GREY
from benchwarden.result.model import Result
from benchwarden.result.structures import BestStructure
from benchwarden.structures.overlay import Overlay

_WIDTH = 520
_COLUMNS = (_WIDTH / 4, 3 * _WIDTH / 4)
_PANEL = np.array([214, 190])
"""The pixels that the atoms' centres may span."""
_MARGIN, _TOP, _LINE = 16, 42, 14
_LONGEST_BOND = {"backbone": 38, "molecule": 32, "cluster": 72}
_METHODS = {
    "backbone": "RMSD of the Cα or C4′ atoms, with ligands left out",
    "molecule": "RMSD of the heavy atoms, allowing for symmetry",
    "cluster": "RMSD for the best order of like atoms that was found",
}


class _Camera:
    """All figures of a target share it, so that they can be compared by eye."""

    def __init__(self, overlays: Sequence[Overlay]):
        self._seen = {id(each): seen_from_two_sides(each) for each in overlays}
        views = zip(*self._seen.values(), strict=True)
        points = [np.concatenate([each for pair in view for each in pair]) for view in views]
        self._centres = [(each.max(axis=0) + each.min(axis=0)) / 2 for each in points]
        spans = np.array([np.ptp(each[:, :2], axis=0) for each in points])
        bond = _bond_length(overlays[0])
        fitting = (_PANEL / np.maximum(spans, 1e-9)).min()
        self._scale = float(min(fitting, _LONGEST_BOND[overlays[0].kind] / bond))
        self._bond = self._scale * bond
        self.heights = [math.ceil(each * self._scale) + 2 * _MARGIN for each in spans[:, 1]]

    def views(self, overlay: Overlay, spots: Sequence[shapes.Spot]) -> Iterator[Markup]:
        for pair, centre, spot in zip(self._seen[id(overlay)], self._centres, spots, strict=True):
            reference, model = ((each - centre) * self._scale for each in pair)
            yield painted(project(overlay, reference, model), overlay.kind, self._bond, spot)


def _bond_length(overlay: Overlay) -> float:
    points = overlay.reference.points
    lengths = [math.dist(points[a], points[b]) for a, b in overlay.reference.bonds]
    return float(np.median(lengths or [1])) or 1


def draw_target(
    rows: Sequence[structures.VariantRow], overlays: Mapping[BestStructure, Overlay], result: Result
) -> Iterator[Drawing]:
    """Yield the figure of each variant that has an overlay."""
    camera = _Camera([overlays[each] for row in rows for each in row.sides if each in overlays])
    for row in rows:
        if own := [overlays[each] for each in row.sides if each in overlays]:
            sides = [(each, overlays.get(each)) for each in row.sides]
            body = _body(sides, camera, is_compared=bool(result.run.base))
            yield drawing(_caption(row, own, result), body)


def _caption(row: structures.VariantRow, overlays: Sequence[Overlay], result: Result) -> Caption:
    overlay = overlays[0]
    threshold = f"{overlay.threshold:g} {overlay.unit}".strip()
    key = [
        ("reference", "reference"),
        ("model", "model"),
        ("moved", f"moved: over {threshold} from the reference"),
    ]
    key += [("tie", "to its place there")] * any(map(has_ties, overlays))
    fit = "after superposition" if overlay.is_superposed else "without superposition"
    notes = [f"{_METHODS[overlay.kind]}, {fit}."]
    return Caption(row.name or result.test, "Best-scoring structure", source_of(result), key, notes)


def _body(
    sides: Sequence[tuple[BestStructure, Overlay | None]], camera: _Camera, is_compared: bool
) -> Body:
    """Two sides have a column each. One side alone has its views next to each other."""
    upper, lower = camera.heights
    if len(sides) == 1:
        middles, turn, bottom = [_WIDTH / 2], _TOP + max(upper, lower) / 2, _TOP + max(upper, lower)
        spots = [[(x, turn) for x in _COLUMNS]]
    else:
        middles, turn, bottom = list(_COLUMNS), _TOP + upper, _TOP + upper + lower
        spots = [[(x, turn - upper / 2), (x, turn + lower / 2)] for x in _COLUMNS]
    marks, most_lines = [*_quarter_turn(_WIDTH / 2, turn)], 1
    for (side, overlay), x, own in zip(sides, middles, spots, strict=True):
        heading = f"RMSD {structures.rmsd_text(side)}" if overlay else "not drawn"
        heading = f"{side.side.capitalize()}: {heading}" if is_compared else heading
        marks.append(shapes.text(heading, x, 18, "middle", font_size=13, font_weight="bold"))
        marks.append(_remark(structures.origin(side), x, 18 + _LINE))
        if overlay:
            marks += camera.views(overlay, own)
            lines = structures.movement(overlay)
            marks += (_remark(e, x, bottom + 8 + at * _LINE) for at, e in enumerate(lines))
            most_lines = max(most_lines, len(lines))
    return Body(marks, _WIDTH, bottom + 4 + most_lines * _LINE)


def _remark(words: str, x: float, y: float) -> Markup:
    return shapes.text(shapes.shortened(words, _WIDTH / 2), x, y, "middle", fill=GREY.ink)


def _quarter_turn(x: float, y: float) -> Iterator[Markup]:
    """The usual sign between two views: an arrow around the axis."""
    arrow = f"M{x} {y - 8}m-11 0h22m-7.4-4a4 9 0 1 0 0 8m-2.8 1.8l3-2.6 1.6 3.6"
    yield shapes.element("path", d=arrow, fill="none", stroke=GREY.ink, stroke_linecap="round")
    yield _remark("90°", x, y + 15)
