"""Whether an accepted loss stays accepted with new samples, and one twice as large does not.

    python -m tests.benchmarks.acceptances [--trials N] [--seed N]

The loss is two standard deviations of one sample, on one target, with 50 samples a side.
"""

import argparse
import sys
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np

from benchwarden.definitions.files.accepted import accepted_sizes
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.stages import AT_ONCE, IN_FULL, SideNames, StagedComparison
from benchwarden.result.acceptance_rules import acceptance_of
from benchwarden.result.model import Result, RunInfo
from tests.benchmarks.study import Figure
from tests.support.simulation import Drawn, Simulation, carry_out, define, normal_around, synthetic

RATE = 0.01
ONE_MEAN = "targets: [t0]\nsamples: 50\nmetrics: {mean: {measure: mean, column: x, better: higher}}"
CASES = {
    "one mean, accepted from a full run": (ONE_MEAN, True),
    "4 targets by mean, median and maximum, accepted from a full run": (synthetic(4, 50), True),
    "one mean, run in full only if accept asks for that": (ONE_MEAN, False),
}


def compared(test, loss, chance, full=False):
    def commit_of(name):
        return Drawn(test, normal_around(100, t0=-loss if name == "head" else 0), chance)

    lab = Simulation(commit_of)
    ended = carry_out(
        StagedComparison(test, lab, RATE, SideNames(), IN_FULL if full else AT_ONCE).run()
    )
    is_early = min(ended.counts.values()) < test.keys.samples
    return summarise(ended.look, RATE, ended.cleared).model_copy(update={"stopped_early": is_early})


def trial(text, full, chance):
    """The verdicts of the same loss and of twice that, each on new samples."""
    test = define(text)
    run = RunInfo(id="study", base="base", started=datetime.now(UTC))
    found = compared(test, 2, chance, full)
    found = compared(test, 2, chance, full=True) if found.left_open else found
    result = Result(test="study", state="failed", reason="", run=run, comparison=found)
    entry = acceptance_of(result, "It is intended.", date.today())
    test = replace(test, accepted=accepted_sizes([entry]))
    return [compared(test, loss, chance).verdict for loss in (2, 4)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments, are_met = parser.parse_args(), []
    for name, (text, full) in CASES.items():
        chance = np.random.default_rng([arguments.seed, *name.encode()])
        same, twice = np.array([trial(text, full, chance) for _ in range(arguments.trials)]).T
        figures = [
            Figure("the same loss is accepted", np.mean(same == "accepted"), at_least=0.99),
            Figure("twice the loss is red", np.mean(twice == "regressed"), at_least=0.99),
        ]
        print(f"{name}: {'; '.join(map(str, figures))}", flush=True)
        are_met += [figure.is_met for figure in figures]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
