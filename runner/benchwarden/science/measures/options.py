"""A measure's keys: their kinds, defaults and ranges."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, Literal

from benchwarden.errors import UserError

MODIFIERS = ("top", "per", "magnitude")
"""The keys that every measure takes."""


class OptionError(UserError):
    """A mistake in a metric. `key` is the key that it is in, if the metric has that key."""

    def __init__(self, problem: str, key: str | None = None):
        super().__init__(problem)
        self.key = key


@dataclass(frozen=True)
class ColumnOption:
    """A key that names a column, and the method of a frame that reads it."""

    key: str
    default: str | None = None
    kind: Literal["numbers", "text", "values"] = "numbers"

    def read(self, options: Mapping[str, object]) -> str:
        if self.key not in options and self.default is None:
            raise OptionError(f"the key '{self.key}' is missing. Set it to a column's name.")
        return _name(self.key, options.get(self.key, self.default), "a column's name")


@dataclass(frozen=True)
class NumberOption:
    key: str
    default: float | None = None
    wanted: str = "a number"
    allows: Callable[[float], bool] = math.isfinite
    optional: bool = False
    percent: bool = False

    def read(self, options: Mapping[str, object]) -> float | None:
        if self.key not in options:
            if self.default is None and not self.optional:
                raise OptionError(f"the key '{self.key}' is missing. Set it to {self.wanted}.")
            return self.default
        given = options[self.key]
        share = percentage(given) if self.percent else None
        value = number(given) if share is None else float(share)
        if value is None or not self.allows(value):
            raise refusal(self.key, given, self.wanted)
        return value


@dataclass(frozen=True)
class LabelOption:
    """An optional key that names a value in a column."""

    key: str

    def read(self, options: Mapping[str, object]) -> str | None:
        if self.key not in options:
            return None
        given = options[self.key]
        return _name(self.key, str(given) if isinstance(given, bool | float) else given, "a label")


@dataclass(frozen=True)
class OperandOption:
    """An optional key with a number for all rows, or the name of a column that has one for each."""

    key: str

    def read(self, options: Mapping[str, object]) -> float | str | None:
        if self.key not in options:
            return None
        value = number(given := options[self.key])
        return _name(self.key, given, "a number or a column's name") if value is None else value


def flag(options: Mapping[str, object], key: str) -> bool:
    if (given := str(options.get(key, False)).lower()) not in ("true", "false"):
        raise refusal(key, options[key], "true or false")
    return given == "true"


def is_per_sample(options: Mapping[str, object]) -> bool:
    if options.get("per", "sample") != "sample":
        raise refusal("per", options["per"], "'sample'")
    return "per" in options


def _name(key: str, given: object, wanted: str) -> str:
    if isinstance(given, bool):
        raise OptionError(f"'{key}' was read as {given}, not as {wanted}. Put it in quotes.", key)
    if not isinstance(given, str | int) or not str(given).strip():
        raise refusal(key, given, wanted)
    return str(given).strip()


def refusal(key: str, given: object, wanted: str) -> OptionError:
    shown = "empty" if given in (None, "") else f"{given!r:.60}"
    return OptionError(f"'{key}' is {shown}. It must be {wanted}.", key)


def number(given: Any) -> float | None:
    """A finite number, from itself or from text (YAML reads 1e-3 as text)."""
    if isinstance(given, bool) or (isinstance(given, str) and "_" in given):
        return None
    try:
        value = float(given.replace("−", "-") if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None


def percentage(given: object) -> Decimal | None:
    """Read '10%' as exactly 0.1. None if it is no percentage."""
    if not isinstance(given, str) or not given.endswith("%") or number(given[:-1]) is None:
        return None
    try:
        return Decimal(given[:-1]) / 100
    except InvalidOperation:
        return None
