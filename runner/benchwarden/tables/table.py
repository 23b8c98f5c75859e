"""A table of cells, kept as they were written until a column is asked for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat

from benchwarden.tables.builder import JOINER, Block, Builder, Names, TableError, storable
from benchwarden.tables.notation import marks_in, with_point
from benchwarden.tables.numbers import TRUTH, is_missing, parse_number
from benchwarden.tables.spelling import find_name, folded
from benchwarden.words import suggestion

SAMPLE_KEYS = ("commit", "variant", "target", "draw", "sample")
"""The first columns of a run's samples.csv."""


class Table:
    __slots__ = ("_blocks", "_lines", "_usual_mark", "names", "source")

    def __init__(
        self,
        source: str,
        names: Names,
        blocks: tuple[Block, ...],
        lines: Sequence[int],
        usual_mark: str | None = ".",
    ):
        """`usual_mark` is the decimal mark that the file's form implies, if it implies one."""
        self.source = source
        self.names = names
        self._blocks = blocks
        self._lines = lines
        self._usual_mark = usual_mark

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

    def numbers(self, name: str, may_be_empty: bool = False) -> list[float]:
        """A column of finite numbers; true and false are 1 and 0. An empty cell may be NaN."""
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
        marks = self._marks(cells)
        return [
            math.nan if may_be_empty and not cell else self._number(cell, marks, index, row)
            for row, cell in enumerate(cells)
        ]

    def rows(self) -> Iterator[Sequence[str]]:
        """Cells in the order of `names`, with decimal points in the columns of numbers."""
        rewrite = self._columns_with_commas() if self._has_commas() else {}
        for width, block in self._blocks:
            cells = block.split(JOINER)
            padding = [""] * (len(self.names) - width)
            for start in range(0, len(cells), width):
                row = cells[start : start + width] + padding
                for index, marks in rewrite.items():
                    row[index] = with_point(row[index], marks) or row[index]
                yield row

    def column(self, index: int) -> list[str]:
        """Cells as written, by position."""
        column: list[str] = []
        for width, block in self._blocks:
            cells = block.split(JOINER)
            column += cells[index::width] if index < width else repeat("", len(cells) // width)
        return column

    def row(self, row: int) -> list[str]:
        """One row's cells as written. To read them all, use `rows`."""
        for width, block in self._blocks:
            rows = (block.count(JOINER) + 1) // width
            if row < rows:
                cells = block.split(JOINER)[row * width : (row + 1) * width]
                return cells + [""] * (len(self.names) - width)
            row -= rows
        raise IndexError(row)

    def _index(self, name: str) -> int:
        if self.names.count(name) == 1:
            return self.names.index(name)
        found = [at for at, each in enumerate(self.names) if folded(each) == folded(name)]
        if not found:
            hint = suggestion(name, filter(None, self.names))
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
            if "," in block:
                return True
        return False

    def _marks(self, cells: list[str]) -> set[str]:
        """The decimal marks in use: by the column, else the table, else its delimiter."""
        has_commas = any("," in cell for cell in cells)
        if not has_commas and (self._usual_mark == "." or not self._has_commas()):
            return {"."}
        everything = chain.from_iterable(block.split(JOINER) for _, block in self._blocks)
        if marks := marks_in(cells) or marks_in(everything):
            return marks
        return {","} if has_commas and self._usual_mark == "," else set()

    def _columns_with_commas(self) -> dict[int, set[str]]:
        columns = {}
        for index in range(len(self.names)):
            cells = self.column(index)
            if any("," in cell for cell in cells):
                plain = (with_point(cell, {"."}) or "" for cell in cells if not is_missing(cell))
                if all(parse_number(cell) is not None for cell in plain):
                    columns[index] = self._marks(cells)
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
            mend = "Write numbers with a decimal point and without thousands separators."
        else:
            kind = "a number" if value is None else "a finite number"
            problem = f"is '{cell:.60}', not {kind}" if cell else "is empty"
            mend = "A measured column needs one number in every row."
        raise TableError(f"'{self.names[index]}' {problem}. {mend}", self.source, self.line(row))


def table_of(records: Sequence[Mapping[str, object]], source: str) -> Table:
    """A table of Python values, whose lines are the records' numbers."""
    builder = Builder(source)
    for number, record in enumerate(records, 1):
        if not record:
            raise TableError("the row has no columns. Give it at least one.", source, number)
        cells = ["" if value is None else storable(str(value)) for value in record.values()]
        builder.add(tuple(storable(str(name)) for name in record), cells, number)
    return Table(source, *builder.finish())
