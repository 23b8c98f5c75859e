"""Numbers that a script records, whose noise is known only from batches of the samples."""

from collections import Counter

from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.summary import summarise
from tests.benchmarks.study import Figure, row, within_error
from tests.support import simulation as sim
from tests.support.simulation import define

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


ROWS = {f"recorded/{k}/{n}": row(recorded, k, n) for k in RECORDED for n in (6, 50)}
