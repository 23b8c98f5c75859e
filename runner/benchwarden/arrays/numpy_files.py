"""numpy's npy and npz. Arrays of Python objects are refused, since loading them runs code."""

import io
import math
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.lib import format as npy

from benchwarden.arrays.array import PIECE_BYTES, Array, ArrayError, ArrayFile, Box, Shape, Values


def open_npy(path: Path, stack: ExitStack) -> ArrayFile:
    """Each call of `numpy.save` on an open file adds an array. Several are named as in an npz."""
    stream, length = stack.enter_context(path.open("rb")), path.stat().st_size
    arrays: list[Array] = []
    while stream.tell() < length:
        arrays.append(array := _array("", stream, length))
        stream.seek(array.size * array.dtype.itemsize, io.SEEK_CUR)
    found = ArrayFile()
    for at, array in enumerate(arrays):
        found.add(replace(array, name=f"arr_{at}") if len(arrays) > 1 else array)
    return found


def open_npz(path: Path, stack: ExitStack) -> ArrayFile:
    found, archive = ArrayFile(), stack.enter_context(zipfile.ZipFile(path))
    for member in archive.infolist():
        stream = stack.enter_context(archive.open(member))
        found.add(_array(member.filename.removesuffix(".npy"), stream, member.file_size))
    return found


def is_npz(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
    return bool(names) and all(name.endswith(".npy") for name in names)


def _array(name: str, stream: IO[bytes], length: int) -> Array:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.hasobject:
        what = f"'{name}'" if name else "it"
        raise ArrayError(f"{what} holds pickled objects, which are never loaded. Save numbers.")
    if min(shape, default=0) < 0 or stream.tell() + math.prod(shape) * dtype.itemsize > length:
        raise ArrayError("the file is cut short. Write it again.")
    if not is_fortran or len(shape) < 2:
        return Array(name, shape, dtype, _Stored(stream, stream.tell(), shape, dtype).read)
    stored = _Stored(stream, stream.tell(), shape[::-1], dtype)
    first = next(Array(name, shape[::-1], dtype, stored.read).boxes(), ())
    chunk = tuple(side.stop for side in first[::-1])
    return Array(name, shape, dtype, lambda box: stored.read(box[::-1]).T, chunk or None)


@dataclass(frozen=True)
class _Stored:
    """Values in C order, from `start` on. A memory map would count in full as memory used."""

    stream: IO[bytes]
    start: int
    shape: Shape
    dtype: np.dtype[Any]

    def read(self, box: Box) -> Values:
        if not box:
            return self._next(0, ())
        rows, inner = range(box[0].start, box[0].stop), self.shape[1:]
        row_bytes = math.prod(inner) * self.dtype.itemsize
        is_contiguous = box[1:] == tuple(slice(0, length) for length in inner)
        if is_contiguous or len(rows) * row_bytes <= PIECE_BYTES:
            return self._next(rows.start * row_bytes, (len(rows), *inner))[(slice(None), *box[1:])]
        starts = (self.start + row * row_bytes for row in rows)
        return np.stack(
            [_Stored(self.stream, at, inner, self.dtype).read(box[1:]) for at in starts]
        )

    def _next(self, offset: int, shape: Shape) -> Values:
        raw = np.empty(math.prod(shape) * self.dtype.itemsize, np.uint8)
        self.stream.seek(self.start + offset)
        if cast(io.BufferedIOBase, self.stream).readinto(raw.data) != len(raw):
            raise ArrayError("the file is cut short. Write it again.")
        return np.ndarray(shape, self.dtype, raw.data)
