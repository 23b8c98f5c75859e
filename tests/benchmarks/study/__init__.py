"""The seeded study. Each module has the rows of one subject, and a row is a list of figures."""

import math
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    at_most: float = math.inf
    at_least: float = 0
    is_share: bool = True

    @property
    def is_met(self):
        return self.at_least <= self.value <= self.at_most

    def __str__(self):
        form = "{:.1%}" if self.is_share else "{:.0f}"
        limit = f"at most {form.format(self.at_most)}" if self.at_most < math.inf else ""
        limit += f"at least {form.format(self.at_least)}" if self.at_least > 0 else ""
        outcome = "" if self.is_met else ": MISSED"
        said = f" ({limit}{outcome})" if limit else ""
        return f"{self.what} {form.format(self.value)}{said}"


def within_error(rate, trials):
    """The bound below which 97.5% of studies of this size measure a true `rate`."""
    return rate + 1.96 * math.sqrt(rate * (1 - rate) / trials)


def row(function, *arguments, **more):
    return lambda trials, chance: function(*arguments, trials, chance, **more)
