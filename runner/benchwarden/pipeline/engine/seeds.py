"""The seeds of samples and scripts."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.journal_state import Origin

LARGEST_SEED = 2**31 - 1


class Seeds(Protocol):
    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        """The sample's seed, or None to leave the sample out."""

    def of_script(self, origin: Origin) -> int: ...


class SeedRange:
    """One test's share of all seeds, so that they are distinct within a run.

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
