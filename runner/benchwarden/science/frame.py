"""What a measure needs from a table."""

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
