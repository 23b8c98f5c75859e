"""Parses a sample's output as soon as it ends, and decides whether it is usable."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric, underlying
from benchwarden.errors import UserError
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.rows import KEY_COLUMNS, NO_USAGE, Part, Rows
from benchwarden.pipeline.records.selection import RowSelection
from benchwarden.tables.advice import advice
from benchwarden.tables.formats.array_columns import ArrayReader
from benchwarden.tables.formats.junit import failed_cases
from benchwarden.tables.limits import MAX_COLUMNS
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.tables.patterns import PatternTooSlow
from benchwarden.tables.read import parse_table
from benchwarden.tables.table import Table
from benchwarden.words import listing

_SOURCE = "its output"
_MOST_ADVISED = 10_000_000  # bytes
# samples.csv has every column in every row, so it would grow with the square of the samples.
_TOO_MANY_COLUMNS = (
    f"its output takes the test over the limit of {MAX_COLUMNS:,} different columns. "
    "Let all samples use the same names."
)


class Usage(NamedTuple):
    """What a sample took. The records of earlier versions have only the first."""

    wall_seconds: float
    cpu_seconds: float | None
    peak_memory_mb: float | None

    def cells(self, test: Definition, table: Table | None) -> Mapping[str, str]:
        """The columns that the test's metrics read, and that the program did not print itself."""
        if not test.usage_columns:
            return NO_USAGE
        return {
            name: f"{value:.4f}"
            for name, value in zip(USAGE_COLUMNS, self, strict=True)
            if name in test.usage_columns and value is not None and not (table and table.find(name))
        }


class SampleOutcome(NamedTuple):
    table: Table | None = None
    problem: str | None = None
    """Why the sample failed."""
    log: str = ""
    usage: Usage | None = None
    """None if the sample failed."""
    files: Mapping[str, str] | None = None
    """The checksums of the files that the test compares, by name."""


class OutputParser:
    def __init__(self, test: Definition, arrays: ArrayReader):
        self._test, self._arrays = test, arrays
        self._metrics = [m for m in test.metrics.values() if m.measure and m.over != "targets"]
        # The samples need not print a table if scripts may supply the metrics' rows.
        self._optional = test.scripts_may_add_rows or not any(map(self._reads_rows, self._metrics))
        self._first_header: tuple[str, ...] | None = None
        self._columns: set[str] = set()
        measures = [each.measure for each in self._metrics if each.measure]
        numbers = [name for each in measures for name in each.numeric_columns]
        numbers += [name for m in self._metrics if m.where for name in sorted(m.where.names)]
        self._numbers = list(
            {n: 0 for name in numbers for n in sorted(underlying(name, test.derived))}
        )
        # No worker has searched the compressed text of a Parquet or HDF5 file for secrets.
        texts = {n for m in self._metrics for n in (*m.inputs(test.derived), m.by) if n}
        self._options = replace(test.keys.read.options, text_columns=texts)
        self._advised, self._slow_pattern = 0, ""

    def read(self, key: SampleKey, command: str, record: Record) -> SampleOutcome:
        if problem := record.get("problem"):
            return _failed(problem, record)
        usage = Usage(record["seconds"], record.get("cpu_seconds"), record.get("peak_memory_mb"))
        no_table = SampleOutcome(usage=usage)
        is_declared = self._test.keys.read.model_fields_set - {"missing"}
        if self._test.has_only_files and not is_declared:
            return no_table
        must_be_table = (
            not self._optional or is_declared or "output" in parse_command(command).names
        )
        try:
            table = self._table_in(record)
        except UserError as error:
            return self._refused(error, key, record) if must_be_table else no_table
        if not must_be_table and self._is_log_text(table):
            return no_table
        parameters = self._test.parameters(key.variant, key.target)
        part = Part(table, key, record["seed"], parameters, usage.cells(self._test, table))
        if len(self._columns) + len(new := set(table.names) - self._columns) > MAX_COLUMNS:
            return _failed(_TOO_MANY_COLUMNS, record) if must_be_table else no_table
        self._columns |= new
        try:
            self._read_columns(part)
        except UserError as error:
            return self._refused(error, key, record)
        if "exit" in record and not any(failed_cases(table)):
            return _failed(f"{record['exit']}, although no case failed", record)
        return SampleOutcome(table, usage=usage)

    def _table_in(self, record: Record) -> Table:
        if problem := record.get("unreadable"):
            raise UserError(problem, _SOURCE)
        if self._slow_pattern:  # each further sample would take as long
            raise UserError(self._slow_pattern, _SOURCE)
        try:
            data = record["output"].encode("latin-1")
            return parse_table(data, _SOURCE, self._options, self._arrays)
        except PatternTooSlow as error:
            self._slow_pattern = error.problem
            raise

    def _refused(self, error: UserError, key: SampleKey, record: Record) -> SampleOutcome:
        """Advice reads the output again, so only the first failures get it."""
        data, problem = record["output"].encode("latin-1"), str(error)
        if "exit" in record:
            problem = f"{record['exit']}, and {problem}"
        elif self._advised < _MOST_ADVISED and not self._slow_pattern:
            self._advised += len(data) + _MOST_ADVISED // 100
            given = {*self._test.parameters(key.variant, key.target), *KEY_COLUMNS, *USAGE_COLUMNS}
            wanted = [name for name in self._numbers if name not in given]
            problem += advice(error, data, self._options, wanted, self._arrays)
        return _failed(problem, record)

    def _reads_rows(self, metric: Metric) -> bool:
        """A custom measure that reads time or memory may need nothing else."""
        is_custom = metric.custom_keys is not None
        return not (self._test.reads_usage if is_custom else self._test.is_per_sample)(metric)

    def _is_log_text(self, table: Table) -> bool:
        """Whether the output is log text that nothing reads, and only looks like a table."""
        if any(map(table.find, self._test.usage_columns)):
            return False
        self._first_header = self._first_header or table.names
        return not self._test.scripts_see_samples and table.names != self._first_header

    def _read_columns(self, part: Part) -> None:
        every = Rows([part], self._test.derived)
        is_muted = part.key.target in self._test.muted
        for metric in self._metrics:
            if is_muted and serves(part, metric, self._test):
                continue  # its numbers decide nothing, so they need not be finite
            if metric.measure and (not self._optional or serves(part, metric, self._test)):
                rows = self._selected(metric, part) if metric.selects_rows else every
                for name in metric.measure.numeric_columns:
                    rows.numbers(name)
                for name in metric.measure.text_columns:
                    rows.text(name)

    def _selected(self, metric: Metric, part: Part) -> Rows:
        selection = RowSelection(self._test.derived)
        # A sample may well have no row that meets `where`.
        if not selection.of(replace(metric, where=None), part.key, lambda: [part]):
            names = listing(f"'{name}'" for name in sorted(metric.inputs(self._test.derived)))
            raise UserError(f"no row has a value in {names}.", _SOURCE)
        return Rows(selection.of(metric, part.key, lambda: [part]), self._test.derived)


def serves(part: Part, metric: Metric, test: Definition) -> bool:
    """Whether a sample's rows have all the columns that a metric names."""
    return all(map(part.has, metric.inputs(test.derived)))


def _failed(problem: str, record: Record) -> SampleOutcome:
    output = record.get("output", "")
    is_text = "\0" not in output[:4096] and not output.startswith(("\x1f\x8b", "BZh"))
    tail = output[-600:].encode("latin-1").decode(errors="replace") if is_text else ""
    log = "\n".join(filter(None, [(record.get("printed") or tail).rstrip(), record["log"]]))
    return SampleOutcome(problem=problem, log=log)
