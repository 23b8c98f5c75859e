"""Calling a custom measure, which is a function in the test's own files."""

import inspect
import math
import numbers
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from benchwarden.errors import UserError
from benchwarden.science.frame import Frame, Undefined
from benchwarden.science.measures.options import MODIFIERS, OptionError
from benchwarden.words import suggestion

Function = Callable[..., object]
MeasureOutcome = float | Exception
"""A measure's value, or the error that stands in its place."""

Evaluate = Callable[[Sequence[Frame]], list[MeasureOutcome]]
"""Calls a measure in another process, on a batch of frames with the same column names."""


class MeasureCrashed(Exception):
    """A test's own measure raised an exception or returned no number."""


class ColumnSource(Protocol):
    """The part of a frame that a test's own measure can read."""

    def names(self) -> list[str]: ...

    def values(self, name: str) -> NDArray[Any]: ...


def not_loaded(_: Sequence[Frame]) -> list[MeasureOutcome]:
    """The placeholder for a custom measure, since reading a definition runs no user code."""
    raise UserError("the test's own measure is not loaded here.")


class _Columns(Mapping[str, NDArray[Any]]):
    """A frame's columns, each read when it is first asked for."""

    def __init__(self, frame: ColumnSource):
        self._frame = frame
        self._names = list(dict.fromkeys(frame.names()))
        self._read: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._read:
            if name not in self:
                raise KeyError(f"no column {name!r}. {suggestion(str(name), self._names)}")
            self._read[name] = _own_copy(self._frame.values(name))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.casefold() in map(str.casefold, self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _own_copy(values: NDArray[Any]) -> NDArray[Any]:
    """Copy a column, so that sorting it in place cannot change another metric."""
    if values.dtype.kind not in "fiu" and any(values):
        # One NaN must not turn numbers into text, which would quietly equal no number.
        with suppress(ValueError):
            floats = np.array([float(cell or "nan") for cell in values.tolist()])
            if not np.isfinite(floats).all():
                return floats
    return values.copy()


def arguments(name: str, function: Function, options: Mapping[str, object]) -> dict[str, object]:
    """The metric's keys that go to the function, checked before any sample is spent."""
    keys = {key: value for key, value in options.items() if key not in MODIFIERS}
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # compiled functions may have none
        return keys
    if "top" in options and "score" not in signature.parameters:
        keys.pop("score", None)
    try:
        signature.bind(None, **keys)
    except TypeError as error:
        known = list(signature.parameters)[1:]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        for key in keys:
            if key not in known and not takes_any:
                hint = suggestion(str(key), [*known, *MODIFIERS])
                raise OptionError(f"{name} has no key '{key}'. {hint}", key) from None
        raise OptionError(
            f"{name} cannot be called with the columns and this metric's keys ({error}). "
            "Make the metric's keys match the function's arguments."
        ) from None
    return keys


def call(name: str, function: Function, keys: Mapping[str, object], frame: ColumnSource) -> float:
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = function(_Columns(frame), **keys)
    except (UserError, Undefined):
        raise
    except (Exception, SystemExit) as error:
        cause = error.args[0] if isinstance(error, KeyError) and error.args else error
        place = _place(function, error)
        raise MeasureCrashed(f"{place}{name} raised {type(error).__name__}: {cause}") from error
    if isinstance(result, np.ndarray | np.generic) and result.size == 1:
        result = math.nan if np.ma.is_masked(result) else result.item()
    if not isinstance(result, numbers.Real | Decimal):
        # The value comes last and whole: secrets are masked before a message is cut short.
        raise MeasureCrashed(
            f"{_place(function)}{name} must return one number, but returned {result!r}"
        )
    try:
        value = float(result)
    except (OverflowError, ValueError):
        raise Undefined(f"{name} returned a number that no float can hold") from None
    if not math.isfinite(value):
        raise Undefined(f"{name} returned {value}")
    return value


def _place(function: Function, error: BaseException | None = None) -> str:
    """The file and line in the user's code, rather than in a library that it called."""
    steps = traceback.extract_tb(error.__traceback__)[1:] if error else []
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return f"{steps[0].filename}, line {steps[0].lineno}: " if steps else ""
    lines = [step.lineno for step in steps if step.filename == code.co_filename]
    return f"{code.co_filename}, line {lines[-1] if lines else code.co_firstlineno}: "
