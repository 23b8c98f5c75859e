"""Rosetta's score files and silent files: only the lines that start with SCORE: count."""

import re
from itertools import pairwise

from benchwarden.tables.builder import Builder, Names, TableError
from benchwarden.tables.formats.lines import check_length, word_ends
from benchwarden.tables.formats.trailing_lines import check_ending
from benchwarden.tables.numbers import is_number
from benchwarden.tables.table import Table
from benchwarden.tables.text import lines_of

_TAG = "SCORE:"
_TAGGED = re.compile(r"^[ \t]*SCORE:[ \t]", re.MULTILINE)


def is_score_file(text: str) -> bool:
    return _TAG in text and _TAGGED.search(text) is not None


def read_scores(text: str, source: str) -> Table:
    builder = Builder(source)
    names: Names = ()
    header = ""
    for number, line in enumerate(lines_of(text), 1):
        if _TAG not in line or line.lstrip().startswith(("#", "REMARK")):
            continue
        check_length(line, source, number)
        tag, *cells = line.split()
        if tag != _TAG or _TAG in cells:
            problem = "two lines have run together. Give each process a score file of its own."
            raise TableError(problem, source, number)
        if _is_header(cells, names):
            names, header = tuple(cells), line  # each process that appends may write its own
        elif names:
            if len(cells) < len(names) and not is_number(line.split()[-1]):
                names = _names_with_spaces(header, line) or names
            builder.add(names, cells, number)
        else:
            problem = "there is no header. The first SCORE: line must name the columns."
            raise TableError(problem, source, number)
    table = Table(source, *builder.finish())
    if not text[-1].isspace():
        check_ending(table)
    return table


def _names_with_spaces(header: str, row: str) -> Names | None:
    """Every number ends exactly below its name, which shows the words that belong together."""
    name_ends, cell_ends = word_ends(header), word_ends(row)[:-1]  # the description is not aligned
    if cell_ends[-1:] != name_ends[-2:-1] or not set(cell_ends) <= set(name_ends):
        return None
    return tuple(header[start:end].strip() for start, end in pairwise([*cell_ends, len(header)]))


def _is_header(cells: list[str], previous: Names) -> bool:
    if not cells or any(map(is_number, cells)):
        return False
    # A row of overflowed or missing values has no numbers either.
    return not previous or not set(previous).isdisjoint(cells)
