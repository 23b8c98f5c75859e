"""A table of cells, kept as they were written until a column is asked for."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, repeat, starmap

from benchwarden.tables.builder import JOINER, Block, Builder, Names, TableError, storable, text_of
from benchwarden.tables.limits import MAX_RECORD_CELLS, MAX_RECORDS, MAX_TABLE_BYTES
from benchwarden.tables.names import find_name, folded
from benchwarden.tables.numbers import (
    NOT_GIVEN,
    TRUTH,
    is_missing,
    marks_in,
    parse_number,
    with_point,
)
from benchwarden.words import suggestion

SAMPLE_KEYS = ("commit", "variant", "target", "draw", "sample")
"""The first columns of a run's samples.csv."""

_CELLS_AT_ONCE = 4_000_000


class Table:
    __slots__ = ("_blocks", "_lines", "_repeated", "_usual_mark", "names", "source", "units")

    def __init__(
        self,
        source: str,
        names: Names,
        blocks: tuple[Block, ...],
        lines: Sequence[int],
        usual_mark: str | None = ".",
        repeated: Mapping[str, str] | None = None,
    ):
        """`usual_mark` is the decimal mark that the file's form implies, if it implies one.

        `repeated` holds long texts that many rows share, by the keys that the blocks hold for them.
        """
        self.source = source
        self.names = names
        self._blocks = blocks
        self._lines = lines
        self._usual_mark = usual_mark
        self._repeated = repeated
        self.units: Mapping[str, str] | None = None
        """The units that the file states outside its names and cells, by column."""

    def __len__(self) -> int:
        return len(self._lines)

    def line(self, row: int) -> int:
        """The line of the file on which a row (from 0) starts."""
        return self._lines[row]

    def find(self, name: str) -> str | None:
        """The column's name as the table writes it."""
        return find_name(name, self.names)

    def text(self, name: str) -> list[str]:
        return self.column(self._index(name))

    def numbers(
        self, name: str, may_be_empty: bool = False, lenient: Container[int] = ()
    ) -> list[float]:
        """A column of finite numbers; true and false are 1 and 0. An empty cell may be NaN.

        In the `lenient` rows, so may any other cell that has no such number.
        """
        index = self._index(name)
        cells = self.column(index)
        joined = "".join(cells)
        has_points = self._usual_mark == "." or not self._has_commas()
        if has_points and joined.isascii() and "_" not in joined:
            try:
                values = list(map(float, cells))
                if math.isfinite(sum(values)):
                    return values
            except ValueError:
                pass
        marks = self._marks(cells, self._all_marks)

        def number(row: int, cell: str) -> float:
            if may_be_empty and cell in NOT_GIVEN:
                return math.nan
            try:
                return self._number(cell, marks, index, row)
            except TableError:
                if row in lenient:
                    return math.nan
                raise

        return list(starmap(number, enumerate(cells)))

    def rows(self, as_written: bool = False) -> Iterator[Sequence[str]]:
        """Cells in the order of `names`, with decimal points in numbers unless `as_written`."""
        rewrite = self._columns_with_commas() if not as_written and self._has_commas() else {}
        for width, block in self._blocks:
            cells = self._cells(block)
            padding = [""] * (len(self.names) - width)
            for start in range(0, len(cells), width):
                row = cells[start : start + width] + padding
                for index, marks in rewrite.items():
                    row[index] = with_point(row[index], marks) or row[index]
                yield row

    def having(self, numbers: Iterable[str], texts: Iterable[str] = ()) -> "Table":
        """The table without the rows in which one of these columns has no value."""
        builder = Builder(self.source)
        of_numbers, of_texts = list(map(self._index, numbers)), list(map(self._index, texts))
        for row, cells in enumerate(self.rows()):
            has_numbers = all(cells[index] not in NOT_GIVEN for index in of_numbers)
            if has_numbers and all(cells[index] for index in of_texts):
                builder.add(self.names, cells, self.line(row))
        return Table(self.source, *builder.finish(), usual_mark=self._usual_mark)

    def records(self) -> Iterator[dict[str, str]]:
        """Each row as a dict. These take far more memory, so they have lower limits."""
        for size, limit, what in (
            (len(self), MAX_RECORDS, "rows"),
            (len(self) * len(self.names), MAX_RECORD_CELLS, "cells"),
            (len(self) * sum(map(len, self.names)), MAX_TABLE_BYTES, "characters of column names"),
        ):
            if size > limit:
                problem = f"it has {size:,} {what} in all, over the limit of {limit:,}."
                raise TableError(f"{problem} Leave out what is not used.", self.source)
        return (dict(zip(self.names, cells, strict=True)) for cells in self.rows())

    def column(self, index: int) -> list[str]:
        """Cells as written, by position."""
        return self._columns((index,))[0]

    def columns(self) -> Iterator[list[str]]:
        """Every column. A pass over the table gives as many as fit in memory together."""
        indexes, step = range(len(self.names)), max(1, _CELLS_AT_ONCE // max(1, len(self)))
        for start in indexes[::step]:
            yield from self._columns(indexes[start : start + step])

    def row(self, row: int) -> list[str]:
        """One row's cells as written. To read them all, use `rows`."""
        for width, block in self._blocks:
            rows = (text_of(block).count(JOINER) + 1) // width
            if row < rows:
                cells = self._cells(block)[row * width : (row + 1) * width]
                return cells + [""] * (len(self.names) - width)
            row -= rows
        raise IndexError(row)

    def _cells(self, block: str | bytes) -> list[str]:
        cells = text_of(block).split(JOINER)
        return list(map(self._repeated.get, cells, cells)) if self._repeated else cells

    def _columns(self, indexes: Sequence[int]) -> list[list[str]]:
        columns: list[list[str]] = [[] for _ in indexes]
        for width, block in self._blocks:
            cells = self._cells(block)
            for index, column in zip(indexes, columns, strict=True):
                column += cells[index::width] if index < width else repeat("", len(cells) // width)
        return columns

    def _index(self, name: str) -> int:
        if self.names.count(name) == 1:
            return self.names.index(name)
        found = [at for at, each in enumerate(self.names) if folded(each) == folded(name)]
        if not found:
            hint = suggestion(name, filter(None, dict.fromkeys(self.names)))
            raise TableError(f"there is no column '{name}'. {hint}", self.source)
        if len(found) > 1:
            raise TableError(
                f"'{name}' is ambiguous: columns {found[0] + 1} and {found[1] + 1} both have that "
                "name. Rename one.",
                self.source,
            )
        return found[0]

    def _has_commas(self) -> bool:
        for _, block in self._blocks:  # noqa: SIM110 (a generator would double a small table's time)
            if "," in text_of(block):
                return True
        return False

    def _all_marks(self) -> set[str]:
        return marks_in(chain.from_iterable(self._cells(block) for _, block in self._blocks))

    def _marks(self, cells: list[str], of_table: Callable[[], set[str]]) -> set[str]:
        """The decimal marks that the column shows, or else the table, or else its delimiter."""
        has_commas = any("," in cell for cell in cells)
        if not has_commas and (self._usual_mark == "." or not self._has_commas()):
            return {"."}
        if marks := marks_in(cells) or of_table():
            return marks
        return {","} if has_commas and self._usual_mark == "," else set()

    def _columns_with_commas(self) -> dict[int, set[str]]:
        columns, of_table = {}, cache(self._all_marks)
        for index, cells in enumerate(self.columns()):
            if any("," in cell for cell in cells):
                plain = (with_point(cell, {"."}) or "" for cell in cells if not is_missing(cell))
                if all(parse_number(cell) is not None for cell in plain):
                    columns[index] = self._marks(cells, of_table)
        return columns

    def _number(self, cell: str, marks: set[str], index: int, row: int) -> float:
        plain = with_point(cell, marks)
        value = None if plain is None else parse_number(plain)
        if value is None:
            value = TRUTH.get(cell.lower())
        if value is not None and math.isfinite(value):
            return value
        if plain is None:
            whole = cell.replace(",", "").replace(".", "")
            problem = f"is '{cell}', which may mean {cell.replace(',', '.')} or {whole}"
            fix = "Write numbers with a decimal point and without thousands separators."
        else:
            kind = "a number" if value is None else "a finite number"
            problem = f"is '{cell:.60}', not {kind}" if cell else "is empty"
            fix = "A measured column needs one number in every row."
        raise TableError(f"'{self.names[index]}' {problem}. {fix}", self.source, self.line(row))


def table_of(records: Sequence[Mapping[str, object]], source: str) -> Table:
    """Build a table from Python values. A row's line number is its position, from 1."""
    builder = Builder(source)
    for number, record in enumerate(records, 1):
        if not record:
            raise TableError("the row has no columns. Give it at least one.", source, number)
        cells = ["" if value is None else storable(str(value)) for value in record.values()]
        builder.add(tuple(storable(str(name)) for name in record), cells, number)
    return Table(source, *builder.finish())
