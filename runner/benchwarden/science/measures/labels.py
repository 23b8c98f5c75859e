"""Measures of class labels and of sequences."""

import math
import operator
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.agreement import ranks
from benchwarden.words import counted, listing

Text = NDArray[Any]

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SEQUENCES_AT_ONCE = 1000
_TRUTH = {"true": 1.0, "false": 0.0}
POSITIVE = {"yes", "y", "active", "positive", "pos", "binder", "hit"}


def label_of_cell(cell: str | float) -> str | float:
    """Normalize a label, so that 1, 1.0 and True are the same."""
    if not isinstance(cell, str):
        return cell
    return float(cell) if _NUMBER.fullmatch(cell) else _TRUTH.get(cell.lower(), cell)


def labels_of(column: Text, key: str) -> list[str | float]:
    cells = column.tolist()
    label_of = {cell: label_of_cell(cell) for cell in set(cells)}
    if label_of.keys() & {"", "nan", "NaN"}:
        raise Undefined(f"a row has no label in {key}")
    return [label_of[cell] for cell in cells]


def same_label(x: Text, y: Text) -> NDArray[np.bool_]:
    return np.array(list(map(operator.eq, labels_of(x, "x"), labels_of(y, "y"))))


def accuracy(x: Text, y: Text) -> float:
    return np.count_nonzero(same_label(x, y)) / len(x)


def positives(y: Text, positive: str | None) -> NDArray[np.bool_]:
    labels = labels_of(y, "y")
    chosen = positive_class(set(labels), positive)
    return np.array([label == chosen for label in labels])


def roc_auc(x: Numbers, y: Text, positive: str | None) -> float:
    is_positive = positives(y, positive)
    count = np.count_nonzero(is_positive)
    wins = ranks(x)[is_positive].sum() - count * (count + 1) / 2
    return float(wins / (count * (len(x) - count)))


def positive_class(classes: set[str | float], given: str | None) -> str | float:
    if len(classes) != 2:
        raise Undefined(
            f"y has {counted(len(classes), 'distinct label')} and needs two "
            "(x is the prediction, y the label)"
        )
    if given is not None:
        found = classes & {label_of_cell(given)}
    elif all(isinstance(label, float) for label in classes):
        found = {max(classes)}
    else:
        found = {label for label in classes if str(label).lower() in POSITIVE}
    if len(found) != 1:
        shown = listing(sorted(f"'{label}'" for label in classes))
        raise Undefined(f"y has the labels {shown}; name one of them with the key 'positive'")
    return found.pop()


def _sequences(column: Text, key: str) -> list[str]:
    cells: list[str] = column.tolist()
    if not all(cells):
        raise Undefined(f"a row has no sequence in {key}")
    return cells


def same_letters(x: Text, y: Text) -> Numbers:
    """The number of equal positions in each row, and below that the number of all."""
    for a, b in zip(x.tolist(), y.tolist(), strict=True):
        if len(a) != len(b):
            raise Undefined(f"a row's sequences have {len(a)} and {len(b)} letters; align them")
    pairs = zip(_sequences(x, "x"), _sequences(y, "y"), strict=True)
    same = [sum(map(operator.eq, a.upper(), b.upper())) for a, b in pairs]
    return np.array([same, list(map(len, x.tolist()))], np.float64)


def sequence_recovery(x: Text, y: Text) -> float:
    same, positions = same_letters(x, y).sum(axis=1)
    return float(same / positions)


def letter_counts(x: Text, y: Text) -> tuple[list[str], Numbers]:
    """The alphabet, and how often each row has each letter: in x, and below that in y."""
    # A sequence that many rows share is counted only once.
    number_of: dict[str, int] = {}
    cells = _sequences(x, "x") + _sequences(y, "y")
    numbers = [number_of.setdefault(cell, len(number_of)) for cell in cells]
    sequences = list(map(str.upper, number_of))
    counts: dict[str, Numbers] = {}
    for start in range(0, len(sequences), _SEQUENCES_AT_ONCE):
        some = sequences[start : start + _SEQUENCES_AT_ONCE]
        codes = np.array(["".join(some)]).view(np.uint32)
        starts = np.cumsum([0, *map(len, some[:-1])])
        for code in np.flatnonzero(np.bincount(codes)):
            of_letter = counts.setdefault(chr(code), np.zeros(len(sequences)))
            of_letter[start : start + len(some)] = np.add.reduceat(codes == code, starts)
    alphabet = sorted(counts)
    return alphabet, np.array(
        [counts[a][side] for side in np.split(np.array(numbers), 2) for a in alphabet]
    )


def _frequencies(counts: Numbers, pseudocount: float = 0) -> list[Numbers]:
    x, y = np.split(counts, 2)
    raised = (each + pseudocount * (x + y > 0) for each in (x, y))
    return [each / each.sum(axis=0) for each in raised]


def _divergence(p: Numbers, q: Numbers) -> Numbers:
    terms = np.where(p == 0, 0, p * np.log(p / q))
    divergence: Numbers = np.maximum(terms.sum(axis=0), 0)
    return divergence


def kl_of_counts(counts: Numbers, pseudocount: float) -> Numbers:
    return _divergence(*_frequencies(counts, pseudocount))


def similarity_of_counts(counts: Numbers) -> Numbers:
    p, q = _frequencies(counts)
    middle = (p + q) / 2
    return np.maximum(1 - (_divergence(p, middle) + _divergence(q, middle)) / (2 * math.log(2)), 0)


def kl_divergence(x: Text, y: Text, pseudocount: float) -> float:
    alphabet, by_row = letter_counts(x, y)
    counts = by_row.sum(axis=1)
    in_y = zip(alphabet, counts[len(alphabet) :] + pseudocount, strict=True)
    if absent := [f"'{letter}'" for letter, count in in_y if not count]:
        raise Undefined(
            f"it is infinite, since y never has {listing(absent)}; set the key 'pseudocount'"
        )
    return float(kl_of_counts(counts, pseudocount))


def profile_similarity(x: Text, y: Text) -> float:
    return float(similarity_of_counts(letter_counts(x, y)[1].sum(axis=1)))
