"""The table that a metric is measured on: samples' rows, with parameters and derived columns."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from benchwarden.definitions.command import Parameters, as_text
from benchwarden.definitions.metrics import Derived, Metric
from benchwarden.errors import UserError
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.science.expressions import Expression
from benchwarden.science.frame import Frame, Numbers
from benchwarden.science.resampling.units import Units
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.tables.numbers import parse_number
from benchwarden.tables.table import SAMPLE_KEYS, Table
from benchwarden.words import nearest, suggestion

KEY_COLUMNS = (*SAMPLE_KEYS, "seed")
NO_USAGE: Mapping[str, str] = MappingProxyType({})
ONE_ROW = Table("the sample", (), (), (1,))
"""The table of a sample of which only the time and the memory are read."""


class NotFinite(UserError):
    """A derived column has no value in some row, as for the logarithm of zero."""


def meeting(condition: Expression, frame: Frame) -> NDArray[np.bool_]:
    """Which rows meet the condition. A row for which it has no answer is never quietly dropped."""
    answers = np.broadcast_to(condition.evaluate(frame.numbers), len(frame))
    if np.isnan(answers).any():
        raise NotFinite(f"the condition '{condition.text}' has no value in a row.")
    return answers.astype(np.bool_)


class Columns(Protocol):
    """The methods of a table that `Part` needs."""

    @property
    def names(self) -> tuple[str, ...]: ...
    def __len__(self) -> int: ...
    def find(self, name: str) -> str | None: ...
    def numbers(self, name: str) -> list[float]: ...
    def text(self, name: str) -> list[str]: ...


class Part(NamedTuple):
    """The rows of one sample."""

    table: Columns
    key: SampleKey
    seed: int | None
    parameters: Parameters
    usage: Mapping[str, str] = NO_USAGE
    """The sample's time and memory, as far as metrics read them."""

    def own_column(self, name: str) -> str | None:
        """The program's column of that name. It takes precedence over a parameter or a key."""
        if name in self.table.names:
            return name
        if name in self.parameters:
            return None
        # samples.csv renames a program's `target` or `seed` column to `out_target` and so on.
        return self.table.find(name) or (self.table.find(name[4:]) if name[:4] == "out_" else None)

    def has(self, name: str) -> bool:
        is_given = name in self.parameters or name in KEY_COLUMNS or name in self.usage
        return is_given or bool(self.own_column(name))

    def text(self, name: str) -> list[str]:
        column = self.own_column(name)
        return self.table.text(column) if column else [self._constant(name)] * len(self.table)

    def numbers(self, name: str) -> list[float]:
        if column := self.own_column(name):
            return self.table.numbers(column)
        number = parse_number(text := self._constant(name))
        if number is None or not math.isfinite(number):
            raise UserError(f"'{name}' of {self.key.target} is '{text}', not a number.")
        return [number] * len(self.table)

    def _constant(self, name: str) -> str:
        if name in self.parameters:
            return as_text(self.parameters[name])
        if name in KEY_COLUMNS:
            return str((*self.key, self.seed)[KEY_COLUMNS.index(name)])
        if name in self.usage:
            return self.usage[name]
        if name in USAGE_COLUMNS:
            raise UserError(f"these samples were stored without '{name}'. Run them again.")
        known = [*self.table.names, *self.parameters]
        known += filter(None, [nearest(name, USAGE_COLUMNS)])
        raise UserError(f"no column '{name}'. {suggestion(name, known)}")


class Rows:
    """Several samples' rows as one frame. Each column is assembled on first use."""

    def __init__(self, parts: Sequence[Part], derived: Derived, lists_keys: bool = True):
        """Without `lists_keys`, `target` and the like are among the names only if printed."""
        self.parts = parts
        self._derived = derived
        self._keys = ("target", "variant", "sample", "seed") if lists_keys else ()
        self._numbers: dict[str, Numbers] = {}
        self._length = sum(len(part.table) for part in parts)

    def __len__(self) -> int:
        return self._length

    def names(self) -> list[str]:
        found = chain.from_iterable((*p.table.names, *p.parameters, *p.usage) for p in self.parts)
        return list(dict.fromkeys([*found, *self._derived, *self._keys]))

    def numbers(self, name: str) -> Numbers:
        if name not in self._numbers:
            column = self._derive(name) if name in self._derived else self._given(name)
            # Metrics share the column, so a custom measure must not sort it in place.
            column.flags.writeable = False
            self._numbers[name] = column
        return self._numbers[name]

    def text(self, name: str) -> NDArray[Any]:
        if name in self._derived:
            return np.array([f"{number:.15g}" for number in self.numbers(name)], dtype=object)
        return np.array([cell for part in self.parts for cell in part.text(name)], dtype=object)

    def values(self, name: str) -> NDArray[Any]:
        if name in self._derived:
            return self.numbers(name)
        text = self.text(name)
        if name in ("target", "variant") and not any(part.own_column(name) for part in self.parts):
            return text
        try:
            return self.numbers(name)
        except UserError:
            # A NaN among numbers is an error, and does not turn the column into text.
            if all(not cell or parse_number(cell) is not None for cell in text):
                raise
            return text

    def samples(self) -> NDArray[np.int64]:
        lengths = [len(part.table) for part in self.parts]
        return np.repeat(np.arange(len(self.parts), dtype=np.int64), lengths)

    def by_sample(self, metric: Metric) -> Units:
        """The resampling units. The nth samples of several targets form one unit."""
        numbers = np.array([part.key.number for part in self.parts])[self.samples()]
        is_own = metric.measure and metric.measure.is_own
        keys = [name for name in ("sample", "seed") if is_own and self._holds_keys(name)]
        return Units.of(self, numbers, keys)

    def _holds_keys(self, name: str) -> bool:
        """Whether the column holds the samples' keys, and not a program's data of that name."""
        return name not in self._derived and all(
            set(part.text(name)) <= {str((part.seed or 0) if name == "seed" else part.key.number)}
            for part in self.parts
        )

    def targets(self) -> NDArray[Any]:
        """The target of each row, whatever columns the program wrote."""
        return np.array([part.key.target for part in self.parts], dtype=object)[self.samples()]

    def _given(self, name: str) -> Numbers:
        if name in USAGE_COLUMNS and len({not part.own_column(name) for part in self.parts}) > 1:
            raise UserError(f"only some samples print '{name}'. Print it in all, or in none.")
        numbers = chain.from_iterable(part.numbers(name) for part in self.parts)
        return np.fromiter(numbers, np.float64, self._length)

    def _derive(self, name: str) -> Numbers:
        column = self._derived[name].evaluate(
            lambda used: self._given(used) if used == name else self.numbers(used)
        )
        column = np.broadcast_to(column, self._length)
        if not (finite := np.isfinite(column)).all():
            row = int(finite.argmin())
            target = self.targets()[row]
            raise NotFinite(f"the column '{name}' comes out as {column[row]} for {target}.")
        return column
