"""How often calibrated cutoffs raise a false alarm, and what they catch, beside a rule of thumb.

    python -m tests.benchmarks.calibration_study [--trials 1000] [--share N] [ROW...]

A trial calibrates on ten fresh runs for 1% false alarms, writes the `cutoffs` file and reads it
back, and judges one more run by it, with a second draw for a miss. The rival rule goes by the same
ten runs: red if any metric is worse than in the worst of them. With --share, N trials share one
calibration, which is that much quicker.
"""

import argparse
import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchwarden.definitions.cutoffs.table import read_cutoffs
from benchwarden.pipeline.calibration.calibrator import USUAL_RUNS
from benchwarden.pipeline.calibration.cutoff_choice import set_cutoffs
from benchwarden.pipeline.calibration.cutoffs_file import cutoffs_text
from benchwarden.pipeline.calibration.forecasts import from_samples
from benchwarden.pipeline.records.journal_state import Cell
from tests.support import simulation
from tests.support.simulation import Drawn, define, from_pool, synthetic

RATE = 0.01
HEALTHY_LJ = from_pool("lj", "bh")


class Row(NamedTuple):
    test: str
    healthy: object
    at_most: float = RATE
    regressed: object = None
    caught: float = 0.0


WORST_SAMPLE = synthetic(10, 20) + "  worst: {measure: min, column: x, better: higher}\n"
ROWS = {
    "lj": Row(simulation.LJ, HEALTHY_LJ, RATE, from_pool("lj", "metropolis_sign"), 0.6),
    "docking": Row(simulation.DOCKING, from_pool("docking", "vina")),
    "tied": Row(synthetic(), simulation.TIED),
    "heavy-tailed": Row(synthetic(), simulation.HEAVY_TAILED, 0.02),
    "3-samples": Row(synthetic(samples=3), simulation.NORMAL),
    "worst-sample": Row(WORST_SAMPLE, simulation.NORMAL),
    "50-targets": Row(synthetic(targets=50), simulation.NORMAL),
    "both-sides": Row(simulation.unchanging(20), simulation.NORMAL),
}


def calibrated(test, earlier, rate=RATE):
    """The test with the cutoffs that `calibrate` would write."""
    cells = [Cell("default", target) for target in test.targets]
    side = earlier.side(dict.fromkeys(cells, USUAL_RUNS * test.keys.samples))
    calibration = set_cutoffs(test, from_samples(test, side, rate), rate)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cutoffs")
        path.write_text(cutoffs_text(test, calibration, []), encoding="utf-8")
        return replace(test, cutoffs=read_cutoffs(path, test.metrics, test.targets, test.variants))


def values(test, drawn, target, run=0):
    size = test.keys.samples
    units = drawn.units(Cell("default", target), (run + 1) * size)
    units = units.between(run * size, (run + 1) * size)
    return {name: metric.measure(units) for name, metric in test.metrics.items()}


def judged(test, worst, code, chance):
    """Whether one run is red by the cutoffs, and by the rival rule. Higher is better throughout."""
    limits, drawn = test.limits(), Drawn(test, code, chance)

    def misses(target, found):
        limit = {name: limits.of(test.metrics[name], "default", target, None) for name in found}
        return {n for n, value in found.items() if limit[n] and not limit[n].bounds.met_by(value)}

    red = rival = False
    for target in test.targets:
        first = values(test, drawn, target)
        rival |= any(value < worst[target][name] for name, value in first.items())
        if missed := misses(target, first):
            red |= bool(missed & misses(target, values(test, drawn, target, 1)))
    return red, rival


def trials_of_one_calibration(row, count, chance):
    test = define(row.test)
    earlier = Drawn(test, row.healthy, chance, at_once=USUAL_RUNS * test.keys.samples)
    worst = {}
    for target in test.targets:
        runs = [values(test, earlier, target, run) for run in range(USUAL_RUNS)]
        worst[target] = {name: min(run[name] for run in runs) for name in test.metrics}
    test = calibrated(test, earlier)
    codes = [code for code in (row.healthy, row.regressed) if code]
    return [[judged(test, worst, code, chance) for code in codes] for _ in range(count)]


def study(name, trials, share=1):
    """The shares of red runs: a line for healthy code and one for the regression, if any."""
    seed = list(ROWS).index(name)
    chances = (np.random.default_rng([seed, number]) for number in range(trials // share))
    found = [trials_of_one_calibration(ROWS[name], share, chance) for chance in chances]
    return np.mean(found, axis=(0, 1))


def within_error(share, target, trials):
    """Whether the share is no more than two standard errors above the target."""
    return share <= target + 2 * math.sqrt(target * (1 - target) / trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--share", type=int, default=1, metavar="N")
    given = parser.parse_args()
    calibrations = given.trials // given.share
    trials = calibrations * given.share
    print(f"{trials:,} trials a row, on {calibrations:,} calibrations")
    print(f"{'calibrated':>41}{'rival':>8}  target")
    results = []

    def show(label, shares, target, met):
        results.append(met)
        outcome = "ok" if met else "MISSED"
        print(f"{label:<33}{shares[0]:>8.1%}{shares[1]:>8.1%}  {target}: {outcome}", flush=True)

    for name in given.rows or ROWS:
        row, (healthy, *regressed) = ROWS[name], study(name, trials, given.share)
        met = within_error(healthy[0], row.at_most, trials)
        show(f"{name}: false alarms", healthy, f"at most {row.at_most:.0%}", met)
        for shares in regressed:
            target = f"at least {row.caught:.0%}"
            show(f"{name}: metropolis_sign caught", shares, target, shares[0] >= row.caught)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
