"""SExtractor's catalogues, which list their columns above the rows, one to a line."""

import re
from functools import partial
from itertools import chain

from benchwarden.tables.builder import TableError
from benchwarden.tables.formats.sections import Piece, Section, table_from
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r"#   1 [A-Z][A-Z\d_]++ .*+\n# ++\d++ [A-Z][A-Z\d_]++ ")
_COLUMN = re.compile(r"(?m)^# ++(\d{1,4}) ([A-Z][A-Z\d_]*+)")


def sections(text: str, source: str) -> list[Section]:
    return [Section(partial(_read, text, source))]


def _read(text: str, source: str) -> Table:
    """A vector is listed only at its first column. The next ones are NAME_1 and so on."""
    listed = {int(number): name for number, name in _COLUMN.findall(text)}
    lines = Piece(text, 1).lines(source)
    rows = ((number, line.split()) for number, line in lines if not line.startswith("#"))
    first = next(rows, None)
    if not first or len(first[1]) < max(listed):
        raise TableError(f"the catalogue has no row with its {max(listed)} columns.", source)
    names, start = [], 1
    for number in range(1, len(first[1]) + 1):
        start = number if number in listed else start
        names.append(listed[start] + f"_{number - start}" * (number > start))
    return table_from(tuple(names), chain([first], rows), source)
