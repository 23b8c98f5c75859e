"""A test's rows by cell: the rows of its samples, and the rows that scripts added."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.early_ends import count_early_ends
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.records.requests import AddRows
from benchwarden.pipeline.records.rows import NO_USAGE, ONE_ROW, Part, Rows
from benchwarden.pipeline.records.sample_output import serves
from benchwarden.pipeline.records.selection import RowSelection
from benchwarden.result.model import DEFAULT_TARGET
from benchwarden.science.frame import Undefined
from benchwarden.tables.column_units import NO_UNIT, ColumnUnits, column_units
from benchwarden.tables.table import Table, table_of

PrintedUnits = Mapping[Cell, ColumnUnits]
"""It has only the cells in which some column has a unit."""
SampleNumbers = Mapping[Cell, range]
"""A cell that is not named keeps all its samples."""

ADDED = " of the added rows"
"""The suffix for a column of added rows, whose unit may differ from that of the samples."""


class Sample(NamedTuple):
    key: SampleKey
    seed: int | None
    table: Table | None
    usage: Mapping[str, str] = NO_USAGE


def finished_samples(journal: JournalState) -> Iterator[Sample]:
    """The samples that succeeded, in planned order. There are none if the source changed."""
    if journal.source_changes:
        return
    for key, planned in journal.planned.items():
        if (outcome := journal.outcomes.get(key)) and not outcome.problem:
            usage = outcome.usage.cells(journal.test, outcome.table) if outcome.usage else NO_USAGE
            yield Sample(key, planned.seed, outcome.table, usage)


def added_samples(journal: JournalState, commit: str) -> Iterator[Sample]:
    return (sample for _, sample in _added(journal, commit))


def _added(journal: JournalState, commit: str) -> Iterator[tuple[Origin, Sample]]:
    """Without a `sample` column, the rows of one request are one sample."""
    calls: Counter[tuple[Cell, int]] = Counter()
    for origin, request in journal.requests(AddRows):
        cell = Cell.of(request)
        if journal.draw_of(cell, origin.draw) != origin.draw:
            continue
        calls[cell, origin.draw] += 1
        by_sample: dict[int, list[dict[str, Any]]] = {}
        for row in request.rows:
            by_sample.setdefault(row.get("sample", calls[cell, origin.draw]), []).append(row)
        for number, rows in by_sample.items():
            own = [{n: v for n, v in row.items() if n not in ("sample", "seed")} for row in rows]
            table = table_of(own, f"the rows that {origin.stage} added")
            key = SampleKey(commit, *cell, origin.draw, number)
            yield origin, Sample(key, rows[0].get("seed"), table)


def _added_in_draw(journal: JournalState, draw: int) -> Iterator[Sample]:
    """The added rows of a draw. Rows from a script that ran only once count for both draws."""
    for origin, sample in _added(journal, ""):
        standing = journal.draw_of(Cell.of(sample.key), draw)
        runs_once = origin._replace(draw=2) not in journal.scripts
        if origin.draw == standing or runs_once:
            yield sample


def of_draw(samples: Iterable[Sample], journal: JournalState, draw: int) -> Iterator[Sample]:
    """In the second draw, cells that were not drawn again keep their first."""
    for sample in samples:
        if sample.key.draw == journal.draw_of(Cell.of(sample.key), draw):
            yield sample


def united(tables: Iterable[ColumnUnits]) -> ColumnUnits:
    """The merged units of several tables. A table without units counts as unitless."""
    found: ColumnUnits = {}
    is_lacking = False
    for units in tables:
        is_lacking |= not units
        for name, own in units.items():
            found[name] = found[name] | own if found.get(name, own) != own else own
    return {name: units | NO_UNIT for name, units in found.items()} if is_lacking else found


def with_added(sampled: ColumnUnits, added: ColumnUnits) -> ColumnUnits:
    """Added rows without a unit are assumed to have the unit of the samples."""
    return sampled | {n + ADDED: units - NO_UNIT for n, units in added.items() if units != NO_UNIT}


class DroppedSamples(NamedTuple):
    """The samples of which no row meets a metric's `where`."""

    samples: int = 0
    ended_early: int = 0
    """How many of them stopped before they could reach such a row."""


