"""The printed units that new cutoffs are made for."""

from collections.abc import Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.calibration.forecasts import Forecast
from benchwarden.pipeline.records.cell_rows import united
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.verdicts.metric_units import MetricUnits, MixedUnits, as_one
from benchwarden.pipeline.verdicts.metric_values import Measurer

UnitsOfMetrics = dict[str, dict[Cell, str]]


def units_of_runs(
    test: Definition, journals: Sequence[JournalState], forecasts: Sequence[Forecast]
) -> UnitsOfMetrics:
    """Raises MixedUnits unless all samples of all runs agree."""
    runs = [Measurer(test, journal, 1) for journal in journals]
    of_runs = [run.cell_rows.printed_units for run in runs]
    cells = dict.fromkeys(cell for printed in of_runs for cell in printed)
    printed = {cell: united(each.get(cell, {}) for each in of_runs) for cell in cells}
    units, found = MetricUnits(test, runs[0].metrics, printed), UnitsOfMetrics()
    for name, metric in {each.metric.name: each.metric for each in forecasts}.items():
        try:
            found[name] = {
                cell: as_one(units.of(metric, cell.variant, members)) or ""
                for cell, members in runs[0].cells(metric)
            }
        except MixedUnits as why:
            raise MixedUnits(f"{name} can have no cutoff, since {why}") from None
    return found
