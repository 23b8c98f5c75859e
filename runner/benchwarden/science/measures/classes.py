"""Precision, recall and F1 of predicted classes x, against the true classes y."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.labels import (
    POSITIVE,
    Text,
    label_of_cell,
    labels_of,
    positive_class,
)
from benchwarden.words import listing

_TRACE = 1e-100

Codes = NDArray[np.intp]

_WEIGHTS = {"precision": (1.0, 0.0), "recall": (0.0, 1.0), "f1": (0.5, 0.5)}
"""Each measure is the hits over a weighted sum of the predicted and the true rows."""


def class_codes(x: Text, y: Text, positive: str | None) -> tuple[Codes, Codes, int]:
    """Each row's predicted and true class as a number, and how many classes are measured.

    Those are the positive class alone, or else all that y has. Others get the next number.
    """
    predicted, true = labels_of(x, "x"), labels_of(y, "y")
    classes = list(dict.fromkeys(true))
    strays = set(predicted).difference(classes)
    if any(isinstance(each, float) and not each.is_integer() for each in strays):
        raise Undefined(
            "x has scores, and not classes; derive those with a column such as `x > 0.5`"
        )
    if positive is not None:
        if (chosen := label_of_cell(positive)) not in (*classes, *strays):
            shown = listing(sorted(f"'{each}'" for each in classes))
            raise Undefined(f"no row has the class '{positive}'; y has {shown}")
        classes = [chosen]
    elif len(classes) < 3:
        classes = [_positive_among(set(classes), strays)]
    code = {label: at for at, label in enumerate(classes)}
    first, second = (np.array([code.get(e, len(code)) for e in each]) for each in (predicted, true))
    return first, second, len(classes)


def _positive_among(classes: set[str | float], strays: set[str | float]) -> str | float:
    """Which class is positive must not depend on whether these rows have both."""
    if len(classes) == 2:
        return positive_class(classes, None)
    for label in (*classes, *sorted(strays, key=str)):
        if label == 1 or str(label).lower() in POSITIVE:
            return label
    raise Undefined("no row is of a positive class; name one with the key 'positive'")


def share_terms(name: str, predicted: Codes, true: Codes) -> Numbers:
    """For a single class, each row's part in the numerator and in the denominator."""
    hits, is_predicted, is_true = counts_by_row(predicted, true, 1)
    of_predicted, of_true = _WEIGHTS[name]
    # The trace makes the precision 0, and not 0/0, if the class occurs and is never predicted.
    return np.stack([hits, of_predicted * is_predicted + (of_true or _TRACE) * is_true])


def counts_by_row(predicted: Codes, true: Codes, classes: int) -> Numbers:
    """Which rows are each class's hits; below that its predicted rows; then its true ones."""
    is_predicted, is_true = (each == np.arange(classes)[:, None] for each in (predicted, true))
    return np.concatenate([is_predicted & is_true, is_predicted, is_true], dtype=np.float64)


@np.errstate(all="ignore")
def of_counts(name: str, counts: Numbers) -> Numbers:
    """The mean over the classes that occur. One that is never predicted has a precision of 0."""
    hits, predicted, true = np.split(counts, 3)
    of_predicted, of_true = _WEIGHTS[name]
    rows = of_predicted * predicted + of_true * true
    occurs = (true > 0) | (len(true) == 1) & (rows > 0)
    mean: Numbers = np.where(occurs & (rows > 0), hits / rows, 0).sum(axis=0) / occurs.sum(axis=0)
    return mean


def _measured(name: str, x: Text, y: Text, positive: str | None) -> float:
    predicted, true, classes = class_codes(x, y, positive)
    rows = (true[predicted == true], predicted, true)
    counts = np.concatenate([np.bincount(each, minlength=classes)[:classes] for each in rows])
    if np.isnan(value := float(of_counts(name, counts.astype(np.float64)))):
        raise Undefined("no row is of the positive class")
    return value


precision, recall, f1 = (partial(_measured, name) for name in _WEIGHTS)
