"""False alarms however the two samples of a seed are related, and the power that pairing costs."""

import copy

from benchwarden.pipeline.comparison.stages import SideNames, StagedComparison
from tests.benchmarks.study import Figure, row
from tests.benchmarks.study.trials import Trials
from tests.support.pools.versions import PROGRAMS, by_seed, definition, linked, shifted
from tests.support.simulation import Drawn, Simulation, carry_out


def _false_alarms(found):
    return [
        found.at_most(0.01, "regressed"),
        found.at_most(0.01, "changed"),
        Figure("inconclusive", found.share("inconclusive")),
        Figure("samples", found.samples),
    ]


def one_pool(program, correlation, trials, chance, samples=None, stored=False):
    test, base, head = definition(program, samples), linked(program), linked(program, correlation)
    return _false_alarms(Trials(test, base, head, trials, chance, stored))


def rounding(program, trials, chance):
    """Two small pools of a chaotic program differ by chance, so the sides take from both."""
    sides = by_seed(program, "rounding", mixed=PROGRAMS[program].is_chaotic)
    return _false_alarms(Trials(definition(program), *sides, trials, chance))


class _WithoutSeeds(Simulation):
    def side(self, name, counts):
        side = super().side(name, counts)
        side.seeds = {}
        return side


def power(samples, loss, trials, chance):
    """The same samples, with and without their seeds. One target loses so many deviations."""
    test = definition("classify", samples)
    codes = {"base": linked("classify")}
    codes["head"] = shifted(linked("classify", 0), "log_loss", loss, ["iris"])

    def caught(simulation, chance):
        red = 0
        for _ in range(trials):
            source = simulation(lambda name: Drawn(test, codes[name], chance, noise=0))
            red += carry_out(StagedComparison(test, source, 0.01, SideNames()).run()).look.regressed
        return red / trials

    unpaired, paired = caught(_WithoutSeeds, copy.deepcopy(chance)), caught(Simulation, chance)
    return [
        Figure("caught", paired),
        Figure("caught without seeds", unpaired),
        Figure("power lost", unpaired - paired, 0.02 + 1e-9, -1),
    ]


_LINKS = {"identical": 1, "correlated": 0.7, "uncorrelated": 0, "opposite": -1}
ROWS = {
    **{f"pairs/{p}/{name}": row(one_pool, p, r) for p in PROGRAMS for name, r in _LINKS.items()},
    **{f"pairs/{p}/stored": row(one_pool, p, 0, stored=True) for p in PROGRAMS},
    **{f"pairs/{p}/rounding": row(rounding, p) for p in PROGRAMS},
    # A link that is this weak is often not noticed.
    "pairs/classify/weakly-opposite": row(one_pool, "classify", -0.4),
    **{
        f"pairs/5-samples/{name}": row(one_pool, "classify", _LINKS[name], samples=5)
        for name in ("correlated", "uncorrelated", "opposite")
    },
    **{f"power/{n}": row(power, n, loss) for n, loss in ((5, 3), (20, 1.1))},
}
