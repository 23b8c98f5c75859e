"""One correlated series a side, with `resample: rows`. Each is an autoregressive process."""

import math
from collections import Counter
from itertools import accumulate

import numpy as np

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.resampling.estimates import estimate_from_series, estimate_from_units
from benchwarden.science.resampling.series import TooShort, correlation_of
from benchwarden.science.resampling.units import Units
from tests.benchmarks.study import Figure, row, within_error
from tests.support.simulation import define, staged, verdict_of

MEAN = bind("mean", {"column": "x"})
TEST = """
targets: [t0]
resample: rows
metrics: {x: {measure: MEASURE, column: x, better: same}}
"""


def autoregressive(correlation, rows, chance):
    """A stationary series with a variance of 1 and this correlation at lag 1."""
    noise = chance.normal(size=rows) * math.sqrt(1 - correlation**2)
    noise[0] = chance.normal()
    return np.array([*accumulate(noise.tolist(), lambda last, new: correlation * last + new)])


def true_error(correlation, rows):
    return math.sqrt((1 + correlation) / (1 - correlation) / rows)


def estimate_of(series):
    """The mean with its standard error, as a run finds it. Raises TooShort."""
    sample = Units.of(Arrays({"x": series}), np.zeros(len(series), np.int64))
    units, unit = correlation_of(MEAN, [[sample]]).units([sample])
    return (estimate_from_series if unit == "block" else estimate_from_units)(MEAN, units)


def compared(measure, correlation, rows, trials, chance):
    """The shift is five standard errors of the difference of two means."""
    test = define(TEST.replace("MEASURE", measure))

    def verdicts(shift, count):
        def code(level):
            def draw(_target, _count, chance):
                x = level + autoregressive(correlation, rows, chance)
                return {"x": x}, np.zeros(rows, np.int64)

            return draw

        ended = (staged(test, code(100), code(100 + shift), chance)[0] for _ in range(count))
        return Counter(map(verdict_of, ended))

    healthy = verdicts(0, trials)
    figures = [
        Figure("false alarms", healthy["regressed"] / trials, within_error(0.01, trials)),
        Figure("inconclusive", healthy["inconclusive"] / trials),
    ]
    if measure == "mean":
        few = max(trials // 5, 1)
        shifted = verdicts(5 * math.sqrt(2) * true_error(correlation, rows), few)
        figures.append(Figure("a shift caught", shifted["regressed"] / few))
        figures.append(Figure("a shift passed", shifted["unchanged"] / few))
    return figures


def referenced(correlation, rows, trials, chance):
    """The mean against a reference: with no tolerance, and at the edge of six standard errors."""
    found, error = [], true_error(correlation, rows)
    for _ in range(trials):
        try:
            found.append(estimate_of(autoregressive(correlation, rows, chance)))
        except TooShort:
            continue

    def share(agreement, reference, tolerance):
        return sum(e.agreement(reference, tolerance, 0.01) == agreement for e in found) / trials

    return [
        Figure("too short", 1 - len(found) / trials),
        Figure("false alarms", share("beyond", 0, 0), within_error(0.01, trials)),
        Figure(
            "met at the edge", share("within", 6 * error, 6 * error), within_error(0.025, trials)
        ),
    ]


def beside_arviz(correlation, rows, trials, chance):
    from arviz_stats.base import array_stats

    drawn = [autoregressive(correlation, rows, chance) for _ in range(trials)]
    ours = np.array([estimate_of(series).error for series in drawn])
    theirs = np.array([array_stats.mcse(series[None], method="mean") for series in drawn])
    return [
        Figure("our error over ArviZ's", np.median(ours / theirs)),
        Figure("series within 20% of it", np.mean(np.abs(ours / theirs - 1) <= 0.2), at_least=0.95),
        Figure("our error over the true one", np.median(ours) / true_error(correlation, rows)),
    ]


SERIES = [(0, 500), (0.5, 500), (0.95, 10_000), (0.95, 2000), (0.95, 500)]
"""The correlation at lag 1, and the number of rows."""
ROWS = {
    **{f"series/mean/{c}/{n}": row(compared, "mean", c, n) for c, n in SERIES},
    **{f"series/sd/{c}/{n}": row(compared, "sd", c, n) for c, n in SERIES[:3]},
    **{f"series/reference/{c}/{n}": row(referenced, c, n) for c, n in SERIES},
    **{f"series/arviz/{c}/{n}": row(beside_arviz, c, n) for c, n in SERIES[:3]},
}
