"""How often comparisons and bisections are right, and what they cost, beside simpler rules.

    python -m tests.benchmarks.study [--trials N] [ROW...]

Every trial draws fresh samples from the pools or by formula, and goes through the plans that
`run --base` and `bisect` follow. It is seeded, so it gives the same figures every time.
"""

import argparse
import math
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.resampling.estimates import estimate_from_units
from benchwarden.science.resampling.units import Units
from tests.support import simulation as sim
from tests.support.simulation import Drawn, bisected, define, from_pool, staged, verdict_of

HEALTHY = {
    "lj": (sim.LJ, from_pool("lj", "bh")),
    "docking": (sim.DOCKING, from_pool("docking", "vina")),
    "heavy-tailed": (sim.synthetic(), sim.HEAVY_TAILED),
    "tied": (sim.synthetic(), sim.TIED),
    "50-targets": (sim.synthetic(targets=50), sim.NORMAL),
    "3-replicates": (sim.synthetic(samples=3), sim.NORMAL),
}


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
        said = f" ({limit}{'' if self.is_met else ': MISSED'})" if limit else ""
        return f"{self.what} {form.format(self.value)}{said}"


def within_error(rate, trials):
    """The bound below which 97.5% of studies of this size measure a true `rate`."""
    return rate + 1.96 * math.sqrt(rate * (1 - rate) / trials)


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
    red = sum(staged(test, code, code, chance)[0].look.regressed for _ in range(trials))
    ours = Figure("false alarms", red / trials, within_error(0.01, trials))
    return [ours, *rivals(test, code, code, trials, chance)]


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


