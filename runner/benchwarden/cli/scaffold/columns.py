"""Which of the numbers that a program gives are its results."""

import math
import time
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from benchwarden.tables.names import describes_the_call
from benchwarden.tables.numbers import parse_number

SEEDS = (1_234_567_891, 987_654_322)
"""Of each target's two calls."""

_DAY = 24 * 3600


class Idle(StrEnum):
    """Why a number is no result."""

    CALL = "as timings or other facts of the call"
    UNREPEATABLE = "as different in two calls with one seed"
    SETTING = "as settings"
    UNSTEADY = "as not one finite number in every call"


@dataclass(frozen=True)
class Column:
    name: str
    by_target: list[tuple[float, ...]]
    """With each of the seeds."""
    again: float
    """The first call, once more."""

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, chain([self.again], *self.by_target)))

    @property
    def repeats(self) -> bool:
        return _alike(self.by_target[0][0], self.again)

    @property
    def varies(self) -> bool:
        return not (self.repeats and all(_alike(*calls) for calls in self.by_target))

    @property
    def is_of_the_call(self) -> bool:
        if all(calls == SEEDS for calls in self.by_target) or abs(self.again - time.time()) < _DAY:
            return True
        # A fine clock differs between two calls. A coarse one, or a count of cores, does not.
        return describes_the_call(self.name)

    def is_setting(self, targets: list[str]) -> bool:
        """The target's own number, or one round number for all. A zero is a count of mishaps."""
        values = {value for calls in self.by_target for value in calls}
        if values <= set(map(parse_number, targets)):
            return True
        is_round = self.again == float(f"{self.again:.3g}")
        return len(values) == 1 and is_round and self.again != 0


def left_out(columns: list[Column], targets: list[str], is_seeded: bool) -> dict[str, Idle]:
    """A number that no seed moves is a result like any other, since a mistake would move it."""
    idle = {each.name: Idle.CALL for each in columns if each.is_of_the_call}
    idle |= {each.name: Idle.UNSTEADY for each in columns if not each.is_finite}
    rest = [each for each in columns if each.name not in idle]
    # Unless the seed decides some number, the program may be random in spite of it.
    obeys_its_seed = is_seeded and any(each.varies and each.repeats for each in rest)
    is_noisy = any(each.varies for each in rest)
    for each in rest:
        if obeys_its_seed and not each.repeats:
            idle[each.name] = Idle.UNREPEATABLE
        elif is_noisy and not each.varies and each.is_setting(targets):
            idle[each.name] = Idle.SETTING
    return idle


def _alike(one: float, other: float) -> bool:
    """Threads add up in any order."""
    return math.isclose(one, other, rel_tol=1e-11)
