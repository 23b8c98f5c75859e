"""Picard's metrics files: a table of metrics, perhaps followed by a histogram."""

import re
from functools import partial

from benchwarden.tables.formats.sections import Piece, Section, pieces, table_from
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r"(?m)^## (METRICS CLASS|HISTOGRAM)\t")
_NO_ROW = re.compile(r"#|[-=*_]{3,}\s*$")


def sections(text: str, source: str) -> list[Section]:
    found = []
    for part in pieces(text, (each.start() for each in SIGNATURE.finditer(text)), source):
        is_main = part.text.startswith("## METRICS")
        name = "metrics" if is_main else "histogram"
        found.append(Section(partial(_read, part, source), name, is_main))
    return found


def _read(piece: Piece, source: str) -> Table:
    # A rule may stand between reports that were joined into one file.
    kept = ((n, line) for n, line in piece.lines(source) if not _NO_ROW.match(line))
    lines = ((n, line.split("\t")) for n, line in kept)
    return table_from(tuple(next(lines, (0, []))[1]), lines, source)
