"""Which targets need no more samples, since every loss that would matter is ruled out."""

from collections.abc import Collection

from benchwarden.definitions.cutoffs.limits import Limits, worse_sides
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.target_rows import metrics_used
from benchwarden.pipeline.records.journal_state import Cell

_SUSPECT = 0.05
"""A row count whose p-value is below this keeps its target sampling."""


def may_clear(test: Definition) -> bool:
    """Whether targets may stop early. Scripts and some cutoffs need all the samples."""
    limits = test.limits()
    return (
        not test.scripts_see_samples
        and any(metric.tolerance for metric in test.metrics.values())
        and all(limits.sides(m) <= worse_sides(m) for m in test.metrics.values())
    )


def cleared_by(
    look: InterimAnalysis, test: Definition, head: Side, open_cells: Collection[Cell]
) -> set[Cell]:
    settled: set[Cell] = set()
    limits = test.limits()
    # Whether too many samples fail shows only when all have run.
    unsettled = {cell for cell, failed in head.failed.items() if any(failed)}
    for at, hypothesis in enumerate(look.hypotheses):
        cells = {Cell(hypothesis.cell.variant, target) for target in hypothesis.members}
        cells = {cell for cell in cells if cell in open_cells} - unsettled
        if (
            hypothesis.is_row_count
            and hypothesis.contrast
            and look.unadjusted_p_value(at) < _SUSPECT
        ):
            unsettled |= cells
        elif (
            cells and hypothesis.sign and not hypothesis.is_extra and not _follows(test, hypothesis)
        ):
            is_settled = (
                _is_steady(test, hypothesis.metric)
                and not _is_held_to_its_reference(limits, hypothesis)
                and look.rules_out(at, wary=True)
            )
            (settled if is_settled else unsettled).update(cells)
    return settled - unsettled


def _is_held_to_its_reference(limits: Limits, hypothesis: Hypothesis) -> bool:
    """The distance from a reference is judged separately, and may need all the samples."""
    limit = limits.of(hypothesis.metric, *hypothesis.cell, hypothesis.reference)
    return hypothesis.reference is not None and limit is not None and limit.line is None


def _follows(test: Definition, hypothesis: Hypothesis) -> bool:
    """Whether the metric has no tolerance, and is derived from metrics that are judged."""
    metric = hypothesis.metric
    if metric.over != "targets" or metric.tolerance:
        return False
    return all(each.better != "none" for each in metrics_used(test, metric, test.metrics))


def _is_steady(test: Definition, metric: Metric) -> bool:
    """False for a measure such as a maximum, which moves with the number of samples."""
    is_made_of = metrics_used(test, metric, test.metrics) if metric.over == "targets" else [metric]
    return all(each.measure and not each.measure.depends_on_size for each in is_made_of)
