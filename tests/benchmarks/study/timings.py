"""The study's rows on timings: 20 simulated pairs, on a machine whose speed drifts."""

from collections import Counter

import numpy as np

from tests.benchmarks.study import Figure, row, within_error
from tests.support.simulation import define, staged, verdict_of

TEST = "samples: 20\nmetrics: {cpu: {measure: mean, column: cpu_seconds TOLERANCE}}"


def verdicts(rise, scatter, trials, chance, seconds=1, tolerance=None, drift=0.2):
    """Each verdict's share. `scatter` is the SD of a pair's ratio, `drift` that of its level."""
    test = define(TEST, tolerance)

    def verdict():
        machine = seconds * chance.lognormal(0, drift, 1000)

        def code(factor):
            speeds = iter(machine)

            def draw(_, count, chance):
                noise = chance.lognormal(0, scatter / np.sqrt(2), count)
                return {
                    "cpu_seconds": factor * np.fromiter(speeds, float, count) * noise
                }, np.arange(count)

            return draw

        return verdict_of(staged(test, code(1), code(1 + rise), chance)[0])

    counts = Counter(verdict() for _ in range(trials))
    return Counter({name: count / trials for name, count in counts.items()})


def rise_of_a_tenth(scatter, drift, trials, chance):
    found = (verdicts(rise, scatter, trials, chance, drift=drift) for rise in (0.1, 0, 0.005))
    caught, alarms, biased = (each["regressed"] for each in found)
    return [
        Figure("caught", caught, at_least=0.9),
        Figure("false alarms", alarms, within_error(0.01, trials)),
        Figure("with a bias of 0.5%", biased),
    ]


ROWS = {
    f"timing/scatter-{scatter}/drift-{drift}": row(rise_of_a_tenth, scatter, drift)
    for scatter, drift in ((0.005, 0.2), (0.05, 0.2), (0.1, 0), (0.1, 0.2))
}
