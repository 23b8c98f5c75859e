"""Which way is better, bounds on a metric, and amounts that may be given as a share."""

import math
from dataclasses import dataclass
from typing import Literal

StatedBetter = Literal["higher", "lower", "same", "none"]
"""What a user can write. With `same`, a change either way is a loss. With `none`, neither is."""
Better = Literal[StatedBetter, "unknown"]
"""`unknown` is for a metric that does not say, so a change either way is inconclusive."""
SIGN_OF_A_GAIN: dict[Better, int] = {"higher": 1, "lower": -1, "same": 0, "none": 0, "unknown": 0}
GUARDED: dict[Better, tuple[Literal["higher", "lower"], ...]] = {
    "higher": ("higher",),
    "lower": ("lower",),
    "same": ("lower", "higher"),
    "none": (),
    "unknown": ("lower", "higher"),
}
"""The directions in which a metric is tested, each as if it were the better one."""

# Far above the rounding of a sum or a difference, far below any digit that a person types.
_ROUNDING = 1e-14


@dataclass(frozen=True, slots=True)
class Amount:
    """An absolute amount such as `2`, or a relative one such as `10%`."""

    number: float
    percent: bool = False
    plus: float = 0.0
    """An absolute part beside a percentage, as a tolerance may have."""

    def of(self, whole: float) -> float:
        return abs(whole) * self.number / 100 + self.plus if self.percent else self.number

    def never_exceeds(self, other: "Amount") -> bool:
        """Whether it is at most the other, whatever whole they are taken of."""
        shares = [each.number if each.percent else 0 for each in (self, other)]
        return self.of(0) <= other.of(0) and shares[0] <= shares[1]

    def count_of(self, whole: int) -> int:
        """How many whole things out of `whole` the amount covers."""
        return math.floor(self.of(whole) * (1 + _ROUNDING))

    def __str__(self) -> str:
        plus = f" + {self.plus:.15g}" if self.plus else ""
        return f"{self.number:.15g}{'%' if self.percent else ''}{plus}"


@dataclass(frozen=True, slots=True)
class Bounds:
    """A lower and an upper bound. At least one of them is given."""

    at_least: float | None = None
    at_most: float | None = None

    def met_by(self, value: float, reference: float | None = None) -> bool:
        """A value at the cutoff passes, even if floating-point error puts it just beyond."""
        slack = _ROUNDING * max(abs(value), abs(reference or 0))
        too_low = self.at_least is not None and value < self.at_least - slack
        too_high = self.at_most is not None and value > self.at_most + slack
        return not (too_low or too_high)

    def and_also(self, other: "Bounds") -> "Bounds":
        """Combine two bounds, keeping the tighter one on each side."""
        low = (each for each in (self.at_least, other.at_least) if each is not None)
        high = (each for each in (self.at_most, other.at_most) if each is not None)
        return Bounds(max(low, default=None), min(high, default=None))

    def nearest(self, value: float | None) -> float:
        given = [bound for bound in (self.at_least, self.at_most) if bound is not None]
        return given[0] if value is None else min(given, key=lambda bound: abs(bound - value))
