"""Which targets need no more samples, since every loss that would matter is ruled out."""

from collections.abc import Collection

from benchwarden.definitions.cutoffs.limits import Limits, worse_sides
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.comparison.analysis.hypothesis import Question
from benchwarden.pipeline.comparison.analysis.interim_analysis import Look
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.target_rows import metrics_used
from benchwarden.pipeline.records.journal_state import Cell

_SUSPECT = 0.05
"""The p-value below which a scattering row count needs more samples."""


def may_clear(test: Definition) -> bool:
    """Not if something needs all samples that the comparison does not stand in for."""
    limits = test.limits()
    return (
        not test.scripts_see_samples
        and any(metric.tolerance for metric in test.metrics.values())
        and all(limits.sides(m) <= worse_sides(m) for m in test.metrics.values())
    )


def cleared_by(look: Look, test: Definition, head: Side, open_cells: Collection[Cell]) -> set[Cell]:
    settled: set[Cell] = set()
    limits = test.limits()
    # Whether too many samples fail shows only when all have run.
    unsettled = {cell for cell, failed in head.failed.items() if any(failed)}
    for at, question in enumerate(look.questions):
        cells = {Cell(question.cell.variant, target) for target in question.members}
        cells = {cell for cell in cells if cell in open_cells} - unsettled
        if question.is_row_count and question.contrast and look.chance_alone(at) < _SUSPECT:
            unsettled |= cells
        elif cells and question.sign and not question.is_extra and not _follows(test, question):
            is_settled = (
                _is_steady(test, question.metric)
                and not _is_held_to_its_reference(limits, question)
                and look.rules_out(at, wary=True)
            )
            (settled if is_settled else unsettled).update(cells)
    return settled - unsettled


def _is_held_to_its_reference(limits: Limits, question: Question) -> bool:
    """The comparison says nothing of the distance itself, which may need all samples."""
    limit = limits.of(question.metric, *question.cell, question.reference)
    return question.reference is not None and limit is not None and limit.line is None


def _follows(test: Definition, question: Question) -> bool:
    """It has no tolerance, but is made from metrics that answer for themselves."""
    metric = question.metric
    if metric.over != "targets" or metric.tolerance:
        return False
    return all(each.better != "none" for each in metrics_used(test, metric, test.metrics))


def _is_steady(test: Definition, metric: Metric) -> bool:
    """A few samples say nothing of the best that many would find."""
    is_made_of = metrics_used(test, metric, test.metrics) if metric.over == "targets" else [metric]
    return all(each.measure and not each.measure.depends_on_size for each in is_made_of)
