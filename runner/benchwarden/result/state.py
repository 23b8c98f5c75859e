"""The states of a test, and what each means to the shell."""

from collections.abc import Iterable
from enum import StrEnum


class State(StrEnum):
    """Listed from the gravest to the best."""

    CANCELLED = "cancelled"
    FAILED = "failed"
    BUILD_FAILED = "build failed"
    SCRIPT_FAILED = "script failed"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    RUNNING = "running"
    QUEUED = "queued"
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
        """A failure that says nothing of the science, and that a new attempt retries."""
        return self in (State.BUILD_FAILED, State.SCRIPT_FAILED, State.ERROR)

    @property
    def rank(self) -> int:
        """0 for the gravest state: sorting by it puts failures first."""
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
    State.MEASURED: 0,
    State.PASSED: 0,
}


def gravest(states: Iterable[State]) -> State:
    """The state of a whole run, from those of its tests."""
    return min(states, key=lambda state: state.rank)
