"""Keeping only the best-scoring rows.

Rows that tie for the last places have an equal claim to them. Taking the first would reward the
order of the file, and taking all would turn a score that is always 0 into the best of every model.
So a measure is averaged over the ways to break the tie.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Frame, Numbers
from benchwarden.science.measures.catalogue import SCORE
from benchwarden.science.measures.options import is_per_sample, number, percentage, refusal

Rows = NDArray[np.intp]

MOST_TIE_BREAKS = 60  # a multiple of every tie size up to six
_MOST_ROWS_IN_ALL = 2_000_000


@dataclass(frozen=True)
class Selection:
    """The rows that are surely kept, and those that tie for their sample's remaining places."""

    sure: Rows
    tied: Rows
    # These give each tied row's sample, the size of its tie, and the places left for that tie.
    group: Rows
    rivals: Rows
    places: Rows

    def shares(self) -> tuple[Rows, Numbers]:
        """Every row that may be kept, with the chance that it is."""
        chances = np.concatenate([np.ones(len(self.sure)), self.places / self.rivals])
        return np.concatenate([self.sure, self.tied]), chances

    def tie_breaks(self, columns: Sequence[NDArray[Any]]) -> Iterator[Rows]:
        """Yield ways to break the ties. They depend on the rows' values, not on their order."""
        by_value = np.lexsort([*(column[self.tied] for column in columns), self.group])
        shuffled = np.random.RandomState(0).permutation(len(self.tied))  # its stream never changes
        circle = self.tied[by_value][np.lexsort([shuffled, self.group])]
        seat = np.arange(len(circle)) - np.searchsorted(self.group, self.group)
        affordable = max(_MOST_ROWS_IN_ALL // (len(self.sure) + len(circle)), 1)
        turns = min(math.lcm(*set(self.rivals.tolist())), MOST_TIE_BREAKS, affordable)
        for turn in range(turns):
            chosen = (seat + turn * self.rivals // turns) % self.rivals < self.places
            yield np.sort(np.concatenate([self.sure, circle[chosen]]))


@dataclass(frozen=True)
class Top:
    size: int | Decimal  # a number of rows, or a share of them
    score: str
    per_sample: bool

    @classmethod
    def read(cls, options: Mapping[str, object]) -> "Top | None":
        if "top" not in options:
            return None
        return cls(_size(options["top"]), SCORE.read(options), is_per_sample(options))

    def options(self) -> dict[str, Any]:
        size = self.size if isinstance(self.size, int) else f"{(self.size * 100).normalize():f}%"
        return {"top": size, "score": self.score} | ({"per": "sample"} if self.per_sample else {})

    def select(self, frame: Frame) -> Selection:
        score = frame.numbers(self.score)
        samples = frame.samples() if self.per_sample else np.zeros(len(score), np.int64)
        order = np.lexsort([score, samples])
        score = score[order]
        _, starts, group, sizes = np.unique(
            samples[order], return_index=True, return_inverse=True, return_counts=True
        )
        kept = np.array([self.kept(size) for size in sizes.tolist()])
        last = score[starts + kept - 1][group]
        better, level = score < last, score == last
        places = (kept - np.bincount(group[better], minlength=len(sizes)))[group]
        rivals = np.bincount(group[level])[group]
        tied = level & (rivals > places)
        sure = np.sort(order[better | level & ~tied])
        return Selection(sure, order[tied], group[tied], rivals[tied], places[tied])

    def kept(self, rows: int) -> int:
        return min(self.size, rows) if isinstance(self.size, int) else math.ceil(self.size * rows)


def _size(given: object) -> int | Decimal:
    if (share := percentage(given)) is not None and 0 < float(share) <= 1:
        return min(share, Decimal(1))
    if (rows := number(given)) is not None and rows >= 1 and rows.is_integer():
        return int(rows)
    raise refusal("top", given, "a number of rows, as in 5, or a share of them, as in 10%")
