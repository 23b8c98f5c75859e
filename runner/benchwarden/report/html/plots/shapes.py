"""SVG elements, with users' text escaped, and the room that a text takes. Sizes are pixels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from benchwarden.report.styles import INK, LINE_COLOURS, RULE, STRUCTURE_COLOURS
from benchwarden.words import legible, without_addresses

FONT_SIZE = 11
LONGEST_TEXT = 300

# A parameter's line is wide and pale, so that a cutoff at the same place leaves it visible.
STROKES: dict[str, dict[str, object]] = {
    "parameter": {"stroke": LINE_COLOURS["parameter"], "stroke_width": 3},
    "cutoff": {"stroke": LINE_COLOURS["cutoff"], "stroke_width": 1.4, "stroke_dasharray": "5 3"},
    "value": {"stroke": LINE_COLOURS["value"], "stroke_width": 1.4},
    "diagonal": {"stroke": RULE},
    "tolerance": {"stroke": INK, "stroke_dasharray": "3 2"},
    "tie": {"stroke": INK, "stroke_dasharray": "3 2"},
    **{
        role: {"stroke": colour, "stroke_width": 6 if role == "reference" else 3}
        for role, colour in STRUCTURE_COLOURS.items()
    },
}
"""The attributes of each kind of line, in a plot and in its key."""

_LAYERS = 16
_LETTER_WIDTHS = {
    **dict.fromkeys(" !'(),-./:;I[]fijlrt|·", 0.31),
    **dict.fromkeys("ABCDEFGHKNOPQRSUVXYZw", 0.74),
    **dict.fromkeys("%@MWm…", 0.95),
}
"""In Helvetica, as parts of the font's size, and a little generous. Most others have 0.58."""

Spot = tuple[float, float]


def element(tag: str, *content: str, **attributes: object) -> Markup:
    """Content that is not `Markup` is escaped. A `_` in an attribute's name stands for `-`."""
    pairs = "".join(
        f' {name.replace("_", "-")}="{escape(_short(value))}"' for name, value in attributes.items()
    )
    return Markup(f"<{tag}{pairs}>{''.join(map(escape, content))}</{tag}>")


def _short(value: object) -> object:
    return f"{round(value, 2):g}" if isinstance(value, float) else value


def text(words: str, x: float, y: float, anchor: str = "start", **attributes: object) -> Markup:
    return element("text", plain(words), x=x, y=y, text_anchor=anchor, **attributes)


def line(spots: Iterable[Spot], **attributes: object) -> Markup:
    path = "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in spots)
    return element("path", d=path, **{"fill": "none", "stroke_linejoin": "round"} | attributes)


def dots(spots: Sequence[Spot], colour: str, size: float, opacity: float = 1.0) -> Markup:
    """A dot is a very short line, which takes a third of a circle's bytes.

    The dots of one path do not darken each other, so a crowd is spread over several.
    """
    layers = (
        element("path", d="".join(f"M{x:.1f} {y:.1f}h.01" for x, y in spots[start::_LAYERS]))
        for start in range(min(len(spots), _LAYERS))
    )
    pen = {"stroke_width": size, "stroke_opacity": opacity, "stroke_linecap": "round"}
    return element("g", *layers, stroke=colour, **pen)


def ring(x: float, y: float, radius: float = 4.0) -> Markup:
    return element("circle", cx=x, cy=y, r=radius, fill="none", stroke=INK, stroke_width=1.2)


def triangles(spots: Iterable[Spot], colour: str) -> Markup:
    path = "".join(f"M{x:.1f} {y - 3.5:.1f}l3.5 6.5h-7z" for x, y in spots)
    return element("path", d=path, fill=colour, fill_opacity=0.7)


def plain(words: str) -> str:
    """The text on one line, without what XML forbids and without mail addresses."""
    return " ".join(without_addresses(legible(words)).split())


def width_of(words: str, size: float = FONT_SIZE) -> float:
    """An estimate, since the viewer chooses the font."""
    return size * sum(map(_letter_width, words))


def _letter_width(letter: str) -> float:
    return _LETTER_WIDTHS.get(letter, 1.0 if unicodedata.east_asian_width(letter) == "W" else 0.58)


def shortened(words: str, room: float, size: float = FONT_SIZE) -> str:
    """The text, without its middle if it is too wide. Names often differ only at their end."""
    words = plain(words)
    shown, half = words, min(len(words), LONGEST_TEXT) // 2
    while width_of(shown, size) > room and half > 1:
        half -= 1
        shown = f"{words[:half]}…{words[-half:]}"
    return shown


def wrapped(words: str, room: float, size: float = FONT_SIZE) -> list[str]:
    lines: list[str] = []
    for word in re.findall(r"\S+", plain(words)[:LONGEST_TEXT]):
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, room, size))
    return lines
