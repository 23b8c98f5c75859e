"""What a result's stored outcomes and findings mean for a watch."""

from collections.abc import Sequence

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome


def is_regression(result: Result) -> bool:
    return result.comparison is not None and result.comparison.verdict == "regressed"


def blocking(result: Result) -> set[Kind]:
    """The kinds of the findings that keep the result from being green."""
    return {each.kind for each in result.findings if each.kind.state and each.kind.state.exit_code}


def missed(result: Result) -> list[MetricValue]:
    """The values that miss their cutoffs, including those that the base also misses."""
    return [v for v in result.metrics if v.passed is False and v.outcome is not Outcome.EXCUSED]


def still_missed(result: Result, entries: Sequence[Acceptance]) -> list[Acceptance]:
    """The parts of these acceptances, and of the result's own, whose cutoffs are still missed."""
    untried = [each for each in result.metrics if each.outcome is Outcome.NOT_NEEDED]
    cells = {(each.metric, each.variant, each.target) for each in (*missed(result), *untried)}
    kept: list[Acceptance] = []
    for entry in (*entries, *result.accepted):
        changes = [c for c in entry.changes if (c.metric, c.variant, c.target) in cells]
        part = entry.model_copy(update={"changes": changes, "edits": [], "base_cannot_run": False})
        if changes and part not in kept:
            kept.append(part)
    return kept
