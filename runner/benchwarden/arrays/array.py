"""An array in a file, and the pieces in which it is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.errors import UserError

Shape = tuple[int, ...]
Box = tuple[slice, ...]  # a start and a stop on every axis
Values = NDArray[Any]  # a masked array where the format can say that a value is missing

PIECE_BYTES = 1 << 21
_MAX_CHUNK_BYTES = 1 << 25  # a larger chunk of a file is read in several pieces


class ArrayError(UserError):
    """A file of arrays that cannot be read."""


def last_axes(values: Values, box: Box) -> Values:
    """Cut the values along as many of their last axes as the box has."""
    return values[(slice(None),) * (values.ndim - len(box)) + box] if box else values


@dataclass(frozen=True)
class Array:
    """One variable. It can be read for as long as its file is open."""

    name: str  # empty for the only array of an npy file
    shape: Shape
    dtype: np.dtype[Any]
    read: Callable[[Box], Values]
    chunk: Shape | None = None  # the block that the file stores together
    dimensions: tuple[str, ...] = ()  # the names of the axes, if the format has them
    unit: str = ""
    owners: tuple[str, ...] = ()  # the groups, records and lists that hold it, the outermost first

    @classmethod
    def of(cls, name: str, values: object) -> Array:
        """An array that is in memory already."""
        held = np.asanyarray(values)
        return cls(name, held.shape, held.dtype, lambda box: held[box] if box else held)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def whole(self) -> Values:
        """All values at once. Check `size` first."""
        return self.read(tuple(slice(0, length) for length in self.shape))

    def boxes(self) -> Iterator[Box]:
        """Cover the array with pieces of bounded size, in the order in which it is stored."""
        if not self.size:
            return
        steps = self._piece_shape()
        starts = (range(0, length, step) for length, step in zip(self.shape, steps, strict=True))
        for corner in product(*starts):
            sides = zip(corner, steps, self.shape, strict=True)
            yield tuple(slice(start, min(start + step, end)) for start, step, end in sides)

    def fields(self) -> Iterator[Array]:
        """The array itself, or an array for each field if it holds records."""
        if self.dtype.names is None:
            yield self
        for name in self.dtype.names or ():
            yield from self._field(name).fields()

    def _field(self, name: str) -> Array:
        kind, axes = self.dtype[name], len(self.shape)
        return replace(
            self,
            name=f"{self.name}.{name}" if self.name else name,
            owners=(*self.owners, self.name),
            shape=self.shape + kind.shape,
            dtype=kind.base,
            read=lambda box: last_axes(self.read(box[:axes])[name], box[axes:]),
            chunk=self._piece_shape() + kind.shape,
            dimensions=() if kind.shape else self.dimensions,
        )

    def _piece_shape(self) -> Shape:
        """Whole chunks, joined along the last axes first."""
        width = max(self.dtype.itemsize, 8)
        steps = [1] * len(self.shape)
        if self.chunk and math.prod(self.chunk) * width <= _MAX_CHUNK_BYTES:
            steps = [max(1, min(pair)) for pair in zip(self.chunk, self.shape, strict=True)]
        for axis in reversed(range(len(steps))):
            room = max(1, PIECE_BYTES // (width * math.prod(steps)))
            steps[axis] = max(1, min(self.shape[axis], steps[axis] * room))
        return tuple(steps)


@dataclass(frozen=True)
class ArrayFile:
    """What a file holds, by name. Groups are joined with / and fields of records with a point."""

    arrays: dict[str, Array] = field(default_factory=dict)
    attributes: dict[str, Array] = field(default_factory=dict)  # as `T@units`, or `@title`

    def add(self, array: Array) -> None:
        for each in array.fields():
            if each.name in self.arrays:
                raise ArrayError(f"two variables are called '{each.name}'. Rename one.")
            self.arrays[each.name] = each

    def add_attribute(self, owner: str, name: str, value: object) -> None:
        for each in replace(Array.of(f"{owner}@{name}", value), owners=(owner,)).fields():
            self.attributes[each.name] = each
