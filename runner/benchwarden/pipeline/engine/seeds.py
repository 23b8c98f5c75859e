"""Where a run's seeds come from."""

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
        """None leaves the sample out."""

    def of_script(self, origin: Origin) -> int: ...


class SeedRange:
    """One test's share of all seeds, so that they are distinct within a run.

    A seed is a hash of `source` and of what it is for. So a run that is repeated on a machine that
    kept nothing gets the same seeds, and not another chance.
    """

    def __init__(self, source: str, position: int, tests: int):
        width = LARGEST_SEED // tests
        self._range = range(1 + position * width, 1 + (position + 1) * width)
        self._source = source
        self._used: set[int] = set()

    def avoid(self, used: Iterable[int]) -> None:
        self._used.update(used)

    def draw(self, *purpose: object) -> int:
        """The order of drawing matters only for the rare two whose hashes give the same seed."""
        seeds = (self._hashed(purpose, attempt) for attempt in count())
        seed = next(each for each in seeds if each not in self._used)
        self._used.add(seed)
        return seed

    def _hashed(self, *parts: object) -> int:
        digest = hashlib.sha256(json.dumps([self._source, *parts]).encode()).digest()
        return self._range[int.from_bytes(digest[:8]) % len(self._range)]


@dataclass(frozen=True)
class CommitSeeds:
    """Lanes are independent, even those of one commit."""

    of_test: SeedRange
    commit_run: str

    def of_sample(self, key: SampleKey, origin: Origin) -> int:
        return self.of_test.draw(self.commit_run, key)

    def of_script(self, origin: Origin) -> int:
        return self.of_test.draw(self.commit_run, origin)
