"""A measure bound to a metric's keys: a function from a frame to one finite number."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.bounds import Better
from benchwarden.science.frame import Frame, Numbers, Subset, Undefined, samples_of
from benchwarden.science.measures import custom_measure
from benchwarden.science.measures.catalogue import (
    CATALOGUE,
    GROW_WITH_SAMPLES,
    RANGES,
    SHARES,
    BuiltIn,
)
from benchwarden.science.measures.custom_measure import (
    Evaluate,
    MeasureCrashed,
    MeasureOutcome,
    not_loaded,
)
from benchwarden.science.measures.options import (
    MODIFIERS,
    OperandOption,
    OptionError,
    flag,
    is_per_sample,
)
from benchwarden.science.measures.summaries import mean
from benchwarden.science.measures.top import Rows, Selection, Top
from benchwarden.words import suggestion

Errors = tuple[type[Exception], ...]

_MOST_FRAMES_IN_A_BATCH = 100
_MOST_ROWS_IN_A_BATCH = 50_000


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    options: dict[str, Any]
    better: Better
    numeric_columns: tuple[str, ...]
    text_columns: tuple[str, ...]
    _compute: Callable[..., float]
    top: Top | None
    takes_shares: bool = False
    _evaluate: Evaluate | None = None
    per_sample: bool = False
    """Whether it is the mean of the samples' own values. With a `top`, `per` belongs to that."""
    magnitude: bool = False
    _remark: Callable[[Frame], str | None] | None = None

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
        grows = keeps_the_best or self.is_own or self.name in GROW_WITH_SAMPLES
        return grows and not self.per_sample

    @property
    def signed(self) -> "Measure":
        """The measure before the magnitude of its final value is taken."""
        return replace(self, magnitude=False) if self.folds else self

    @property
    def folds(self) -> bool:
        return self.magnitude and not self.per_sample

    def possible(self, rows: float = math.inf, samples: float = math.inf) -> tuple[float, float]:
        """The least and the greatest value that it can have on so many rows and samples."""
        low, high = RANGES.get(self.name, (-math.inf, math.inf))
        if self.name == "count":
            high = rows
            if self.top and isinstance(self.top.size, int):
                high = min(rows, self.top.size * (samples if self.top.per_sample else 1))
            elif self.top and not self.top.per_sample and math.isfinite(rows):
                high = self.top.kept(int(rows))
        return (max(low, 0) if self.magnitude else low), high

    def remark(self, frame: Frame) -> str | None:
        """What a reader of its value on these rows should know."""
        return self._remark(frame) if self._remark and not (self.top or self.per_sample) else None

    def of_samples(self, samples: list[Frame]) -> Numbers:
        """Each sample's own value. Raises Undefined if one has none."""
        each = replace(self, per_sample=False)
        values = each.of_each(samples)
        for at in np.flatnonzero(np.isnan(values)):
            try:
                values[at] = each(samples[at])
            except Undefined as why:
                raise Undefined(f"in one of the samples, {why}") from None
        return values

    @np.errstate(all="ignore")
    def __call__(self, frame: Frame) -> float:
        if not len(frame):
            raise Undefined("there are no rows")
        try:
            if self.per_sample:
                value = _average(self.of_samples(samples_of(frame)[1]).tolist())
            else:
                value = self._of_best(frame, self.top) if self.top else self._compute(frame)
        except OverflowError:
            value = math.inf
        if not math.isfinite(value):
            raise Undefined("the values are too large to compute with")
        return float(abs(value) if self.magnitude else value) + 0.0  # never -0.0

    @np.errstate(all="ignore")
    def of_each(self, frames: Iterable[Frame], also_nan: Errors = ()) -> Numbers:
        """The values of resampled frames, with NaN where there is none.

        A test's own measure was not written for such rows, so it may raise on them.
        """
        errors: Errors = (Undefined, MeasureCrashed, *also_nan)
        if self._evaluate and not self.per_sample:
            values = self._in_batches(self._evaluate, frames, errors)
            return np.abs(values) if self.magnitude else values
        return np.array([self._or_nan(frame, errors) for frame in frames])

    def _or_nan(self, frame: Frame, errors: Errors) -> float:
        try:
            return self(frame)
        except errors:
            return math.nan

    def _of_best(self, frame: Frame, top: Top) -> float:
        best = top.select(frame)
        if len(best.tied) and self.takes_shares:
            rows, shares = best.shares()
            return self._compute(Subset(frame, rows), shares)
        return _average([self._compute(rows) for rows in self._tie_breaks(frame, best)])

    def _tie_breaks(self, frame: Frame, best: Selection) -> list[Frame]:
        return [Subset(frame, rows) for rows in self.tie_breaks(frame, best)]

    def tie_breaks(self, frame: Frame, best: Selection) -> Iterable[Rows]:
        if not len(best.tied):
            return [best.sure]
        return best.tie_breaks(self.columns_of(frame))

    def columns_of(self, frame: Frame) -> list[NDArray[Any]]:
        return [*map(frame.numbers, self.numeric_columns), *map(frame.text, self.text_columns)]

    def _in_batches(self, evaluate: Evaluate, frames: Iterable[Frame], errors: Errors) -> Numbers:
        """Evaluate frames in batches, to save round trips to the custom measure's process."""
        calls: list[int] = []

        def arguments() -> Iterator[Frame]:
            for frame in frames:
                chosen = [frame] if len(frame) else []
                try:
                    if chosen and self.top:
                        chosen = self._tie_breaks(frame, self.top.select(frame))
                except errors:
                    chosen = []
                calls.append(len(chosen))
                yield from chosen

        outcomes = (each for batch in _batches(arguments()) for each in evaluate(batch))
        found = iter([math.nan if isinstance(o, errors) else _value(o) for o in outcomes])
        values = np.array([_average(list(islice(found, n))) if n else math.nan for n in calls])
        return np.where(np.isfinite(values), values + 0.0, math.nan)


