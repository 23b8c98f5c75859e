"""The measures that follow from a few sums per unit, so that resampling is a matrix product."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchwarden.science.frame import Frame, Numbers
from benchwarden.science.measures import classes, labels
from benchwarden.science.measures.agreement import same_class
from benchwarden.science.measures.catalogue import OF_A_CLASS, SHARES
from benchwarden.science.measures.funnels import nearness
from benchwarden.science.measures.summaries import within
from benchwarden.science.resampling.units import Ids

Options = Mapping[str, Any]

# A unit this many kT above the next has negligible weight. exp() can hold 17 such steps.
_WIDEST_GAP = 40
_MOST_CLASS_CELLS = 5_000_000  # classes times rows, each of which takes 24 bytes


class Sums(NamedTuple):
    terms: Numbers
    """A matrix with a row for each sum and a column for each row of the frame."""
    finish: Callable[[Numbers], Numbers]
    """Converts totals of the terms to values of the measure."""
    is_average: bool = False
    """Whether the terms are a numerator and a denominator."""
    is_share: bool = False
    """Whether the averaged values lie between 0 and 1."""


def sums_of(name: str, options: Options, frame: Frame, unit: Ids) -> Sums | None:
    if name in _AVERAGED:
        values = _AVERAGED[name](frame, options).astype(np.float64)
        weights = np.ones(len(frame))
        if "kT" in options:
            weights = _boltzmann(frame.numbers(options["score"]) / options["kT"], unit)
        is_share = name in SHARES or bool(((values == 0) | (values == 1)).all())
        terms = np.stack([values * weights, weights])
        return Sums(terms, _FINISH.get(name, _ratio), is_average=True, is_share=is_share)
    if name in _OF_MOMENTS:
        columns = [options["column"]] * 2 if name == "sd" else [options["x"], options["y"]]
        x, y = (each - np.median(each) for each in map(frame.numbers, columns))
        terms = np.stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
        return Sums(terms, lambda totals: _OF_MOMENTS[name](*_moments(totals)))
    if name in OF_A_CLASS:
        return _of_classes(name, options, frame)
    if name == "sequence_recovery":
        return Sums(labels.same_letters(frame.text(options["x"]), frame.text(options["y"])), _ratio)
    if name in _OF_LETTERS:
        _, terms = labels.letter_counts(frame.text(options["x"]), frame.text(options["y"]))
        return Sums(terms, lambda totals: _OF_LETTERS[name](totals, options))
    return None


def average_of(values: Numbers, is_share: bool) -> Sums:
    return Sums(np.stack([values, np.ones(len(values))]), _ratio, True, is_share)


def _of_classes(name: str, options: Options, frame: Frame) -> Sums | None:
    x, y = frame.values(options["x"]), frame.values(options["y"])
    predicted, true, count = classes.class_codes(x, y, options.get("positive"))
    if count == 1:
        terms = classes.share_terms(name, predicted, true)
        return Sums(terms, _ratio, is_average=True, is_share=True)
    if count * len(frame) > _MOST_CLASS_CELLS:
        return None
    return Sums(classes.counts_by_row(predicted, true, count), partial(classes.of_counts, name))


def _boltzmann(energy: Numbers, unit: Ids) -> Numbers:
    """Weights that stay above zero in every unit, as when a change shifts all energies."""
    best = np.full(unit.max() + 1, energy.max())
    np.minimum.at(best, unit, energy)
    order = np.argsort(best)
    depth = np.empty(len(best))
    depth[order] = np.cumsum(np.minimum(np.diff(best[order], prepend=best.min()), _WIDEST_GAP))
    weights: Numbers = np.exp(best[unit] - energy - np.minimum(depth, 17 * _WIDEST_GAP)[unit])
    return weights


def _ratio(totals: Numbers) -> Numbers:
    ratio: Numbers = totals[0] / totals[1]
    return ratio


def _moments(totals: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """The number of rows, and the sums of products of deviations."""
    n, x, y, xx, xy, yy = totals

    def square(whole: Numbers, total: Numbers) -> Numbers:
        rest = whole - total * total / n
        return np.where(rest > 1e-12 * whole, rest, 0)

    return n, square(xx, x), xy - x * y / n, square(yy, y)


def _within(frame: Frame, options: Options) -> Any:
    return within(frame.numbers(options["column"]), options.get("below"), options.get("above"))


def _error(frame: Frame, options: Options) -> Numbers:
    return frame.numbers(options["x"]) - frame.numbers(options["y"])


_AVERAGED: dict[str, Callable[[Frame, Options], Any]] = {
    "mean": lambda f, o: f.numbers(o["column"]),
    "fraction": _within,
    "count": _within,
    "pnear": lambda f, o: nearness(f.numbers(o["rmsd"]), o["lambda"]),
    "weighted_rmsd": lambda f, o: f.numbers(o["rmsd"]),
    "mae": lambda f, o: np.abs(_error(f, o)),
    "rmse": lambda f, o: _error(f, o) ** 2,
    "classified": lambda f, o: same_class(f.numbers(o["x"]), f.numbers(o["y"]), o["threshold"]),
    "accuracy": lambda f, o: labels.same_label(f.values(o["x"]), f.values(o["y"])),
}
_FINISH: dict[str, Callable[[Numbers], Numbers]] = {
    "count": lambda totals: np.where(totals[1] > 0, totals[0], np.nan),
    "rmse": lambda totals: np.sqrt(_ratio(totals)),
}
_OF_MOMENTS: dict[str, Callable[[Numbers, Numbers, Numbers, Numbers], Numbers]] = {
    "sd": lambda n, xx, xy, yy: np.sqrt(xx / np.maximum(n - 1, 0)),
    "pearson": lambda n, xx, xy, yy: xy / np.sqrt(xx * yy),
    "r2": lambda n, xx, xy, yy: xy * xy / (xx * yy),
    "slope": lambda n, xx, xy, yy: xy / xx,
}
_OF_LETTERS: dict[str, Callable[[Numbers, Options], Numbers]] = {
    "kl_divergence": lambda counts, o: labels.kl_of_counts(counts, o["pseudocount"]),
    "profile_similarity": lambda counts, o: labels.similarity_of_counts(counts),
}
