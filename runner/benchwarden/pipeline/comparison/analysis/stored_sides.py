"""Samples that are already on disk, as one side of a comparison: a result folder or a table."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.analysis.sides import PRINTED, Side
from benchwarden.pipeline.records.batches import read_batches
from benchwarden.pipeline.records.cell_rows import PrintedUnits, with_added
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.rows import KEY_COLUMNS, Part, Rows
from benchwarden.pipeline.records.samples_csv import read_samples
from benchwarden.pipeline.records.selection import RowSelection
from benchwarden.result.capture import captured_samples, read_capture
from benchwarden.result.model import DEFAULT_TARGET, Result
from benchwarden.result.store import (
    CAPTURE_FOLDER,
    RESULT_FILE,
    SAMPLES_FILE,
    read_results,
    result_files,
)
from benchwarden.science.resampling.units import Units
from benchwarden.tables.arrays import Positions, Slice, Slicer
from benchwarden.tables.column_units import ColumnUnits, column_units
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.tables.read import read_table
from benchwarden.tables.table import Table
from benchwarden.words import listing

_NO_ROWS = np.empty(0, np.intp)
_SEED = re.compile(r"[0-9]{1,18}")


def read_side(test: Definition, path: Path) -> Side:
    if not path.exists():
        raise UserError("no such file or folder. Name a result folder or a table.", path)
    if path.is_file() and path.name != RESULT_FILE:
        return TableSide(test, read_table(path))
    files = [path] if path.is_file() else result_files(path)
    found = list(zip(read_results(path), files, strict=True))
    # A lone result is taken whatever its name, so that a test can be renamed.
    for result, file in found:
        if result.test == test.name or len(found) == 1:
            return ResultSide(test, result, file.parent)
    raise UserError(f"there is no result of '{test.name}' in here.", path)


class TableSide(Side):
    """A table with the columns `target` and `sample`, and perhaps `variant` and `draw`."""

    def __init__(self, test: Definition, table: Table):
        self._test, self._table = test, table
        self._slicer = Slicer(table, lenient=self._muted_rows())
        self._rows = self._rows_by_cell()
        self._numbers = self._sample_numbers()
        self._units: dict[Cell, Units] = {}
        self._selection = RowSelection(test.derived)
        self.targets = self._targets()
        self.seeds = self._seeds() if "seed" in table.names else {}
        self.metrics: dict[str, Metric] = dict(test.metrics)
        self._sampled, self._keeps_units = len(table), True

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        if cell in self._rows and (
            metric is PRINTED or metric.selects_rows or self._test.is_per_sample(metric)
        ):
            return self._units_for(metric, cell, self._rows[cell])
        if cell in self._rows and cell not in self._units:
            self._units[cell] = self._units_of(cell, self._rows[cell])
        return self._units.get(cell)

    @cached_property
    def printed_units(self) -> PrintedUnits | None:
        table = self._table

        def of(rows: Positions) -> ColumnUnits:
            text = Slice(self._slicer, rows).text
            found = column_units(table.names, text, table.units) if len(rows) else {}
            return {name: units for name, units in found.items() if name not in KEY_COLUMNS}

        printed = {
            cell: units
            for cell, at in self._rows.items()
            if (units := with_added(of(at[at < self._sampled]), of(at[at >= self._sampled])))
        }
        return printed if printed or self._keeps_units else None

    def _units_for(self, metric: Metric, cell: Cell, rows: Positions) -> Units | None:
        """A sample's time and memory stand in all its rows, but count once and are not printed."""
        if metric.selects_rows:
            parts = self._selection.of(metric, cell, lambda: [self._part(cell, rows)])
            chosen = [each.table for each in parts]
            return next(
                (self._units_of(cell, t.rows) for t in chosen if isinstance(t, Slice)), None
            )
        if self._test.is_per_sample(metric):
            _, first, at = np.unique(self._numbers[rows], return_index=True, return_inverse=True)
            names = filter(self._table.find, self._test.timings[metric.name].usage)
            columns = (self._slicer.text(name)[rows] for name in names)
            rows = rows[first] if all((c == c[first][at]).all() for c in columns) else rows
        return self._units_of(cell, rows, as_printed=metric is PRINTED)

    def _units_of(self, cell: Cell, rows: Positions, as_printed: bool = False) -> Units:
        part = self._part(cell, rows, (*KEY_COLUMNS, *USAGE_COLUMNS) if as_printed else ())
        frame = Rows([part], self._test.derived, lists_keys=not as_printed)
        return Units.of(frame, self._numbers[rows], ["sample"])

    def _part(self, cell: Cell, rows: Positions, unlisted: Collection[str] = ()) -> Part:
        key, parameters = SampleKey("", *cell, 1, 1), self._test.parameters(*cell)
        return Part(Slice(self._slicer, rows, unlisted), key, None, parameters)

    def _rows_by_cell(self) -> dict[Cell, Positions]:
        test, table = self._test, self._table
        if table.find("commit") and len(commits := set(table.text("commit"))) > 1:
            problem = f"it holds samples of {len(commits)} commits. Name the result's folder."
            raise UserError(problem, table.source)
        variants = self._key("variant", list(test.variants))
        targets = self._key("target", list(test.targets or [DEFAULT_TARGET]))
        found: dict[tuple[str, str], list[int]] = {}
        draws = self._key("draw", ["1"])
        for at, (draw, variant, target) in enumerate(zip(draws, variants, targets, strict=True)):
            if draw != "2":  # a second draw follows a bad result, so it is biased
                found.setdefault((variant, target), []).append(at)
        return {Cell(*cell): np.array(rows) for cell, rows in found.items()}

    def _muted_rows(self) -> set[int]:
        muted, table = self._test.muted, self._table
        targets = table.text("target") if muted and table.find("target") else []
        return {at for at, target in enumerate(targets) if target in muted}

    def _key(self, column: str, declared: list[str]) -> list[str]:
        if self._table.find(column):
            return self._table.text(column)
        if len(declared) > 1:
            problem = f"no column '{column}' says which rows are of {listing(declared)}. Add it."
            raise UserError(problem, self._table.source)
        return declared * len(self._table)

    def _sample_numbers(self) -> Positions:
        if not self._table.find("sample"):
            problem = "no column 'sample' says which rows are of one independent run. Add it."
            raise UserError(problem, self._table.source)
        labels = self._table.text("sample")
        # By length first, so that 10 follows 9, and run10 follows run9.
        ranks = {label: at for at, label in enumerate(sorted(sorted(set(labels)), key=len))}
        return np.array([ranks[label] for label in labels], np.intp)

    def _seeds(self) -> dict[Cell, dict[int, int]]:
        cells = self._slicer.text("seed")
        found = {}
        for cell, rows in self._rows.items():
            numbers, first = np.unique(self._numbers[rows], return_index=True)
            seeds = zip(numbers.tolist(), cells[rows[first]], strict=True)
            found[cell] = {number: int(seed) for number, seed in seeds if _SEED.fullmatch(seed)}
        return found

    def _targets(self) -> dict[str, list[str]]:
        """The targets that have rows, and those that should have."""
        test, keys = self._test, self._test.keys
        due = [t for t in test.targets if t not in test.expected_failures] if keys.targets else []
        variants = test.variants if keys.variants or not self._rows else ()
        found = {variant: dict.fromkeys(due) for variant in variants}
        for variant, target in self._rows:
            found.setdefault(variant, dict.fromkeys(due))[target] = None
        unnamed = [] if keys.targets or not self._rows else [DEFAULT_TARGET]
        return {variant: list(targets) or unnamed for variant, targets in found.items()}


