"""Text tables: CSV and its relatives, and columns aligned with spaces."""

import re
from collections.abc import Iterable
from itertools import chain, islice

from benchwarden.tables.builder import Builder, Names, TableError, cell_count_error
from benchwarden.tables.column_units import with_unit
from benchwarden.tables.formats.header import ROWS_TRIED, Header, find_header, search_limit_note
from benchwarden.tables.formats.lines import (
    EXPLICIT,
    SPACES,
    WIDE_SPACES,
    TableLine,
    cells_of,
    content_lines,
    split,
)
from benchwarden.tables.formats.trailing_lines import SUMMARY, check_rows, is_message
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.numbers import is_missing, is_number
from benchwarden.tables.options import ReadOptions
from benchwarden.tables.spreadsheets import unescape_formula
from benchwarden.tables.table import SAMPLE_KEYS, Table
from benchwarden.tables.unit_names import leading_unit, stated_unit

_UNITS = re.compile(r"\(.*\)|\[.*\]|")
_NUMBERED = re.compile(r"#[0-9]+[,;]")
_ROW_OR_COMMENT = (
    "is this a row or a comment? For a row, say `read: {comments: false}`. "
    "For a comment, say `read: {comments: true}`."
)


def read_delimited(text: str, source: str, options: ReadOptions, first_line: int = 1) -> Table:
    lines = content_lines(text, source, first_line, options.comments is not False)
    start = list(islice(lines, MAX_LINES_ABOVE + 1 + ROWS_TRIED))
    if not start:
        raise TableError("the table is empty. It needs a header and at least one row.", source)
    header = find_header(start, source)
    if header.index == len(start) - 1:
        raise TableError(
            f"the table has no rows below '{start[-1].text.strip():.60}'. "
            "It needs a line of names and at least one line of values.",
            source,
            start[-1].number,
        )
    try:
        table = _read_rows(chain(start[header.index + 1 :], lines), header, source, options)
    except TableError as error:
        if (error.line or 0) > MAX_LINES_ABOVE:
            error.problem += search_limit_note(start)
        raise
    check_rows(table, header, text[-1].isspace())
    if options.row_names is None:
        _check_row_names(table, header, start, source)
    _check_blocks(table)
    return table


def check_comment(line: TableLine, delimiter: str, row: list[str], source: str) -> None:
    """Refuse a comment that may be a row whose name starts with #, such as `# contigs`."""
    cells = split(line.text, WIDE_SPACES if delimiter == SPACES else delimiter) or []
    if len(cells) == len(row) and _NUMBERED.match(line.text):
        raise TableError(_ROW_OR_COMMENT, source, line.number)
    if len(cells) != len(row) or is_number(row[0]) or SUMMARY.fullmatch(cells[0].lstrip("# ")):
        return
    numbers = list(map(is_number, row))
    if any(numbers) and all(is_number(cells[at]) for at, each in enumerate(numbers) if each):
        raise TableError(_ROW_OR_COMMENT, source, line.number)


def _check_row_names(table: Table, header: Header, lines: list[TableLine], source: str) -> None:
    """Rows with one more cell than the header, and an empty one last, can be read in two ways."""
    rows = [each for each in lines[header.index + 1 :] if not each.is_comment][: len(table)]
    heading = split(lines[header.index].text, header.delimiter) or []
    if header.delimiter not in EXPLICIT or len(heading) != len(table.names) or not table.names[0]:
        return
    if all(len(split(each.text, header.delimiter) or []) == len(heading) + 1 for each in rows):
        first = table.column(0)
        is_measured = any(is_number(cell) and not cell.isdecimal() for cell in first)
        is_named = header.is_keyed or table.names[0].lower() in SAMPLE_KEYS
        is_named = is_named and [is_number(cell) for cell in table.row(0)[:2]] == [False, True]
        if len(set(first)) == len(first) and "0" not in first and not (is_measured or is_named):
            raise TableError(
                "each row has one more cell than the header, and the last is empty. If the first "
                "is the row's name, as R writes it, say `read: {row_names: true}`. If the rows "
                "only end with a delimiter, say `read: {row_names: false}`.",
                source,
                table.line(0),
            )


