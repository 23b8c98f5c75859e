"""Values that are judged against a reference."""

import math

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.resampling.estimates import estimate_from_units
from benchwarden.science.resampling.units import Units
from tests.benchmarks.study import Figure, row, within_error
from tests.support import simulation as sim

REFERENCED = {
    "mean": ("mean", sim.NORMAL, 0, 1),
    "median": ("median", sim.NORMAL, 0, 1.25),
    "skewed": ("mean", sim.by_formula(lambda _, n, chance: chance.exponential(size=n)), 1, 1),
    "hits": ("mean", sim.by_formula(lambda _, n, chance: chance.binomial(1, 0.8, n)), 0.8, 0.4),
}
"""The measure, the samples, the true value, and the standard error times the root of the count."""


def referenced(kind, samples, trials, chance):
    """One value against a `reference`, with a tolerance of six standard errors."""
    name, code, truth, scatter = REFERENCED[kind]
    measure, tolerance = bind(name, {"column": "x"}), 6 * scatter / math.sqrt(samples)
    drawn = (code("", samples, chance) for _ in range(trials))
    found = [estimate_from_units(measure, Units.of(Arrays(x), numbers)) for x, numbers in drawn]

    def share(agreement, *offsets):
        """The largest share among references that are so many tolerances from the true value."""
        references = (truth + offset * tolerance for offset in offsets)
        verdicts = ([each.agreement(r, tolerance, 0.01) for each in found] for r in references)
        return max(each.count(agreement) for each in verdicts) / trials

    at_the_edge = math.inf if kind == "skewed" else within_error(0.01, trials)
    return [
        Figure("at the reference, missed", share("beyond", 0), 0.001),
        Figure("undecided", share("undecided", 0)),
        Figure("at the edge, missed", share("beyond", -1, 1), at_the_edge),
        Figure("met", share("within", -1, 1)),
        Figure("at twice the tolerance, missed", min(share("beyond", at) for at in (-2, 2))),
    ]


ROWS = {f"reference/{k}/{n}": row(referenced, k, n) for k in REFERENCED for n in (8, 50)}
