"""`samples.csv`: every row of every sample, behind the keys that say whose it is."""

import csv
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.pipeline.records.holdings import Sample
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.tables.builder import Builder
from benchwarden.tables.numbers import parse_number
from benchwarden.tables.table import Table

_FORMULA_STARTS = tuple("=+-@\t\r")


def write_samples(path: Path, samples: Sequence[Sample], for_spreadsheets: bool = True) -> None:
    headers = dict.fromkeys(sample.table.names for sample in samples if sample.table)
    renamed = {header: _apart_from_keys(header) for header in headers}
    columns = list(dict.fromkeys(name for names in renamed.values() for name in names))
    places = {header: [columns.index(name) for name in names] for header, names in renamed.items()}
    safe = _as_text if for_spreadsheets else str
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(safe, [*KEY_COLUMNS, *columns]))
        for key, seed, table in samples:
            keys = [key.commit, safe(key.variant), safe(key.target), key.draw, key.number, seed]
            line = [""] * len(columns)
            if table is None:
                writer.writerow(keys + line)
                continue
            for cells in table.rows():
                for place, cell in zip(places[table.names], cells, strict=True):
                    line[place] = safe(cell)
                writer.writerow(keys + line)


def read_samples(path: Path, rows: int | None) -> Table:
    """The first so many rows, or all. Its form is known, so none of it is guessed at."""
    csv.field_size_limit(2**28)
    builder = Builder(str(path))
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            reader = csv.reader(file)
            names = tuple(map(_as_written, next(reader, ())))
            for cells in islice(reader, rows):
                builder.add(names, list(map(_as_written, cells)), reader.line_num)
    except FileNotFoundError:
        raise UserError("no such file. Did the test ever start?", path) from None
    if names[: len(KEY_COLUMNS)] != KEY_COLUMNS:
        raise UserError("this is not as benchwarden wrote it. Name it as a table.", path)
    return Table(str(path), *builder.finish()) if builder else Table(str(path), names, (), ())


def _apart_from_keys(header: tuple[str, ...]) -> list[str]:
    names: list[str] = []
    for given in header:
        name = given or "index"
        while name.lower() in KEY_COLUMNS or name in names or (name != given and name in header):
            name = f"out_{name}"
        names.append(name)
    return names


def _as_text(cell: str) -> str:
    """A spreadsheet would run what looks like a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and parse_number(cell) is None else cell


def _as_written(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell
