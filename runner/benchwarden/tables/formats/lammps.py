"""LAMMPS: a log's thermodynamic output, and the blocks that `fix ave/time` and others write."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.formats.sections import Piece, Section, pieces, table_from
from benchwarden.tables.numbers import is_number
from benchwarden.tables.table import Table

LOG = re.compile(r"(?m)^(?:Per MPI rank memory allocation|Memory usage per processor)\b.*Mbytes")
BLOCKS = re.compile(r"(?m)^# Time[Ss]tep Number-of-(?:rows|chunks|bins|time-windows)\b.*\n# \w")

_END = re.compile(r"(?m)^Loop time of ")
_MULTI_LINE_STEP = re.compile(r"(?m)^-++ Step ++(\d++) -++ CPU = *+(\S++)")
_PAIR = re.compile(r"(?<!\S)([^\s=]++) *+= *+(\S++)")


def log_sections(text: str, source: str) -> list[Section]:
    """A table for each `run` or `minimize`."""
    runs = pieces(text, (each.start() for each in LOG.finditer(text)), source)
    return [Section(partial(_read_run, run.below_first(), source)) for run in runs]


def _read_run(run: Piece, source: str) -> Table:
    if not (end := _END.search(run.text)):
        raise TableError("this run of LAMMPS did not come to its end.", source, run.line)
    run = Piece(run.text[: end.start()], run.line)
    if _MULTI_LINE_STEP.search(run.text):
        return _read_multi_line(run, source)
    lines = (each for each in run.lines(source) if not each[1].startswith("WARNING"))
    names = tuple(next(lines, (0, ""))[1].split())
    return table_from(names, _thermo_rows(lines, names, source), source)


def _thermo_rows(
    lines: Iterator[tuple[int, str]], names: tuple[str, ...], source: str
) -> Iterator[tuple[int, list[str]]]:
    """Fixes print between the rows. Older versions print SHAKE's statistics as bare numbers."""
    after_shake = False
    for number, line in lines:
        cells = line.split()
        if not is_number(cells[0]) or sum(map(is_number, cells)) * 2 <= len(cells):
            after_shake |= line.startswith("SHAKE stats")
        elif not after_shake or len(cells) > 4:
            after_shake = False
            yield number, cells
        elif len(cells) == len(names):
            problem = "this may be a row or SHAKE's statistics. Give `fix shake` 0 as its N."
            raise TableError(problem, source, number)


def _read_multi_line(run: Piece, source: str) -> Table:
    builder = Builder(source)
    for step in pieces(run.text, (e.start() for e in _MULTI_LINE_STEP.finditer(run.text)), source):
        lines = [line for _, line in step.lines(source)]
        pairs = list(zip(("Step", "CPU"), _MULTI_LINE_STEP.findall(lines[0])[0], strict=True))
        for line in lines[1:]:
            pairs += _PAIR.findall(line) if not _PAIR.sub("", line).strip() else ()
        names, cells = zip(*pairs, strict=True)
        builder.add(names, cells, run.line + step.line - 1)
    return Table(source, *builder.finish())


def block_sections(text: str, source: str) -> list[Section]:
    """One table, whose first column is the time step of each row's block."""
    (piece, *_) = pieces(text, (each.start() for each in islice(BLOCKS.finditer(text), 1)), source)
    return [Section(partial(_read_blocks, piece, source))]


def _read_blocks(piece: Piece, source: str) -> Table:
    outer, inner = (line.split()[1:] for _, line in islice(piece.lines(source), 2))

    def rows() -> Iterator[tuple[int, list[str]]]:
        lines = ((n, line.split()) for n, line in piece.lines(source) if line[0] != "#")
        for number, block in lines:
            size = block[1] if len(block) == len(outer) else ""
            if not (size.isascii() and size.isdecimal() and len(size) < 10):
                raise TableError("a block should start here, with its size.", source, number)
            row = 0
            for row, (at, cells) in enumerate(islice(lines, int(size)), 1):
                if cells[0] != str(row):
                    raise TableError(f"row {row} of a block should stand here.", source, at)
                yield at, [block[0], *cells]
            if row < int(size):
                problem = f"the file is cut short: this block has {row} of its {size} rows."
                raise TableError(problem, source, number)

    return table_from((outer[0], *inner), rows(), source)
