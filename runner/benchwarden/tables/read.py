"""Reading a table. Its form is declared, or told from its content and never from its name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from benchwarden.compression import decompressed
from benchwarden.errors import UserError
from benchwarden.tables.builder import JOINER, Names, TableError, TooFewCells, shared_names
from benchwarden.tables.column_units import units_in_lines
from benchwarden.tables.formats import (
    amber,
    gromacs,
    lammps,
    mesa,
    picard,
    sextractor,
    vina,
    xlsx,
    xvg,
)
from benchwarden.tables.formats.array_columns import ArrayReader, read_arrays
from benchwarden.tables.formats.declared import has_declared_layout, text_sections
from benchwarden.tables.formats.delimited import read_delimited
from benchwarden.tables.formats.json_rows import is_json, read_json
from benchwarden.tables.formats.junit import SIGNATURE as JUNIT
from benchwarden.tables.formats.junit import read_junit
from benchwarden.tables.formats.labels import LABELLED, read_labels
from benchwarden.tables.formats.rosetta import is_score_file, read_scores
from benchwarden.tables.formats.sections import Section, chosen_table
from benchwarden.tables.formats.values import read_values
from benchwarden.tables.limits import MAX_LINES, MAX_TABLE_BYTES
from benchwarden.tables.numbers import is_number
from benchwarden.tables.options import TYPED, UNDECLARED, ReadOptions
from benchwarden.tables.table import Table
from benchwarden.tables.text import decode, read_bytes, replaced

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PLAIN_HEADER = re.compile(r"[A-Za-z]\w*(?:([,\t ])[A-Za-z]\w*(?:\1[A-Za-z]\w*)*)?")
_PLAIN_ROW = re.compile(r"[-+]?[0-9A-Za-z][-+.\w]*+(?>[,\t ][-+]?[0-9A-Za-z][-+.\w]*+)*+\n?")
_SECOND_LINE = (2,)
_ROW = re.compile(r"(?m)^[ \t]*+(?:[^\s=:,;]++[ \t,;]++)?[-+.]*+\d[-+.,;\deE \t]*+$")

# The word is a quick way to rule a format out, since a pattern takes long on a large table.
_PROGRAMS = (
    ("@", xvg.SIGNATURE, xvg.sections),
    ("Mbytes", lammps.LOG, lammps.log_sections),
    ("Number-of-", lammps.BLOCKS, lammps.block_sections),
    (" NSTEP =", amber.SIGNATURE, amber.sections),
    ("Energies (kJ/mol)", gromacs.SIGNATURE, gromacs.sections),
    ("affinity", vina.SIGNATURE, vina.sections),
    ("## ", picard.SIGNATURE, picard.sections),
    ("", sextractor.SIGNATURE, sextractor.sections),
    ("", mesa.SIGNATURE, mesa.sections),
)


def read_table(
    path: Path, options: ReadOptions = UNDECLARED, arrays: ArrayReader = read_arrays
) -> Table:
    with _as_table_error(path):
        data = read_bytes(path, MAX_TABLE_BYTES)
    return parse_table(data, str(path), options, arrays)


def read_typed_table(path: Path) -> Table:
    """Read a table that a person wrote, which is in no program's own format."""
    with _as_table_error(path):
        text = text_in(read_bytes(path, MAX_TABLE_BYTES), str(path))
    return (read_json if is_json(text) else read_delimited)(text, str(path), TYPED)


def parse_table(
    data: bytes, source: str, options: ReadOptions = UNDECLARED, arrays: ArrayReader = read_arrays
) -> Table:
    try:
        data = decompressed(data, source)
        if xlsx.is_workbook(data):
            return _read_workbook(data, source, options)
        if b"\0" in data[:4096] and (table := arrays(data, source, options)):
            return _renamed(table, options.columns)
        text = text_in(data, source)
    except TableError:
        raise
    except UserError as error:
        raise TableError(error.problem, source, error.line) from None
    is_small = len(text) < 2000 and not options.is_declared
    return (is_small and _one_plain_row(text, source)) or parse_text(text, source, options)


def text_in(data: bytes, source: str) -> str:
    """The text without colour codes."""
    text = decode(data, source)
    if "\x1b" in text:
        text = replaced(text, ((code.span(), "") for code in _COLOUR.finditer(text)))
    if text.count("\n") > MAX_LINES:
        raise TableError(f"the file has over {MAX_LINES:,} lines. Write fewer rows.", source)
    return text.removesuffix("\x1a")


