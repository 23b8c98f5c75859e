"""What a comparison cost, and what it saved against sampling both sides in full."""

from collections.abc import Mapping
from statistics import fmean, quantiles

from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import Comparison, Spending
from benchwarden.words import duration

Amounts = Mapping[Cell, list[float]]
"""The seconds or the megabytes of each sample."""

_FEWEST = 4
# Timings on a shared machine wander, and starting a process alone can take this long.
_LEAST_RATIO, _LEAST_SECONDS = 1.2, 0.05
_LEAST_MB = 10


def spending(runs: CommitRuns, base: CommitRun, rerun: CommitRun | None) -> Spending:
    """`rerun` has the few samples that checked a reused base."""
    test, head = runs.test, runs.head
    full = dict(head.journal.first_draw())
    if is_sampled_by_count(test):
        full = dict.fromkeys(full, test.keys.samples)
    in_full = [_seconds(commit_run.journal.seconds, full) for commit_run in (base, head)]
    spent = sum(commit_run.journal.sample_seconds for commit_run in runs)
    cpus, count = test.keys.resources.cpus * test.keys.resources.ranks, sum(full.values())
    times = base.journal.seconds, head.journal.seconds
    shows_speed = differ_clearly(*times, _LEAST_SECONDS)
    if base.journal.reused:  # those ran on another day, under another load, so today's must agree
        today = rerun.journal.seconds if rerun else {}
        is_slower = _seconds(today, full) < in_full[1]
        agrees = is_slower == (in_full[0] < in_full[1])
        shows_speed &= agrees and differ_clearly(today, times[1], _LEAST_SECONDS)
    memory = _memory(base), _memory(head)
    cells = memory[0].keys() & memory[1].keys()
    mb = [fmean(fmean(side[cell]) for cell in cells) if cells else 0 for side in memory]
    # Unlike time, memory does not depend on the load, so without a seed one sample shows it.
    shows_memory = differ_clearly(*memory, _LEAST_MB, 1 if test.keys.deterministic else _FEWEST)
    return Spending(
        samples=sum(
            len(commit_run.journal.outcomes) - commit_run.journal.reused.total()
            for commit_run in runs
        ),
        full_samples=2 * count,
        reused_samples=base.journal.reused.total(),
        cpu_hours_saved=round(max(0, sum(in_full) - spent) * cpus / 3600, 12),
        base_seconds=in_full[0] / count if count else None,
        head_seconds=in_full[1] / count if count else None,
        speedup=in_full[0] / in_full[1] if shows_speed and all(in_full) else None,
        base_memory_mb=mb[0] if cells else None,
        head_memory_mb=mb[1] if cells else None,
        memory_ratio=max(mb[1], 1) / max(mb[0], 1) if shows_memory else None,
    )


def cost_remark(comparison: Comparison | None) -> str:
    """The sentence to append to the verdict if a sample's time or memory clearly changed."""
    if not (comparison and (spent := comparison.spending)):
        return ""
    parts = []
    if spent.speedup and "times as fast" not in comparison.reason:
        was, now = (duration(each or 0) for each in (spent.base_seconds, spent.head_seconds))
        how = "faster" if spent.speedup > 1 else "slower"
        parts.append(f"is {_times(spent.speedup)} {how} ({now} instead of {was})")
    if spent.memory_ratio:
        was, now = (f"{each or 0:,.0f} MB" for each in (spent.base_memory_mb, spent.head_memory_mb))
        how = "more" if spent.memory_ratio > 1 else "less"
        parts.append(f"needs {_times(spent.memory_ratio)} {how} memory ({now} instead of {was})")
    return f" A sample {' and '.join(parts)}." if parts else ""


def differ_clearly(base: Amounts, head: Amounts, least: float, fewest: int = _FEWEST) -> bool:
    """Whether one side's lower quartile is well above the other side's upper quartile.

    Where there are too few samples for quartiles, the sides must lie that far apart in each cell.
    """
    both = [(base[cell], head[cell]) for cell in base.keys() & head.keys()]
    sizes = [min(map(len, each)) for each in both]
    if sum(sizes) < fewest:
        return False

    def is_above(high: float, low: float) -> bool:
        return high >= max(_LEAST_RATIO * low, low + least)

    if min(sizes) < _FEWEST:
        ways = both, [each[::-1] for each in both]
        return any(all(is_above(min(high), max(low)) for high, low in way) for way in ways)
    quartiles = (map(quantiles, side) for side in zip(*both, strict=True))
    lower, higher = sorted([*map(fmean, zip(*each, strict=True))] for each in quartiles)
    return is_above(higher[0], lower[-1])


def _times(ratio: float) -> str:
    ratio = max(ratio, 1 / ratio)
    return f"{ratio:.{1 if ratio < 10 else 0}f} times"


def _memory(commit_run: CommitRun) -> Amounts:
    found: dict[Cell, list[float]] = {}
    for key, outcome in commit_run.journal.outcomes.items():
        if outcome.usage and (peak := outcome.usage.peak_memory_mb) is not None:
            found.setdefault(Cell.of(key), []).append(peak)
    return found


def _seconds(known: Amounts, counts: dict[Cell, int]) -> float:
    return sum(fmean(known[cell]) * count for cell, count in counts.items() if cell in known)
