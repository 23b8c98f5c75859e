"""Whether the seed moves any result. If it moves none, all samples may be one draw."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.sides import PRINTED, Side
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.science.frame import Undefined
from benchwarden.tables.names import describes_the_call


def results(test: Definition, metrics: Iterable[Metric]) -> list[Metric]:
    """The judged metrics, except for timings, which vary whatever the seed does."""
    judged = (each for each in metrics if each.better != "none" and each.over != "targets")
    return [each for each in judged if not is_timing(test, each)]


def is_timing(test: Definition, metric: Metric) -> bool:
    names = metric.measured_inputs(test.derived) or [metric.name]
    return metric.name in test.timings or any(map(describes_the_call, names))


def varies(test: Definition, side: Side, metrics: Iterable[Metric], cells: list[Cell]) -> bool:
    """Whether two samples of a target differ in anything that one of the metrics reads."""
    return any(_varies(test, side, metric, cell) for metric in metrics for cell in cells)


def likely_causes(test: Definition) -> str:
    command = test.keys.command
    if command and "seed" not in parse_command(command).names:
        fix = "The command lacks {seed}, so add it"
    else:
        fix = "Check whether the program ignores {seed}"
    return f"{fix}, or say `deterministic: true` if nothing is random."


def _varies(test: Definition, side: Side, metric: Metric, cell: Cell) -> bool:
    batches = side.batches.get((metric.name, cell))
    if batches and any(len(set(values)) > 1 for values in batches.values.values()):
        return True
    try:
        units = side.units(metric if metric.measure else PRINTED, cell)
    except (Undefined, UserError):
        return False
    if units is None or units.count < 2:
        return False
    if np.ptp(np.bincount(units.unit)):
        return True
    is_built_in = metric.measure and not metric.measure.is_own
    names = set(metric.columns if is_built_in else units.names()) - {*KEY_COLUMNS}
    for name in names if is_built_in else (n for n in names if not describes_the_call(n)):
        with suppress(UserError):
            # Threads may write the same rows in another order.
            samples = np.sort(units.values(name).reshape(units.count, -1))
            if (samples != samples[0]).any():
                return True
    return False
