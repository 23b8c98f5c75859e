"""Rows grouped into the units that are independent of each other: samples, as a rule."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Frame, Joined, Subset

Ids = NDArray[np.int64]


class Units(Subset):
    """A frame whose rows each belong to one of `count` units, numbered from 0."""

    def __init__(self, frame: Frame, rows: NDArray[np.intp], unit: Ids, sample: Ids):
        super().__init__(frame, rows)
        self.unit = unit
        self.count = int(unit.max(initial=-1)) + 1
        self._sample = sample

    @classmethod
    def of(cls, frame: Frame, numbers: Ids) -> "Units":
        """Rows with the same number are a sample. Samples are in the order of their numbers."""
        rows = np.argsort(numbers, kind="stable")
        sample = numbers[rows]
        return cls(frame, rows, np.cumsum(np.diff(sample, prepend=sample[:1]) > 0), sample)

    @classmethod
    def join(cls, parts: Sequence["Units"], units: Sequence[Ids]) -> "Units":
        """One below the other, with the units given for the rows of each."""
        frame = Joined(parts)
        return cls(frame, np.arange(len(frame)), np.concatenate(units), frame.samples())

    def samples(self) -> Ids:
        return self._sample

    def between(self, start: int, stop: int) -> "Units":
        return self._keep((start <= self.unit) & (self.unit < stop), self.unit - start)

    def first(self, count: int) -> "Units":
        return self if count >= self.count else self.between(0, count)

    def by_row(self) -> "Units":
        """Each row a unit, in an order of chance: programs often sort what they write."""
        order = np.random.RandomState(0).permutation(len(self))  # its stream never changes
        return Units(self._frame, self._rows, order, self._sample)

    def bundled(self, most: int) -> "Units":
        """The same rows in no more units than that. Bundles of independent units are too."""
        if self.count <= most:
            return self
        return Units(self._frame, self._rows, self.unit % most, self._sample)

    def weighted(self, times: NDArray[np.integer] | NDArray[np.bool_]) -> "Units":
        """Each unit so many times. A repeat is a sample of its own."""
        of_row = times[self.unit]
        if of_row.dtype == np.bool_:
            return self._keep(of_row.astype(np.bool_), self.unit)
        rows = np.repeat(np.arange(len(self)), of_row)
        repeat = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sample = self._sample[rows] * int(times.max()) + repeat
        return Units(self._frame, self._rows[rows], self.unit[rows], sample)

    def _keep(self, kept: NDArray[np.bool_], unit: Ids) -> "Units":
        return Units(self._frame, self._rows[kept], unit[kept], self._sample[kept])
