"""The fourth level: time and memory for more and more inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from benchwarden.definitions.model_levels import Group
from benchwarden.models.findings import Check, Fault, Finding, Findings, skipped, warning
from benchwarden.models.folders import megabytes
from benchwarden.models.inputs import first
from benchwarden.models.routes import Overdue
from benchwarden.models.subject import Subject
from benchwarden.words import counted, duration, figure

SIZES = (1, 10, 100, 1_000, 10_000)
NOT_MEASURED = -1
_HANGS = 20
"""A run that takes this many times what the smaller sizes foretell is not just slow."""

TRACKING = Check(Group.PERFORMANCE, "computational_performance_tracking", "All sizes")
SECONDS = Check(Group.PERFORMANCE, "computational_performance_tracking_details", "Wall time")
MEMORY = Check(Group.PERFORMANCE, "computational_performance_memory_mb", "Memory")
PEAK = Check(Group.PERFORMANCE, "peak_memory_mb", "Peak memory")
START_UP = Check(Group.PERFORMANCE, "startup_seconds", "Start-up")
PER_INPUT = Check(Group.PERFORMANCE, "seconds_per_input", "For each input")
CHECKS = (TRACKING, SECONDS, MEMORY, PEAK, START_UP, PER_INPUT)


class Cost(NamedTuple):
    inputs: int
    seconds: float
    megabytes: float | None


def deep(subject: Subject, findings: Findings) -> list[Cost]:
    costs: list[Cost] = []
    findings.judge(TRACKING, lambda: _measure(subject, costs))
    if not costs:
        return costs
    times = [f"{counted(cost.inputs, 'input')}: {duration(cost.seconds)}" for cost in costs]
    seconds = _by_size([round(cost.seconds, 3) for cost in costs])
    findings[SECONDS] = Finding("\n".join(times), value=seconds)
    if peaks := [cost.megabytes for cost in costs if cost.megabytes]:
        sizes = [f"{counted(c.inputs, 'input')}: {c.megabytes or 0:,.0f} MB" for c in costs]
        findings[MEMORY] = Finding("\n".join(sizes), value=_by_size([c.megabytes for c in costs]))
        findings[PEAK] = Finding(f"{max(peaks):,.0f} MB", value=max(peaks))
    else:
        findings[MEMORY] = findings[PEAK] = skipped("The server's memory cannot be seen from here.")
    start_up, each = split_time(costs)
    findings[START_UP] = Finding(duration(start_up), value=round(start_up, 3))
    findings[PER_INPUT] = Finding(per_input(each), value=float(f"{each:.4g}"))
    return costs


def split_time(costs: Sequence[Cost]) -> tuple[float, float]:
    """Start-up, and seconds for each input: the line from the quickest run to the largest.

    A busy machine only adds time, so the quickest run is the one nearest to the start-up.
    """
    *smaller, largest = costs
    if not smaller:
        return 0.0, largest.seconds / largest.inputs
    quickest = min(smaller, key=lambda cost: cost.seconds)
    each = max(0.0, (largest.seconds - quickest.seconds) / (largest.inputs - quickest.inputs))
    return max(0.0, quickest.seconds - each * quickest.inputs), each


def per_input(seconds: float) -> str:
    return duration(seconds) if seconds >= 1 else f"{figure(float(f'{seconds * 1000:.2g}'))} ms"


def _measure(subject: Subject, costs: list[Cost]) -> Finding:
    """A slow model is no fault: the sizes that it cannot reach in time are left out."""
    limit, mend = subject.request.run_limit, "Raise --timeout to measure the larger sizes."
    for size in SIZES:
        inputs = counted(size, "input")
        start_up, each = split_time(costs) if costs else (0, 0)
        expected = start_up + each * size
        # With a margin, since the noise of a short run grows tenfold with it.
        if len(costs) > 1 and expected > 1.5 * limit:
            return warning(f"{inputs} would take about {duration(expected)}.", mend)
        subject.request.tell(f"Timing {inputs}")
        try:
            run = subject.run(first(size, subject.inputs))
        except Fault as fault:
            if isinstance(fault, Overdue) and _HANGS * expected > limit:
                return warning(f"{inputs} took over {duration(limit)}.", mend)
            raise fault.during(f"With {inputs}") from None
        costs.append(Cost(size, run.seconds, run.peak_bytes and megabytes(run.peak_bytes)))
    if (distinct := len(set(subject.inputs))) < SIZES[-1]:
        return Finding(f"The list of {counted(distinct, 'input')} was repeated to fill the sizes.")
    return Finding()


def _by_size(values: Sequence[float | None]) -> dict[str, float]:
    padded = [*values, *[None] * (len(SIZES) - len(values))]
    return {f"pred_{n}": NOT_MEASURED if v is None else v for n, v in enumerate(padded, 1)}
