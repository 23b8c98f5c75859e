"""One view as SVG: the reference wide and grey, and the model on top of it."""

from collections.abc import Iterator

from markupsafe import Markup

from benchwarden.report.html.plots import shapes
from benchwarden.report.html.structures.projection import UNITS, Disc, Layer, Projection
from benchwarden.report.styles import GREY, INK, STRUCTURE_COLOURS
from benchwarden.structures.overlay import StructureKind

_MOST_LABELS = 26
_THINNEST_MOVED = 2.0 * UNITS


def painted(view: Projection, kind: StructureKind, bond: float, middle: shapes.Spot) -> Markup:
    """Lines and atoms are sized by `bond`, which is a bond's length in pixels."""
    width, radius = {
        "backbone": (min(max(0.15 * bond, 1.0), 4.2), 0.0),
        "molecule": (max(0.15 * bond, 1.2), max(0.27 * bond, 4.5)),
        "cluster": (max(0.025 * bond, 0.5), max(0.11 * bond, 1.5)),
    }[kind]
    marks = [
        mark
        for layer in view.layers
        for mark in (*_strokes(layer, kind, UNITS * width), *_atoms(layer, kind, UNITS * radius))
    ]
    if view.ties:
        dashes = {"stroke_width": UNITS, "stroke_dasharray": f"{3 * UNITS} {2 * UNITS}"}
        marks.append(shapes.element("path", d=view.ties, stroke=INK, **dashes))
    marks += map(_label, view.labels[:_MOST_LABELS])
    place = f"translate({middle[0]} {middle[1]}) scale({1 / UNITS})"
    return shapes.element("g", *marks, transform=place, fill="none", font_weight="bold")


def _strokes(layer: Layer, kind: StructureKind, width: float) -> Iterator[Markup]:
    if not layer.path:
        return
    if layer.role == "reference" and kind != "cluster":
        width *= 2.1
    elif kind == "backbone":  # a pale edge shows which of two strands is in front
        width = max(width, _THINNEST_MOVED) if layer.role == "moved" else width
        edge = {"stroke": "#fff", "stroke_opacity": 0.7, "stroke_width": 1.6 * width}
        yield shapes.element("path", d=layer.path, **edge)
    pen = {"stroke": _colour(layer), "stroke_width": width, "stroke_linecap": "round"}
    yield shapes.element("path", d=layer.path, **pen)


def _atoms(layer: Layer, kind: StructureKind, radius: float) -> Iterator[Markup]:
    is_under = layer.role == "reference"
    size = radius * (1 if not is_under else 1.5 if kind == "cluster" else 1.15)
    paint = {"fill": _colour(layer), "stroke": "#fff", "stroke_width": 0.75 * UNITS}
    for x, y, label in layer.discs:
        yield shapes.element("circle", cx=x, cy=y, r=size, **paint)
        if label:
            font = radius * (1.15 if label[1:] else 1.4)
            ink = GREY.ink if is_under else "#fff"
            yield shapes.text(label, x, y + 0.35 * font, "middle", fill=ink, font_size=font)


def _label(disc: Disc) -> Markup:
    outline = {"stroke": "#fff", "stroke_width": 3 * UNITS, "paint_order": "stroke"}
    font = {"fill": INK, "font_size": 10 * UNITS, "stroke_linejoin": "round"}
    return shapes.text(disc.label[:6], disc.x, disc.y - 4 * UNITS, "middle", **font, **outline)


def _colour(layer: Layer) -> str:
    """What is farther away is paler, but what moved must catch the eye even there."""
    least = 0.75 if layer.role == "moved" else 0.45
    strength = least + (1 - least) * layer.nearness
    channels = bytes.fromhex(STRUCTURE_COLOURS[layer.role][1:])
    return "#" + bytes(round(255 - (255 - each) * strength) for each in channels).hex()
