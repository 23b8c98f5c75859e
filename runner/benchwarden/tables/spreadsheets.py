"""Reading and writing CSV, and text that a spreadsheet will not run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

from benchwarden.tables.limits import MAX_TABLE_BYTES
from benchwarden.tables.numbers import parse_number

# A spreadsheet that is set for semicolons or tabs also starts a cell after each of those.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""(?='*+[ "]*+[-+=@\t\r])"""
_BARE = re.compile(_CELL_START + _FORMULA)
_ESCAPED = re.compile(f"{_CELL_START}'{_FORMULA}")
_SIGN = re.compile(r"[-+=@\t\r]")


def csv_rows(
    lines: Iterable[str], delimiter: str = ",", typed: bool = False
) -> Iterator[list[str]]:
    """With `typed`, spaces may follow a delimiter, and a stray quote raises csv.Error."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=typed, strict=typed)


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        _write_rows(file, rows)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    _write_rows(text := io.StringIO(newline=""), rows)
    return text.getvalue()


def _write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    # Only when its lines end in CRLF does the writer quote a cell that holds a lone CR.
    with_lf = SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n"))
    csv.writer(with_lf).writerows(rows)


def escape_formula(cell: str) -> str:
    """Put ' before anything that could start a formula. A number stays as it is."""
    if not _SIGN.search(cell):
        return cell
    is_number = parse_number(cell) is not None and cell.isprintable() and "(" not in cell
    return cell if is_number else _BARE.sub("'", cell)


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return _ESCAPED.sub("", cell) if "'" in cell else cell
