"""The seeds of samples and scripts."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin

LARGEST_SEED = 2**31 - 1

SeedLists = Mapping[Cell, Sequence[int]]


class Seeds(Protocol):
    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        """The sample's seed, or None to leave the sample out."""

    def of_script(self, origin: Origin) -> int: ...


class SeedRange:
    """One test's share of all seeds, so that two of a run's are equal only if they are shared.

    A seed is a hash of `source` and of its purpose. So a run that is repeated on a machine without
    its state gets the same seeds, and no second chance to pass.
    """

    def __init__(self, source: str, position: int, tests: int):
        width = LARGEST_SEED // tests
        self._range = range(1 + position * width, 1 + (position + 1) * width)
        self._source = source
        self._used: set[int] = set()

    def avoid(self, used: Iterable[int]) -> None:
        self._used.update(used)

    def draw(self, *purpose: object) -> int:
        """An unused seed. The order of calls matters only if two hashes collide."""
        seeds = (self._hashed(purpose, attempt) for attempt in count())
        seed = next(each for each in seeds if each not in self._used)
        self._used.add(seed)
        return seed

    def _hashed(self, *parts: object) -> int:
        digest = hashlib.sha256(json.dumps([self._source, *parts]).encode()).digest()
        return self._range[int.from_bytes(digest[:8]) % len(self._range)]


@dataclass(frozen=True)
class CommitSeeds:
    """The seeds of one commit run. They differ even between two runs of the same commit."""

    of_test: SeedRange
    name: str

    def of_sample(self, key: SampleKey, origin: Origin) -> int:
        return self.of_test.draw(self.name, key)

    def of_script(self, origin: Origin) -> int:
        return self.of_test.draw(self.name, origin)


@dataclass(frozen=True)
class ListedSeeds:
    """Each cell's samples take the listed seeds in turn."""

    of_cells: SeedLists
    of_scripts: Seeds

    def of_sample(self, key: SampleKey, origin: Origin) -> int:
        return self.of_cells[Cell.of(key)][key.number - 1]

    def of_script(self, origin: Origin) -> int:
        return self.of_scripts.of_script(origin)


class SharedSeeds:
    """The seeds of one side of a comparison: those of the other side that it lacks, or new ones."""

    def __init__(
        self,
        new: CommitSeeds,
        own: JournalState,
        other: JournalState,
        skipped: Mapping[Cell, int],
        skipped_by_other: Mapping[Cell, int],
    ):
        """Both sides have the same `new`. The first `skipped` samples of a cell are not shared."""
        self._new, self._own, self._other = new, own, other
        self._skipped, self._skipped_by_other = skipped, skipped_by_other
        self._lacking: dict[tuple[Cell, Origin], deque[int]] = {}
        self._listed_at = (-1, -1)

    def of_sample(self, key: SampleKey, origin: Origin) -> int:
        if (sizes := (len(self._own.planned), len(self._other.planned))) != self._listed_at:
            self._lacking, self._listed_at = self._list_lacking(), sizes
        if lacking := self._lacking[Cell.of(key), origin]:
            return lacking.popleft()
        # The seed must not depend on which side asks first.
        number = key.number - (self._skipped.get(Cell.of(key), 0) if key.draw == 1 else 0)
        return self._new.of_sample(key._replace(commit="", number=number), origin)

    def of_script(self, origin: Origin) -> int:
        ran = self._other.scripts.get(origin)
        return ran.seed if ran else self._new.of_script(origin)

    def _list_lacking(self) -> dict[tuple[Cell, Origin], deque[int]]:
        held = {each.seed for each in self._own.planned.values()}
        lacking: dict[tuple[Cell, Origin], deque[int]] = defaultdict(deque)
        for key, (seed, _, origin) in self._other.planned.items():
            if seed not in held and key.number > self._skipped_by_other.get(Cell.of(key), 0):
                lacking[Cell.of(key), origin].append(seed)
        return lacking
