"""Whether a bisection names the right commit, and what it costs."""

from collections import Counter

import numpy as np

from tests.benchmarks.study import Figure, row, within_error
from tests.benchmarks.study.verdicts import HEALTHY, values
from tests.support import simulation as sim
from tests.support.simulation import bisected, define, from_pool, staged


def _bisections(harmful, trials, chance):
    test, healthy = define(sim.LJ), HEALTHY["lj"][1]
    answers, samples = Counter(), 0
    for _ in range(trials):
        culprit = int(chance.integers(1, 65)) if harmful else None
        found, ran = bisected(test, healthy, harmful, culprit, chance)
        is_wrong = found.answer in ("culprit", "range") and str(culprit) not in found.candidates
        answers["wrong" if is_wrong else found.answer] += 1 / trials
        samples += ran / trials
    return answers, samples


def bisecting(trials, chance):
    answers, samples = _bisections(from_pool("lj", "step_0.1"), trials, chance)
    return [
        Figure("right", answers["culprit"], at_least=0.99),
        Figure("samples", samples, 300, is_share=False),
        Figure('halving by "fell 10%" with 1,800 samples is right in', _halving(trials, chance)),
    ]


def _halving(trials, chance):
    """It is right only if each of six full runs is judged rightly."""
    test, good, bad = define(sim.LJ), HEALTHY["lj"][1], from_pool("lj", "step_0.1")
    right = 0
    for _ in range(trials):
        limit, are_bad = 0.9 * values(test, good, chance), chance.random(6) < 0.5
        right += all((values(test, bad if b else good, chance) < limit).any() == b for b in are_bad)
    return right / trials


def bisecting_nothing(trials, chance):
    answers, samples = _bisections(None, trials, chance)
    return [
        Figure("no real change", answers["no real change"], at_least=0.98),
        Figure("a commit is blamed", answers["wrong"], within_error(0.01, trials)),
        Figure("samples", samples, 1500, is_share=False),
    ]


def bisecting_a_small_loss(loss, trials, chance):
    test, healthy, harmful = define(sim.LJ), HEALTHY["lj"][1], sim.lj_with_fewer_hits("LJ11", loss)
    answers, samples = _bisections(harmful, trials, chance)
    missed = np.mean(
        [not staged(test, healthy, harmful, chance)[0].look.regressed for _ in range(trials)]
    )
    return [
        *(Figure(each, answers[each]) for each in ("culprit", "range", "undecided")),
        Figure("wrong", answers["wrong"], within_error(0.01, trials)),
        Figure("no real change", answers["no real change"], float(missed)),
        Figure("missed by a run", missed),
        Figure("samples", samples, is_share=False),
    ]


ROWS = {
    "bisect/step_0.1": bisecting,
    "bisect/nothing": bisecting_nothing,
    **{f"bisect/small-loss/{loss}": row(bisecting_a_small_loss, loss) for loss in (0.3, 0.2)},
}
