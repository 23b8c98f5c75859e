"""The `cutoffs` file, in the forms that people write it."""

import csv
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from benchwarden.definitions.values import parse_amount
from benchwarden.errors import UserError
from benchwarden.result.model import ALL
from benchwarden.science.bounds import Amount
from benchwarden.tables.formats.lines import word_ends
from benchwarden.tables.names import Spelling, find_name
from benchwarden.tables.numbers import is_number, marks_in, with_point
from benchwarden.tables.spreadsheets import unescape_formula
from benchwarden.tables.text import read_typed, typed_lines
from benchwarden.words import counted

_MOST_WORDS_IN_NAME = 20
_FIRST_CELL = re.compile(r'"([^"]+)"|[^\s,;|]+')
REST = "*"
Side = Literal["at_least", "at_most"]
PREFIXES: dict[str, Side] = {"min_": "at_least", "max_": "at_most"}
_PLURALS = {"targets": "target", "variants": "variant", "platforms": "platform"}


class CutoffLine(NamedTuple):
    number: int
    cells: list[str]
    commented: bool
    comment: str = ""


def split_lines(lines: Iterable[tuple[int, str]], targets: Spelling) -> Iterator[CutoffLine]:
    for number, raw in lines:
        raw = _with_name_quoted(raw.lstrip(" "), targets)
        commented = raw.lstrip(' \t"').startswith("#") and not _starts_with_name(raw, targets)
        if commented:
            raw = raw.replace("#", "", 1).lstrip("#")
            # A header may have a # on every name; then only a loose # starts a comment.
            if all(word.startswith("#") for word in re.split(r"\s#\W", raw)[0].split()[1:]):
                raw = re.sub(r"(?<=\s)#(?=\w)", "", raw)
        comment = re.search(r"\s#", _masked(raw))
        cells = _cells(raw[: comment.start() if comment else None].strip(" |"))
        if any(cell.strip("-=:|") for cell in cells) or (cells == ["-"] * len(cells) and cells):
            yield CutoffLine(number, cells, commented, raw[comment.end() :] if comment else "")


def _with_name_quoted(raw: str, targets: Spelling) -> str:
    """Quote a target such as 2,4-dinitrophenol or sp|P69905, so that it stays one cell."""
    for end in reversed(word_ends(raw)[:-1][:_MOST_WORDS_IN_NAME]):
        if (name := raw[:end]) in targets and '"' not in name and re.search(r"[\s,;|]", name):
            return f'"{name}"{raw[end:]}'
    return raw


def _starts_with_name(raw: str, targets: Spelling) -> bool:
    """Whether the line starts with a target, since a target may be called #3."""
    return (first := _FIRST_CELL.match(raw)) is not None and (first[1] or first[0]) in targets


def _masked(content: str) -> str:
    """Blank out quoted text, so that delimiters inside it are not found."""
    return re.sub(r'"[^"]*"', lambda quoted: "x" * len(quoted[0]), content)


