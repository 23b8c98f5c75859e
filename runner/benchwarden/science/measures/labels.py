"""Measures of class labels and of sequences."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.agreement import ranks
from benchwarden.words import counted, listing

Text = NDArray[Any]

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TRUTH = {"true": 1.0, "false": 0.0}
_POSITIVE = {"yes", "y", "active", "positive", "pos", "binder", "hit"}


def _label(cell: str | float) -> str | float:
    """Normalize a label, so that 1, 1.0 and True are the same."""
    if not isinstance(cell, str):
        return cell
    return float(cell) if _NUMBER.fullmatch(cell) else _TRUTH.get(cell.lower(), cell)


def _labels(column: Text, key: str) -> list[str | float]:
    cells = column.tolist()
    label_of = {cell: _label(cell) for cell in set(cells)}
    if label_of.keys() & {"", "nan", "NaN"}:
        raise Undefined(f"a row has no label in {key}")
    return [label_of[cell] for cell in cells]


def accuracy(x: Text, y: Text) -> float:
    return sum(a == b for a, b in zip(_labels(x, "x"), _labels(y, "y"), strict=True)) / len(x)


def roc_auc(x: Numbers, y: Text, positive: str | None) -> float:
    labels = _labels(y, "y")
    chosen = _positive_class(set(labels), positive)
    is_positive = np.array([label == chosen for label in labels])
    positives = np.count_nonzero(is_positive)
    wins = ranks(x)[is_positive].sum() - positives * (positives + 1) / 2
    return float(wins / (positives * (len(x) - positives)))


def _positive_class(classes: set[str | float], given: str | None) -> str | float:
    if len(classes) != 2:
        raise Undefined(
            f"y has {counted(len(classes), 'distinct label')} and needs two "
            "(x is the prediction, y the label)"
        )
    if given is not None:
        found = classes & {_label(given)}
    elif all(isinstance(label, float) for label in classes):
        found = {max(classes)}
    else:
        found = {label for label in classes if str(label).lower() in _POSITIVE}
    if len(found) != 1:
        shown = listing(sorted(f"'{label}'" for label in classes))
        raise Undefined(f"y has the labels {shown}; name one of them with the key 'positive'")
    return found.pop()


def _letters(column: Text, key: str) -> Iterator[str]:
    """Yield the letters lazily, since joining a sequence that all rows share would copy it."""
    cells = column.tolist()
    if not all(cells):
        raise Undefined(f"a row has no sequence in {key}")
    return chain.from_iterable(map(str.upper, cells))


def sequence_recovery(x: Text, y: Text) -> float:
    for a, b in zip(x.tolist(), y.tolist(), strict=True):
        if len(a) != len(b):
            raise Undefined(f"a row's sequences have {len(a)} and {len(b)} letters; align them")
    same = sum(map(str.__eq__, _letters(x, "x"), _letters(y, "y")))
    return same / sum(map(len, x.tolist()))


def _frequencies(x: Text, y: Text, pseudocount: float = 0) -> tuple[list[str], Numbers, Numbers]:
    counts = Counter(_letters(x, "x")), Counter(_letters(y, "y"))
    alphabet = sorted(counts[0] | counts[1])
    p, q = (np.array([each[letter] + pseudocount for letter in alphabet]) for each in counts)
    return alphabet, p / p.sum(), q / q.sum()


def _divergence(p: Numbers, q: Numbers) -> float:
    seen = p > 0
    return max(float(np.sum(p[seen] * np.log(p[seen] / q[seen]))), 0.0)


def kl_divergence(x: Text, y: Text, pseudocount: float) -> float:
    alphabet, p, q = _frequencies(x, y, pseudocount)
    if absent := [f"'{letter}'" for letter, share in zip(alphabet, q, strict=True) if not share]:
        raise Undefined(
            f"it is infinite, since y never has {listing(absent)}; set the key 'pseudocount'"
        )
    return _divergence(p, q)


def profile_similarity(x: Text, y: Text) -> float:
    _, p, q = _frequencies(x, y)
    middle = (p + q) / 2
    return max(1 - (_divergence(p, middle) + _divergence(q, middle)) / (2 * math.log(2)), 0.0)
