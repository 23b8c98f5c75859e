"""Parquet, as an array for each column, with nulls masked."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchwarden.arrays.array import Array, ArrayFile, Box, Values

_BATCH_ROWS = 1 << 16


def open_parquet(path: Path, stack: ExitStack) -> ArrayFile:
    stream = stack.enter_context(path.open("rb"))
    file = stack.enter_context(pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False))
    found = ArrayFile()
    for column in file.schema_arrow:
        empty = _values(pa.array([], column.type))
        read = _Column(file, column.name, empty).read
        found.add(Array(column.name, (file.metadata.num_rows,), empty.dtype, read))
    return found


class _Column:
    """Parquet is read from the start, so this keeps its place between pieces."""

    def __init__(self, file: Any, name: str, empty: Values):
        self._file, self._name, self._empty = file, name, empty
        self._start, self._batch, self._batches = 0, empty, self._from_start()

    def read(self, box: Box) -> Values:
        (rows,) = box
        if rows.start < self._start:
            self._rewind()
        parts = [self._empty]
        while True:
            first, last = max(0, rows.start - self._start), rows.stop - self._start
            if first < len(self._batch):
                parts.append(self._batch[first:last])
            if last <= len(self._batch):
                break
            self._start += len(self._batch)
            self._batch = _values(next(self._batches).column(self._name))
        if rows.stop == self._file.metadata.num_rows:
            self._rewind()  # a file with many columns would hold a batch of each
        return np.ma.concatenate(parts)  # type: ignore[no-any-return, no-untyped-call]

    def _rewind(self) -> None:
        self._start, self._batch, self._batches = 0, self._empty, self._from_start()

    def _from_start(self) -> Iterator[Any]:
        yield from self._file.iter_batches(_BATCH_ROWS, columns=[self._name], use_threads=False)


def _values(column: Any) -> Values:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64(), safe=False)
    nulls = column.is_null().to_numpy(zero_copy_only=False)
    # Whole numbers with a null among them would become floats, and lose digits.
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        column = column.fill_null(pa.scalar(0).cast(column.type))
    return np.ma.MaskedArray(column.to_numpy(zero_copy_only=False), nulls)
