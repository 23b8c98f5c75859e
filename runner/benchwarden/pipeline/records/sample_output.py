"""Parses a sample's output as soon as it ends, and decides whether it is usable."""

from collections.abc import Mapping
from typing import NamedTuple

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric, underlying
from benchwarden.errors import UserError
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.rows import NO_USAGE, Part, Rows
from benchwarden.tables.limits import MAX_COLUMNS
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.tables.read import parse_table
from benchwarden.tables.table import Table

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


class OutputParser:
    def __init__(self, test: Definition):
        self._test = test
        self._metrics = [m for m in test.metrics.values() if m.measure and m.over != "targets"]
        # The samples need not print a table if scripts may supply the metrics' rows.
        self._optional = test.scripts_may_add_rows or not any(map(self._reads_rows, self._metrics))
        self._first_header: tuple[str, ...] | None = None
        self._columns: set[str] = set()

    def read(self, key: SampleKey, command: str, record: Record) -> SampleOutcome:
        if problem := record.get("problem"):
            return _failed(problem, record)
        usage = Usage(record["seconds"], record.get("cpu_seconds"), record.get("peak_memory_mb"))
        no_table = SampleOutcome(usage=usage)
        must_be_table = not self._optional or "output" in parse_command(command).names
        try:
            table = parse_table(record["output"].encode("latin-1"), "its output")
        except UserError as error:
            return _failed(str(error), record) if must_be_table else no_table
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
            return _failed(str(error), record)
        return SampleOutcome(table, usage=usage)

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
        rows = Rows([part], self._test.derived)
        for metric in self._metrics:
            if metric.measure and (not self._optional or serves(part, metric, self._test)):
                for name in metric.measure.numeric_columns:
                    rows.numbers(name)
                for name in metric.measure.text_columns:
                    rows.text(name)


def serves(part: Part, metric: Metric, test: Definition) -> bool:
    """Whether a sample's rows have all the columns that a metric names."""
    return all(part.has(n) for column in metric.columns for n in underlying(column, test.derived))


def _failed(problem: str, record: Record) -> SampleOutcome:
    tail = record.get("output", "")[-600:].encode("latin-1").decode(errors="replace")
    log = "\n".join(filter(None, [(record.get("printed") or tail).rstrip(), record["log"]]))
    return SampleOutcome(problem=problem, log=log)
