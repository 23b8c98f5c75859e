"""The built-in measures, with their keys and natural directions."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchwarden.science.bounds import Better
from benchwarden.science.measures import agreement, classes, convergence, funnels, labels, summaries
from benchwarden.science.measures.options import (
    ColumnOption,
    LabelOption,
    NumberOption,
    OperandOption,
)


@dataclass(frozen=True)
class BuiltIn:
    """`function` is called with the columns and then the settings, in this order."""

    function: Callable[..., float]
    better: Better
    columns: tuple[ColumnOption, ...]
    settings: tuple[NumberOption | LabelOption | OperandOption, ...] = ()
    takes_shares: bool = False
    remark: Callable[..., str | None] | None = None
    """It is called like `function`, and says what a reader of the value should know."""


def _positive(key: str, default: float) -> NumberOption:
    return NumberOption(key, default, "a number above 0", lambda value: value > 0)


def _not_negative(key: str, default: float) -> NumberOption:
    return NumberOption(key, default, "a number, 0 or more", lambda value: value >= 0)


SCORE = ColumnOption("score", "score")
_FUNNEL = (SCORE, ColumnOption("rmsd", "rmsd"))
_INTERFACE = tuple(ColumnOption(name, name) for name in ("fnat", "lrms", "irms"))
_ONE = (ColumnOption("column"),)
_PAIR = (ColumnOption("x"), ColumnOption("y"))
_LABELS = (ColumnOption("x", kind="values"), ColumnOption("y", kind="values"))
_POSITIVE = (LabelOption("positive"),)
_SEQUENCES = (ColumnOption("x", kind="text"), ColumnOption("y", kind="text"))
_BOUNDS = (NumberOption("below", optional=True), NumberOption("above", optional=True))
_SHARE = "a share from 0 to 1, as in 0.9 or 90%"
_Q = NumberOption("q", None, _SHARE, lambda q: 0 <= q <= 1, percent=True)

CATALOGUE = {
    "pnear": BuiltIn(
        funnels.pnear, "higher", _FUNNEL, (_positive("lambda", 1.5), _positive("kT", 0.62))
    ),
    "weighted_rmsd": BuiltIn(funnels.weighted_rmsd, "lower", _FUNNEL, (_positive("kT", 0.5),)),
    "energy_gap": BuiltIn(funnels.energy_gap, "higher", _FUNNEL, (_not_negative("radius", 1.5),)),
    "discrimination": BuiltIn(funnels.discrimination, "lower", _FUNNEL),
    "capri": BuiltIn(funnels.capri, "higher", _INTERFACE),
    "mean": BuiltIn(summaries.mean, "unknown", _ONE, takes_shares=True),
    "median": BuiltIn(np.median, "unknown", _ONE),
    "min": BuiltIn(np.min, "unknown", _ONE),
    "max": BuiltIn(np.max, "unknown", _ONE),
    "sd": BuiltIn(summaries.sd, "unknown", _ONE),
    "quantile": BuiltIn(np.quantile, "unknown", _ONE, (_Q,)),
    "fraction": BuiltIn(summaries.fraction, "unknown", _ONE, _BOUNDS, takes_shares=True),
    "count": BuiltIn(summaries.count, "unknown", _ONE, _BOUNDS, takes_shares=True),
    "pearson": BuiltIn(agreement.pearson, "higher", _PAIR),
    "spearman": BuiltIn(agreement.spearman, "higher", _PAIR),
    "kendall": BuiltIn(agreement.kendall, "higher", _PAIR),
    "r2": BuiltIn(agreement.r2, "higher", _PAIR),
    "slope": BuiltIn(agreement.slope, "unknown", _PAIR),
    "order": BuiltIn(
        convergence.order, "higher", _PAIR, (OperandOption("exact"),), remark=convergence.remark
    ),
    "mae": BuiltIn(agreement.mae, "lower", _PAIR),
    "rmse": BuiltIn(agreement.rmse, "lower", _PAIR),
    "classified": BuiltIn(
        agreement.classified, "higher", _PAIR, (_not_negative("threshold", 1.0),)
    ),
    "accuracy": BuiltIn(labels.accuracy, "higher", _LABELS),
    "precision": BuiltIn(classes.precision, "higher", _LABELS, _POSITIVE),
    "recall": BuiltIn(classes.recall, "higher", _LABELS, _POSITIVE),
    "f1": BuiltIn(classes.f1, "higher", _LABELS, _POSITIVE),
    "roc_auc": BuiltIn(labels.roc_auc, "higher", (_PAIR[0], _LABELS[1]), _POSITIVE),
    "sequence_recovery": BuiltIn(labels.sequence_recovery, "higher", _SEQUENCES),
    "kl_divergence": BuiltIn(
        labels.kl_divergence, "lower", _SEQUENCES, (_not_negative("pseudocount", 0.0),)
    ),
    "profile_similarity": BuiltIn(labels.profile_similarity, "higher", _SEQUENCES),
}

GROW_WITH_SAMPLES = frozenset({"min", "max", "count", "energy_gap", "discrimination", "capri"})
COUNTS = frozenset({"fraction", "count"})
"""Without `better`, a column of cutoffs that is named after one of these is a minimum."""
OF_A_CLASS = frozenset({"precision", "recall", "f1"})
SCALE_FREE = frozenset({"pearson", "spearman", "kendall", "roc_auc", "order"})
"""Measures that come out the same in any unit of their columns."""
WITH_UNIT = frozenset(
    {"mean", "median", "min", "max", "sd", "quantile", "mae", "rmse", "weighted_rmsd", "energy_gap"}
)
"""Measures that have the unit of their columns."""
SHARES = OF_A_CLASS | {
    "pnear",
    "fraction",
    "classified",
    "accuracy",
    "roc_auc",
    "sequence_recovery",
}
"""Measures that lie between 0 and 1."""
_SIZES = ("count", "sd", "mae", "rmse", "weighted_rmsd", "kl_divergence", "energy_gap")
RANGES = {
    **dict.fromkeys((*SHARES, "r2", "profile_similarity"), (0.0, 1.0)),
    **dict.fromkeys(_SIZES, (0.0, math.inf)),
    **dict.fromkeys(("pearson", "spearman", "kendall"), (-1.0, 1.0)),
    "capri": (0.0, 3.0),
}
"""The least and the greatest value of each measure that has either."""
