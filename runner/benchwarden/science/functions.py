"""The functions of the `columns:` language.

NaN marks a row without a value. It passes through comparisons and conditions, so that
`log(x) > 0` is never quietly false for a negative x.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers


class Function(NamedTuple):
    apply: Callable[..., Any]
    fewest: int = 1
    most: int | None = 1


def where(condition: Numbers, then: Any, otherwise: Any) -> Numbers:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


def both(a: Numbers, b: Numbers) -> Numbers:
    return where(a, where(b, 1.0, 0.0), 0.0)


def either(a: Numbers, b: Numbers) -> Numbers:
    return where(a, 1.0, where(b, 1.0, 0.0))


def negation(a: Numbers) -> Numbers:
    return where(a, 0.0, 1.0)


def keeping_nan(operation: np.ufunc) -> Callable[[Numbers, Numbers], Numbers]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, operation(a, b))


def _log(x: Numbers, base: Numbers | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _round(x: Numbers, digits: Numbers | float = 0.0) -> Any:
    return np.rint(x * 10.0**digits) / 10.0**digits


_OF_ONE_VALUE = (
    "abs sqrt cbrt exp expm1 log10 log2 log1p floor ceil trunc sign degrees radians "
    "sin cos tan asin acos atan sinh cosh tanh"
)
FUNCTIONS = {name: Function(getattr(np, name)) for name in _OF_ONE_VALUE.split()} | {
    "ln": Function(np.log),
    "log": Function(_log, 1, 2),
    "round": Function(_round, 1, 2),
    "pow": Function(keeping_nan(np.power), 2, 2),
    "atan2": Function(np.arctan2, 2, 2),
    "hypot": Function(lambda *values: reduce(np.hypot, values), 2, None),
    "min": Function(lambda *values: reduce(np.minimum, values), 2, None),
    "max": Function(lambda *values: reduce(np.maximum, values), 2, None),
    "clip": Function(np.clip, 3, 3),
    "where": Function(where, 3, 3),
}
