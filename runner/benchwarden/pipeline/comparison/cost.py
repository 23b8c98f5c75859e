"""What a comparison cost, and what it saved against sampling both sides in full."""

from collections.abc import Mapping
from statistics import fmean, quantiles

from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import Spending

Times = Mapping[Cell, list[float]]
"""The seconds of each sample."""

_FEWEST_TIMES = 4
# Timings on a shared machine wander, and starting a process alone can take this long.
_LEAST_RATIO, _LEAST_SECONDS = 1.2, 0.05


def spending(runs: CommitRuns, base: CommitRun) -> Spending:
    test, head = runs.test, runs.head
    full = dict(head.journal.first_draw())
    if is_sampled_by_count(test):
        full = dict.fromkeys(full, test.keys.samples)
    in_full = [_seconds(commit_run, full) for commit_run in (base, head)]
    spent = sum(commit_run.journal.sample_seconds for commit_run in runs)
    cpus, count = test.keys.resources.cpus * test.keys.resources.ranks, sum(full.values())
    # Reused samples ran on another day, under another load.
    times = base.journal.seconds, head.journal.seconds
    shows_speed = not base.journal.reused and differ_clearly(*times)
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
    )


def differ_clearly(base: Times, head: Times) -> bool:
    """Whether one side's lower quartile is well above the other side's upper quartile."""
    cells = base.keys() & head.keys()
    if not cells or any(len(side[cell]) < _FEWEST_TIMES for side in (base, head) for cell in cells):
        return False
    quartiles = ([quantiles(side[cell]) for cell in cells] for side in (base, head))
    quicker, slower = sorted([*map(fmean, zip(*each, strict=True))] for each in quartiles)
    return slower[0] >= max(_LEAST_RATIO * quicker[-1], quicker[-1] + _LEAST_SECONDS)


def _seconds(commit_run: CommitRun, counts: dict[Cell, int]) -> float:
    known = commit_run.journal.seconds
    return sum(fmean(known[cell]) * count for cell, count in counts.items() if cell in known)
