"""Finding a text table's header and delimiter among titles, comments and a program's messages.

A wrong choice must never give a wrong number. Columns are read by name, so it gives an unknown
column instead, unless rows of the table were passed over; `_check_above` refuses that.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from benchwarden.tables.lines import (
    EXPLICIT,
    SPACES,
    WHOLE_LINE,
    WIDE_SPACES,
    Line,
    cells_of,
    split,
)
from benchwarden.tables.numbers import is_missing, is_number
from benchwarden.tables.table import Names, TableError

MAX_LINES_ABOVE = 10_000
ROWS_TRIED = 10
KEY_NAMES = {"target", "variant", "name", "id", "label", "tag", "description", "decoy", "pdb"}

_HASH = re.compile(r"^\s*#+(?:! FIELDS)?+(?![,;\t])")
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
    rows: list[list[str]]  # the first that follow it and fit
    is_sentence: bool

    @property
    def has_numbers(self) -> bool:
        return any(is_number(cell) for row in self.rows for cell in row)


def find_header(lines: Sequence[Line], source: str) -> Header:
    found: list[tuple[tuple[bool, ...], Header]] = []
    for index in range(min(len(lines), MAX_LINES_ABOVE)):
        if header := max(_readings(lines, index), key=_fit, default=None):
            found.append((merit := _merit(header, lines), header))
            if all(merit[:-1]) and (merit[-1] or len(header.rows) > 1):
                break
    if not found:
        problem = "there is no header. Name the columns in the line above the first row."
        raise TableError(problem, source, lines[0].number)
    header = max(found, key=lambda each: each[0])[1]
    _check_above(header, [other for _, other in found if other.index < header.index], lines, source)
    return header


def _readings(lines: Sequence[Line], index: int) -> Iterator[Header]:
    """Each way to read a line as a header."""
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
        rows = _rows(below[:ROWS_TRIED], delimiter, len(names))
        if _can_head(names, rows, delimiter):
            is_sentence = names[0].lower() not in KEY_NAMES and _is_sentence(text, names, delimiter)
            yield Header(index, delimiter, names, rows, is_sentence)


def _names(text: str, delimiter: str, first_row: str) -> Names:
    names = split(text, delimiter) or []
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


def _has_index(header: str, names: int, row: str) -> bool:
    """pandas prints, and R writes, a first column without a name."""
    cells = row.split()
    if len(cells) != names + 1:
        return False
    if header.startswith('"'):
        return cells[0] == '"1"'
    over_nothing = row.startswith(cells[0]) and header[: len(cells[0]) + 1].isspace()
    return over_nothing and _ends(header) == _ends(row)[1:]


def _ends(line: str) -> list[int]:
    return [word.end() for word in re.finditer(r"\S+", line)]


def _rows(lines: Sequence[Line], delimiter: str, width: int) -> list[list[str]]:
    rows = (cells_of(line.text, delimiter, width) or [] for line in lines)
    if delimiter == WHOLE_LINE:  # or a title would head any table
        rows = (
            row if is_number(row[0]) or not re.search(r"[\s,;]", row[0]) else [] for row in rows
        )
    return list(takewhile(lambda row: len(row) == width, rows))


def _can_head(names: Names, rows: list[list[str]], delimiter: str) -> bool:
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


def _fit(header: Header) -> tuple[int, int]:
    numbers = sum(map(is_number, header.rows[0])) if header.rows else 0
    return len(header.rows), numbers


def _merit(header: Header, lines: Sequence[Line]) -> tuple[bool, ...]:
    """What speaks for a header, most telling first. Of equals, the first is taken."""
    return (
        not _gives_way(header, lines),
        header.has_numbers,
        bool(header.rows) or header.names[0].lower() in KEY_NAMES,
        not header.is_sentence,
        len(header.names) > 1 or len(header.rows) == min(ROWS_TRIED, len(lines) - header.index - 1),
        not _is_preamble(header, lines),
        header.delimiter in EXPLICIT,
    )


def _gives_way(header: Header, lines: Sequence[Line]) -> bool:
    """Whether the line is a title or comment that happens to be as wide as the header below."""
    line, keyed = lines[header.index], header.names[0].lower() in KEY_NAMES
    if not header.rows:
        return line.is_comment
    first, *rest = header.rows
    following = lines[header.index + 1]
    if line.is_comment and following.is_comment and not keyed:
        names = _names(_HASH.sub("", following.text), header.delimiter, "")
        if len(names) == len(header.names) and all(map(_NAME.fullmatch, names)):
            return True
    if first[0].lower() in KEY_NAMES and not keyed:
        return True
    if keyed or tuple(first) == header.names or not all(_is_name(cell) for cell in first):
        return False
    if line.is_comment or (rest and all(is_number(cell) for row in rest for cell in row)):
        return True
    return following.number > line.number + 1 and header.has_numbers


def _is_name(cell: str) -> bool:
    return _NAME.fullmatch(cell) is not None and not is_number(cell) and not is_missing(cell)


def _is_preamble(header: Header, lines: Sequence[Line]) -> bool:
    """Whether a wider table follows, as it does after a spreadsheet's 'Date;2026-01-31'."""
    after = header.index + 1 + len(header.rows)
    if header.delimiter not in EXPLICIT or after >= len(lines):
        return False
    cells = split(lines[after].text, header.delimiter) or []
    return sum(map(_is_name, cells)) > len(header.names) and not any(map(is_number, cells))


def _check_above(header: Header, others: list[Header], lines: Sequence[Line], source: str) -> None:
    """Refuse to pass over lines that may be rows of this table."""
    names = {name.casefold() for name in header.names if name}
    suspects = [
        other.index
        for other in others
        if not lines[other.index].is_comment
        and (shared := names & {name.casefold() for name in other.names})
        and (shared == names or (other.has_numbers and not other.is_sentence))
        and (other.names == header.names or other.has_numbers)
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
