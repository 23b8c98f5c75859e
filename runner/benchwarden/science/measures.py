"""A measure bound to a metric's keys: a function from a frame to one finite number."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchwarden.science import own
from benchwarden.science.catalogue import CATALOGUE, GROW_WITH_SAMPLES, SHARES, BuiltIn
from benchwarden.science.cutoffs import Better
from benchwarden.science.frame import Frame, Subset, Undefined
from benchwarden.science.options import OptionError
from benchwarden.science.summaries import mean
from benchwarden.science.top import Top
from benchwarden.words import suggestion


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    options: dict[str, Any]
    better: Better
    numeric_columns: tuple[str, ...]
    text_columns: tuple[str, ...]
    _compute: Callable[..., float]
    top: Top | None
    _takes_shares: bool = False

    @property
    def is_own(self) -> bool:
        return self.name not in CATALOGUE

    @property
    def is_share(self) -> bool:
        return self.name in SHARES

    @property
    def depends_on_size(self) -> bool:
        """Whether more samples of the same code would move it, as they do a minimum."""
        keeps_the_best = self.top is not None and not self.top.per_sample
        return keeps_the_best or self.is_own or self.name in GROW_WITH_SAMPLES

    @np.errstate(all="ignore")
    def __call__(self, frame: Frame) -> float:
        if not len(frame):
            raise Undefined("there are no rows")
        try:
            value = self._of_best(frame, self.top) if self.top else self._compute(frame)
        except OverflowError:
            value = math.inf
        if not math.isfinite(value):
            raise Undefined("the values are too large to compute with")
        return float(value) + 0.0  # never -0.0

    def _of_best(self, frame: Frame, top: Top) -> float:
        best = top.select(frame)
        if not len(best.tied):
            return self._compute(Subset(frame, best.sure))
        if self._takes_shares:
            rows, shares = best.shares()
            return self._compute(Subset(frame, rows), shares)
        columns = [*map(frame.numbers, self.numeric_columns), *map(frame.text, self.text_columns)]
        values = [self._compute(Subset(frame, rows)) for rows in best.tie_breaks(columns)]
        return mean(np.array(values, dtype=np.float64))


def bind(name: str, options: Mapping[str, object]) -> Measure:
    """The built-in measure of that name, with its keys checked and its defaults filled in."""
    if name not in CATALOGUE:
        raise OptionError(f"there is no measure '{name}'. {suggestion(name, CATALOGUE)}", "measure")
    built_in = CATALOGUE[name]
    _check_keys(name, built_in, options)
    top = Top.read(options)
    columns = {column.key: column.read(options) for column in built_in.columns}
    settings: dict[str, Any] = {setting.key: setting.read(options) for setting in built_in.settings}
    if "below" in settings:
        _check_bounds(name, settings["below"], settings["above"])
    reads = [(column.kind, columns[column.key]) for column in built_in.columns]
    numeric = [column for kind, column in reads if kind == "numbers"] + ([top.score] if top else [])
    given = {key: value for key, value in settings.items() if value is not None}

    def compute(frame: Frame, *shares: object) -> float:
        arrays = [getattr(frame, kind)(column) for kind, column in reads]
        return built_in.function(*arrays, *settings.values(), *shares)

    return Measure(
        name,
        columns | given | (top.options() if top else {}),
        built_in.better,
        tuple(dict.fromkeys(numeric)),
        tuple(dict.fromkeys(column for kind, column in reads if kind != "numbers")),
        compute,
        top,
        built_in.takes_shares,
    )


def bind_own(name: str, function: Callable[..., object], options: Mapping[str, object]) -> Measure:
    """A test's own measure, called as `function(columns, **keys)`."""
    top = Top.read(options)
    keys = own.arguments(name, function, options)
    shown = dict(options) | (top.options() if top else {})
    compute = partial(own.call, name, function, keys)
    return Measure(name, shown, "none", (top.score,) if top else (), (), compute, top)


def _check_keys(name: str, built_in: BuiltIn, options: Mapping[str, object]) -> None:
    known = [column.key for column in built_in.columns] + [
        setting.key for setting in built_in.settings
    ]
    for key in options:
        if key not in (*known, "top", "per", "score"):
            hint = suggestion(str(key), [*known, "top", "per"])
            raise OptionError(f"{name} has no key '{key}'. {hint}", key)
    if "score" in options and "score" not in known and not options.keys() & {"top", "per"}:
        raise OptionError(
            f"{name} uses 'score' only with 'top'. Add one or drop the other.", "score"
        )


def _check_bounds(name: str, below: float | None, above: float | None) -> None:
    if below is None and above is None and name != "count":
        raise OptionError(f"{name} needs a bound. Add the key 'below' or 'above'.")
    if below is not None and above is not None and above > below:
        raise OptionError(
            f"no value is both above {above:g} and below {below:g}. Swap them.", "above"
        )
