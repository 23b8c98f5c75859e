"""Whether a bisection names the right commit, and what it costs."""

from collections import Counter

import numpy as np

from tests.benchmarks.study import Figure, row, within_error
from tests.benchmarks.study.verdicts import HEALTHY, values
from tests.support import simulation as sim
from tests.support.simulation import bisected, define, from_pool, staged

LJ, STEP = HEALTHY["lj"][1], from_pool("lj", "step_0.1")


def _bisections(codes, culprit, trials, chance, repeats=True):
    """The `codes` follow the healthy one at random commits. `culprit` is the harmful one's index.

    Each of them gives other rows for a seed, so the healthy code stands for a rounding change.
    """
    answers, samples = Counter(), 0
    for _ in range(trials):
        commits = sorted(chance.choice(range(1, 65), len(codes), replace=False).tolist())
        versions = {0: LJ, **dict(zip(commits, codes, strict=True))}
        found, ran = bisected(define(sim.LJ), versions, chance, repeats=repeats)
        is_among = culprit is not None and str(commits[culprit]) in found.candidates
        is_wrong = found.answer in ("culprit", "range") and not is_among
        answers["wrong" if is_wrong else found.answer] += 1
        samples += ran / trials
    return Counter({answer: count / trials for answer, count in answers.items()}), samples


def bisecting(codes, most, trials, chance, repeats=True):
    answers, samples = _bisections(codes, codes.index(STEP), trials, chance, repeats)
    return [
        Figure("right", answers["culprit"], at_least=0.99),
        Figure("wrong", answers["wrong"]),
        Figure("samples", samples, most, is_share=False),
    ]


def halving(trials, chance):
    """It is right only if each of six full runs is judged rightly."""
    test, right = define(sim.LJ), 0
    for _ in range(trials):
        limit, are_bad = 0.9 * values(test, LJ, chance), chance.random(6) < 0.5
        right += all((values(test, STEP if b else LJ, chance) < limit).any() == b for b in are_bad)
    return [Figure('halving by "fell 10%" with 1,800 samples is right in', right / trials)]


def bisecting_nothing(codes, most, trials, chance):
    answers, samples = _bisections(codes, None, trials, chance)
    return [
        Figure("no real change", answers["no real change"], at_least=0.98),
        Figure("a commit is blamed", answers["wrong"], within_error(0.01, trials)),
        Figure("samples", samples, most, is_share=False),
    ]


def bisecting_a_small_loss(loss, trials, chance, repeats=True):
    test, harmful = define(sim.LJ), sim.lj_with_fewer_hits("LJ11", loss)
    answers, samples = _bisections([harmful], 0, trials, chance, repeats)
    missed = np.mean(
        [not staged(test, LJ, harmful, chance)[0].look.regressed for _ in range(trials)]
    )
    return [
        *(Figure(each, answers[each]) for each in ("culprit", "range", "undecided")),
        Figure("wrong", answers["wrong"], within_error(0.01, trials)),
        Figure("no real change", answers["no real change"], float(missed)),
        Figure("missed by a run", missed),
        Figure("samples", samples, is_share=False),
    ]


ROWS = {
    "bisect/step_0.1": row(bisecting, [STEP], 100),
    "bisect/rounding-before": row(bisecting, [LJ, STEP], 300),
    "bisect/rounding-after": row(bisecting, [STEP, STEP], 300),
    "bisect/unseeded": row(bisecting, [STEP], 300, repeats=False),
    "bisect/halving": halving,
    "bisect/nothing": row(bisecting_nothing, [], 900),
    "bisect/only-rounding": row(bisecting_nothing, [LJ], 1500),
    **{f"bisect/small-loss/{loss}": row(bisecting_a_small_loss, loss) for loss in (0.3, 0.2)},
    "bisect/small-loss/unseeded": row(bisecting_a_small_loss, 0.2, repeats=False),
}
