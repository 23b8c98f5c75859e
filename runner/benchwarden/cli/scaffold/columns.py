"""Decides which of the numbers that a program gives are its results."""

import math
import time
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from benchwarden.tables.names import describes_the_call
from benchwarden.tables.numbers import parse_number

SEEDS = (1_234_567_891, 987_654_322)
"""The seeds of each target's two calls."""

_DAY = 24 * 3600


class Exclusion(StrEnum):
    """Why a number is not used as a metric."""

    CALL = "as timings or other facts of the call"
    UNREPEATABLE = "as different in two calls with one seed"
    SETTING = "as settings"
    UNSTEADY = "as not one finite number in every call"


@dataclass(frozen=True)
class OutputColumn:
    name: str
    by_target: list[tuple[float, ...]]
    """For each target, the value with each seed."""
    repeated: float
    """The value when the first call was repeated."""

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, chain([self.repeated], *self.by_target)))

    @property
    def repeats(self) -> bool:
        return _is_close(self.by_target[0][0], self.repeated)

    @property
    def varies(self) -> bool:
        return not (self.repeats and all(_is_close(*calls) for calls in self.by_target))

    @property
    def is_metadata(self) -> bool:
        if (
            all(calls == SEEDS for calls in self.by_target)
            or abs(self.repeated - time.time()) < _DAY
        ):
            return True
        # A coarse timing or a count of cores may not vary, so only its name gives it away.
        return describes_the_call(self.name)

    def is_setting(self, targets: list[str]) -> bool:
        """Whether it echoes the target, or is one round number. A zero may be an error count."""
        values = {value for calls in self.by_target for value in calls}
        if values <= set(map(parse_number, targets)):
            return True
        is_round = self.repeated == float(f"{self.repeated:.3g}")
        return len(values) == 1 and is_round and self.repeated != 0


def excluded_columns(
    columns: list[OutputColumn], targets: list[str], is_seeded: bool
) -> dict[str, Exclusion]:
    """Find the columns that are no results. A constant may be one, since a bug would change it."""
    excluded = {each.name: Exclusion.CALL for each in columns if each.is_metadata}
    excluded |= {each.name: Exclusion.UNSTEADY for each in columns if not each.is_finite}
    rest = [each for each in columns if each.name not in excluded]
    # Unless the seed decides some number, the program may be random in spite of it.
    obeys_its_seed = is_seeded and any(each.varies and each.repeats for each in rest)
    is_noisy = any(each.varies for each in rest)
    for each in rest:
        if obeys_its_seed and not each.repeats:
            excluded[each.name] = Exclusion.UNREPEATABLE
        elif is_noisy and not each.varies and each.is_setting(targets):
            excluded[each.name] = Exclusion.SETTING
    return excluded


def _is_close(one: float, other: float) -> bool:
    """Allow for rounding, since threads may sum in any order."""
    return math.isclose(one, other, rel_tol=1e-11)
