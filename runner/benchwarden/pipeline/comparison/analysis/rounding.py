"""Which changes come only from the last digit that the program prints."""

from collections.abc import Mapping, Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.pairing import Pairing
from benchwarden.pipeline.comparison.analysis.target_rows import metrics_used
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.catalogue import COUNTS
from benchwarden.science.printed_digits import differs_by_rounding, is_rounding


class Rounding:
    """Compares the table cells that a metric reads, so it also covers formulas and correlations."""

    def __init__(self, test: Definition, pairing: Pairing, metrics: Mapping[str, Metric]):
        self._test, self._pairing, self._metrics = test, pairing, metrics
        self._known: dict[tuple[str, str | None, Cell], bool] = {}

    def explains(self, metric: Metric, cell: Cell, members: Sequence[str]) -> bool:
        if metric.tolerance and not metric.tolerance.of(1):
            return False  # `tolerance: 0` asks for the very same number
        used = [metric]
        if metric.over == "targets":
            if metric.measure and metric.measure.name in COUNTS:
                return False
            used = metrics_used(self._test, metric, self._metrics)
        variants = {name for each in (metric, *used) for name in each.variants_read(cell.variant)}
        cells = [Cell(name, target) for name in variants for target in members or [cell.target]]
        if metric.over != "targets":
            return all(self._is_alike(metric, each) for each in cells)
        return all(self._is_alike(part.at(*each), each) for part in used for each in cells)

    def _is_alike(self, metric: Metric, cell: Cell) -> bool:
        if (key := (metric.name, metric.group, cell)) not in self._known:
            try:
                self._known[key] = self._compare(metric, cell)
            except (Undefined, UserError):
                self._known[key] = False
        return self._known[key]

    def _compare(self, metric: Metric, cell: Cell) -> bool:
        if not (measure := metric.measure):
            old, new = self._pairing.recorded(metric, cell)
            return is_rounding(old, new)
        # A test's own measure does not say which columns it reads.
        if measure.is_own:
            return False
        base, head = self._pairing.whole(metric, [cell])
        # A row that crosses a bound moves a count by far more than a digit.
        if measure.name in COUNTS:
            return measure(base) == measure(head)
        columns = metric.inputs(self._test.derived)
        return all(differs_by_rounding(base, head, name) for name in columns)
