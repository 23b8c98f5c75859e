"""The table that an `over: targets` metric reads, refilled with resampled metric values."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.rows import NotFinite, Part, Rows
from benchwarden.science.frame import Arrays, Numbers
from benchwarden.science.measures.measure import Measure
from benchwarden.tables.table import table_of

_NO_COLUMNS = table_of([{"": ""}], "the table of targets")


def metrics_used(test: Definition, metric: Metric, known: Mapping[str, Metric]) -> list[Metric]:
    """The per-target metrics that an `over: targets` metric reads. A custom one may read all."""
    per_target = [each for each in known.values() if not each.over]
    if metric.measure and metric.measure.is_own:
        return per_target
    names = metric.inputs(test.derived)
    return [each for each in per_target if each.name in names]


class TargetRows(Rows):
    def __init__(self, test: Definition, variant: str, members: list[str]):
        keys = (SampleKey("", variant, target, 1, 1) for target in members)
        parts = [Part(_NO_COLUMNS, k, None, test.parameters(variant, k.target)) for k in keys]
        super().__init__(parts, test.derived)
        self._parameters = Rows(parts, {})
        self._values: Mapping[str, Numbers] = {}

    def holding(self, values: Mapping[str, Numbers]) -> "TargetRows":
        rows = copy(self)
        rows._values, rows._numbers = values, {}
        return rows

    def measured(self, measure: Measure, values: Mapping[str, Numbers]) -> Numbers:
        """Measure each column of the values. Their rows are the targets."""
        is_known = np.all([np.isfinite(each).all(axis=0) for each in values.values()], axis=0)
        trials = (
            self.holding({name: each[:, at] for name, each in values.items()})
            for at in np.flatnonzero(is_known)
        )
        found = np.full(len(is_known), np.nan)
        found[is_known] = measure.of_each(trials, also_nan=(NotFinite,))
        return found

    def is_given(self, name: str) -> bool:
        return name not in self._derived

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._values, *filter(None, super().names())]))

    def text(self, name: str) -> NDArray[Any]:
        is_metric = name in self._values and name not in self._derived
        return Arrays(self._values).text(name) if is_metric else super().text(name)

    def _given(self, name: str) -> Numbers:
        if name in self._values:
            return self._values[name].copy()
        return self._parameters.numbers(name)
