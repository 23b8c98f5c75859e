"""Finding a text table's header and delimiter among titles, comments and a program's messages.

A wrong choice must never give a wrong number. Columns are read by name, so it gives an unknown
column instead, unless rows of the table were passed over; `_check_above` refuses that.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from benchwarden.tables.builder import Names, TableError
from benchwarden.tables.formats.lines import (
    EXPLICIT,
    SPACES,
    WHOLE_LINE,
    WIDE_SPACES,
    TableLine,
    cells_of,
    split,
    word_ends,
)
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.numbers import is_missing, is_number

ROWS_TRIED = 10
KEY_NAMES = {"target", "variant", "name", "id", "label", "tag", "description", "decoy", "pdb"}

_HASH = re.compile(r"^\s*#+(?>! FIELDS)?+(?![,;\t])")
_QUOTED_NAMES = re.compile(r'"[^"]++"(?>[ \t,;]"[^"]++")*+')
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_SENTENCE = re.compile(
    r"^\W*[A-Za-z]{2,}ing [a-z]|^[A-Z][a-z]+,? [a-z]+\b(?!_)|^\w+ing\W*$|[.!:]$|: |\.\.\.|=|^\["
)
_NAME = re.compile(r"[^\W\d][\w ()/\[\]%-]*")


@dataclass(frozen=True)
class Header:
    index: int  # among the lines given
    delimiter: str
    names: Names
    rows: list[list[str]]  # the first rows below it, as long as they have its width
    is_sentence: bool

    @property
    def is_keyed(self) -> bool:
        return self.names[0].lower() in KEY_NAMES

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, set().union(*self.rows)))


def header_candidates(lines: Sequence[TableLine], index: int) -> Iterator[Header]:
    line = lines[index]
    text = _HASH.sub("", line.text)
    if text.lstrip()[:1].isdigit() and is_number(
        re.split(r"[\s,;|]", text.lstrip(), maxsplit=1)[0]
    ):
        return
    below = [each for each in lines[index + 1 : index + 5 * ROWS_TRIED] if not each.is_comment]
    delimiters = [each for each in EXPLICIT if each in text.strip(" ")]
    for delimiter in (*delimiters, SPACES, WIDE_SPACES):
        names = _names(text, delimiter, below[0].text if below else "")
        if delimiter == SPACES and len(names) == 1:
            delimiter = WHOLE_LINE
        if not names or (delimiter == WIDE_SPACES and len(names) == 1):
            continue
        if delimiter == WHOLE_LINE and delimiters:
            continue
        rows = _rows(below[:ROWS_TRIED], delimiter, names)
        if _can_be_header(names, rows, delimiter):
            is_sentence = names[0].lower() not in KEY_NAMES and _is_sentence(text, names, delimiter)
            yield Header(index, delimiter, names, rows, is_sentence)


def header_names(line: str, delimiter: str) -> Names:
    return _names(_HASH.sub("", line), delimiter, "")


def _names(text: str, delimiter: str, first_row: str) -> Names:
    names = split(text, delimiter) or []
    if _is_from_r(text, len(names), first_row, delimiter):
        return ("", *names)
    while names and not names[-1]:
        names.pop()
    if delimiter in (SPACES, "\t"):
        names = [name.removeprefix("#") or name for name in names]
    if delimiter != SPACES:
        return tuple(names)
    joined: list[str] = []
    for name in names:
        if joined and _UNIT.fullmatch(name):
            joined[-1] += f" {name}"
        elif name != "#":
            joined.append(name)
    return ("", *joined) if _has_index(text, len(joined), first_row) else tuple(joined)


def _is_from_r(header: str, names: int, row: str, delimiter: str) -> bool:
    """R quotes every name of a column or a row, and has no name for the column of row names."""
    if not (row.startswith('"') and _QUOTED_NAMES.fullmatch(header)):
        return False
    # Other programs quote every cell, and may end a row with a delimiter.
    cells = split(row, delimiter) or []
    if names == 1 and _QUOTED_NAMES.fullmatch(row) and not row.startswith('"1"'):
        return False  # a title above the header
    return len(cells) == names + 1 and (bool(cells[-1]) or row.endswith('""'))


def _has_index(header: str, names: int, row: str) -> bool:
    """pandas prints a first column without a name."""
    cells = row.split()
    if len(cells) != names + 1:
        return False
    over_nothing = row.startswith(cells[0]) and header[: len(cells[0]) + 1].isspace()
    return over_nothing and word_ends(header) == word_ends(row)[1:]


def _rows(lines: Sequence[TableLine], delimiter: str, names: Names) -> list[list[str]]:
    width = len(names)
    rows = (cells_of(line.text, delimiter, width) or [] for line in lines)
    if delimiter == WHOLE_LINE and names[0].lower() != "target":  # or any title would fit
        rows = (
            row if is_number(row[0]) or not re.search(r"[\s,;]", row[0]) else [] for row in rows
        )
    return list(takewhile(lambda row: len(row) == width, rows))


def _can_be_header(names: Names, rows: list[list[str]], delimiter: str) -> bool:
    words = [bool(name) and not is_number(name) for name in names]
    if not any(map(is_number, names)):
        return any(words)
    # A name may be a number (a year, a dose) if another name stands above numbers.
    return (
        delimiter in EXPLICIT
        and bool(rows)
        and any(
            word and not is_missing(name) and is_number(cell)
            for word, name, cell in zip(words, names, rows[0], strict=True)
        )
    )


def _is_sentence(text: str, names: Names, delimiter: str) -> bool:
    if delimiter in EXPLICIT:
        return any(": " in name or name.endswith(("...", ":")) for name in names) or (
            ", " in text and _SENTENCE.search(text.strip()) is not None
        )
    return _SENTENCE.search(text.strip()) is not None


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
