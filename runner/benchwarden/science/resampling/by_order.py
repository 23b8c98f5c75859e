"""The measures that follow from the order of the rows, for many choices of units at once.

Each function sorts the rows, and returns the measure as a function of how often each unit is taken.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from benchwarden.science.frame import Frame, Numbers
from benchwarden.science.measures import funnels, labels
from benchwarden.science.measures.agreement import ranks
from benchwarden.science.resampling.sorted_rows import (
    Matrix,
    SortedRows,
    dot,
    integers_for,
    running,
)
from benchwarden.science.resampling.sums import Options
from benchwarden.science.resampling.units import Ids

OfTimes = Callable[[Matrix], Numbers]

_QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}
# Beyond these sizes, Kendall's tau is quicker for each choice alone than from all pairs of rows.
_MOST_ROWS = 100_000
_MOST_UNITS = 3000
_MOST_ROWS_OF_A_UNIT = 200


def by_order(name: str, options: Options, frame: Frame, unit: Ids) -> OfTimes | None:
    def columns(*keys: str) -> list[Numbers]:
        return [frame.numbers(options[key]) for key in keys]

    def in_order(key: str) -> SortedRows:
        return SortedRows(frame.numbers(options[key]), unit)

    match name:
        case "min" | "median" | "max" | "quantile":
            return _quantile(
                in_order("column"), options["q"] if "q" in options else _QUANTILES[name]
            )
        case "capri":
            classes = funnels.capri_classes(*columns("fnat", "lrms", "irms"))
            return _quantile(SortedRows(classes, unit), 1)
        case "energy_gap":
            score, rmsd = columns("score", "rmsd")
            beyond = rmsd > options["radius"]
            far, best = (_quantile(SortedRows(score[at], unit[at]), 0) for at in (beyond, ...))
            return lambda times: far(times) - best(times)
        case "discrimination":
            return _discrimination(in_order("score"), in_order("rmsd"))
        case "roc_auc":
            is_positive = labels.positives(frame.values(options["y"]), options.get("positive"))
            return _roc_auc(in_order("x"), is_positive, unit)
        case "spearman":
            return _spearman(columns("x", "y"), unit)
        case "kendall":
            return _kendall(columns("x", "y"), unit)
    return None


def _quantile(rows: SortedRows, q: float) -> OfTimes:
    return lambda times: rows.quantile(rows.totals(times), q)


def _discrimination(score: SortedRows, rmsd: SortedRows) -> OfTimes:
    # The best score has the highest place, and place 0 stands for no row.
    rows = len(score.order)
    place = (rows - np.argsort(score.order))[rmsd.order, None].astype(integers_for(rows))
    score_at = np.append(np.nan, score.values[::-1])

    def of(times: Matrix) -> Numbers:
        chosen = (times > 0).take(rmsd.unit, axis=0) * place
        nearer = running(np.maximum, chosen, place.dtype)
        farther = running(np.maximum, chosen[::-1], place.dtype)[::-1]
        cuts = np.searchsorted(
            rmsd.values, funnels.cuts(rmsd.quantile((nearer > 0).view(np.int8), 0)), "right"
        )
        inside, outside = (score_at[np.take_along_axis(m, cuts, 0)] for m in (nearer, farther))
        totals = score.totals(times)
        scale = score.quantile(totals, 0.95) - score.quantile(totals, 0.05)
        return np.where(np.isnan(outside[0]), np.nan, np.nansum(inside - outside, axis=0) / scale)

    return of


def _roc_auc(x: SortedRows, is_positive: Matrix, unit: Ids) -> OfTimes:
    def of(times: Matrix) -> Numbers:
        totals, weights = x.totals(times), times[unit[is_positive]]
        positives = weights.sum(axis=0, dtype=np.float64)
        pairs: Numbers = positives * (totals[-1] - positives)
        return 0.5 + dot(x.ranks(totals)[is_positive], weights) / (2 * pairs)

    return of


def _spearman(columns: list[Numbers], unit: Ids) -> OfTimes:
    x, y = (SortedRows(each, unit) for each in columns)
    x_spread, y_spread = (_untied(each, unit, 3) for each in columns)

    def of(times: Matrix) -> Numbers:
        a, b = (each.ranks(each.totals(times)) for each in (x, y))
        weighted = np.multiply(a, times.take(unit, axis=0), dtype=np.float32)
        return 3 * dot(weighted, b) / np.sqrt(x_spread(times) * y_spread(times))

    return of


def _kendall(columns: list[Numbers], unit: Ids) -> OfTimes | None:
    sizes = np.bincount(unit)
    if len(unit) > _MOST_ROWS or len(sizes) > _MOST_UNITS or sizes.max() > _MOST_ROWS_OF_A_UNIT:
        return None
    concordance = _concordance(columns, unit)
    x_pairs, y_pairs = (_untied(each, unit, 2) for each in columns)

    def of(times: Matrix) -> Numbers:
        weights = times[: len(concordance)].astype(np.float32)
        return dot(concordance @ weights, weights) / np.sqrt(x_pairs(times) * y_pairs(times))

    return of


def _untied(values: Numbers, unit: Ids, power: int) -> OfTimes:
    """The number of chosen rows to that power, less that of each group with one value."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ties = sizes[level] > 1
    rows, lone = SortedRows(values[ties], unit[ties]), np.bincount(unit[~ties]).astype(np.float64)
    ends = np.append(0, np.cumsum(sizes[sizes > 1]))

    def raised(counts: Matrix) -> Numbers:
        floats = counts.astype(np.float64)
        return floats * floats ** (power - 1)

    def of(times: Matrix) -> Numbers:
        totals, repeats = rows.totals(times), times[: len(lone)]
        tied = raised(np.diff(totals.take(ends, axis=0), axis=0)).sum(axis=0)
        untied: Numbers = raised(totals[-1] + lone @ repeats) - tied - lone @ raised(repeats)
        return untied

    return of


def _concordance(columns: list[Numbers], unit: Ids) -> Matrix:
    """A matrix C such that w C w is the concordant less the discordant ordered pairs of rows."""
    sizes = np.bincount(unit)
    largest_first, starts = np.argsort(-sizes), np.cumsum(sizes) - sizes
    points = np.array(list(map(ranks, columns)), integers_for(len(unit)))[:, np.argsort(unit)]
    # The nth layer has the nth row of each unit that has one, and those are the first units.
    layers = [
        points.take(starts[largest_first[: (sizes > nth).sum()]] + nth, axis=1)
        for nth in range(sizes.max())
    ]
    total = np.zeros((len(sizes), len(sizes)), integers_for(2 * len(layers) ** 2))
    for a, b in combinations_with_replacement(layers, 2):
        signs = _signs(a[0, :, None], b[0]) * _signs(a[1, :, None], b[1])
        total[: len(signs), : b.shape[1]] += signs if a is b else 2 * signs
    back = np.argsort(largest_first)
    return total.take(back, axis=0).take(back, axis=1).astype(np.float32)


def _signs(a: Matrix, b: Matrix) -> Matrix:
    return (a > b).view(np.int8) - (a < b).view(np.int8)
