"""Comparisons with a stored base: its luck, its drift, and what it saves."""

from collections import Counter

import numpy as np

from tests.benchmarks.study import Figure, row, within_error
from tests.benchmarks.study.trials import GREEN, Trials
from tests.benchmarks.study.verdicts import HEALTHY
from tests.support import simulation as sim
from tests.support.simulation import Drawn, define, staged, verdict_of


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


def drifted_base(kind, samples, rise, trials, chance):
    """Since it was stored, the base's hit rate on one target rose, and the head undoes that.

    A seed that hit still does, so most stored samples give what they gave, unless the code is
    `unseeded`. The head gives the stored rows `bit-for-bit`, or has `other-noise`.
    """
    test = define(sim.hit_rate(samples))
    old, new = sim.hits(), sim.hits(t0=rise)
    noise = 0 if kind == "bit-for-bit" else None

    def run(base):
        stored = Drawn(test, old, chance, noise=0).in_full()
        today = Drawn(test, base, chance, noise=None if kind == "unseeded" else 0)
        ended, share = staged(test, base, old, chance, stored, today=today, noise=noise)
        is_green = verdict_of(ended) in GREEN
        return is_green, is_green and ended.base == "base", share

    drifted, steady = (np.mean([run(base) for _ in range(trials)], axis=0) for base in (new, old))
    fresh = Trials(test, new, old, trials, chance, noise=noise)
    return [
        Figure("green against the stale base", drifted[1], within_error(0.02, trials)),
        Figure("green in all", drifted[0]),
        Figure("green with no stored base", fresh.share(*GREEN)),
        Figure("samples without drift", steady[2]),
    ]


def undone_drift(share, targets, noise, trials, chance):
    """A share of these targets' seeds has come to give far better results, whatever they gave.

    The head gives the stored rows, with `noise` added.
    """
    test = define(sim.hit_rate(40))

    def code(gain=0, noise=0):
        def values(target, count, chance):
            x, error = chance.normal(size=(2, count))
            has_gained = (chance.random(count) < share) & (target in list(test.targets)[:targets])
            return x + gain * has_gained + noise * error

        return sim.by_formula(values)

    def is_fooled():
        stored = Drawn(test, code(), chance, noise=0).in_full()
        today = Drawn(test, code(gain=5), chance, noise=0)
        head = code(noise=noise)
        ended, _ = staged(test, code(gain=5), head, chance, stored, today=today, noise=0)
        return ended.base == "base" and verdict_of(ended) in GREEN

    fooled = np.mean([is_fooled() for _ in range(trials)])
    return [Figure("green against the stale base", fooled, within_error(0.03, trials))]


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
        Figure("samples", cost, {"lj": 0.23, "docking": 0.41}[data]),
        Figure("unchanged", verdicts["unchanged"], at_least=0.97 if data == "lj" else 0),
        Figure("regressed", verdicts["regressed"], within_error(0.01, trials)),
    ]


def loss_of_the_tolerance(target, trials, chance):
    verdicts, _ = _with_tolerance("lj", sim.lj_with_fewer_hits(target, 0.3), trials, chance)
    return [
        Figure("unchanged", verdicts["unchanged"], 0.07),
        Figure("regressed", verdicts["regressed"]),
    ]


ROWS = {
    **{f"reused/{data}": row(one_reused_base, data) for data in ("lj", "docking")},
    **{
        f"drift/{kind}/{n}": row(drifted_base, kind, n, rise)
        for kind in ("bit-for-bit", "other-noise", "unseeded")
        for n, rise in ((20, 0.5), (100, 0.3))
    },
    "undone/one-target": row(undone_drift, 0.3, 1, 0),
    "undone/all-targets": row(undone_drift, 0.03, 4, 0),
    "undone/one-target/nearly": row(undone_drift, 0.3, 1, 0.01),
    **{f"saving/{data}": row(saving, data) for data in ("lj", "docking")},
    **{f"tolerance/{t}": row(loss_of_the_tolerance, t) for t in ("LJ11", "LJ13", "LJ19")},
}
