"""Files of arrays, where they hold columns: arrays of one axis and one length."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchwarden.arrays.array import Array, Values
from benchwarden.arrays.read import array_format, open_arrays
from benchwarden.compression import check_unpacked_size
from benchwarden.tables.builder import TOO_MANY_COLUMNS, TableError, storable
from benchwarden.tables.formats.sections import NoTableChosen, Section, chosen_table, table_from
from benchwarden.tables.limits import MAX_COLUMNS, MAX_LINES
from benchwarden.tables.names import find_name
from benchwarden.tables.options import ReadOptions
from benchwarden.tables.table import Table
from benchwarden.tables.unit_names import stated_unit
from benchwarden.words import suggestion

ArrayReader = Callable[[bytes, str, ReadOptions], Table | None]
"""`read_arrays`, or one that does the same in another process."""

_CELLS_AT_ONCE = 100_000
_NO_COLUMNS = (
    "the file has no array of one axis to be a column. Name the columns of a matrix with "
    "`read: {columns: [...]}`, and a matrix among several with `path`. "
    "The key `files` compares arrays of any shape."
)


def read_arrays(data: bytes, source: str, options: ReadOptions) -> Table | None:
    """None if the data is in no format of arrays."""
    with tempfile.TemporaryDirectory(prefix="benchwarden-") as folder:
        (file := Path(folder, "output")).write_bytes(data)
        return table_in(file, source, options) if array_format(file) else None


def table_in(file: Path, source: str, options: ReadOptions) -> Table:
    with open_arrays(file, source) as opened:
        arrays = _within(opened.arrays, "/".join(options.path), source)
        try:
            return chosen_table(_sections(arrays, options, source), options.table, source)
        except NoTableChosen as error:
            error.sections = ()  # they cannot be read once the file is closed
            raise


def _within(arrays: dict[str, Array], path: str, source: str) -> dict[str, Array]:
    """The array at the path, or those in the group or the records that it names."""
    if not (path := path.strip("/")):
        return arrays
    if path in arrays:
        return {path.rpartition("/")[2]: arrays[path]}
    starts = (f"{path}/", f"{path}.")
    if not (found := {n[len(path) + 1 :]: a for n, a in arrays.items() if n.startswith(starts)}):
        raise TableError(f"there is nothing at '{path}'. {suggestion(path, arrays)}", source)
    return found


def _sections(arrays: dict[str, Array], options: ReadOptions, source: str) -> list[Section]:
    """A table for each length. Single values are one row, which is read if there is no other."""
    wanted = options.text_columns
    by_length: dict[int | None, dict[str, Array]] = {}
    for name, array in arrays.items():
        is_wanted = array.dtype.kind in "biuf" or wanted is None or find_name(name, wanted)
        if is_wanted and len(array.shape) < 2:
            length = array.shape[0] if array.shape else None
            by_length.setdefault(length, {})[name or "value"] = array
    matrices = [each for each in arrays.values() if len(each.shape) == 2]
    if options.columns and len(matrices) == 1:
        by_length = {matrices[0].shape[0]: _columns_of(matrices[0], source)}
    if not by_length:
        raise TableError(_NO_COLUMNS, source)
    return [
        Section(partial(_read, columns, length, source), next(iter(columns)), length is not None)
        for length, columns in by_length.items()
        if columns
    ]


def _columns_of(matrix: Array, source: str) -> dict[str, Array]:
    if matrix.shape[1] > MAX_COLUMNS:
        raise TableError(TOO_MANY_COLUMNS, source)
    check_unpacked_size(matrix.size * max(matrix.dtype.itemsize, 8), source)
    values = matrix.whole()
    return {str(at): Array.of(str(at), values[:, at]) for at in range(matrix.shape[1])}


def _read(columns: dict[str, Array], length: int | None, source: str) -> Table:
    if (length or 0) > MAX_LINES:
        raise TableError(f"the file has over {MAX_LINES:,} rows. Write fewer.", source)
    check_unpacked_size(sum(a.size * max(a.dtype.itemsize, 8) for a in columns.values()), source)
    values = [np.ma.atleast_1d(each.whole()) for each in columns.values()]
    if any(map(_has_impossible_characters, values)):
        raise TableError("an array of text is damaged. Write the file again.", source)

    def rows() -> Iterator[tuple[str, ...]]:
        step = max(1, _CELLS_AT_ONCE // len(values))
        for start in range(0, len(values[0]), step):
            # A masked value comes as None.
            cells = (map(_cell, each[start : start + step].tolist()) for each in values)
            yield from zip(*cells, strict=True)

    table = table_from(tuple(map(storable, columns)), enumerate(rows(), 1), source)
    table.units = {name: stated_unit(each.unit) for name, each in columns.items() if each.unit}
    return table


def _has_impossible_characters(values: Values) -> bool:
    """numpy would hand them to Python unchecked."""
    if values.dtype.kind != "U" or not values.dtype.itemsize:
        return False
    codes = np.frombuffer(np.asarray(values).tobytes(), f"{values.dtype.str[0]}u4")
    return bool((codes > sys.maxunicode).any())


def _cell(value: object) -> str:
    if isinstance(value, bytes):
        return storable(value.decode(errors="replace"))
    return "" if value is None else storable(str(value))