def _average(values: list[float]) -> float:
    try:
        return mean(np.array(values, dtype=np.float64))
    except OverflowError:
        return math.inf


def _value(outcome: MeasureOutcome) -> float:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _batches(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    for first in frames:
        size = min(_MOST_FRAMES_IN_A_BATCH, _MOST_ROWS_IN_A_BATCH // len(first) + 1)
        yield [first, *islice(frames, size - 1)]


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
    operands = [each.key for each in built_in.settings if isinstance(each, OperandOption)]
    named = {key: settings[key] for key in operands if isinstance(settings[key], str)}
    numeric = [column for kind, column in reads if kind == "numbers"]
    numeric += [*named.values(), *([top.score] if top else [])]
    given = {key: value for key, value in settings.items() if value is not None}

    def call(function: Callable[..., Any], frame: Frame, *shares: object) -> Any:
        arrays = [getattr(frame, kind)(column) for kind, column in reads]
        values = settings | {key: frame.numbers(column) for key, column in named.items()}
        return function(*arrays, *values.values(), *shares)

    measure = Measure(
        name,
        columns | given | (top.options() if top else {}),
        built_in.better,
        tuple(dict.fromkeys(numeric)),
        tuple(dict.fromkeys(column for kind, column in reads if kind != "numbers")),
        partial(call, built_in.function),
        top,
        built_in.takes_shares,
        _remark=partial(call, built_in.remark) if built_in.remark else None,
    )
    return _modified(measure, options)


def bind_own(name: str, function: Callable[..., object], options: Mapping[str, object]) -> Measure:
    """Bind a function of this process, which is called as `function(columns, **keys)`."""
    keys = custom_measure.arguments(name, function, options)
    return _custom(name, options, partial(custom_measure.call, name, function, keys))


def bind_file(spec: str, options: Mapping[str, object], evaluate: Evaluate = not_loaded) -> Measure:
    """Bind a custom measure, `file.py:function`, which only `evaluate` can call."""
    return _custom(spec, options, lambda frame: _value(evaluate([frame])[0]), evaluate)


def _custom(
    name: str,
    options: Mapping[str, object],
    compute: Callable[[Frame], float],
    evaluate: Evaluate | None = None,
) -> Measure:
    top = Top.read(options)
    shown = dict(options) | (top.options() if top else {})
    columns = (top.score,) if top else ()
    measure = Measure(name, shown, "unknown", columns, (), compute, top, _evaluate=evaluate)
    return _modified(measure, options)


def _modified(measure: Measure, options: Mapping[str, object]) -> Measure:
    """Apply `per` and `magnitude`."""
    per_sample, magnitude = is_per_sample(options) and not measure.top, flag(options, "magnitude")
    shown = ({"per": "sample"} if per_sample else {}) | ({"magnitude": True} if magnitude else {})
    return replace(
        measure, options=measure.options | shown, per_sample=per_sample, magnitude=magnitude
    )


def _check_keys(name: str, built_in: BuiltIn, options: Mapping[str, object]) -> None:
    known = [column.key for column in built_in.columns]
    known += [setting.key for setting in built_in.settings]
    for key in options:
        if key not in (*known, *MODIFIERS, "score"):
            hint = suggestion(str(key), [*known, *MODIFIERS])
            raise OptionError(f"{name} has no key '{key}'. {hint}", key)
    if "score" in options and "score" not in known and "top" not in options:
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
