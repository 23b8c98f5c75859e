"""The fourth level: time and memory for more and more inputs."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from benchwarden.definitions.model.checks import Group, ModelCheck
from benchwarden.models.checks import CheckResult, CheckResults, Fault, skipped, warning
from benchwarden.models.levels.ready_model import ReadyModel
from benchwarden.models.log import say
from benchwarden.models.package.files import megabytes
from benchwarden.models.routes.script import ModelTimeout
from benchwarden.words import counted, duration, figure

SIZES = (1, 10, 100, 1_000, 10_000)
NOT_MEASURED = -1
_HANG_FACTOR = 20
"""A run counts as hung if it takes this many times what the smaller sizes predict."""

TRACKING = ModelCheck(Group.PERFORMANCE, "computational_performance_tracking", "All sizes")
SECONDS = ModelCheck(Group.PERFORMANCE, "computational_performance_tracking_details", "Wall time")
MEMORY = ModelCheck(Group.PERFORMANCE, "computational_performance_memory_mb", "Memory")
PEAK = ModelCheck(Group.PERFORMANCE, "peak_memory_mb", "Peak memory")
START_UP = ModelCheck(Group.PERFORMANCE, "startup_seconds", "Start-up")
PER_INPUT = ModelCheck(Group.PERFORMANCE, "seconds_per_input", "For each input")
CHECKS = (TRACKING, SECONDS, MEMORY, PEAK, START_UP, PER_INPUT)


class Cost(NamedTuple):
    inputs: int
    seconds: float
    megabytes: float | None


def deep(model: ReadyModel, results: CheckResults) -> list[Cost]:
    costs: list[Cost] = []
    results.judge(TRACKING, lambda: _measure(model, costs))
    if not costs:
        return costs
    times = [f"{counted(cost.inputs, 'input')}: {duration(cost.seconds)}" for cost in costs]
    seconds = _by_size([round(cost.seconds, 3) for cost in costs])
    results[SECONDS] = CheckResult("\n".join(times), value=seconds)
    if peaks := [cost.megabytes for cost in costs if cost.megabytes]:
        sizes = [f"{counted(c.inputs, 'input')}: {c.megabytes or 0:,.0f} MB" for c in costs]
        memory = _by_size([cost.megabytes for cost in costs])
        results[MEMORY] = CheckResult("\n".join(sizes), value=memory)
        results[PEAK] = CheckResult(f"{max(peaks):,.0f} MB", value=max(peaks))
    else:
        results[MEMORY] = results[PEAK] = skipped("The server's memory cannot be seen from here.")
    start_up, each = split_time(costs)
    results[START_UP] = CheckResult(duration(start_up), value=round(start_up, 3))
    results[PER_INPUT] = CheckResult(per_input(each), value=float(f"{each:.4g}"))
    return costs


def split_time(costs: Sequence[Cost]) -> tuple[float, float]:
    """Return the start-up and the seconds per input, by a line from the quickest to the largest.

    A busy machine only adds time, so the quickest run is the nearest to the start-up.
    """
    *smaller, largest = costs
    if not smaller:
        return 0.0, largest.seconds / largest.inputs
    quickest = min(smaller, key=lambda cost: cost.seconds)
    each = max(0.0, (largest.seconds - quickest.seconds) / (largest.inputs - quickest.inputs))
    return max(0.0, quickest.seconds - each * quickest.inputs), each


def per_input(seconds: float) -> str:
    return duration(seconds) if seconds >= 1 else f"{figure(float(f'{seconds * 1000:.2g}'))} ms"


def _measure(model: ReadyModel, costs: list[Cost]) -> CheckResult:
    """A slow model does not fail: the sizes that it cannot finish in time are left out."""
    limit, fix = model.request.run_limit, "Raise --timeout to measure the larger sizes."
    for size in SIZES:
        inputs = counted(size, "input")
        start_up, each = split_time(costs) if costs else (0, 0)
        expected = start_up + each * size
        # The margin is needed since the prediction multiplies a short run's noise by ten.
        if len(costs) > 1 and expected > 1.5 * limit:
            return warning(f"{inputs} would take about {duration(expected)}.", fix)
        say(f"Timing {inputs}")
        try:
            run = model.run(list(islice(cycle(model.inputs), size)))
        except Fault as fault:
            if isinstance(fault, ModelTimeout) and _HANG_FACTOR * expected > limit:
                return warning(f"{inputs} took over {duration(limit)}.", fix)
            raise fault.during(f"With {inputs}") from None
        costs.append(Cost(size, run.seconds, run.peak_bytes and megabytes(run.peak_bytes)))
    if (distinct := len(set(model.inputs))) < SIZES[-1]:
        return CheckResult(f"The list of {counted(distinct, 'input')} was repeated as needed.")
    return CheckResult()


def _by_size(values: Sequence[float | None]) -> dict[str, float]:
    padded = [*values, *[None] * (len(SIZES) - len(values))]
    return {f"pred_{n}": NOT_MEASURED if v is None else v for n, v in enumerate(padded, 1)}
