"""Finding a text table's header and delimiter among titles, comments and a program's messages.

A wrong choice must never give a wrong number. Columns are read by name, so it gives an unknown
column instead, unless rows of the table were passed over; `_check_above` refuses that.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchwarden.tables.builder import TableError
from benchwarden.tables.formats.header_candidates import (
    KEY_NAMES,
    ROWS_TRIED,
    Header,
    header_candidates,
)
from benchwarden.tables.formats.lines import EXPLICIT, TableLine, cells_of, split
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.numbers import is_missing, is_number

_NAME = re.compile(r"[^\W\d][\w ()/\[\]%-]*")


class _Evidence(NamedTuple):
    """The evidence for a header, strongest first. In a tie, the first in the file wins."""

    is_no_title: bool
    has_data: bool
    has_rows: bool
    is_no_sentence: bool
    is_whole: bool
    is_no_preamble: bool
    is_sure: bool


def find_header(lines: Sequence[TableLine], source: str) -> Header:
    # A header holds the cells of ten rows, so only the best is kept and the others are read again.
    found: list[int] = []
    best: tuple[_Evidence, Header] | None = None
    for index in range(min(len(lines), MAX_LINES_ABOVE + 1)):
        if header := _header_at(lines, index):
            found.append(index)
            evidence = _evidence(header, lines)
            if not best or evidence > best[0]:
                best = evidence, header
            if all(evidence):
                break
    if not best:
        problem = "there is no header. Name the columns in the line above the first row."
        raise TableError(problem + search_limit_note(lines), source, lines[0].number)
    header = best[1]
    above = (_header_at(lines, index) for index in found if index < header.index)
    _check_above(header, filter(None, above), lines, source)
    return header


def search_limit_note(lines: Sequence[TableLine]) -> str:
    """What to add to an error, if the real header may lie beyond the lines that were tried."""
    note = f" At most {MAX_LINES_ABOVE:,} lines of other text may stand above a header."
    return note if len(lines) > MAX_LINES_ABOVE + 1 else ""


def _header_at(lines: Sequence[TableLine], index: int) -> Header | None:
    return max(header_candidates(lines, index), key=_fit, default=None)


def _fit(header: Header) -> tuple[int, int]:
    numbers = sum(map(is_number, header.rows[0])) if header.rows else 0
    return len(header.rows), numbers


def _evidence(header: Header, lines: Sequence[TableLine]) -> _Evidence:
    below = min(ROWS_TRIED, len(lines) - header.index - 1)
    return _Evidence(
        is_no_title=not _is_title(header, lines),
        has_data=header.has_numbers or (header.is_keyed and bool(header.rows)),
        has_rows=bool(header.rows),
        is_no_sentence=not header.is_sentence,
        is_whole=len(header.names) > 1 or len(header.rows) == below,
        is_no_preamble=not _is_preamble(header, lines),
        is_sure=header.delimiter in EXPLICIT or len(header.rows) > 1,
    )


def _is_title(header: Header, lines: Sequence[TableLine]) -> bool:
    """Whether the line is a title or comment that happens to be as wide as the header below."""
    line = lines[header.index]
    if not header.rows:
        return line.is_comment
    if header.is_keyed:
        return False
    first, *rest = header.rows
    following = lines[header.index + 1]
    if line.is_comment and following.is_comment:
        others = (other.names for other in header_candidates(lines, header.index + 1) if other.rows)
        if any(all(map(_is_name, names)) for names in others):
            return True
    if not rest or tuple(first) == header.names or not all(map(_is_name, first)):
        return False
    if line.is_comment or first[0].lower() in KEY_NAMES:
        return True
    # In a lone column of names, a few may be all digits.
    if all(map(is_number, rest[0])) and (len(first) > 1 or not rest[0][0].isalnum()):
        return True
    return following.number > line.number + 1 and header.has_numbers


def _is_name(cell: str) -> bool:
    return _NAME.fullmatch(cell) is not None and not is_number(cell) and not is_missing(cell)


def _is_preamble(header: Header, lines: Sequence[TableLine]) -> bool:
    """Whether a wider table follows, as it does after a spreadsheet's 'Date;2026-01-31'."""
    after = header.index + 1 + len(header.rows)
    if header.delimiter not in EXPLICIT or after >= len(lines):
        return False
    cells = split(lines[after].text, header.delimiter) or []
    return sum(map(_is_name, cells)) > len(header.names) and not any(map(is_number, cells))


def _check_above(
    header: Header, others: Iterable[Header], lines: Sequence[TableLine], source: str
) -> None:
    """Refuse to pass over lines that may be rows of this table."""
    suspects = [
        other.index
        for other in others
        if not lines[other.index].is_comment and _are_related(other, header)
    ]
    for index, line in enumerate(lines[: header.index]):
        cells = cells_of(line.text, header.delimiter, len(header.names)) or []
        if len(cells) == len(header.names) and all(map(is_number, cells)):
            suspects.append(index)
    if suspects:
        raise TableError(
            f"rows stand above the header of line {lines[header.index].number}, or there are two "
            "tables. Write one table, with its header first.",
            source,
            lines[min(suspects)].number,
        )


def _are_related(earlier: Header, header: Header) -> bool:
    if sorted(earlier.names) == sorted(header.names):
        return True
    shares_a_name = any(set(earlier.names).intersection(header.names))
    return shares_a_name and earlier.has_numbers and not earlier.is_sentence
