"""Whether results are rightly called identical or changed, and what follows from a change."""

import numpy as np

from tests.benchmarks.study import Figure, row
from tests.benchmarks.study.trials import GREEN, Trials
from tests.support.pools.versions import (
    PROGRAMS,
    by_seed,
    definition,
    linked,
    partly_redrawn,
    shifted,
)

BEST_ROWS = """
hit_rate:
  {measure: fraction, column: gap, below: 0.001, top: 1, per: sample, score: energy, better: higher}
pnear: {measure: pnear, score: energy, rmsd: distance, lambda: 0.03, kT: 0.8, top: 1, per: sample}
"""
"""These hardly show a wrong Metropolis rule. The example's PNear of all rows makes it plain."""


def identical(program, samples, most, trials, chance, stored=False):
    """Ten targets. Every trial should cost the same, so a tenth of them is enough."""
    test, code = definition(program, samples, targets=10), linked(program)
    found = Trials(test, code, code, max(trials // 10, 1), chance, stored)
    return [
        Figure("identical", found.share("identical"), at_least=1),
        Figure("samples", found.samples, most + 1e-9),
    ]


def rare_difference(share, targets, trials, chance):
    """Twelve targets are the worst case: they get both 10 pairs each and 120 in all."""
    test = definition("classify", 10, targets=12)
    head = partly_redrawn("classify", share, list(test.targets)[:targets])
    return [Trials(test, linked("classify"), head, trials, chance).at_most(0.03, "identical")]


def unjudged_change(program, correlation, trials, chance, stored=False):
    """Only a column that no metric reads has moved, so the sampling goes on to `max_samples`."""
    test = definition(program)
    head = shifted(linked(program, correlation), PROGRAMS[program].unjudged, 3, test.targets)
    found = Trials(test, linked(program), head, trials, chance, stored)
    return [
        found.at_most(0.01, "regressed"),
        Figure("changed", found.share("changed"), at_least=0.99),
        Figure("inconclusive", found.share("inconclusive")),
        Figure("samples", found.samples),
    ]


def harm(program, condition, samples, trials, chance, changed=0, not_green=0, regressed=0):
    test = definition(program, samples, metrics=BEST_ROWS if program == "search" else None)
    found = Trials(test, *by_seed(program, condition), trials, chance)
    return [
        Figure("changed", found.share("changed"), at_least=changed),
        Figure("not green", 1 - found.share(*GREEN), at_least=not_green),
        Figure("regressed", found.share("regressed"), at_least=regressed),
        Figure("samples", found.samples),
    ]


def naming(correlation, trials, chance):
    """Four targets of eight lose two standard deviations."""
    test = definition("classify", 20, targets=8)
    harmed = set(list(test.targets)[:4])
    head = shifted(linked("classify", correlation), "log_loss", 2, harmed)
    found = Trials(test, linked("classify"), head, trials, chance)
    named = [
        {each.target for each in c.changes if each.verdict == "regressed" and not each.averaged}
        for c in found.comparisons
    ]
    return [
        Figure("regressed", found.share("regressed"), at_least=0.99),
        Figure("3 or 4 named", np.mean([len(n & harmed) >= 3 for n in named]), at_least=0.95),
        Figure("no other named", np.mean([n <= harmed for n in named]), at_least=0.95),
        Figure("samples", found.samples),
    ]


_SAVINGS = ((200, 0.06), (1000, 0.02))
ROWS = {
    **{f"identical/{p}/{n}": row(identical, p, n, most) for p in PROGRAMS for n, most in _SAVINGS},
    **{
        f"identical/stored/{p}/{n}": row(identical, p, n, most, stored=True)
        for p in PROGRAMS
        for n, most in _SAVINGS
    },
    "rare/one-target": row(rare_difference, 0.3, 1),
    "rare/all-targets": row(rare_difference, 0.03, 12),
    "unjudged/search": row(unjudged_change, "search", 0),
    "unjudged/classify/uncorrelated": row(unjudged_change, "classify", 0),
    "unjudged/classify/correlated": row(unjudged_change, "classify", 0.7),
    "unjudged/classify/opposite": row(unjudged_change, "classify", -1),
    "unjudged/classify/stored": row(unjudged_change, "classify", 0, stored=True),
    "harm/metropolis_sign/20": row(harm, "search", "metropolis_sign", 20, changed=0.95),
    "harm/metropolis_sign/100": row(
        harm, "search", "metropolis_sign", 100, not_green=0.95, regressed=0.8
    ),
    "harm/hbond_sign": row(harm, "dock", "hbond_sign", 20, changed=0.95, regressed=0.95),
    "harm/penalty": row(harm, "classify", "penalty", 20, regressed=0.95),
    "naming/uncorrelated": row(naming, 0),
    "naming/correlated": row(naming, 0.7),
}
