"""Resampling units: groups of rows that are independent of each other, usually samples."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Frame, Joined, Numbers, Subset

Ids = NDArray[np.int64]


class Units(Subset):
    """A frame whose rows each belong to one of `count` units, numbered from 0."""

    def __init__(
        self,
        frame: Frame,
        rows: NDArray[np.intp],
        unit: Ids,
        sample: Ids,
        labels: Mapping[str, Ids] | None = None,
    ):
        """`labels` has, for each column that only tells samples apart, an id for each row."""
        super().__init__(frame, rows)
        self.unit = unit
        self.count = int(unit.max(initial=-1)) + 1
        self._sample = sample
        self._labels = labels or {}

    @classmethod
    def of(cls, frame: Frame, numbers: Ids, labels: Collection[str] = ()) -> "Units":
        """Rows with the same number are a sample. Samples are in the order of their numbers.

        `labels` are those of the columns `sample` and `seed` that only tell samples apart.
        """
        rows = np.argsort(numbers, kind="stable")
        sample = numbers[rows]
        unit = np.cumsum(np.diff(sample, prepend=sample[:1]) > 0, dtype=np.int64)
        return cls(frame, rows, unit, sample, dict.fromkeys(labels, unit))

    @classmethod
    def join(cls, parts: Sequence["Units"], units: Sequence[Ids], apart: bool = False) -> "Units":
        """Stack the parts, with the units given for the rows of each.

        The nth samples of the parts share their number, as those of targets do, unless `apart`.
        """
        frame, labels = Joined(parts), {}
        for name in set.intersection(*(set(part._labels) for part in parts)):
            step = 1 if apart or name == "seed" else 0
            ids = (part._labels[name] * len(parts) + at * step for at, part in enumerate(parts))
            labels[name] = np.concatenate(list(ids))
        return cls(frame, np.arange(len(frame)), np.concatenate(units), frame.samples(), labels)

    @classmethod
    def stack(cls, parts: Sequence["Units"]) -> "Units":
        """Stack the parts, so that their nth units form one."""
        return cls.join(parts, [part.unit for part in parts]) if parts[1:] else parts[0]

    def samples(self) -> Ids:
        return self._sample

    def sample_numbers(self) -> Ids:
        """The number of each unit's sample, if the rows are in the order of their units."""
        return self._sample[np.flatnonzero(np.diff(self.unit, prepend=-1))]

    def split(self, column: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """The cells of each unit, if the rows are in the order of their units."""
        return iter(np.split(column, np.flatnonzero(np.diff(self.unit)) + 1))

    def between(self, start: int, stop: int) -> "Units":
        rows = np.flatnonzero((start <= self.unit) & (self.unit < stop))
        return self._of_rows(rows, self.unit[rows] - start)

    def chosen(self, units: NDArray[np.intp]) -> "Units":
        """Only these units, in this order."""
        if np.array_equal(units, np.arange(self.count)):
            return self
        places = np.full(self.count, -1)
        places[units] = np.arange(len(units))
        unit = places[self.unit]
        rows = np.argsort(unit, kind="stable")[(unit < 0).sum() :]
        return self._of_rows(rows, unit[rows])

    def _of_rows(self, rows: NDArray[np.intp], unit: Ids) -> "Units":
        labels = {name: ids[rows] for name, ids in self._labels.items()}
        return Units(self._frame, self._rows[rows], unit, self._sample[rows], labels)

    def first(self, count: int) -> "Units":
        return self if count >= self.count else self.between(0, count)

    def by_row(self) -> "Units":
        """Make each row a unit, in random order, since programs often sort what they write."""
        order = np.random.RandomState(0).permutation(len(self))  # its stream never changes
        return Units(self._frame, self._rows, order, self._sample)

    def divided(self, pieces: int) -> "Units":
        """Cut each unit into so many, of successive rows. Each run of its rows is cut by itself."""
        starts = np.flatnonzero(np.diff(self.unit, prepend=-1))
        sizes = np.diff(starts, append=len(self))
        piece = (
            (np.arange(len(self)) - np.repeat(starts, sizes)) * pieces // np.repeat(sizes, sizes)
        )
        unit = np.unique(self.unit * pieces + piece, return_inverse=True)[1]
        return Units(self._frame, self._rows, unit, self._sample, self._labels)

    def centred(self, column: str) -> "Units":
        """The same units, with the column less its mean."""
        frame = _Centred(self, column)
        return Units(frame, np.arange(len(self)), self.unit, self._sample, self._labels)

    def bundled(self, most: int) -> "Units":
        """Bundle the units into at most `most`. Bundles of independent units are independent."""
        if self.count <= most:
            return self
        return Units(self._frame, self._rows, self.unit % most, self._sample, self._labels)

    def weighted(self, times: NDArray[np.integer] | NDArray[np.bool_]) -> Frame:
        """Repeat each unit as often as `times` says. Each repeat counts as a separate sample."""
        rows = np.repeat(np.arange(len(self)), times[self.unit])
        repeat, most = np.arange(len(rows)) - np.searchsorted(rows, rows), int(times.max())
        labels = {name: ids[rows] * most + repeat for name, ids in self._labels.items()}
        return _Resampled(self._frame, self._rows[rows], self._sample[rows] * most + repeat, labels)


class _Centred(Subset):
    def __init__(self, frame: Frame, column: str):
        super().__init__(frame, np.arange(len(frame)))
        self._column, self._centred = column, frame.numbers(column) - frame.numbers(column).mean()

    def numbers(self, name: str) -> Numbers:
        return self._centred if name == self._column else super().numbers(name)


class _Resampled(Subset):
    """Resampled rows. Samples are renumbered from 1, so that a measure can group rows by them."""

    def __init__(self, frame: Frame, rows: NDArray[np.intp], sample: Ids, labels: dict[str, Ids]):
        super().__init__(frame, rows)
        self._sample, self._labels = sample, labels

    def samples(self) -> Ids:
        return self._sample

    def numbers(self, name: str) -> Numbers:
        if name not in self._labels:
            return super().numbers(name)
        return np.unique(self._labels[name], return_inverse=True)[1].astype(np.float64) + 1

    def text(self, name: str) -> NDArray[Any]:
        if name not in self._labels:
            return super().text(name)
        return self.numbers(name).astype(int).astype(str).astype(object)

    def values(self, name: str) -> NDArray[Any]:
        return self.numbers(name) if name in self._labels else super().values(name)
