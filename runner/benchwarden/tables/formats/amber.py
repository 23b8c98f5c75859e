"""Amber's output of dynamics (mdout): a block of energies for each printed step."""

import re
from functools import partial

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.formats.sections import Piece, Section, pieces
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r"(?m)^ NSTEP = *\S+ +TIME\(PS\) =")
# The block below such a title looks like that of a step.
_SUMMARY = re.compile(r"A V E R A G E S|F L U C T U A T I O N S|AVERAGES OVER")
_REGION = re.compile(r"(?m)^\| TI region +(\d+)")
_RULE = re.compile(r"(?m)^ -{20}")


def sections(text: str, source: str) -> list[Section]:
    """One table, or in a thermodynamic integration one for each region."""
    regions: dict[str, list[Piece]] = {}
    above = text[: next(SIGNATURE.finditer(text)).start()]
    for block in pieces(text, (each.start() for each in SIGNATURE.finditer(text)), source):
        if not _SUMMARY.search(above):
            region = _REGION.search(above)
            regions.setdefault(f"region_{region[1]}" if region else "", []).append(block)
        above = block.text
    return [Section(partial(_read, blocks, source), name) for name, blocks in regions.items()]


def _read(blocks: list[Piece], source: str) -> Table:
    builder = Builder(source)
    for block in blocks:
        if not (rule := _RULE.search(block.text)):
            raise TableError("this step has no end, so the file is cut short.", source, block.line)
        energies: dict[str, str] = {}
        for _, line in Piece(block.text[: rule.start()], block.line).lines(source):
            name, *rest = line.split("=")
            for part in rest:
                value, _, following = part.strip().partition(" ")
                energies[name.strip()], name = value, following
        builder.add(tuple(energies), list(energies.values()), block.line)
    return Table(source, *builder.finish())