def _check_blocks(table: Table) -> None:
    """Refuse blocks of numbered rows, each below a line with its size, which is no row."""
    if len(table.names) < 2 or not (size := table.row(0)[1]).isdecimal() or len(size) > 7:
        return
    if 1 < (rows := int(size)) < len(table):
        numbers, sizes = table.column(0), table.column(1)
        starts = range(0, len(table), rows + 1)
        counted = [str(number) for number in range(1, rows + 1)]
        is_blocks = all(
            sizes[at] == size and numbers[at + 1 : at + 1 + rows] == counted for at in starts
        )
        if is_blocks and any(numbers[at] != "0" for at in starts):
            raise TableError(
                f"this is no row, but the start of a block of {rows} rows. If it is a row after "
                "all, say which line is the header, as in `read: {header: 1}`.",
                table.source,
                table.line(0),
            )


def _read_rows(
    lines: Iterable[TableLine], header: Header, source: str, options: ReadOptions
) -> Table:
    builder = Builder(source)
    names, delimiter, width = header.names, header.delimiter, len(header.names)
    known = set(names)
    is_ours = names[: len(SAMPLE_KEYS)] == SAMPLE_KEYS
    units: dict[str, str] = {}
    message: TableError | None = None  # raised if the table goes on below it
    for number, line, is_comment in lines:
        cells = cells_of(line.lstrip("# ") if is_comment else line, delimiter, width)
        if cells and cells[0] in known and sorted(cells) == sorted(names):
            names = tuple(cells)  # files joined with `cat`, perhaps in another order
        elif is_comment:
            if options.comments is None and header.rows:
                check_comment(TableLine(number, line, True), delimiter, header.rows[0], source)
            if cells and _is_comment_of_units(cells, width):
                note_units(units, names, cells)
        elif cells is None:
            problem = 'a quote is not closed. Close it, and write "" for a quote inside a cell.'
            raise TableError(problem, source, number)
        elif _may_be_message(cells) and builder and is_message(line, cells, header):
            message = message or _interruption(len(cells), width, source, number)
        elif message:
            raise message
        elif builder or not is_units(cells):
            builder.add(*(_unescaped(names, cells) if is_ours else (names, cells)), number)
        else:
            note_units(units, names, cells)
    table = Table(source, *builder.finish(), usual_mark="," if delimiter == ";" else None)
    table.units = units
    return table


def note_units(units: dict[str, str], names: Names, cells: list[str]) -> None:
    """Record a row of units. If cells are missing, every column gets all of its units."""
    own = list(map(stated_unit, cells))
    if len(own) != len(names):
        own = ["+".join(own)] * len(names)
    for name, unit in zip(names, own, strict=True):
        with_unit(units, name, unit)


def _is_comment_of_units(cells: list[str], width: int) -> bool:
    fits = all(_UNITS.fullmatch(cell) or cell == "-" or leading_unit(cell) for cell in cells)
    return fits and len(cells) == width and any(map(leading_unit, cells))


def _unescaped(names: Names, cells: list[str]) -> tuple[Names, list[str]]:
    return tuple(map(unescape_formula, names)), list(map(unescape_formula, cells))


def _may_be_message(cells: list[str]) -> bool:
    """A cheap check that rules out nearly every row of a large table."""
    return len(cells) == 1 or not cells[0][-1:].isdigit() or " " in cells[0]


def is_units(cells: list[str]) -> bool:
    return (
        all(map(_UNITS.fullmatch, cells))
        and not all(map(is_missing, cells))
        and not any(is_number(cell[1:-1]) or "," in cell for cell in cells)
    )


def _interruption(cells: int, width: int, source: str, line: int) -> TableError:
    if cells != width:
        return cell_count_error(cells, width, source, line)
    return TableError("a message interrupts the table. Print it to standard error.", source, line)
