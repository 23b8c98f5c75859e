"""Whether two sides print the numbers of a metric in the same units."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.comparison.analysis.sides import FAILURES, Side
from benchwarden.pipeline.verdicts.metric_units import MetricUnits, MixedUnits, in_unit


class UnitChange(NamedTuple):
    why: str
    is_certain: bool
    """False if one side names no unit. It then counts as changed only if the numbers moved."""


class UnitChanges:
    def __init__(self, test: Definition, metrics: Mapping[str, Metric], base: Side, head: Side):
        self._are_known = base.printed_units is not None and head.printed_units is not None
        self._sides = {
            name: MetricUnits(test, metrics, side.printed_units or {})
            for name, side in (("base", base), ("head", head))
        }

    def of(self, metric: Metric, variant: str, members: Sequence[str]) -> UnitChange | None:
        if metric is FAILURES:
            return None
        used = {}
        for name, units in reversed(self._sides.items()):
            try:
                used[name] = units.of(metric, variant, members)
            except MixedUnits as why:
                return UnitChange(f"on the base, {why}" if name == "base" else str(why), True)
        base, head = used["base"], used["head"]
        differing = [key for key in {**base, **head} if base.get(key) != head.get(key)]
        certain = [key for key in differing if key in base and key in head]
        if not (certain or (differing and self._are_known)):
            return None
        key = (certain or differing)[0]
        return UnitChange(
            f"'{key[1]}' is printed {in_unit(base.get(key))} on the base, and "
            f"{in_unit(head.get(key))} on the head. Print it in the same unit on both",
            bool(certain),
        )
