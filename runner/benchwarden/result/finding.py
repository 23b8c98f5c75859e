"""One thing that a run found. A result lists them in the order in which to read them."""

from enum import StrEnum

from benchwarden.result.base import Model
from benchwarden.result.state import State


class Kind(StrEnum):
    TECHNICAL = "technical"
    """A build, a script, a sample or the platform failed."""
    NO_BASE = "no_base"
    """The base could not be compared with."""
    EDIT = "edit"
    """An edit of the test leaves something unjudged that the base judged."""
    FAIL = "fail"
    """A script said `fail`, or a target crashed that is not in `expected_failures`."""
    NO_VALUE = "no_value"
    FILE = "file"
    """A file differs from the base's or from its reference."""
    REGRESSION = "regression"
    MISS = "miss"
    """A value missed its cutoff."""
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    INHERITED = "inherited"
    """A value misses its cutoff as it does on the base."""
    GAIN = "gain"
    UNNOTICED = "unnoticed"
    """The largest loss that the samples do not rule out."""

    @property
    def state(self) -> State | None:
        """The best state of a test with such a finding. A technical failure has its own."""
        return _STATES.get(self)

    @property
    def rank(self) -> int:
        """Regressions and misses share a rank, within which their size decides."""
        return _RANKS[Kind.REGRESSION if self is Kind.MISS else self]


_RANKS = {kind: rank for rank, kind in enumerate(Kind)}
_STATES = {
    **dict.fromkeys((Kind.NO_BASE, Kind.EDIT, Kind.UNDECIDED), State.INCONCLUSIVE),
    **dict.fromkeys((Kind.FAIL, Kind.NO_VALUE, Kind.REGRESSION, Kind.MISS), State.FAILED),
    Kind.FILE: State.FAILED,
    Kind.ACCEPTED: State.ACCEPTED,
}


class Place(Model):
    """One of a result's `metrics`, or of its comparison's `changes`."""

    variant: str
    target: str
    metric: str
    averaged: bool = False


class Finding(Model):
    """One thing that the run found."""

    kind: Kind
    text: str
    """One sentence of plain text."""
    place: Place | None = None
    size: float | None = None
    """The loss or gain as a fraction of the larger value; for a share, the difference itself."""
    command: str | None = None
    """What to type next."""
