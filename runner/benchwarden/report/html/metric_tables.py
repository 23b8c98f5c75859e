"""The tables of metrics against cutoffs: a row per target, the misses first."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from benchwarden.report.html.footnotes import footnotes
from benchwarden.report.styles import StatusStyle
from benchwarden.report.values import TableCell, Values, cell, tally_values
from benchwarden.result.model import ALL, MetricInfo
from benchwarden.result.state import Outcome
from benchwarden.words import figure

MAX_COLUMNS = 8
"""More columns would push a miss off the screen, so further metrics go into further tables."""
MAX_TABLES = 12
MAX_ROWS = 200
MAX_CELLS = 2400
OPEN_ROWS = 20
"""Rows beyond these are folded away."""
SUMMARY_FROM = 10


@dataclass(frozen=True)
class MetricRow:
    target: str
    variant: str
    """It is empty unless there are too many variants to stand side by side."""
    outcome: Outcome
    cells: list[TableCell | None]


@dataclass(frozen=True)
class ColumnSummary:
    """The outcomes, median and range of one column."""

    tally: list[tuple[StatusStyle, int]]
    median: str
    extent: str


@dataclass(frozen=True)
class MetricTable:
    row_heading: str
    """The heading of the first column."""
    metrics: list[MetricInfo]
    variants: list[str]
    """The labels of each metric's columns."""
    rows: list[MetricRow]
    summaries: list[ColumnSummary]
    left_out: int
    left_out_misses: int

    @cached_property
    def footnotes(self) -> dict[str, int]:
        return footnotes(each.problem for row in self.rows for each in row.cells if each)

    @property
    def has_best(self) -> bool:
        return any(each and each.is_best for row in self.rows for each in row.cells)


def metric_tables(values: Values) -> tuple[list[MetricTable], list[str]]:
    """The tables, the worst first, and the names of the metrics that were left out."""
    groups = [(metrics, values.targets(metrics)) for metrics in _groups(values)]
    groups.sort(key=lambda group: min(group[1][0][1], Outcome.MET))
    shown = groups[:MAX_TABLES]
    left_out = [info.name for metrics, _ in groups[MAX_TABLES:] for info in metrics]
    return [_table(values, *group, MAX_CELLS // len(shown)) for group in shown], left_out


def _side_by_side(values: Values) -> bool:
    return len(values.variants) <= MAX_COLUMNS


def _groups(values: Values) -> Iterator[list[MetricInfo]]:
    """Group the metrics that have the same rows and fit into one table."""
    alike: dict[tuple[bool, str | None], list[MetricInfo]] = defaultdict(list)
    for info in values.metrics:
        alike[info.over is not None, info.by].append(info)
    for metrics in alike.values():
        size = MAX_COLUMNS // (len(values.variants) if _side_by_side(values) else 1)
        yield from (metrics[start : start + size] for start in range(0, len(metrics), size))


def _table(
    values: Values, metrics: list[MetricInfo], targets: list[tuple[str, Outcome]], room: int
) -> MetricTable:
    if _side_by_side(values):
        variants = [values.label(variant) for variant in values.variants]
        keys = [(target, "", outcome) for target, outcome in targets]
    else:
        variants = [""]
        keys = _a_row_per_variant(values, metrics, targets)
    limit = min(MAX_ROWS, room // (len(metrics) * len(variants)))
    rows = [
        MetricRow(target, variant, outcome, _cells(values, metrics, target, variant))
        for target, variant, outcome in keys[:limit]
    ]
    summaries = []
    if len(keys) >= SUMMARY_FROM:
        columns = [[each] for each in values.variants] if len(variants) > 1 else [values.variants]
        summaries = [_summary(values, info.name, each) for info in metrics for each in columns]
    pooled = [target for target, _ in targets[:2]] == [ALL]
    row_heading = "Targets" if pooled else metrics[0].by or "Target"
    misses = sum(outcome <= Outcome.MISSING for _, _, outcome in keys[limit:])
    return MetricTable(
        row_heading, metrics, variants, rows, summaries, len(keys) - len(rows), misses
    )


def _a_row_per_variant(
    values: Values, metrics: list[MetricInfo], targets: list[tuple[str, Outcome]]
) -> list[tuple[str, str, Outcome]]:
    keys = [
        (target, variant, min(outcomes))
        for target, _ in targets
        for variant in values.variants
        if (outcomes := [value.outcome for value in values.at(metrics, variant, target)])
    ]
    return sorted(keys, key=lambda key: min(key[2], Outcome.MET))


def _cells(
    values: Values, metrics: list[MetricInfo], target: str, variant: str
) -> list[TableCell | None]:
    variants = [variant] if variant else values.variants
    cells: list[TableCell | None] = []
    for info in metrics:
        best = values.best(info, target)
        for each in variants:
            value = values.column(info.name, each).get(target)
            cells.append(replace(cell(value), is_best=each in best) if value else None)
    return cells


def _summary(values: Values, metric: str, variants: list[str]) -> ColumnSummary:
    column = [value for variant in variants for value in values.column(metric, variant).values()]
    tally = tally_values(column)
    numbers = [value.value for value in column if value.value is not None]
    if not numbers:
        return ColumnSummary(tally, "", "")
    low, high = min(numbers), max(numbers)
    extent = f"{figure(low, high)} to {figure(high, low)}"
    return ColumnSummary(tally, figure(statistics.median(numbers)), extent)
