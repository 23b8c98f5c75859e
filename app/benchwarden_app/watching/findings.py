"""Questions about what a result found."""

from benchwarden.result.comparison import Change
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome


def cell(value: MetricValue | Change) -> str:
    return "\t".join([value.metric, value.variant, value.target])


def is_regression(result: Result) -> bool:
    return result.comparison is not None and result.comparison.verdict == "regressed"


def missed(result: Result) -> set[str]:
    """The cells that miss their cutoffs, be it as the base does."""
    return {
        cell(each)
        for each in result.metrics
        if each.passed is False and each.outcome is not Outcome.EXCUSED
    }


def maybe_missed(result: Result) -> set[str]:
    """The same, and those whose cutoffs a comparison stopped too early to try."""
    return missed(result) | {
        cell(each) for each in result.metrics if each.outcome is Outcome.NOT_NEEDED
    }


def only_misses(result: Result, cells: list[str]) -> bool:
    """Whether all that is wrong with it is that some of these cells miss their cutoffs."""
    has_gaps = any(each.value is None and each.passed is False for each in result.metrics)
    has_more = (
        has_gaps or result.script_failures or result.samples.failed > result.expected_failures
    )
    return set() < missed(result) <= set(cells) and not has_more and not is_regression(result)


def has_new_cutoffs(regression: Result, later: Result) -> bool:
    """Whether someone has since set a cutoff for something that regressed."""
    changes = regression.comparison.changes if regression.comparison else []
    worse = [change for change in changes if change.verdict == "regressed"]
    cells, metrics = {cell(each) for each in worse}, {c.metric for c in worse if c.averaged}
    old = {cell(each): (each.at_least, each.at_most) for each in regression.metrics}
    return regression.definition.hash != later.definition.hash and any(
        old.get(cell(each)) not in (None, (each.at_least, each.at_most))
        for each in later.metrics
        if each.cutoff is not None and (cell(each) in cells or each.metric in metrics)
    )
