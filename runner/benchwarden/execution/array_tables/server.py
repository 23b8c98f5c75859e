"""What runs inside the process: it opens a file, and hands its table over in pieces."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from benchwarden.arrays.hangs import ending_on_hang
from benchwarden.arrays.reader_server import ReaderServer
from benchwarden.errors import UserError
from benchwarden.tables.builder import JOINER, storable
from benchwarden.tables.formats.array_columns import table_in
from benchwarden.tables.limits import MAX_LINES
from benchwarden.tables.options import ReadOptions

_CELLS_AT_ONCE = 50_000


class TablePiece(BaseModel):
    problem: str | None = None
    names: tuple[str, ...] = ()
    units: dict[str, str] = {}
    rows: list[tuple[Annotated[int, Field(ge=1, le=MAX_LINES)], str]] = []
    """Each row's line, and its cells joined. The last piece has none."""


_Request = tuple[Path, str, ReadOptions] | None
"""A new file, or None for the next piece of the last one."""


class TableServer(ReaderServer[_Request]):
    _left: Iterator[TablePiece]

    def answer(self, request: _Request) -> TablePiece:
        if request:
            self._left = _pieces(*request)
        return next(self._left)


def _pieces(file: Path, source: str, options: ReadOptions) -> Iterator[TablePiece]:
    try:
        with ending_on_hang(file):
            table = table_in(file, source, options)
    except UserError as error:
        yield TablePiece(problem=storable(error.problem))
        return
    units = {storable(name): storable(unit) for name, unit in (table.units or {}).items()}
    yield TablePiece(names=table.names, units=units)
    cells = enumerate(table.rows(as_written=True))
    rows = ((table.line(row), JOINER.join(each)) for row, each in cells)
    while True:
        yield TablePiece(rows=list(islice(rows, max(1, _CELLS_AT_ONCE // len(table.names)))))
