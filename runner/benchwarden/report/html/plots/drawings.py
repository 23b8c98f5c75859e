"""A figure that stands alone: its marks between a title and a key. Page and file share its SVG."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from markupsafe import Markup

from benchwarden.report.html.images import data_uri
from benchwarden.report.html.plots import shapes
from benchwarden.report.styles import BASE, EARLIER, GREY, INK, LINE_COLOURS, POINTS, StatusStyle
from benchwarden.result.model import Result

_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_MARGIN, _LINE = 10, 14
_TITLE_SIZE, _KEY_SIZE, _SOURCE_SIZE = 13, 10.5, 9
_BOLD = 1.1
"""Bold text is about so much wider."""
_MARK_WIDTH = 20
_MOST_KEYS = 20
_DOTS = {"points": POINTS, "earlier": EARLIER, "base": BASE}
_LONGEST_NAME_PART = 40

Key = Sequence[tuple[str | StatusStyle, str]]
"""Each kind of mark with what it means. A mark is a role, or the dot of a status."""


class Body(NamedTuple):
    """The marks of a figure, with the room that they take in pixels."""

    marks: Iterable[Markup]
    width: float
    height: float


class Caption(NamedTuple):
    title: str
    """What the figure is of, such as a target and a side."""
    subtitle: str
    """What it shows of that."""
    source: str
    key: Key = ()
    notes: Sequence[str] = ()
    value: str = ""
    """The number that the figure illustrates."""


@dataclass(frozen=True)
class Drawing:
    caption: Caption
    svg: str

    @cached_property
    def uri(self) -> str:
        return data_uri(self.svg.encode())

    @property
    def description(self) -> str:
        """The key and the notes, for those who cannot see them."""
        return "; ".join([*(label for _, label in self.caption.key), *self.caption.notes])


def source_of(result: Result) -> str:
    """'docking/vina · commit 1a2b3c4 · base 5d6e7f8'."""
    run = result.run
    parts = [result.test]
    if run.head and not result.bisection:
        parts.append(f"commit {run.head[:7]}{' with local changes' * run.dirty}")
    if ends := result.bisection and result.bisection.commits:
        parts.append(f"good end {ends[0].sha[:7]} · bad end {ends[-1].sha[:7]}")
    elif run.base:
        parts.append(f"base {run.base[:7]}")
    parts.append("debug run" * run.debug)
    return " · ".join(filter(None, parts))


def drawing(caption: Caption, body: Body) -> Drawing:
    room = body.width - 2 * _MARGIN
    titles = shapes.wrapped(caption.title, room, _TITLE_SIZE * _BOLD)
    used = shapes.width_of(titles[-1] if titles else "", _TITLE_SIZE * _BOLD)
    is_value_beside = used + shapes.width_of(f"  {caption.value}") <= room
    notes = caption.notes if is_value_beside else [caption.value, *caption.notes]

    sheet = _Sheet(room)
    sheet.write(caption.title, _TITLE_SIZE, bold=True)
    if caption.value and is_value_beside:
        sheet.marks.append(shapes.text(caption.value, _MARGIN + room, sheet.y, "end"))
    sheet.write(caption.subtitle, shapes.FONT_SIZE, GREY.ink)
    sheet.marks.append(shapes.element("g", *body.marks, transform=f"translate(0 {sheet.y + 6})"))
    sheet.y += 6 + body.height
    sheet.write_key(caption.key[:_MOST_KEYS])
    for note in notes:
        sheet.write(note, _KEY_SIZE, GREY.ink)
    sheet.write(caption.source, _SOURCE_SIZE, GREY.ink)

    size = {"width": body.width, "height": sheet.y + 8}
    svg = shapes.element(
        "svg",
        shapes.element("title", shapes.plain(f"{caption.title}: {caption.subtitle}")),
        shapes.element("rect", **size, fill="#fff"),
        *sheet.marks,
        xmlns="http://www.w3.org/2000/svg",
        **size,
        viewBox=f"0 0 {body.width} {sheet.y + 8}",
        font_family=_FONT,
        font_size=shapes.FONT_SIZE,
        fill=INK,
    )
    return Drawing(caption, f"{svg}\n")


class _Sheet:
    """Lines of text, from the top down. `y` is the baseline of the last."""

    def __init__(self, room: float):
        self.marks: list[Markup] = []
        self.y: float = 4
        self._room = room

    def write(self, words: str, size: float, colour: str = INK, bold: bool = False) -> None:
        font = {"font_size": size, "fill": colour} | ({"font_weight": "bold"} if bold else {})
        for line in shapes.wrapped(words, self._room, size * _BOLD if bold else size):
            self.y += _LINE
            self.marks.append(shapes.text(line, _MARGIN, self.y, "start", **font))

    def write_key(self, key: Key) -> None:
        """Entries share a line where they fit, and a long one wraps."""
        x = self._room
        for role, label in key:
            lines = shapes.wrapped(label, self._room - _MARK_WIDTH, _KEY_SIZE)
            width = _MARK_WIDTH + shapes.width_of(" ".join(lines), _KEY_SIZE)
            if x + width > self._room:
                x, self.y = 0, self.y + _LINE
            self.marks.append(_key_mark(role, _MARGIN + x + 8, self.y - 3.5))
            for number, line in enumerate(lines):
                self.y += _LINE * bool(number)
                left = _MARGIN + x + _MARK_WIDTH
                self.marks.append(shapes.text(line, left, self.y, font_size=_KEY_SIZE))
            x += width + 8


def _key_mark(role: str | StatusStyle, x: float, y: float) -> Markup:
    if isinstance(role, StatusStyle):
        symbol = shapes.text(role.symbol, x, y + 3, "middle", fill="#fff", font_size=8.5)
        return shapes.dots([(x, y)], role.colour.ink, 12) + symbol
    if role in _DOTS:
        return shapes.dots([(x, y)], _DOTS[role], 7)
    if role in ("outliers", "base outliers"):
        return shapes.triangles([(x, y)], POINTS if role == "outliers" else BASE)
    if role == "weight":
        return shapes.line(
            [(x, y - 6), (x, y + 6)], stroke=LINE_COLOURS["parameter"], stroke_width=8
        )
    stroke = shapes.line([(x - 8, y), (x + 8, y)], **shapes.STROKES.get(role, {"stroke": INK}))
    return {"best": shapes.ring(x, y), "interval": stroke + shapes.dots([(x, y)], INK, 7)}.get(
        role, stroke
    )


def as_files(drawings: Iterable[Drawing]) -> Iterator[tuple[str, str]]:
    """Each figure's file name and content. The names differ even where case is ignored."""
    taken = set()
    for each in drawings:
        shown = each.caption.subtitle.partition(", ")[0]
        # Two parts never make a name that Windows reserves, such as CON.
        stem = f"{_name_part(each.caption.title)}_{_name_part(shown)}"
        names = (f"{stem}{f'_{number}' * (number > 1)}.svg" for number in count(1))
        name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        yield name, each.svg


def _name_part(words: str) -> str:
    letters = unicodedata.normalize("NFKD", shapes.plain(words)).encode("ascii", "ignore").decode()
    name, half = "-".join(re.findall("[A-Za-z0-9_]+", letters)), _LONGEST_NAME_PART // 2
    return f"{name[:half]}-{name[-half:]}" if name[_LONGEST_NAME_PART + 1 :] else name or "plot"