def one_reused_base(data, trials, chance, bases=20):
    """The target is about each base, so each gets a quarter of the trials, not a twentieth."""
    test, code = define(HEALTHY[data][0]), HEALTHY[data][1]
    confirmed, unconfirmed = [], []
    for _ in range(bases):
        kept = Drawn(test, code, chance).in_full()
        ended = [staged(test, code, code, chance, kept)[0] for _ in range(trials // 4)]
        confirmed.append(np.mean([each.look.regressed for each in ended]))
        unconfirmed.append(np.mean([each.base != "base" for each in ended]))
    most = np.quantile(confirmed, 0.95, method="inverted_cdf")
    return [
        Figure("false alarms for 95% of bases", most, 0.015),
        Figure("for the worst", max(confirmed)),
        Figure("for the worst without fresh samples", max(unconfirmed)),
    ]


def drifted_base(repeats, samples, rise, trials, chance):
    """Since it was stored, the base's hit rate on one target rose, and the head undoes that.

    A seed that hit still does, so most stored samples give what they gave.
    """
    test = define(sim.hit_rate(samples))
    old, new = sim.hits(), sim.hits(t0=rise)

    def run(base, head):
        seed = chance.integers(2**32)
        stored, today = (
            Drawn(test, code, np.random.default_rng(each)).in_full()
            for code, each in ((old, seed), (base, seed + (not repeats)))
        )
        ended, share = staged(test, base, head, chance, stored, today=today)
        is_green = verdict_of(ended) in ("unchanged", "improved")
        return is_green, is_green and ended.base == "base" and sim.recheck(stored, today)[0], share

    drifted, steady = (np.mean([run(b, old) for _ in range(trials)], axis=0) for b in (new, old))
    fresh = [verdict_of(staged(test, new, old, chance)[0]) for _ in range(trials)]
    return [
        Figure("green against the stale base", drifted[1], within_error(0.02, trials)),
        Figure("green in all", drifted[0]),
        Figure("green with no stored base", fresh.count("unchanged") / trials),
        Figure("samples without drift", steady[2]),
    ]


def regression(data, condition, trials, chance, caught=0.99, cost=0.3):
    test, base, head = define(HEALTHY[data][0]), HEALTHY[data][1], from_pool(data, condition)
    ran = [staged(test, base, head, chance) for _ in range(trials)]
    return [
        Figure("caught", np.mean([ended.look.regressed for ended, _ in ran]), at_least=caught),
        Figure("samples", np.mean([share for _, share in ran]), cost),
        *rivals(test, base, head, trials, chance),
    ]


def _with_tolerance(data, head, trials, chance):
    test, base = define(HEALTHY[data][0], 0.3), HEALTHY[data][1]
    verdicts, cost = Counter(), 0
    for _ in range(trials):
        ended, share = staged(test, base, head or base, chance, Drawn(test, base, chance).in_full())
        verdicts[verdict_of(ended)] += 1 / trials
        cost += share / trials
    return verdicts, cost


def saving(data, trials, chance):
    verdicts, cost = _with_tolerance(data, None, trials, chance)
    return [
        Figure("samples", cost, {"lj": 0.23, "docking": 0.37}[data]),
        Figure("unchanged", verdicts["unchanged"], at_least=0.97 if data == "lj" else 0),
        Figure("regressed", verdicts["regressed"], within_error(0.01, trials)),
    ]


def loss_of_the_tolerance(target, trials, chance):
    verdicts, _ = _with_tolerance("lj", sim.lj_with_fewer_hits(target, 0.3), trials, chance)
    return [
        Figure("unchanged", verdicts["unchanged"], 0.07),
        Figure("regressed", verdicts["regressed"]),
    ]


RECORDED = {
    "mean": (sim.NORMAL, lambda x, _: x.mean()),
    "heavy-tailed": (sim.HEAVY_TAILED, lambda x, _: x.mean()),
    "worst": (sim.NORMAL, lambda x, _: x.min()),
    "heavy-tailed-worst": (sim.HEAVY_TAILED, lambda x, _: x.min()),
    "sum": (sim.NORMAL, lambda x, _: x.sum()),
    "spread": (sim.NORMAL, lambda x, _: -x.std()),
    "own-noise": (sim.NORMAL, lambda x, chance: x.mean() + chance.normal()),
}
"""The samples, and what a script records of them. More is better."""


def recorded(kind, samples, trials, chance):
    """The loss is of one target of four: by two standard deviations, or four times the spread."""
    (healthy, statistic), targets = RECORDED[kind], "targets: [t0, t1, t2, t3]"
    test = define(f"{targets}\nsamples: {samples}\nmetrics: {{r: {{better: higher}}}}")

    def harmed(target, count, chance):
        columns, numbers = healthy(target, count, chance)
        x = 4 * columns["x"] if kind == "spread" else columns["x"] - 2
        return {"x": x} if target == "t0" else columns, numbers

    def verdict(head):
        sides = (sim.Recording(test, code, statistic, chance) for code in (healthy, head))
        return summarise(
            InterimAnalysis(hypotheses_of(test, *sides), 0.01, may_assume=True), 0.01
        ).verdict

    same, worse = (Counter(verdict(head) for _ in range(trials)) for head in (healthy, harmed))
    must_catch = samples >= 50 and kind in ("mean", "worst", "sum", "spread")
    return [
        Figure("false alarms", same["regressed"] / trials, within_error(0.01, trials)),
        Figure("inconclusive", same["inconclusive"] / trials),
        Figure("caught", worse["regressed"] / trials, at_least=0.95 * must_catch),
    ]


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


def _row(function, *arguments, **more):
    return lambda trials, chance: function(*arguments, trials, chance, **more)


ROWS = {
    **{f"no-change/{data}": _row(no_change, data) for data in HEALTHY},
    "same/far-from-zero": _row(must_stay, 100, 20),
    "same/zero": _row(must_stay, 0, 20),
    "same/3-replicates": _row(must_stay, 0, 3),
    **{f"rows/{m}/{n}": _row(scattering_rows, m, n) for m, n in ((40, 20), (2, 20), (2, 3))},
    **{f"reused/{data}": _row(one_reused_base, data) for data in ("lj", "docking")},
    **{
        f"drift/{kind}/{n}": _row(drifted_base, kind == "seeded", n, rise)
        for kind in ("seeded", "unseeded")
        for n, rise in ((20, 0.5), (100, 0.3))
    },
    "catch/step_0.1": _row(regression, "lj", "step_0.1"),
    **{
        f"catch/{c}": _row(regression, "docking", c)
        for c in ("vina_hbond_sign", "vina_repulsion_typo")
    },
    "catch/metropolis_sign": _row(regression, "lj", "metropolis_sign", caught=0, cost=math.inf),
    **{f"saving/{data}": _row(saving, data) for data in ("lj", "docking")},
    **{f"tolerance/{t}": _row(loss_of_the_tolerance, t) for t in ("LJ11", "LJ13", "LJ19")},
    **{f"recorded/{k}/{n}": _row(recorded, k, n) for k in RECORDED for n in (6, 50)},
    **{f"reference/{k}/{n}": _row(referenced, k, n) for k in REFERENCED for n in (8, 50)},
    "bisect/step_0.1": bisecting,
    "bisect/nothing": bisecting_nothing,
    **{f"bisect/small-loss/{loss}": _row(bisecting_a_small_loss, loss) for loss in (0.3, 0.2)},
}


def study(row, trials):
    return ROWS[row](trials, np.random.default_rng(list(row.encode())))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("rows", nargs="*", default=[""], help="the starts of their names")
    arguments = parser.parse_args()
    are_met = []
    for row in (row for row in ROWS if row.startswith(tuple(arguments.rows))):
        figures = study(row, arguments.trials)
        print(f"{row}: {'; '.join(map(str, figures))}", flush=True)
        are_met += [figure.is_met for figure in figures]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
