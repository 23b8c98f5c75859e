"""GROMACS's log: a block of energies for each printed step."""

import re
from functools import partial

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.formats.sections import Piece, Section, pieces
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r"(?m)^   Energies \(kJ/mol\)$")
_STEP = re.compile(r"(?m)^ +Step +Time\b.*\n *(\S+) +(\S+)")
# The block below such a title looks like that of a step.
_SUMMARY = re.compile(r"A V E R A G E S|F L U C T U A T I O N S")
_WIDTH = 15


def sections(text: str, source: str) -> list[Section]:
    return [Section(partial(_read, text, source))]


def _read(text: str, source: str) -> Table:
    builder, starts = Builder(source), [each.start() for each in SIGNATURE.finditer(text)]
    above, count = text[: starts[0]], 0
    for block in pieces(text, starts, source):
        if steps := _STEP.findall(_SUMMARY.split(above)[-1]):
            names, cells = _energies(block, source)
            builder.add(("Step", "Time", *names), [*steps[-1], *cells], block.line)
            count += 1
        above = block.text
    if not count:
        raise TableError("the log has the energies of no step.", source)
    return Table(source, *builder.finish())


def _energies(block: Piece, source: str) -> tuple[list[str], list[str]]:
    """Lines of names and of numbers take turns, up to an empty one."""
    body, end, _ = block.below_first().text.partition("\n\n")
    lines = [line for _, line in Piece(body, block.line + 1).lines(source)]
    names, cells = (
        [line[at : at + _WIDTH].strip() for line in half for at in range(0, len(line), _WIDTH)]
        for half in (lines[::2], lines[1::2])
    )
    if not end or len(names) != len(cells):
        raise TableError("this step's energies are cut short or interrupted.", source, block.line)
    return names, cells
