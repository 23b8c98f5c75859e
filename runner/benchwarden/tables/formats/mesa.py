"""MESA's histories and profiles: one row of facts about the run, and then the table."""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from benchwarden.tables.formats.sections import Piece, Section, pieces, table_from
from benchwarden.tables.numbers import parse_number
from benchwarden.tables.table import Table

_NUMBERS = r" ++1 ++2 ++3[ \d]*+\n"
SIGNATURE = re.compile(rf"\A{_NUMBERS} ++[A-Za-z].*+\n.*+\n *+\n({_NUMBERS})(?= ++[A-Za-z])")


def sections(text: str, source: str) -> list[Section]:
    facts, rows = pieces(text, [0, *(each.start(1) for each in SIGNATURE.finditer(text))], source)
    return [
        Section(partial(_read, facts.below_first(), source), "header"),
        Section(partial(_read, rows.below_first(), source), "data", is_main=True),
    ]


def _read(piece: Piece, source: str) -> Table:
    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, line in islice(piece.lines(source), 1, None):
            yield number, re.findall(r'"[^"]*+"|\S+', line) if '"' in line else line.split()

    names = tuple(next(piece.lines(source))[1].split())
    table = table_from(names, rows(), source)
    if "model_number" in names and (old := _superseded(table)):
        return table_from(names, (row for at, row in enumerate(rows()) if at not in old), source)
    return table


def _superseded(table: Table) -> set[int]:
    """A restart goes back to an earlier model, and the rows after it no longer hold."""
    models = table.column(table.names.index("model_number"))
    lowest, old = math.inf, set[int]()
    for row in reversed(range(len(models))):
        if (model := parse_number(models[row])) is not None:
            old.update([row] if model >= lowest else ())
            lowest = min(lowest, model)
    return old