def parse_text(text: str, source: str, options: ReadOptions) -> Table:
    try:
        if sections := known_sections(text, source, options):
            return _renamed(chosen_table(sections, options.table, source), options.columns)
        if has_declared_layout(options) or options.table:
            table = chosen_table(text_sections(text, source, options), options.table, source)
        elif options.format == "text":
            table = read_delimited(text, source, options)
        else:
            table = _rows_or_labels(text, source, options)
    except TooFewCells as error:
        if error.line == text.count("\n") + 1:
            error.problem += " The file stops within this line, so it may be cut short."
        raise
    return _with_stated_units(table, text)


def known_sections(text: str, source: str, options: ReadOptions) -> list[Section]:
    """The tables of a format that is declared or has a signature. Plain text has none."""
    if options.values:
        return [Section(partial(read_values, text, source, options.values))]
    if options.format == "labels":
        return [Section(lambda: _with_stated_units(read_labels(text, source), text))]
    if options.format == "junit":
        return [Section(partial(read_junit, text, source))]
    if options.format == "json" or options.path:
        return [Section(partial(read_json, text, source, options))]
    return [] if options.format or options.header else _by_signature(text, source, options)


def _by_signature(text: str, source: str, options: ReadOptions) -> list[Section]:
    if JUNIT.match(text):
        raise TableError("this is the report of a suite. Say `read: {format: junit}`.", source)
    if is_score_file(text):
        return [Section(partial(read_scores, text, source))]
    if is_json(text):
        return [Section(partial(read_json, text, source, options))]
    for word, signature, sections in _PROGRAMS:
        if word in text and (signature.search if word else signature.match)(text):
            return sections(text, source)
    return []


@contextmanager
def _as_table_error(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise TableError(error.problem, path) from None


def _read_workbook(data: bytes, source: str, options: ReadOptions) -> Table:
    within = replace(options, table=None, format=options.format or "text")
    sheets = xlsx.sheets(data, source).items()
    sections = [Section(partial(parse_text, text, source, within), name) for name, text in sheets]
    return chosen_table(sections, options.table, source)


def _renamed(table: Table, columns: Names) -> Table:
    if columns and columns != table.names:
        if len(columns) != len(table.names):
            problem = f"`columns` has {len(columns)} names, but the table has {len(table.names)}."
            raise TableError(problem, table.source)
        units = table.units or {}
        pairs = zip(table.names, columns, strict=True)
        table.names, table.units = columns, {new: units[old] for old, new in pairs if old in units}
    return table


def _with_stated_units(table: Table, text: str) -> Table:
    units = {**units_in_lines(text, table.names), **(table.units or {})}
    table.units = _shared_units(tuple(units.items()))
    return table


@lru_cache(maxsize=256)
def _shared_units(units: tuple[tuple[str, str], ...]) -> dict[str, str] | None:
    """Return one shared mapping for all samples with these units, to save memory."""
    return dict(units) or None


def _rows_or_labels(text: str, source: str, options: ReadOptions) -> Table:
    """Read a table. If there is none, read lines such as `energy = -1.5 eV` as one row."""
    try:
        first = (table := read_delimited(text, source, options)).row(0)
        has_label = len(first) == 1 or any(cell.endswith((":", "=")) for cell in first)
        if not (has_label and LABELLED.match(" ".join(first)) and LABELLED.search(text)):
            return table
    except TableError:
        if _ROW.search(text) or not LABELLED.search(text):
            raise
    return read_labels(text, source)


def _one_plain_row(text: str, source: str) -> Table | None:
    """A fast path for a header and one plain row, which is what most samples write."""
    first, _, row = text.partition("\n")
    if not (header := _plain_header(first)):
        return None
    names, delimiter = header
    if delimiter == " ":
        row = re.sub(" +", " ", row.strip(" ")) if "  " in row or row[:1] == " " else row
    cells = row.removesuffix("\n").split(delimiter)
    separators = row.count(",") + row.count("\t") + row.count(" ")
    if not (len(cells) == len(names) == separators + 1 and _PLAIN_ROW.fullmatch(row)):
        return None
    if sorted(cells) == sorted(names):
        return None
    return Table(source, names, ((len(names), JOINER.join(cells)),), _SECOND_LINE)


@lru_cache(maxsize=256)
def _plain_header(line: str) -> tuple[Names, str] | None:
    found = _PLAIN_HEADER.fullmatch(re.sub(" +", " ", line.removeprefix("#").strip(" ")))
    if not found:
        return None
    names = tuple(found[0].split(found[1]))
    return None if any(map(is_number, names)) else (shared_names(names), found[1] or ",")
