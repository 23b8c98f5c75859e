"""`samples.csv`: every row of every sample, after the columns that identify the sample."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.pipeline.records.cell_rows import Sample
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.tables.builder import Builder
from benchwarden.tables.column_units import SUFFIX
from benchwarden.tables.spreadsheets import csv_rows, escape_formula, unescape_formula, write_csv
from benchwarden.tables.table import Table


def write_samples(path: Path, samples: Sequence[Sample], for_spreadsheets: bool = True) -> None:
    """The file for scripts has no unit columns, since a script may loop over all columns."""
    write_csv(path, _lines(samples, for_spreadsheets))


def _lines(samples: Sequence[Sample], for_spreadsheets: bool) -> Iterator[Sequence[object]]:
    safe: Callable[[str], str] = escape_formula if for_spreadsheets else str
    headers = dict.fromkeys(sample.table.names for sample in samples if sample.table)
    renamed = {header: _unique_names(header) for header in headers}
    columns: dict[str, int] = {}
    places = {
        header: [columns.setdefault(name, len(columns)) for name in names]
        for header, names in renamed.items()
    }

    def unit_cells(table: Table | None) -> list[tuple[int, str]]:
        if not (for_spreadsheets and table and table.units):
            return []
        return [
            (columns.setdefault(name + SUFFIX, len(columns)), safe(table.units[own]))
            for own, name in zip(table.names, renamed[table.names], strict=True)
            if own in table.units
        ]

    for sample in samples:
        unit_cells(sample.table)  # the header needs all their columns first
    used = dict.fromkeys(name for sample in samples for name in sample.usage if name not in columns)
    columns |= {name: place for place, name in enumerate(used, len(columns))}
    yield [safe(name) for name in (*KEY_COLUMNS, *columns)]
    for key, seed, table, usage in samples:
        keys = [key.commit, safe(key.variant), safe(key.target), key.draw, key.number, seed]
        line = [""] * len(columns)
        for name, cell in usage.items():
            line[columns[name]] = cell
        if table is None:
            yield keys + line
            continue
        own = places[table.names]
        for place, unit in unit_cells(table):
            line[place] = unit
        for cells in table.rows():
            for place, cell in zip(own, cells, strict=True):
                line[place] = safe(cell)
            yield keys + line


def read_samples(path: Path, rows: int | None) -> Table:
    """Read the first `rows` rows, or all. The format is known, so nothing is detected."""
    builder = Builder(str(path))
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            records = filter(any, csv_rows(file))
            names = tuple(map(unescape_formula, next(records, ())))
            if names[: len(KEY_COLUMNS)] != KEY_COLUMNS:
                raise UserError("this is not as benchwarden wrote it. Name it as a table.", path)
            for number, cells in enumerate(islice(records, rows), 2):
                builder.add(names, list(map(unescape_formula, cells)), number)
    except FileNotFoundError:
        raise UserError("no such file. Did the test ever start?", path) from None
    return Table(str(path), *builder.finish()) if builder else Table(str(path), names, (), ())


def _unique_names(header: tuple[str, ...]) -> list[str]:
    names: dict[str, None] = {}
    taken, latest = set(header), dict[str, str]()
    for given in header:
        name = latest.get(given) or given or "index"
        while name.lower() in KEY_COLUMNS or name in names or (name != given and name in taken):
            name = f"out_{name}"
        names[name], latest[given] = None, name
    return list(names)
