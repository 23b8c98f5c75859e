"""Text tables: CSV and its relatives, and columns aligned with spaces."""

import re
from collections.abc import Iterable
from itertools import chain, islice

from benchwarden.tables.builder import Builder, Names, TableError, cell_count_error
from benchwarden.tables.column_units import with_unit
from benchwarden.tables.formats.header import ROWS_TRIED, Header, find_header, search_limit_note
from benchwarden.tables.formats.lines import TableLine, cells_of, content_lines
from benchwarden.tables.formats.trailing_lines import check_rows, is_message
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.numbers import is_missing, is_number
from benchwarden.tables.spreadsheets import unescape_formula
from benchwarden.tables.table import SAMPLE_KEYS, Table
from benchwarden.tables.unit_names import leading_unit, stated_unit

_UNITS = re.compile(r"\(.*\)|\[.*\]|")
_NUMBERED = re.compile(r"#[0-9]+[,;]")


def read_delimited(text: str, source: str) -> Table:
    lines = content_lines(text, source)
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
        table = _read_rows(chain(start[header.index + 1 :], lines), header, source)
    except TableError as error:
        if (error.line or 0) > MAX_LINES_ABOVE:
            error.problem += search_limit_note(start)
        raise
    check_rows(table, header, text[-1].isspace())
    return table


def _read_rows(lines: Iterable[TableLine], header: Header, source: str) -> Table:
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
            if _NUMBERED.match(line) and len(cells or ()) == width:
                problem = "is this a row or a comment? Quote the cell, or put a space after #."
                raise TableError(problem, source, number)
            if cells and _is_comment_of_units(cells, width):
                _note_units(units, names, cells)
        elif cells is None:
            problem = 'a quote is not closed. Close it, and write "" for a quote inside a cell.'
            raise TableError(problem, source, number)
        elif _may_be_message(cells) and builder and is_message(line, cells, header):
            message = message or _interruption(len(cells), width, source, number)
        elif message:
            raise message
        elif builder or not _is_units(cells):
            builder.add(*(_unescaped(names, cells) if is_ours else (names, cells)), number)
        else:
            _note_units(units, names, cells)
    table = Table(source, *builder.finish(), usual_mark="," if delimiter == ";" else None)
    table.units = units
    return table


def _note_units(units: dict[str, str], names: Names, cells: list[str]) -> None:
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


def _is_units(cells: list[str]) -> bool:
    return (
        all(map(_UNITS.fullmatch, cells))
        and not all(map(is_missing, cells))
        and not any(is_number(cell[1:-1]) or "," in cell for cell in cells)
    )


def _interruption(cells: int, width: int, source: str, line: int) -> TableError:
    if cells != width:
        return cell_count_error(cells, width, source, line)
    return TableError("a message interrupts the table. Print it to standard error.", source, line)
