"""The ways to read one line as a table's header, one for each possible delimiter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from benchwarden.tables.builder import Names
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
from benchwarden.tables.numbers import is_missing, is_number

ROWS_TRIED = 10
KEY_NAMES = {"target", "variant", "name", "id", "label", "tag", "description", "decoy", "pdb"}

_HASH = re.compile(r"^\s*#+(?>! FIELDS)?+(?![,;\t])")
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_SENTENCE = re.compile(
    r"^\W*[A-Za-z]{2,}ing [a-z]|^[A-Z][a-z]+,? [a-z]+\b(?!_)|^\w+ing\W*$|[.!:]$|: |\.\.\.|=|^\["
)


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
