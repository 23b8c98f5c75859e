"""Rosetta's score files and silent files: only the lines that start with SCORE: count."""

import re

from benchwarden.tables.numbers import is_number
from benchwarden.tables.table import Builder, Names, Table, TableError

_TAG = "SCORE:"
_TAGGED = re.compile(r"^[ \t]*SCORE:[ \t]", re.MULTILINE)


def is_score_file(text: str) -> bool:
    return _TAG in text and _TAGGED.search(text) is not None


def read_scores(text: str, source: str) -> Table:
    builder = Builder(source)
    names: Names = ()
    for number, line in enumerate(text.split("\n"), 1):
        if _TAG not in line or line.lstrip().startswith(("#", "REMARK")):
            continue
        tag, *cells = line.split()
        if tag != _TAG or _TAG in cells:
            problem = "two lines have run together. Give each process a score file of its own."
            raise TableError(problem, source, number)
        if _is_header(cells, names):
            names = tuple(cells)  # each process that appends may write its own
        elif names:
            builder.add(names, cells, number)
        else:
            problem = "there is no header. The first SCORE: line must name the columns."
            raise TableError(problem, source, number)
    return builder.table()


def _is_header(cells: list[str], previous: Names) -> bool:
    if not cells or any(map(is_number, cells)):
        return False
    # A row of overflowed or missing values has no numbers either.
    return not previous or not set(previous).isdisjoint(cells)
