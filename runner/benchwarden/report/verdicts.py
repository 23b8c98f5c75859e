"""The parts of a stored verdict that every report shows: its answer, findings and next commands."""

import re
from collections.abc import Sequence

from benchwarden.result.concluding import Step
from benchwarden.result.finding import Finding
from benchwarden.result.model import MetricValue, Result
from benchwarden.words import counted, failures

_LAST_STEP = re.compile(r" ([A-Z][a-zA-Z, ]{1,80}), run `(benchwarden [^`]{1,4000})`\.\Z")
_MOST_STEPS = 2


def split_reason(reason: str) -> tuple[str, list[Step]]:
    """The answer, which a report may shorten, and the commands that end it, which it may not."""
    steps: list[Step] = []
    while len(steps) < _MOST_STEPS and (last := _last_step(reason)):
        reason, steps = reason[: last.start()], [(last[1], last[2]), *steps]
    return reason, steps


def _last_step(reason: str) -> re.Match[str] | None:
    return _LAST_STEP.search(reason, max(0, len(reason) - 5000))


def listed_findings(findings: Sequence[Finding], reason: str) -> Sequence[Finding]:
    """All of them, or none if the reason has told them all."""
    told = reason.casefold()
    return [] if all(e.text.casefold().rstrip(".") in told for e in findings) else findings


def ranked_values(result: Result) -> list[MetricValue]:
    """By outcome, and within one in the order of the findings."""
    places = [each.place for each in result.findings if each.place and each.kind.state]
    ranks = {(p.metric, p.variant, p.target): at for at, p in reversed([*enumerate(places)])}
    return sorted(
        result.metrics,
        key=lambda v: (v.outcome, ranks.get((v.metric, v.variant, v.target), len(places))),
    )


def sample_counts(result: Result) -> str:
    """Of the head. A comparison plans a stage at a time, so it counts against the full number."""
    samples, spent = result.samples, result.comparison and result.comparison.spending
    in_full = max(samples.planned, spent.full_samples // 2 if spent else 0)
    unrun = samples.planned - samples.done - samples.failed
    parts = [
        f"{samples.done:,} of {counted(in_full, 'sample')} done",
        failures(samples.failed, result.expected_failures) * bool(samples.failed),
        f"{unrun:,} not run" * (unrun > 0),
        f"{in_full - samples.planned:,} saved by stopping early" * (in_full > samples.planned),
    ]
    return ", ".join(filter(None, parts))
