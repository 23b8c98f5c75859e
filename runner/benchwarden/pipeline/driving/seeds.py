"""Where a run's seeds come from."""

import random
from collections.abc import Iterable
from typing import Protocol

from benchwarden.execution.tasks import SampleKey
from benchwarden.pipeline.records.ledger import Origin

LARGEST_SEED = 2**31 - 1


class Seeds(Protocol):
    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        """None leaves the sample out."""

    def of_script(self, origin: Origin) -> int: ...


class FreshSeeds:
    """Distinct within a run: each test draws from a range of its own."""

    def __init__(self, position: int, tests: int):
        width = LARGEST_SEED // tests
        self._range = range(1 + position * width, 1 + (position + 1) * width)
        self._used: set[int] = set()
        self._chance = random.Random()

    def avoid(self, used: Iterable[int]) -> None:
        self._used.update(used)

    def of_sample(self, key: SampleKey, origin: Origin) -> int:
        return self._draw()

    def of_script(self, origin: Origin) -> int:
        return self._draw()

    def _draw(self) -> int:
        while (seed := self._chance.choice(self._range)) in self._used:
            pass
        self._used.add(seed)
        return seed