class ResultSide(TableSide):
    """The head's samples in a test's result folder."""

    def __init__(self, test: Definition, result: Result, folder: Path):
        if not result.state.has_verdict or result.bisection:
            raise UserError("this is not the result of a finished run.", folder)
        capture = read_capture(folder / CAPTURE_FOLDER)
        counts = capture.rows
        super().__init__(test, read_samples(folder / SAMPLES_FILE, sum(counts)))
        self._sampled, self._keeps_units = counts[0], capture.keeps_units
        self.is_linked = self._sampled < len(self._table)
        self.failed = self._failures(folder)
        self._read_recorded(result)
        self.batches = read_batches(folder / CAPTURE_FOLDER)
        if self.is_linked and not test.keys.targets:
            # One command wrote all targets' rows, and a script gave each target its own.
            measured = {Cell(each.variant, each.target) for each in result.metrics}
            for variant, targets in self.targets.items():
                targets[:] = [each for each in targets if (variant, each) in measured] or targets

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        """As in a run, rows added by scripts join the samples' own rows or replace them."""
        rows = self._rows.get(cell, _NO_ROWS)
        sampled = rows[rows < self._sampled]
        added = _NO_ROWS if metric is PRINTED else rows[rows >= self._sampled]
        if len(added := self._serving(metric, cell, added)):
            joined = _NO_ROWS if self._test.replaces(Stage.ANALYZE) else sampled
            sampled = np.append(self._serving(metric, cell, joined), added)
        return self._units_for(metric, cell, sampled) if len(sampled) else None

    def _serving(self, metric: Metric, cell: Cell, rows: Positions) -> Positions:
        part, parameters = Slice(self._slicer, rows), self._test.parameters(*cell)
        for name in metric.inputs(self._test.derived) - parameters.keys():
            part = part.having(name) if part.find(name) else Slice(self._slicer, _NO_ROWS)
        return part.rows

    def _read_recorded(self, result: Result) -> None:
        self.recorded: dict[str, dict[Cell, float]] = {}
        for info in result.definition.metrics:
            metric = self.metrics.get(info.name, Metric(info.name))
            if not info.measure and not metric.measure:
                better = info.better if metric.better == "unknown" else metric.better
                self.metrics[info.name] = replace(metric, better=better)
                self.recorded[info.name] = {}
        for each in result.metrics:
            first = each.first_draw
            if each.metric in self.recorded and first is not None:
                # For a first draw that missed, only its distance from the reference is stored.
                way = math.copysign(1, (each.measured or 0) - (each.reference or 0))
                number = first if each.reference is None else each.reference + way * first
                self.recorded[each.metric][Cell(each.variant, each.target)] = number

    def _failures(self, folder: Path) -> dict[Cell, list[bool]]:
        keys = zip(*map(self._table.text, ("variant", "target", "draw", "sample")), strict=True)
        done = set(islice(keys, self._sampled))
        failed: dict[Cell, list[bool]] = {}
        for each in captured_samples(folder / CAPTURE_FOLDER):
            if each.draw == 1:
                is_done = tuple(map(str, each[:4])) in done
                failed.setdefault(Cell(each.variant, each.target), []).append(not is_done)
        return failed
