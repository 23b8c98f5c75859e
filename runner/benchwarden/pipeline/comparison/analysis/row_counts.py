"""The row counts that are compared, since a side with other rows ran another experiment."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.pairing import Pairing
from benchwarden.pipeline.comparison.analysis.seed_pairs import Sides
from benchwarden.pipeline.comparison.analysis.sides import (
    PRINTED,
    Cases,
    RowCount,
    has_value,
    labels_in,
)
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.result.comparison import CASE_COUNT, ROW_COUNT
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.resampling.units import Units
from benchwarden.tables.names import describes_the_call, is_identifier
from benchwarden.tables.numbers import parse_number

Counts = dict[Cell, tuple[Numbers, Numbers]]
"""The row count of each sample, on the base and on the head."""

_FAR_APART = 10


def unequal_counts(
    test: Definition, pairing: Pairing, metrics: Mapping[str, Metric], cells: list[Cell]
) -> Iterator[tuple[RowCount, Counts]]:
    """The counts that differ between samples. Testing equal ones would only cost power."""
    seen: list[object] = []
    for metric in _sources(test, pairing, metrics):
        # All rows are read, so that a sample of which none meets `where` is counted too.
        source = replace(metric, where=None) if metric.where else metric
        tables = _tables(pairing, source, cells)
        rows = RowCount(
            f"{ROW_COUNT} for {source.name}" if seen else ROW_COUNT,
            where=metric.where,
            source=source,
            gaps=_columns_with_gaps(test, source, tables.values()),
            in_total=frozenset(c for c in tables if _lost_samples(test, pairing, c, tables[c])),
        )
        counts = _counts(rows, tables)
        if _are_equal(counts) and (cases := _cases(test, tables)):
            rows = replace(rows, name=rows.name.replace(ROW_COUNT, CASE_COUNT), cases=cases)
            counts = _counts(rows, tables)
        numbers = {cell: [side.tolist() for side in both] for cell, both in counts.items()}
        if not _are_equal(counts) and numbers not in seen:
            seen.append(numbers)
            yield rows, counts


def beyond_scatter(counts: Counts) -> set[Cell]:
    """The targets whose counts lie so far apart that no test is needed, however few the samples."""
    ranges = {cell: max(map(np.ptp, both)) for cell, both in counts.items()}
    if max(len(side) for both in counts.values() for side in both) == 1:
        # With one sample a target, only changes in both directions are a sign of scatter.
        signs = {float(np.sign(head[0] - base[0])) for base, head in counts.values()}
        if signs >= {-1, 1}:
            return {c for c, both in counts.items() if np.max(both) > 2 * np.min(both)}
    widest = max(ranges.values())
    return {
        cell
        for cell, (base, head) in counts.items()
        if max(base.min() - head.max(), head.min() - base.max())
        > max(_FAR_APART * ranges[cell], widest)
    }


def _sources(test: Definition, pairing: Pairing, metrics: Mapping[str, Metric]) -> list[Metric]:
    """The metrics whose rows are counted. Most often, all metrics have the same rows."""
    if not test.compares_rows or all(each.better == "none" for each in metrics.values()):
        return []
    found: dict[object, Metric] = {}
    for metric in metrics.values():
        if metric.measure and metric.over != "targets" and not test.is_per_sample(metric):
            has_own_rows = pairing.is_linked or metric.skips_empty
            columns = metric.columns if has_own_rows else metric.measure.text_columns
            # The value of a count is itself the number of rows that meet `where`.
            where = None if metric.measure.name == "count" else metric.where
            key = (metric.measure.is_own, columns, where and where.text)
            found.setdefault(key, replace(metric, where=where))
    reads_samples = pairing.is_linked or any(not each.measure for each in metrics.values())
    return [*found.values(), PRINTED] if reads_samples else list(found.values())


def _tables(pairing: Pairing, source: Metric, cells: list[Cell]) -> dict[Cell, Sides]:
    """Where a side has no rows at all, the metric itself reports that."""
    tables = {}
    for cell in cells:
        with suppress(Undefined, UserError):
            tables[cell] = pairing.units(source, cell)
    return tables


def _counts(rows: RowCount, tables: Mapping[Cell, Sides]) -> Counts:
    return {c: (rows.count(base, c), rows.count(head, c)) for c, (base, head) in tables.items()}


def _are_equal(counts: Counts) -> bool:
    return not any(np.ptp(np.concatenate(both)) for both in counts.values())


def _lost_samples(test: Definition, pairing: Pairing, cell: Cell, both: Sides) -> bool:
    """Whether a side lacks whole samples that did not fail, as when a script leaves some out."""
    is_fixed = test.keys.deterministic or pairing.is_linked
    return is_fixed and both[0].count != both[1].count and pairing.ran_alike(cell)


def _columns_with_gaps(
    test: Definition, source: Metric, tables: Collection[Sides]
) -> tuple[str, ...]:
    """The columns in which a missing value can hide. A built-in measure refuses one in numbers."""
    if source.measure and not source.measure.is_own:
        return source.measure.text_columns
    found = set()
    for base, head in tables:
        for name in set(base.names()).intersection(head.names()) - {*KEY_COLUMNS, *test.derived}:
            with suppress(UserError):
                cells = {*base.text(name), *head.text(name)}
                values = list(filter(has_value, cells))
                if 0 < len(values) < len(cells) and not any(map(_is_text, values)):
                    found.add(name)
    return tuple(sorted(name for name in found if not describes_the_call(name)))


def _cases(test: Definition, tables: Mapping[Cell, Sides]) -> dict[Cell, Cases]:
    """The labels of the base's rows, where every sample of the base has the same."""
    measured = {name for metric in test.metrics.values() for name in metric.inputs(test.derived)}
    found = {}
    for cell, (base, head) in tables.items():
        given = {*KEY_COLUMNS, *test.derived, *test.parameters(*cell)}
        for at, name in enumerate(each for each in base.names() if each not in given):
            if name in measured or (at and not is_identifier(name)):
                continue
            with suppress(UserError):
                labels = _labels(base, name)
                # If no label is left, the rows were renamed, or the column holds no labels.
                if labels and not labels.keys().isdisjoint(labels_in(head, name)):
                    found[cell] = Cases(name, labels)
                    break
    return found


def _labels(base: Units, column: str) -> Counter[str] | None:
    if len(base) == base.count:
        return None
    samples = base.split(labels_in(base, column))
    first = Counter(next(samples))
    is_numbered = all(map(str.isdecimal, first)) and {*np.diff(list(map(int, first)))} == {1}
    are_names = max(first.values()) == 1 and (is_numbered or all(map(_is_text, first)))
    names_rows = is_identifier(column) or are_names
    return first if names_rows and all(Counter(each) == first for each in samples) else None


def _is_text(cell: str) -> bool:
    return parse_number(cell, decimal_comma=True) is None
