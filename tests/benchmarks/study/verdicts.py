"""False alarms and caught losses, where the two sides of a seed have unrelated noise."""

import math
from collections import Counter

import numpy as np

from benchwarden.pipeline.records.journal_state import Cell
from tests.benchmarks.study import Figure, row, within_error
from tests.benchmarks.study.trials import Trials
from tests.support import simulation as sim
from tests.support.simulation import Drawn, define, from_pool, staged, verdict_of

HEALTHY = {
    "lj": (sim.LJ, from_pool("lj", "bh")),
    "docking": (sim.DOCKING, from_pool("docking", "vina")),
    "heavy-tailed": (sim.synthetic(), sim.HEAVY_TAILED),
    "tied": (sim.synthetic(), sim.TIED),
    "50-targets": (sim.synthetic(targets=50), sim.NORMAL),
    "3-replicates": (sim.synthetic(samples=3), sim.NORMAL),
}


def values(test, code, chance):
    """One full run's metrics, of which more is better in all these tests."""
    side = Drawn(test, code, chance).side()
    cells = [Cell("default", target) for target in test.targets]
    return np.array([m.measure(side.units(m, c)) for m in test.metrics.values() for c in cells])


def rivals(test, base, head, trials, chance):
    """How often each simpler rule turns red. Both need every sample."""
    # Earlier runs are drawn from a stock, which is as good and ten times as quick.
    earlier = np.array([values(test, base, chance) for _ in range(max(trials, 10))])
    fell = worst = 0
    for _ in range(trials):
        now, before = values(test, head, chance), chance.choice(earlier, 10, replace=False)
        fell += (now < before[0] - 0.1 * np.abs(before[0])).any()
        worst += (now < before.min(axis=0)).any()
    return [Figure('"fell 10%"', fell / trials), Figure('"worst of ten"', worst / trials)]


def no_change(data, trials, chance):
    test, code = define(HEALTHY[data][0]), HEALTHY[data][1]
    found = Trials(test, code, code, trials, chance, noise=None)
    ours = Figure("false alarms", found.share("regressed"), within_error(0.01, trials))
    return [ours, found.at_most(0.01, "changed"), *rivals(test, code, code, trials, chance)]


def must_stay(mean, samples, trials, chance):
    """`better: same`. The shift is of one target, by two standard deviations of a sample."""
    test = define(sim.unchanging(samples))

    def verdicts(shift):
        base, head = (sim.normal_around(mean, t0=each) for each in (0, shift))
        return Counter(verdict_of(staged(test, base, head, chance)[0]) for _ in range(trials))

    healthy = verdicts(0)
    figures = [
        Figure("false alarms", healthy["regressed"] / trials, within_error(0.01, trials)),
        Figure("inconclusive", healthy["inconclusive"] / trials, 0.01 if samples > 5 else 0.05),
    ]
    shifts = {"a rise caught": 2, "a fall caught": -2} if samples > 5 else {}
    return figures + [
        Figure(what, verdicts(shift)["regressed"] / trials, at_least=0.95)
        for what, shift in shifts.items()
    ]


def scattering_rows(mean, samples, trials, chance):
    """The count of rows scatters like a Poisson count. The loss is a quarter, on one target."""
    test, healthy = define(sim.unchanging(samples)), sim.with_rows(mean)

    def shares(head):
        looks = (staged(test, healthy, head, chance)[0].look for _ in range(trials))
        found = [{each.is_row_count for each in look.possible_losses} for look in looks]
        return np.mean([bool(each) for each in found]), np.mean([True in each for each in found])

    alarms, of_rows = shares(healthy)
    return [
        Figure("false alarms", alarms, within_error(0.01, trials)),
        Figure("those of the rows", of_rows),
        Figure("fewer rows caught", shares(sim.with_rows(mean, t0=0.75 * mean))[1]),
    ]


def regression(data, condition, trials, chance, caught=0.99, cost=0.3):
    test, base, head = define(HEALTHY[data][0]), HEALTHY[data][1], from_pool(data, condition)
    ran = [staged(test, base, head, chance) for _ in range(trials)]
    return [
        Figure("caught", np.mean([ended.look.regressed for ended, _ in ran]), at_least=caught),
        Figure("samples", np.mean([share for _, share in ran]), cost),
        *rivals(test, base, head, trials, chance),
    ]


ROWS = {
    **{f"no-change/{data}": row(no_change, data) for data in HEALTHY},
    "same/far-from-zero": row(must_stay, 100, 20),
    "same/zero": row(must_stay, 0, 20),
    "same/3-replicates": row(must_stay, 0, 3),
    **{f"rows/{m}/{n}": row(scattering_rows, m, n) for m, n in ((40, 20), (2, 20), (2, 3))},
    "catch/step_0.1": row(regression, "lj", "step_0.1"),
    **{
        f"catch/{c}": row(regression, "docking", c)
        for c in ("vina_hbond_sign", "vina_repulsion_typo")
    },
    "catch/metropolis_sign": row(regression, "lj", "metropolis_sign", caught=0, cost=math.inf),
}
