"""Text tables whose header or columns are declared, as within a log."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from benchwarden.tables.builder import Builder, Names, TableError, cell_count_error
from benchwarden.tables.formats.delimited import check_comment, is_units, note_units, read_delimited
from benchwarden.tables.formats.header import ROWS_TRIED, Header, header_names
from benchwarden.tables.formats.lines import (
    EXPLICIT,
    SPACES,
    WIDE_SPACES,
    TableLine,
    cells_of,
    check_length,
    content_lines,
    word_ends,
)
from benchwarden.tables.formats.sections import Piece, Section, pieces
from benchwarden.tables.formats.trailing_lines import check_rows
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.numbers import is_missing, is_number
from benchwarden.tables.options import ReadOptions
from benchwarden.tables.patterns import matches
from benchwarden.tables.table import Table

_ANY_DELIMITER = (*EXPLICIT, SPACES, WIDE_SPACES)
_DELIMITERS: dict[str | None, tuple[str, ...]] = {"csv": (",", ";"), "tsv": ("\t",)}
_LONGEST_INTERRUPTION = 20  # lines
_PARAGRAPH = re.compile(r"\A\s*+\S|\n[ \t]*+\n\s*+\S")
_WORDS = re.compile(r"[^\s,;|]+")


class _Layout(NamedTuple):
    names: Names
    delimiter: str
    numeric: list[int]
    """The positions at which the first row has a number."""

    def cells(self, line: TableLine) -> list[str]:
        return cells_of(line.text, self.delimiter, len(self.names)) or []

    def fits(self, cells: list[str]) -> bool:
        if len(cells) != len(self.names):
            return False
        return self.delimiter in EXPLICIT or all(_is_value(cells[at]) for at in self.numeric)


def has_declared_layout(options: ReadOptions) -> bool:
    is_declared = options.header or options.columns or options.row_names
    return bool(is_declared or options.format in _DELIMITERS)


def text_sections(text: str, source: str, options: ReadOptions) -> list[Section]:
    """A table for each line that is a declared header, or else for each paragraph with rows."""
    if isinstance(options.header, str):
        found = matches(options.header, text, source)
        starts = (each.start() + len(each[0]) - len(each[0].lstrip("\n")) for each in found)
        if not (parts := pieces(text, starts, source)):
            raise TableError(f"no line matches the header '{options.header:.80}'.", source)
    elif options.header:
        if options.header > text.count("\n"):
            raise TableError(f"there is nothing below the header, line {options.header}.", source)
        start = next(islice(re.finditer("(?m)^", text), options.header - 1, None)).start()
        parts = [Piece(text[start:], options.header)]
    elif options.table:
        parts = pieces(text, (each.end() - 1 for each in _PARAGRAPH.finditer(text)), source)
        parts = [each for each in parts if any(is_row(line) for _, line in each.lines(source))]
    else:
        parts = [Piece(text, 1)]
    read = _read_piece if has_declared_layout(options) else _read_paragraph
    return [Section(partial(read, each, source, options)) for each in parts]


def is_row(line: str) -> bool:
    """Whether at least half of the line's words are numbers, or all but a label."""
    numbers = [is_number(word) for word in _WORDS.findall(line)]
    return any(numbers) and 2 * sum(numbers) >= len(numbers)


def _read_paragraph(piece: Piece, source: str, options: ReadOptions) -> Table:
    return read_delimited(piece.text, source, options, piece.line)


def _read_piece(piece: Piece, source: str, options: ReadOptions) -> Table:
    body = piece.below_first() if options.header else piece
    has_comments = options.comments is not False
    every = content_lines(body.text, source, body.line, has_comments)
    heading = piece.text.partition("\n")[0] if options.header else ""
    check_length(heading, source, piece.line)
    if not (options.header or options.columns):
        heading = next((line.text for line in every if not line.is_comment), "")
    comments: list[TableLine] = []
    lines = _without_comments(every, comments)
    layout, first, units = _first_row(heading, lines, source, options)
    builder, previous = Builder(source), first
    for line in chain([first], lines):
        if not layout.fits(cells := layout.cells(line)):
            _check_end(line, previous, layout, source)
            if row := _later_row(chain([line], lines), previous, layout, bool(options.header)):
                problem = f"this line interrupts the table, whose rows go on in line {row.number}."
                raise TableError(problem, source, line.number)
            break
        if cells[0] in layout.names and sorted(cells) == sorted(layout.names):
            layout = layout._replace(names=tuple(cells))
        else:
            builder.add(layout.names, cells, line.number)
        previous = line
    for line in comments if options.comments is None else ():
        if line.number <= previous.number + 1:
            check_comment(line, layout.delimiter, layout.cells(first), source)
    table = Table(source, *builder.finish(), usual_mark="," if layout.delimiter == ";" else None)
    table.units = units
    if options.columns:
        _check_first_row(table, layout)
    rows = [table.row(row) for row in range(min(len(table), ROWS_TRIED))]
    ends_here = previous.number == piece.line + piece.text.count("\n")
    check_rows(table, Header(0, layout.delimiter, layout.names, rows, False), not ends_here)
    return table


