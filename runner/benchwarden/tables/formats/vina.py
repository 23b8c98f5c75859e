"""The table of poses that AutoDock Vina and smina print."""

import re
from functools import partial
from itertools import takewhile

from benchwarden.tables.formats.sections import Piece, Section, pieces, table_from
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r"(?m)^mode \| ++affinity \| dist from best mode *+\n.*\n-----\+-")

_NAMES = ("mode", "affinity", "rmsd_lb", "rmsd_ub")
_POSE = re.compile(r" *+\d++(?!\S)")


def sections(text: str, source: str) -> list[Section]:
    """A table for each ligand."""
    parts = pieces(text, (each.start() for each in SIGNATURE.finditer(text)), source)
    return [Section(partial(_read, part, source)) for part in parts]


def _read(piece: Piece, source: str) -> Table:
    below = Piece(piece.text.split("\n", 3)[-1], piece.line + 3)
    poses = takewhile(lambda each: _POSE.match(each[1]), below.lines(source))
    table = table_from(_NAMES, ((number, line.split()) for number, line in poses), source)
    table.units = {"affinity": "kcal/mol"}
    return table
