"""Packing a table's rows into compact blocks as they are read."""

import zlib
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_NAME_CHARACTERS
from benchwarden.words import counted

# A string per cell would take five times the memory, so blocks of rows are joined by a character
# that text never holds. A block has its own width, since later rows may bring new columns.
JOINER = "\0"
Block = tuple[int, str | bytes]
Names = tuple[str, ...]

_CELLS_IN_BLOCK = 50_000
_FEW_CELLS = 100

TOO_MANY_COLUMNS = f"the table has over {MAX_COLUMNS:,} columns. Write only what is measured."
TOO_LONG_NAMES = (
    f"the names of the columns are over the limit of {MAX_NAME_CHARACTERS:,} characters in all. "
    "Use shorter keys."
)


class TableError(UserError):
    """A table that cannot be read, or a column that does not hold what is asked of it."""


class TooFewCells(TableError):
    """A line is narrower than the header."""


@lru_cache(maxsize=256)
def shared_names(names: Names) -> Names:
    """Return one shared tuple for all tables with this header, to save memory."""
    return names


class Builder:
    """Collects rows, whose columns may differ from row to row."""

    def __init__(self, source: str):
        self._source = source
        self._places: dict[tuple[str, int], int] = {}
        self._name_characters = 0
        self._header: Names = ()
        self._order: list[int] | None = None
        self._blocks: list[Block] = []
        self._cells: list[str] = []
        self._lines = array("I")

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, names: Names, cells: Sequence[str], line: int) -> None:
        if len(cells) != len(names):
            raise cell_count_error(len(cells), len(names), self._source, line)
        if names != self._header:
            self._map_columns(names, line)
        if self._order is not None:
            given, cells = cells, [""] * len(self._places)
            for place, cell in zip(self._order, given, strict=True):
                cells[place] = cell
        self._cells += cells
        self._lines.append(line)
        if len(self._cells) >= _CELLS_IN_BLOCK:
            self._close_block()

    def finish(self) -> tuple[Names, tuple[Block, ...], Sequence[int]]:
        """Return the column names, the blocks of cells and each row's line number."""
        if not self._places:
            raise TableError("the table has no rows. It needs at least one.", self._source)
        self._close_block()
        names = shared_names(tuple(name for name, _ in self._places))
        return names, tuple(self._blocks), self._lines

    def _map_columns(self, names: Names, line: int) -> None:
        seen: Counter[str] = Counter()
        order = []
        for name in names:
            seen[name] += 1
            if (name, seen[name]) not in self._places:
                self._close_block()
                self._name_characters += len(name)
            order.append(self._places.setdefault((name, seen[name]), len(self._places)))
            if len(self._places) > MAX_COLUMNS:
                raise TableError(TOO_MANY_COLUMNS, self._source, line)
            if self._name_characters > MAX_NAME_CHARACTERS:
                raise TableError(TOO_LONG_NAMES, self._source, line)
        self._header = names
        is_whole = len(order) == len(self._places) and order == list(range(len(order)))
        self._order = None if is_whole else order

    def _close_block(self) -> None:
        if self._cells:
            if len(self._lines) * len(self._places) > MAX_CELLS:
                problem = f"the table has over {MAX_CELLS:,} cells. Write only what is measured."
                raise TableError(problem, self._source, self._lines[-1])
            text = JOINER.join(self._cells)
            # JSON rows leave out their empty cells, which can outnumber a file's bytes by far.
            is_sparse = len(self._cells) > _FEW_CELLS and len(text) < 1.2 * len(self._cells)
            block = zlib.compress(text.encode(), level=1) if is_sparse else text
            self._blocks.append((len(self._places), block))
            self._cells = []


def text_of(block: str | bytes) -> str:
    return block if isinstance(block, str) else zlib.decompress(block).decode()


def cell_count_error(cells: int, names: int, source: str, line: int) -> TableError:
    kind = TooFewCells if cells < names else TableError
    cause = (
        "If it is a row, it lacks a value."
        if cells < names
        else "If it is a row, give every column a name and quote cells that hold the delimiter."
    )
    return kind(
        f"the line has {counted(cells, 'cell')}, but the header has {names}. {cause} "
        "If it is a message, print it to standard error.",
        source,
        line,
    )


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which JSON and Python allow but a block cannot hold."""
    text = text if text.isascii() else text.encode(errors="replace").decode()
    return text.replace(JOINER, "\ufffd")
