"""The states of a test, with their exit codes, and the outcomes of its values."""

from collections.abc import Iterable
from enum import Enum, StrEnum
from functools import total_ordering


class State(StrEnum):
    """The state of a test. The members are listed from the worst to the best."""

    CANCELLED = "cancelled"
    FAILED = "failed"
    BUILD_FAILED = "build failed"
    SCRIPT_FAILED = "script failed"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    RUNNING = "running"
    QUEUED = "queued"
    ACCEPTED = "accepted"
    MEASURED = "measured"
    PASSED = "passed"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self]

    @property
    def is_unfinished(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)

    @property
    def has_verdict(self) -> bool:
        return not self.is_unfinished and self is not State.CANCELLED

    @property
    def is_technical(self) -> bool:
        """Whether it is a failure of a build, script or platform, which a new attempt retries."""
        return self in (State.BUILD_FAILED, State.SCRIPT_FAILED, State.ERROR)

    @property
    def rank(self) -> int:
        """The position among the states, 0 for the worst. Sorting by it puts failures first."""
        return list(State).index(self)


_EXIT_CODES = {
    State.CANCELLED: 130,
    State.FAILED: 1,
    State.BUILD_FAILED: 3,
    State.SCRIPT_FAILED: 3,
    State.ERROR: 3,
    State.INCONCLUSIVE: 4,
    State.RUNNING: 75,
    State.QUEUED: 75,
    State.ACCEPTED: 0,
    State.MEASURED: 0,
    State.PASSED: 0,
}


@total_ordering
class Outcome(Enum):
    """How one value compares with its cutoff. Outcomes sort from the worst to the best."""

    MISSED = "missed"
    MISSING = "missing"
    """It has no value, and should have one."""
    UNDECIDED = "undecided"
    """It could not be decided whether it is good enough."""
    ACCEPTED = "accepted"
    """It missed the cutoff, by a change that was accepted."""
    EXCUSED = "excused"
    """It missed the cutoff, within `allowed_misses`."""
    INHERITED = "inherited"
    """It missed a cutoff of the base's, as the base does and by no more."""
    STOCHASTIC = "stochastic"
    """The first draw missed the cutoff and the second met it."""
    MET = "met"
    NOT_NEEDED = "not_needed"
    """The comparison stopped before it had the samples that the cutoff was made for."""
    UNJUDGED = "unjudged"
    """It has no cutoff."""

    def __lt__(self, other: "Outcome") -> bool:
        return _RANKS[self._name_] < _RANKS[other._name_]  # `name` takes several times as long

    @property
    def needs_a_look(self) -> bool:
        return self < Outcome.MET


_RANKS = {outcome.name: at for at, outcome in enumerate(Outcome)}


def gravest(states: Iterable[State]) -> State:
    """The state of a whole run, from those of its tests."""
    return min(states, key=lambda state: state.rank)
