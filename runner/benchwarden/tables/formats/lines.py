"""The lines of a text table, and the ways to split one into cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from benchwarden.tables.builder import TableError
from benchwarden.tables.limits import MAX_TABLE_LINE
from benchwarden.tables.spreadsheets import csv_rows
from benchwarden.tables.text import lines_of

SPACES = " "
WIDE_SPACES = "  "  # for names and cells that hold single spaces
WHOLE_LINE = ""
EXPLICIT = ("\t", ";", "|", ",")

_MOST_LINES_IN_CELL = 100
_EMPTY = re.compile(r"[\s,;|#]*+(?>\"\"[,;\t]++(?:\"\")?[,;\t]*+)*+")
_RULE = re.compile(r"(?=.*(?:[-=_─━═]{3}|\|:?-))[-=_+|:#*\s\u2500-\u257f]+|```\w*")
_LOG = re.compile(r"\s*(?:\[(?:debug|info|note|warn|warning)\]|(?:debug|info|note|warning):)", re.I)
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t]) *"(?>[^"]|"")*+$')
_WORD = re.compile(r'"((?>[^"]|"")*+)"(?!\S)|(\S+)')
_NEXT_LINE = re.compile(r"\n.*")
_GAP = re.compile(r"\s{2,}|\t")


class TableLine(NamedTuple):
    number: int
    text: str
    is_comment: bool


def content_lines(
    text: str, source: str, first: int = 1, has_comments: bool = True
) -> Iterator[TableLine]:
    """Skip empty lines, rules and log messages. A quoted cell may span several lines."""
    if len(text) > MAX_TABLE_LINE:
        for number, line in enumerate(lines_of(text), first):
            check_length(line, source, number)
    end, resume = -1, 0
    for number, line in enumerate(lines_of(text), first):
        start, end = end + 1, end + 1 + len(line)
        if start < resume:
            continue
        if not (line[:1].isdigit() or line[1:2].isdigit()) and _is_filler(line):
            continue
        is_comment = "#" in line and has_comments and _COMMENT.match(line) is not None
        if '"' in line and not is_comment and line.count('"') % 2 and _OPEN_QUOTE.search(line):
            resume = _end_of_quote(text, end)
            check_length(line := text[start:resume], source, number)
        yield TableLine(number, line, is_comment)


def check_length(line: str, source: str, number: int) -> None:
    """Call this before any split, since a line's cells take up to 30 times its memory."""
    if len(line) > MAX_TABLE_LINE:
        problem = f"the line is over the limit of {MAX_TABLE_LINE:,} characters. Write less in it."
        raise TableError(problem, source, number)


def _is_filler(line: str) -> bool:
    return bool(_EMPTY.fullmatch(line) or _RULE.fullmatch(line) or _LOG.match(line))


def _end_of_quote(text: str, first_end: int) -> int:
    """The end of the line that closes the quote, or `first_end` if no line does."""
    for line in islice(_NEXT_LINE.finditer(text, first_end), _MOST_LINES_IN_CELL - 1):
        if text.count('"', *line.span()) % 2:
            return line.end()
    return first_end


def split(line: str, delimiter: str) -> list[str] | None:
    """The line's cells, or None if its quotes do not pair up."""
    if delimiter == SPACES:
        if '"' not in line:
            return line.split()
        return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]
    if delimiter == WIDE_SPACES:
        return _GAP.split(line.strip())
    if delimiter == WHOLE_LINE:
        cell = line.strip()
        quoted = _WORD.fullmatch(cell)
        return [quoted[1].replace('""', '"') if quoted and quoted[1] is not None else cell]
    if delimiter == "|":
        line = line.strip().removeprefix("|").removesuffix("|")
    if '"' not in line:
        return list(map(str.strip, line.split(delimiter)))
    for attempt in (line, re.sub(f'" +(?=[{delimiter}]|$)', '"', line)):
        try:
            return list(map(str.strip, next(csv_rows([attempt], delimiter, typed=True))))
        except csv.Error:
            continue
    return None


def cells_of(line: str, delimiter: str, width: int) -> list[str] | None:
    """Like `split`, but without a trailing comment or empty cells beyond the header's width."""
    cells = split(line, delimiter)
    if cells is None:
        return None
    if delimiter == SPACES and "#" in line:
        words = islice(enumerate(cells), 1, None)  # only a row's name can start its line with #
        marks = (at for at, cell in words if cell == "#" or (at >= width and cell[:1] == "#"))
        return cells[: next(marks, len(cells))]
    return cells[:width] if len(cells) > width and not any(cells[width:]) else cells


def word_ends(line: str) -> list[int]:
    return [word.end() for word in re.finditer(r"\S+", line)]
