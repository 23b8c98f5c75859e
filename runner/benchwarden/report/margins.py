"""How far values are from their cutoffs, and which are the nearest."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from benchwarden.report.text import percent, rough
from benchwarden.result.comparison import relative
from benchwarden.result.model import MetricValue
from benchwarden.result.phrases import noisy_figure, subject
from benchwarden.result.state import Outcome
from benchwarden.words import figure

NOISE = 2
"""Within this many standard errors of its cutoff, a value could miss it by chance."""
_MET = (Outcome.MET, Outcome.STOCHASTIC)
_NOT_JUDGED = (Outcome.UNJUDGED, Outcome.NOT_NEEDED, Outcome.UNDECIDED)


class Margin(NamedTuple):
    """The distance of a value from its nearer cutoff, on whichever side of it the value lies."""

    of: MetricValue
    cutoff: float
    amount: float
    share: float
    """The amount as a part of the larger number, or of half the range between two cutoffs."""
    errors: float | None
    """The amount in standard errors, if the value has one."""

    @property
    def is_met(self) -> bool:
        return self.of.outcome in _MET

    @property
    def is_within_noise(self) -> bool:
        return self.errors is not None and self.errors < NOISE

    @property
    def order(self) -> tuple[float, float]:
        """The nearest sorts first. Noise goes before the share, as it tells what may miss next."""
        return min(NOISE if self.errors is None else self.errors, NOISE), self.share

    @property
    def in_percent(self) -> str:
        if 0 < self.share < 0.001:
            return "<0.1%"
        return percent(self.share) if self.share < 0.1 else f"{self.share:.0%}"

    @property
    def in_errors(self) -> str:
        if self.errors is None:
            return ""
        number = f"{self.errors:.1f}" if self.errors < 100 else "over 100"
        return f"{number} standard errors"

    @property
    def text(self) -> str:
        """'pnear of 1ia1 is 0.52 ± 0.01, which is 0.02 (3.8%) from its cutoff of 0.5'."""
        value = f"{subject(self.of)} is {noisy_figure(self.of, self.cutoff)}"
        sizes = ", or ".join(filter(None, [self.in_percent, self.in_errors]))
        distance = f"{rough(self.amount)} ({sizes}) from" if self.amount else "exactly"
        return f"{value}, which is {distance} its cutoff of {figure(self.cutoff, self.of.value)}"


def margin_of(value: MetricValue) -> Margin | None:
    """None unless the value was judged by a cutoff that leaves it room."""
    number, low, high = value.value, value.at_least, value.at_most
    is_range = low is not None and high is not None
    given = next((each for each in (low, high, value.cutoff) if each is not None), None)
    if number is None or given is None or value.outcome in _NOT_JUDGED:
        return None
    cutoff = value.bounds.nearest(number) if is_range else given
    amount = abs(number - cutoff)
    error = math.hypot(value.standard_error or 0, value.reference_error or 0)
    # A check such as "no errors" or "all cases pass" can only be met exactly.
    is_exact = low == high == cutoff or (number == cutoff and cutoff in (0, 1) and not error)
    if (is_exact and value.outcome in _MET) or not math.isfinite(amount):
        return None
    scale = (number, cutoff) if low is None or high is None else (high / 2 - low / 2,)
    share = relative(amount, *scale)
    return Margin(value, cutoff, amount, share, amount / error if error else None)


def nearest_by_metric(values: Iterable[MetricValue]) -> list[Margin]:
    """For each metric, the value that met its cutoff most narrowly. The nearest comes first."""
    margins = filter(None, (margin_of(each) for each in values if each.outcome in _MET))
    found: dict[str, Margin] = {}
    for each in sorted(margins, key=lambda margin: margin.order):
        found.setdefault(each.of.metric, each)
    return list(found.values())


def nearest(values: Iterable[MetricValue]) -> Margin | None:
    return next(iter(nearest_by_metric(values)), None)


def nearest_first(margin: Margin | None) -> tuple[float, float]:
    """A key for sorting, by which what has no margin comes last."""
    return margin.order if margin else (math.inf, math.inf)