def _without_comments(lines: Iterator[TableLine], aside: list[TableLine]) -> Iterator[TableLine]:
    for line in lines:
        if not line.is_comment:
            yield line
        elif len(aside) < MAX_LINES_ABOVE:
            aside.append(line)


def _first_row(
    heading: str, lines: Iterator[TableLine], source: str, options: ReadOptions
) -> tuple[_Layout, TableLine, dict[str, str]]:
    """Pass over units and further lines of the header, but over nothing that may be a row."""
    layouts = []
    for delimiter in _DELIMITERS.get(options.format, _ANY_DELIMITER):
        names = options.columns or ("",) * bool(options.row_names) + header_names(
            heading, delimiter
        )
        if len(names) > 1 or (names and (delimiter == SPACES or options.format in _DELIMITERS)):
            layouts.append(_Layout(names, delimiter, []))
    if not layouts:
        raise TableError(
            "the header has no names. Give them with `read: {columns: [...]}`.", source
        )
    units: dict[str, str] = {}
    for line in islice(lines, _LONGEST_INTERRUPTION if heading else MAX_LINES_ABOVE):
        for layout in layouts:
            if len(cells := layout.cells(line)) != len(layout.names):
                continue
            if heading and is_units(cells):
                note_units(units, layout.names, cells)
            elif any(map(_is_value, cells)) or (
                layout.delimiter in EXPLICIT and not options.columns
            ):
                numeric = [at for at, cell in enumerate(cells) if is_number(cell)]
                return layout._replace(numeric=numeric), line, units
        if is_row(line.text):
            layout = max(layouts, key=lambda each: len(each.cells(line)))
            raise cell_count_error(len(layout.cells(line)), len(layout.names), source, line.number)
    width = max(len(each.names) for each in layouts)
    raise TableError(f"the table has no rows: no line has {width} cells with a number.", source)


def _check_end(end: TableLine, last_row: TableLine, layout: _Layout, source: str) -> None:
    """The table ends at a line that is no row, unless it is a damaged one."""
    cells = layout.cells(end)
    has_new_label = bool(cells) and 0 in layout.numeric and not _is_value(cells[0])
    if end.number > last_row.number + 1 or has_new_label:
        return
    if len(cells) == len(layout.names):
        if any(is_number(cells[at]) for at in layout.numeric):
            problem = "this is a row with a word in place of a number, or a message among the rows."
            raise TableError(problem, source, end.number)
    elif is_row(end.text) or (layout.delimiter in EXPLICIT and len(cells) > 1):
        raise cell_count_error(len(cells), len(layout.names), source, end.number)


def _later_row(
    rest: Iterator[TableLine], last_row: TableLine, layout: _Layout, has_header: bool
) -> TableLine | None:
    """A line below the table's end that may be one more of its rows."""
    alignment = word_ends(last_row.text)
    for passed, line in enumerate(rest):
        if len(cells := layout.cells(line)) != len(layout.names):
            continue
        if not any(map(_is_value, cells)):
            is_set_apart = line.number - last_row.number > passed + 1
            if has_header and is_set_apart and sorted(cells) != sorted(layout.names):
                return None  # the header of another table
        elif layout.fits(cells) and any(map(is_number, cells)):
            # Far down in a log, only the same layout is a sign of the same table.
            is_near = passed <= _LONGEST_INTERRUPTION or not has_header
            if is_near or word_ends(line.text) == alignment:
                return line
    return None


def _check_first_row(table: Table, layout: _Layout) -> None:
    """Without a header, a message above the rows may have as many words as they have cells."""
    if len(table) > 1 and layout.delimiter not in EXPLICIT:
        pairs = zip(table.row(0), table.row(1), strict=True)
        if any(is_number(below) and not _is_value(cell) for cell, below in pairs):
            problem = "this has words where the next row has numbers. If it is no row, say"
            fix = f"`header: {table.line(0)}` under `read`."
            raise TableError(f"{problem} {fix}", table.source, table.line(0))


def _is_value(cell: str) -> bool:
    return is_number(cell) or (bool(cell) and is_missing(cell))