def _cells(content: str) -> list[str]:
    bare = _masked(content)
    # With spaces between the cells, a comma is a decimal comma.
    spaced = len(re.sub(r"\s*,\s*", "", bare).split()) > 1
    delimiter = next((each for each in ";|" if each in bare), "")
    if not delimiter and "," in bare and not (spaced and re.search(r"\s[-+]?\d+,\d", bare)):
        delimiter = ","
    if delimiter:
        cells = next(csv.reader([content], delimiter=delimiter, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        return cells if any(cells) else []
    if '"' in content and content.count('"') % 2 == 0:
        return shlex.split(content.replace("\\", "\\\\").replace("'", "\\'"))
    return content.split()


class CutoffRow(NamedTuple):
    line: int
    amounts: dict[str, Amount]
    """The cutoffs by column, without those that are `-`."""
    texts: dict[str, str]
    """The cells that are not numbers. They are allowed in a column of notes."""
    comment: str = ""


CutoffRows = dict[tuple[str, str], CutoffRow]
"""Rows by target and variant, either of which may be `*`."""


@dataclass(frozen=True)
class Cutoffs:
    path: Path
    header_line: int
    columns: list[str]
    rows: CutoffRows
    """The rows that apply on `platform`."""
    has_targets: bool
    """Without a column of targets, a row stands for `ALL` too."""
    by_platform: dict[str, CutoffRows] = field(default_factory=dict)
    """All rows of the file. Those for every platform are under `*`."""
    platform: str = REST

    def on(self, platform: str | None) -> "Cutoffs":
        name = platform if platform in self.by_platform else REST
        rows = self.by_platform.get(REST, {}) | self.by_platform.get(name, {})
        return replace(self, rows=rows, platform=name)

    def of_all_platforms(self) -> Iterator[tuple[tuple[str, str], CutoffRow]]:
        return (each for rows in self.by_platform.values() for each in rows.items())

    def row_for(self, target: str, variant: str) -> CutoffRow | None:
        """The most specific row. Any row of the platform's own comes before one for all."""
        names = (target,) if target == ALL and self.has_targets else (target, REST)
        for rows, name in product((self.by_platform.get(self.platform, {}), self.rows), names):
            if row := rows.get((name, variant)) or rows.get((name, REST)):
                return row
        return None


def column_meaning(column: str, metrics: Collection[str]) -> tuple[str | None, Side | None]:
    """The metric that a column bounds, if it is known, and the side, if the name gives it."""
    if metric := find_name(column, metrics):
        return metric, None
    side = PREFIXES.get(column[:4].lower())
    return (find_name(column[4:], metrics) if side else None), side


def bare_name(column: str) -> str:
    """The column's name without `min_` or `max_`."""
    return column[4:] if column[:4].lower() in PREFIXES else column


def read_cutoffs(
    path: Path, metrics: Collection[str], targets: Collection[str], variants: Collection[str]
) -> Cutoffs:
    spellings = {"target": Spelling(targets), "variant": Spelling(variants)}
    typed = typed_lines(read_typed(path), path)
    lines = _without_title(list(split_lines(typed, spellings["target"])), metrics)
    header, body = _split(lines, metrics, path)
    _check_shape(header, body, path)
    keys = _key_columns(header, body, metrics, targets, variants)
    columns = {n: name for n, name in enumerate(header.cells) if n not in keys.values()}
    # Several people edit this file, so among points 1,234 is not taken for a thousand.
    marks = marks_in(line.cells[at] for line in body for at in columns)
    marks = marks if marks == {","} else set()
    by_platform: dict[str, CutoffRows] = {}
    for line in body:
        platform = unescape_formula(line.cells[keys["platform"]]) if "platform" in keys else REST
        rows = by_platform.setdefault(platform, {})
        target, variant = (
            _name(line.cells[keys[key]], spelling) if key in keys else REST
            for key, spelling in spellings.items()
        )
        if earlier := rows.get((target, variant)):
            which = " ".join(line.cells[n] for n in keys.values()) or "every target"
            problem = f"'{which}' has cutoffs on line {earlier.line} too. Remove one of the rows."
            raise UserError(problem, path, line.number)
        rows[target, variant] = _row(line, columns, marks)
    names = list(columns.values())
    return Cutoffs(path, header.number, names, {}, "target" in keys, by_platform).on(None)


def _name(cell: str, spelling: Spelling) -> str:
    return spelling(cell if cell in spelling else unescape_formula(cell))


def _without_title(lines: list[CutoffLine], metrics: Collection[str]) -> list[CutoffLine]:
    """Drop title lines. They may hold a number, such as a year, but differ in width."""
    for at, line in enumerate(lines):
        if not line.commented and not _is_row(line) and _names_a_metric(line, metrics):
            width = len(_trimmed(line.cells))
            above = [each for each in lines[:at] if len(_trimmed(each.cells)) == width]
            return lines if any(_is_row(each) for each in above) else [*above, *lines[at:]]
    return lines


def _names_a_metric(line: CutoffLine, metrics: Collection[str]) -> bool:
    return any(any(column_meaning(cell, metrics)) for cell in line.cells)


def _split(
    lines: list[CutoffLine], metrics: Collection[str], path: Path
) -> tuple[CutoffLine, list[CutoffLine]]:
    """The header is the line of names above the first row; titles and comments may surround it."""
    start = next((n for n, line in enumerate(lines) if _is_row(line)), None)
    if start is None:
        raise UserError("no row of cutoffs in here. Add one, or remove the file.", path)
    width = len(_trimmed(lines[start].cells))
    names = [line for line in lines[:start] if not any(map(_is_value, line.cells[1:]))]

    def likeness(line: CutoffLine) -> tuple[bool, bool, bool, int]:
        known = _names_a_metric(line, metrics)
        fits = len(_trimmed(line.cells)) == width
        return known and fits, not line.commented and (known or fits), known or fits, line.number

    if not names:
        raise UserError(
            "the columns have no names. Add a first line such as `target "
            f"{' '.join(metrics) or 'min_score'}`, in the order of the numbers. "
            "If this is a title, put # before it.",
            path,
            lines[start].number,
        )
    header = max(names, key=likeness)
    body = [line for line in lines if line.number > header.number and not line.commented]
    return header._replace(cells=list(map(unescape_formula, _trimmed(header.cells)))), body


def _is_value(cell: str) -> bool:
    number = cell.removesuffix("%")
    return cell == "-" or is_number(with_point(number, set()) or number)


def _is_row(line: CutoffLine) -> bool:
    """Whether the line is a row. A title may hold a number too, but among many words."""
    values = sum(map(_is_value, line.cells))
    return not line.commented and values > 0 and len(_trimmed(line.cells)) - values <= 3


def _trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells that a spreadsheet adds on the right."""
    return cells[: max((n + 1 for n, cell in enumerate(cells) if cell), default=0)]


def _check_shape(header: CutoffLine, body: list[CutoffLine], path: Path) -> None:
    names = header.cells
    if twice := next((name for n, name in enumerate(names) if name in names[:n]), None):
        raise UserError(f"column '{twice}' is there twice. Remove one.", path, header.number)
    for line in body:
        if not len(_trimmed(line.cells)) <= len(names) <= len(line.cells):
            raise UserError(
                f"{counted(len(line.cells), 'cell')} under the {counted(len(names), 'name')} of "
                f"line {header.number}. Write - for no cutoff, and a name with spaces in quotes.",
                path,
                line.number,
            )


def _key_columns(
    header: CutoffLine,
    body: list[CutoffLine],
    metrics: Collection[str],
    targets: Collection[str],
    variants: Collection[str],
) -> dict[str, int]:
    names = [_PLURALS.get(name.lower(), name.lower()) for name in header.cells]
    keys: dict[str, int] = {key: names.index(key) for key in ("target", "variant") if key in names}
    first = {line.cells[0] for line in body} - {REST}
    # A test's targets or variants may be called platforms too.
    is_other_key = names[0] == "platform" and "target" not in keys and first & {*targets, *variants}
    if "platform" in names and not (is_other_key or find_name("platform", metrics)):
        keys["platform"] = names.index("platform")
    if "target" in keys or 0 in keys.values() or any(column_meaning(header.cells[0], metrics)):
        return keys
    if len(body) == 1 and first and all(_is_value(c) and c not in targets for c in first):
        return keys
    of_variants = first and all(name in variants and name not in targets for name in first)
    return {"variant" if of_variants and "variant" not in keys else "target": 0} | keys


def _row(line: CutoffLine, columns: Mapping[int, str], marks: set[str]) -> CutoffRow:
    row = CutoffRow(line.number, {}, {}, line.comment.strip())
    for at, column in columns.items():
        if (cell := line.cells[at]) == "-":
            continue
        number = cell.rstrip("% ")
        try:
            plain = with_point(number, marks) or ""
            row.amounts[column] = parse_amount(plain + cell.removeprefix(number))
        except ValueError:
            row.texts[column] = cell
    return row
