"""Reading a table, whose form is told from its content and never from its name."""

import re
from functools import lru_cache
from itertools import islice
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.tables.builder import JOINER, Builder, Names, TableError, shared_names
from benchwarden.tables.column_units import units_in_lines
from benchwarden.tables.formats.delimited import read_delimited
from benchwarden.tables.formats.json_rows import is_json, read_json
from benchwarden.tables.formats.rosetta import is_score_file, read_scores
from benchwarden.tables.limits import MAX_COLUMNS, MAX_LINES
from benchwarden.tables.numbers import is_number
from benchwarden.tables.table import Table
from benchwarden.tables.text import decode, read_text, replaced
from benchwarden.tables.unit_names import leading_unit

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PLAIN_HEADER = re.compile(r"[A-Za-z]\w*(?:([,\t ])[A-Za-z]\w*(?:\1[A-Za-z]\w*)*)?")
_PLAIN_ROW = re.compile(r"[-+]?[0-9A-Za-z][-+.\w]*+(?>[,\t ][-+]?[0-9A-Za-z][-+.\w]*+)*+\n?")
_SECOND_LINE = (2,)
# Neither 1 234,5 nor 1.5 x 10^-3 may be taken for its first word.
_GOES_ON = r"(?:[ \xa0\u2009\u202f]\d{3}(?![\d.])| ?[x×*] ?10(?:\^|\*\*)?| [eE](?=[-+]\d))"
_LABELLED = re.compile(
    r"(?m)(?:^[ \t]*+|[,;] |  )([^\s\d=:,#][^=:,\n]{0,60}?)[ \t]*+[=:][ \t]*+"
    rf"([-+−]?\.?\d(?>(?!\+-)[-+.,]*+\w|{_GOES_ON})*+\.?|-?(?i:nan|inf\w*)|\*+)"
    r"(?=\+/?-|±|(?:%|\([\d.]++\))?(?![^\s,;]))"
)
_UNCERTAINTY = re.compile(r"\([\d.]+\)|[ \t]*(?:\+/?-|±)[ \t]*[\d.]+(?:[eEdD][-+]?\d+)?")
_ROW = re.compile(r"(?m)^[ \t]*+(?:[^\s=:,;]++[ \t,;]++)?[-+.]*+\d[-+.,;\deE \t]*+$")


def read_table(path: Path, labels: bool = True) -> Table:
    """With `labels`, lines such as `energy = -1.5` may take the place of a table."""
    try:
        text = _without_colours(read_text(path))
    except UserError as error:
        raise TableError(error.problem, error.file) from None
    return _parse(text, str(path), labels)


def parse_table(data: bytes, source: str) -> Table:
    try:
        text = _without_colours(decode(data, source))
    except UserError as error:
        raise TableError(error.problem, source) from None
    return _parse(text, source)


def _without_colours(text: str) -> str:
    if "\x1b" in text:
        text = replaced(text, ((code.span(), "") for code in _COLOUR.finditer(text)))
    return text.removesuffix("\x1a")


def _parse(text: str, source: str, labels: bool = True) -> Table:
    if len(text) < 2000 and (table := _one_plain_row(text, source)):
        return table
    if text.count("\n") > MAX_LINES:
        raise TableError(f"the file has over {MAX_LINES:,} lines. Write fewer rows.", source)
    if is_score_file(text):
        return read_scores(text, source)
    if is_json(text):
        return read_json(text, source)
    table = _rows_or_labels(text, source) if labels else read_delimited(text, source)
    units = {**units_in_lines(text, table.names), **(table.units or {})}
    table.units = _shared_units(tuple(units.items()))
    return table


@lru_cache(maxsize=256)
def _shared_units(units: tuple[tuple[str, str], ...]) -> dict[str, str] | None:
    """Return one shared mapping for all samples with these units, to save memory."""
    return dict(units) or None


def _rows_or_labels(text: str, source: str) -> Table:
    """Read a table. If there is none, read lines such as `energy = -1.5 eV` as one row."""
    try:
        first = (table := read_delimited(text, source)).row(0)
        has_label = len(first) == 1 or any(cell.endswith((":", "=")) for cell in first)
        if not (has_label and _LABELLED.match(" ".join(first)) and _LABELLED.search(text)):
            return table
    except TableError:
        if _ROW.search(text) or not _LABELLED.search(text):
            raise
    labelled = list(islice(_LABELLED.finditer(text), MAX_COLUMNS + 1))  # one more is refused
    names, cells = zip(*(found.groups() for found in labelled), strict=True)
    (builder := Builder(source)).add(names, cells, 1)
    table = Table(source, *builder.finish())
    table.units = {found[1]: unit for found in labelled if (unit := _unit_after(found))}
    return table


def _unit_after(labelled: re.Match[str]) -> str:
    rest = labelled.string[labelled.end() : labelled.end() + 100].partition("\n")[0]
    uncertainty = _UNCERTAINTY.match(rest)
    return leading_unit(rest[uncertainty.end() if uncertainty else 0 :].strip())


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
