"""Which targets need more samples after a look, and which need none."""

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
_FUTILE = 0.8
"""More samples would hardly show a loss whose p-value is above this."""


def is_settled_by_identity(look: InterimAnalysis, test: Definition, head: Side) -> bool:
    """Whether identical pairs answer for the whole test. A script may need all the samples."""
    limits, behaviour = test.limits(), look.behaviour
    if not (behaviour and behaviour.is_identical(look.hypotheses)) or test.scripts_see_samples:
        return False
    own = (each for each in look.hypotheses if not each.is_extra)
    judged = (each for each in own if each.sign or limits.sides(each.metric))
    failed = [
        has_failed
        for cell, samples in head.failed.items()
        for has_failed in samples
        if cell.target not in test.expected_failures
    ]
    in_full = test.keys.samples * len(test.targets) * len(test.variants)
    allowed = test.keys.allowed_failed_samples.count_of(in_full)
    fails_too_often = sum(failed) * in_full > allowed * len(failed)
    return all(map(behaviour.settles, judged)) and not (fails_too_often or look.possible_losses)


def still_open(look: InterimAnalysis) -> set[Cell]:
    """The cells in which more samples may show a loss. There are none once a metric is settled."""
    is_accepted = any(each.accepted is not None for each in look.hypotheses)
    if look.possible_losses or is_accepted:
        return set()
    # Skipping the hard cases looks like a gain, so that settles nothing about the rows.
    is_gain = look.has_improved and not look.likely_losses
    return _with_suspect_rows(look) | (set() if is_gain else _cells_below(look, _FUTILE))


def suspected(look: InterimAnalysis) -> set[Cell]:
    """After a regression, the cells with a loss that is likely and not yet proven."""
    return _cells_below(look, _SUSPECT)


def _with_suspect_rows(look: InterimAnalysis) -> set[Cell]:
    return {
        cell
        for at, each in enumerate(look.hypotheses)
        if each.is_row_count and each.contrast and look.unadjusted_p_value(at) < _SUSPECT
        for cell in each.cells
    }


def _cells_below(look: InterimAnalysis, p_value: float) -> set[Cell]:
    proven = set(look.possible_losses)
    return {
        cell
        for at, each in enumerate(look.hypotheses)
        if each.sign and each.contrast and not (each.is_extra or each.one_draw or each in proven)
        if look.unadjusted_p_value(at) < p_value and not look.is_identical(at)
        if not look.rules_out(at, wary=False)
        for cell in each.cells
    }


def may_clear(test: Definition) -> bool:
    """Whether targets may stop early. Scripts and some cutoffs need all the samples."""
    limits = test.limits()
    return (
        not test.scripts_see_samples
        and any(metric.has_tolerance for metric in test.metrics.values())
        and all(limits.sides(m) <= worse_sides(m) for m in test.metrics.values())
    )


def cleared_by(
    look: InterimAnalysis, test: Definition, head: Side, open_cells: Collection[Cell]
) -> set[Cell]:
    settled: set[Cell] = set()
    limits = test.limits()
    # Whether too many samples fail shows only when all have run.
    unsettled = {cell for cell, failed in head.failed.items() if any(failed)}
    unsettled |= _with_suspect_rows(look)
    for at, hypothesis in enumerate(look.hypotheses):
        cells = {cell for cell in hypothesis.cells if cell in open_cells} - unsettled
        if cells and hypothesis.sign and not hypothesis.is_extra and not _follows(test, hypothesis):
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
