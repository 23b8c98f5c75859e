"""A metric's changes with their intervals as a figure of its own: a forest plot."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from benchwarden.report.html.forest_plots import Bar, Forest, in_percent
from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.axes import TICK_SIZE, room_across, round_ticks
from benchwarden.report.html.plots.drawings import Body, Caption, Drawing, drawing
from benchwarden.report.styles import GREY, RULE
from benchwarden.words import counted

MAX_BARS = 40
_ROW, _HEADER, _AXIS = 19, 22, 38
_PLOT_WIDTH, _NAME_WIDTH, _GAP = 260, 220, 16
_SMALLEST_EXTENT, _LARGEST_EXTENT = 1e-300, 1e300


def forest_drawing(forest: Forest, sides: tuple[str, str], source: str) -> Drawing:
    bars = forest.bars[:MAX_BARS]
    before, after = (side.lower() for side in sides)
    key = [
        ("interval", f"{after} minus {before}, with its 95% interval"),
        ("diagonal", "no change"),
    ]
    key += [("tolerance", "the loss that is tolerated")] * any(bar.tolerance for bar in bars)
    notes = ["n is the number of samples on each side. A finding allows for the number of tests."]
    if rest := len(forest.bars) - len(bars) + forest.left_out:
        notes.append(f"Left out: {counted(rest, 'more row')}.")
    if forest.identical:
        notes.append(f"Not shown: {counted(forest.identical, 'identical value')}.")
    caption = Caption(forest.metric, f"Change from {before} to {after}", source, key, notes)
    return drawing(caption, _body(forest, bars, sides))


def _body(forest: Forest, bars: Sequence[Bar], sides: tuple[str, str]) -> Body:
    rows = [bar.row for bar in bars]
    marks: list[Markup] = []
    x = 10.0

    def column(heading: str, texts: list[str], anchor: str, colours: Sequence[str] = ()) -> None:
        nonlocal x
        width = max(map(shapes.width_of, [heading, *texts]))
        at = x + width if anchor == "end" else x
        marks.append(shapes.text(heading, at, _HEADER - 8, anchor, fill=GREY.ink))
        for number, words in enumerate(texts):
            colour = {"fill": colours[number]} if colours else {}
            marks.append(shapes.text(words, at, _middle(number) + 4, anchor, **colour))
        x += width + _GAP

    column("Target", [shapes.shortened(row.target, _NAME_WIDTH) for row in rows], "start")
    column("n", [f"{row.change.samples:,}" if row.change.samples else "" for row in rows], "end")
    column(sides[0], [row.base for row in rows], "end")
    column(sides[1], [row.head for row in rows], "end")
    marks += _plot(forest, bars, x)
    x += _PLOT_WIDTH + _GAP
    column("Change (95% interval)", [row.with_interval for row in rows], "start")
    inks = [row.style.colour.ink for row in rows]
    column("Finding", [row.style.text for row in rows], "start", inks)
    marks.append(shapes.line([(10, _HEADER - 2), (x - _GAP, _HEADER - 2)], stroke=RULE))
    return Body(marks, round(x), _HEADER + _ROW * len(rows) + _AXIS)


def _middle(row: int) -> float:
    return _HEADER + (row + 0.5) * _ROW


def _plot(forest: Forest, bars: Sequence[Bar], left: float) -> Iterator[Markup]:
    def across(percent: float) -> float:
        return left + percent / 100 * _PLOT_WIDTH

    floor = _HEADER + _ROW * len(bars)
    yield shapes.line(
        [(across(50), _HEADER - 2), (across(50), floor)], **shapes.STROKES["diagonal"]
    )
    for number, bar in enumerate(bars):
        y, ink = _middle(number), bar.row.style.colour.ink
        for x in map(across, bar.tolerance):
            yield shapes.line([(x, y - _ROW / 2), (x, y + _ROW / 2)], **shapes.STROKES["tolerance"])
        if bar.interval:
            yield shapes.line(
                [(across(end), y) for end in bar.interval], stroke=ink, stroke_width=2
            )
        if bar.point is not None:
            yield shapes.dots([(across(bar.point), y)], ink, 7)
    yield shapes.line([(across(0), floor), (across(100), floor)], stroke=RULE)
    extent, ticks = float(forest.extent or 0), [(0.0, "0")]
    if _SMALLEST_EXTENT < extent < _LARGEST_EXTENT:
        ticks = round_ticks((-1.001 * extent, 1.001 * extent), 0.9 * _PLOT_WIDTH, room_across)
    for at, label in ticks:
        x = across(in_percent(at, extent or 1.0))
        yield shapes.line([(x, floor), (x, floor + 4)], stroke=RULE)
        yield shapes.text(label, x, floor + 15, "middle", font_size=TICK_SIZE)
    fall, rise = forest.directions
    if fall:
        yield shapes.text(f"← {fall}", across(0), floor + 30, fill=GREY.ink)
        yield shapes.text(f"{rise} →", across(100), floor + 30, "end", fill=GREY.ink)
    label = shapes.shortened(f"change in {forest.metric}", _PLOT_WIDTH - 110)
    yield shapes.text(label, across(50), floor + 30, "middle")