class CellRows:
    def __init__(
        self,
        test: Definition,
        journal: JournalState,
        draw: int,
        as_declared: bool = False,
        only: SampleNumbers | None = None,
    ):
        """`as_declared` leaves out the samples that a comparison took beyond `samples`."""
        self._test, self._selection = test, RowSelection(test.derived)
        samples = of_draw(finished_samples(journal), journal, draw)
        if as_declared and not test.scripts_may_give_numbers:
            samples = (each for each in samples if each.key.number <= test.keys.samples)
        if only:
            samples = (e for e in samples if _is_among(e.key, only))
        self._sampled = _by_cell(samples)
        self._dropped: dict[tuple[str, Cell], DroppedSamples] = {}
        self._added = _by_cell(_added_in_draw(journal, draw))
        planned = (Cell.of(key) for key in journal.planned)
        self._cells = dict.fromkeys([*planned, *self._added])
        self._analysed = _analysed_cells(test, journal, draw)
        self.any_cells = bool(self._cells)
        self.any_added = bool(self._added or self._analysed)
        self.targets = self._targets()
        """The targets of each variant: the declared ones, and any that scripts added."""

    def has_rows(self, cell: Cell) -> bool:
        return cell in self._sampled or cell in self._added

    def has_samples(self, cell: Cell) -> bool:
        return cell in self._sampled

    def count(self, cell: Cell) -> int:
        """The number of the cell's samples, or of those that scripts added if that is larger."""
        return max(len(self._sampled.get(cell, ())), len(self._added.get(cell, ())))

    def is_unnamed(self, target: str) -> bool:
        """Whether it is the placeholder target of a test that lists no targets."""
        return target == DEFAULT_TARGET and self._test.keys.targets is None

    def should_have_rows(self, cell: Cell) -> bool:
        return cell in self._cells and not self.failed_as_expected(cell)

    def failed_as_expected(self, cell: Cell) -> bool:
        return cell.target in self._test.expected_failures and not self.has_rows(cell)

    def printed(self, cell: Cell) -> list[Part]:
        """The tables as the samples printed them, without any rows from scripts."""
        parts = self._parts(self._sampled.get(cell, []))
        return [part._replace(usage=NO_USAGE) if part.usage else part for part in parts]

    def parts(self, metric: Metric, cell: Cell) -> list[Part]:
        """The rows to measure."""
        return self._selection.of(metric, cell, lambda: self._whole_parts(metric, cell))

    def labels(self, metric: Metric, cell: Cell) -> list[str] | None:
        """The values of the metric's column `by`. None if the cell has no rows to measure."""
        if not self.has_rows(cell):
            return None
        labels = self._selection.labels(metric, cell, lambda: self._whole_parts(metric, cell))
        return None if metric.where and not labels else labels

    def dropped(self, metric: Metric, cell: Cell) -> DroppedSamples:
        """It is the same for all groups of the column `by`."""
        if (key := (metric.name, cell)) not in self._dropped:
            self._dropped[key] = self._count_dropped(replace(metric, group=None), cell)
        return self._dropped[key]

    def _count_dropped(self, metric: Metric, cell: Cell) -> DroppedSamples:
        whole, selected = self._whole_parts(metric, cell), self.parts(metric, cell)
        count = len(whole) - len(selected)
        if not (metric.where and count and selected):
            return DroppedSamples(count)
        keys, derived = {part.key for part in selected}, self._test.derived
        kept = [Rows([part], derived) for part in whole if part.key in keys]
        dropped = [Rows([part], derived) for part in whole if part.key not in keys]
        early = count_early_ends(metric.where, kept, dropped, Rows(selected[:1], derived))
        return DroppedSamples(count, early)

    def _whole_parts(self, metric: Metric, cell: Cell) -> list[Part]:
        """Added rows join the samples', or replace them after an analysis."""
        sampled, added = self._sampled.get(cell, []), self._added.get(cell, [])
        serving = [p for p in self._parts(added) if serves(p, metric, self._test)]
        if sampled and self._test.reads_usage(metric) and not serving:
            needed = self._test.timings[metric.name].usage
            # Each sample counts once, unless the program printed such a column for its rows.
            if self._test.is_per_sample(metric) and all(needed <= {*s.usage} for s in sampled):
                return self._parts([sample._replace(table=ONE_ROW) for sample in sampled])
            if metric.custom_keys is not None:
                sampled = [sample._replace(table=sample.table or ONE_ROW) for sample in sampled]
        if serving:
            samples_serve = any(serves(p, metric, self._test) for p in self._parts(sampled))
            if cell in self._analysed or not samples_serve:
                return serving
        elif not added and cell in self._analysed and metric.name in self._analysed_metrics:
            # Falling back on the samples would measure the rows that the script filtered out.
            raise Undefined("the script added an empty table")
        for sample in sampled:
            if sample.table is None:
                raise UserError(f"sample {sample.key.number} printed no readable table.")
        return self._parts(sampled or added) + serving

    @cached_property
    def printed_units(self) -> PrintedUnits:
        def of(samples: Iterable[Sample]) -> ColumnUnits:
            tables = (sample.table for sample in samples if sample.table)
            return united(column_units(each.names, each.text, each.units) for each in tables)

        found = {cell: units for cell, each in self._sampled.items() if (units := of(each))}
        for cell, samples in self._added.items():
            if units := with_added(found.get(cell, {}), of(samples)):
                found[cell] = units
        return found

    @cached_property
    def _analysed_metrics(self) -> set[str]:
        """The metrics that the added rows can serve, or all of them if no rows were added."""
        parts = self._parts([samples[0] for samples in self._added.values()])
        return {
            name
            for name, metric in self._test.metrics.items()
            if not parts or any(serves(part, metric, self._test) for part in parts)
        }

    def _parts(self, samples: list[Sample]) -> list[Part]:
        return [
            Part(table, key, seed, self._test.parameters(key.variant, key.target), usage)
            for key, seed, table, usage in samples
            if table is not None
        ]

    def _targets(self) -> dict[str, list[str]]:
        test = self._test
        declared = test.variants if test.keys.variants or not self._cells else ()
        listed = [each for each in test.targets if not (self._cells and self.is_unnamed(each))]
        found = {variant: dict.fromkeys(listed) for variant in declared}
        for cell in self._cells:
            if cell.variant not in found:
                found[cell.variant] = dict.fromkeys(listed)
            if not self._is_split(cell):
                found[cell.variant][cell.target] = None
        for targets in found.values():
            if not targets:
                targets.update(dict.fromkeys(test.targets))
        return {
            variant: [each for each in targets if not self.failed_as_expected(Cell(variant, each))]
            for variant, targets in found.items()
        }

    def _is_split(self, cell: Cell) -> bool:
        """Whether one command wrote all targets' rows, and the analysis split them by target."""
        return (
            self.is_unnamed(cell.target)
            and cell not in self._analysed
            and any(each.variant == cell.variant for each in self._analysed)
        )


def _analysed_cells(test: Definition, journal: JournalState, draw: int) -> set[Cell]:
    """The cells to which the analysis script added a table, even an empty one."""
    scripts = {script.name for script in test.scripts if script.replaces(Stage.ANALYZE)}
    requests = journal.requests(AddRows)
    added = ((origin, Cell.of(each)) for origin, each in requests if origin.stage in scripts)
    return {cell for origin, cell in added if journal.draw_of(cell, draw) == origin.draw}


def _is_among(key: SampleKey, numbers: SampleNumbers) -> bool:
    return Cell.of(key) not in numbers or key.number in numbers[Cell.of(key)]


def _by_cell(samples: Iterable[Sample]) -> dict[Cell, list[Sample]]:
    by_cell: dict[Cell, list[Sample]] = {}
    for sample in samples:
        by_cell.setdefault(Cell.of(sample.key), []).append(sample)
    return by_cell
