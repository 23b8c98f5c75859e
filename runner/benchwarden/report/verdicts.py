"""The parts of a stored verdict that every report shows: its answer, findings and next commands."""

import re

from benchwarden.result.comparison import PASSED
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.next_steps import Step
from benchwarden.words import counted, failures

_LAST_STEP = re.compile(r" ([A-Z][a-zA-Z, ]{1,80}), run `(benchwarden [^`]{1,4000})`\.\Z")
_MAX_STEPS = 2


def split_reason(reason: str) -> tuple[str, list[Step]]:
    """Split a reason into the answer, which a report may shorten, and the commands at its end."""
    steps: list[Step] = []
    for _ in range(_MAX_STEPS):
        if last := _LAST_STEP.search(reason, max(0, len(reason) - 5000)):
            reason, steps = reason[: last.start()], [(last[1], last[2]), *steps]
    return reason, steps


def ranked_values(result: Result) -> list[MetricValue]:
    """The values, sorted by outcome and then in the order of the findings."""
    places = [each.place for each in result.findings if each.place and each.kind.state]
    ranks = {(p.metric, p.variant, p.target): at for at, p in reversed([*enumerate(places)])}
    return sorted(
        result.metrics,
        key=lambda v: (v.outcome, ranks.get((v.metric, v.variant, v.target), len(places))),
    )


def listed_values(result: Result) -> list[MetricValue]:
    """The values for a summary. Of a suite's cases, its findings name those that failed."""
    values = ranked_values(result)
    if not result.definition.is_suite:
        return values
    return [each for each in values if each.metric != PASSED or each.outcome.needs_a_look]


def sample_counts(result: Result) -> str:
    """The head's samples in words. The total includes those that an early stop saved."""
    samples, spent = result.samples, result.comparison and result.comparison.spending
    in_full = max(samples.planned, spent.full_samples // 2 if spent else 0)
    unrun = samples.planned - samples.done - samples.failed
    parts = [f"{samples.done:,} of {counted(in_full, 'sample')} done"]
    if samples.failed:
        parts.append(failures(samples.failed, result.expected_failures))
    if unrun > 0:
        parts.append(f"{unrun:,} not run")
    if in_full > samples.planned:
        parts.append(f"{in_full - samples.planned:,} saved by stopping early")
    return ", ".join(parts)
