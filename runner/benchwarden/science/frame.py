"""Frames: the view of a table that measures read."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]


class Undefined(Exception):
    """A measure has no value for these rows. The message says why."""


class Frame(Protocol):
    def __len__(self) -> int: ...

    def names(self) -> list[str]: ...

    def numbers(self, name: str) -> Numbers:
        """A column of finite numbers, or a UserError."""

    def text(self, name: str) -> NDArray[Any]:
        """A column of strings, as written."""

    def values(self, name: str) -> NDArray[Any]:
        """A column's numbers if every cell is one, or else its text."""

    def samples(self) -> NDArray[np.int64]:
        """For each row, an id of the sample that it came from."""


class Subset:
    """Some of a frame's rows."""

    def __init__(self, frame: Frame, rows: NDArray[np.intp]):
        self._frame = frame
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def names(self) -> list[str]:
        return self._frame.names()

    def numbers(self, name: str) -> Numbers:
        return self._frame.numbers(name)[self._rows]

    def text(self, name: str) -> NDArray[Any]:
        return self._frame.text(name)[self._rows]

    def values(self, name: str) -> NDArray[Any]:
        return self._frame.values(name)[self._rows]

    def samples(self) -> NDArray[np.int64]:
        return self._frame.samples()[self._rows]


def samples_of(frame: Frame) -> tuple[NDArray[np.intp], list[Frame]]:
    """The first row of each sample, and each sample's rows. A column is read once for them all."""
    order = np.argsort(ids := frame.samples(), kind="stable")
    samples, whole = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1), Joined([frame])
    return np.array([rows[0] for rows in samples]), [Subset(whole, rows) for rows in samples]


class Joined:
    """Frames stacked vertically. No two of them share a sample."""

    def __init__(self, frames: Sequence[Frame]):
        self._frames = frames
        self._columns: dict[tuple[str, str], NDArray[Any]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._frames))

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for frame in self._frames for name in frame.names()))

    def numbers(self, name: str) -> Numbers:
        return self._column("numbers", name)

    def text(self, name: str) -> NDArray[Any]:
        return self._column("text", name)

    def values(self, name: str) -> NDArray[Any]:
        values = self._column("values", name)
        return self.text(name) if values.dtype == object else values

    def samples(self) -> NDArray[np.int64]:
        count = len(self._frames)
        return np.concatenate([f.samples() * count + at for at, f in enumerate(self._frames)])

    def _column(self, kind: str, name: str) -> NDArray[Any]:
        if (kind, name) not in self._columns:
            pieces = [getattr(frame, kind)(name) for frame in self._frames]
            self._columns[kind, name] = np.concatenate(pieces)
        return self._columns[kind, name]


class Arrays:
    """Columns of numbers, with each row a sample."""

    def __init__(self, columns: Mapping[str, Numbers]):
        self._columns = columns

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def names(self) -> list[str]:
        return list(self._columns)

    def numbers(self, name: str) -> Numbers:
        return self._columns[name]

    def text(self, name: str) -> NDArray[Any]:
        return np.array([f"{number:.15g}" for number in self._columns[name]], dtype=object)

    def values(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def samples(self) -> NDArray[np.int64]:
        return np.arange(len(self), dtype=np.int64)
