"""The CSV files of a model. They are read strictly: guessing at their form would hide faults."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchwarden.models.checks import Fault, quoted
from benchwarden.models.package.files import is_pointer
from benchwarden.tables.spreadsheets import csv_rows
from benchwarden.words import counted

KEPT_CELLS = 2_000_000
"""10,000 fingerprints would fill gigabytes, so later rows are only counted."""


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    rows: list[list[str]]
    unread: int = 0

    @classmethod
    def of(cls, names: list[str], rows: Iterator[list[str]]) -> "Sheet":
        kept = list(islice(rows, KEPT_CELLS // max(len(names), 1)))
        return cls(names, kept, sum(1 for _ in rows))

    def __len__(self) -> int:
        return len(self.rows) + self.unread

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows]

    def pick(self, rows: Iterable[int]) -> "Sheet":
        return Sheet(self.names, [self.rows[at] for at in rows])


def read_sheet(path: Path, name: str, expected_rows: int = 0) -> Sheet:
    """In a single column, blank lines are empty cells if they make up the expected rows."""
    if is_pointer(path):
        raise Fault(f"{name} is only a Git LFS pointer.", "Run `git lfs pull`.")
    sheet = _read(path, name, blanks_until=0)
    may_lack_blanks = len(sheet) < expected_rows and len(sheet.names) == 1
    return _read(path, name, expected_rows) if may_lack_blanks else sheet


def _read(path: Path, name: str, blanks_until: int) -> Sheet:
    records = _records(path, name)
    names = [cell.strip() for cell in next(filter(None, records), [])]
    if not names:
        raise Fault(f"{name} is empty.", "Write a header, and the rows below it.")
    _require_plain_header(names, name)
    return Sheet.of(names, _rows(records, len(names), name, blanks_until))


def _require_plain_header(names: list[str], name: str) -> None:
    """Refuse what a spreadsheet program adds, since the hub would not read it."""
    if len(names) == 1 and re.search("[;\t]", names[0]):
        fix = "Save it with commas between the cells, and with decimal points."
        raise Fault(f"{name} has semicolons or tabs between its cells.", fix)
    if re.match("# |sep=|```", names[0]) or (names[1:] and not any(names[1:])):
        fix = "Start with the names of the columns, with no title and no comma at the end."
        raise Fault(f"{name} starts with {quoted(','.join(names))}, not with a header.", fix)


def _rows(
    records: Iterator[list[str]], width: int, name: str, blanks_until: int
) -> Iterator[list[str]]:
    count = 0
    for record in records:
        if not record and count >= blanks_until:
            continue
        count += 1
        if record and len(record) != width:
            fix = "Give each row a cell for each column, and quote cells that hold commas."
            if width == 1:
                fix += " Remove any title above the header."
            cells = f"{counted(len(record), 'cell')} under {counted(width, 'name')}"
            raise Fault(f"Row {count} of {name} has {cells}.", fix)
        yield record or [""]


def _records(path: Path, name: str) -> Iterator[list[str]]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            if "\0" in file.read(1000):
                raise Fault(f"{name} is not UTF-8 text.", "Write it as CSV, in UTF-8.")
            file.seek(0)
            for record in csv_rows(file):
                yield [] if len(record) == 1 and record[0].isspace() else record
    except csv.Error as error:
        raise Fault(f"{name} is not CSV: {error}.", "Close its quotes.") from None
