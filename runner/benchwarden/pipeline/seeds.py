"""Fresh seeds, distinct within a run."""

import random
from collections.abc import Iterable, Iterator

LARGEST_SEED = 2**31 - 1


def seed_range(position: int, tests: int) -> range:
    """Each test of a run draws from a range of its own, so none needs to know another's seeds."""
    width = LARGEST_SEED // tests
    return range(1 + position * width, 1 + (position + 1) * width)


def fresh_seeds(within: range, used: Iterable[int]) -> Iterator[int]:
    taken = set(used)
    chance = random.Random()
    while True:
        if (seed := chance.choice(within)) not in taken:
            taken.add(seed)
            yield seed
