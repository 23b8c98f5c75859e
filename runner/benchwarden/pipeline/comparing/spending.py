"""What a comparison cost, beside both sides in full."""

from statistics import fmean

from benchwarden.pipeline.driving.lane import Lane
from benchwarden.pipeline.driving.lanes import Lanes
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.ledger import Cell
from benchwarden.result.comparison import Spending


def spending(lanes: Lanes, base: Lane) -> Spending:
    test, head = lanes.test, lanes.head
    full = dict(head.ledger.first_draw())
    if is_sampled_by_count(test):
        full = dict.fromkeys(full, test.keys.samples)
    in_full = [_seconds(lane, full) for lane in (base, head)]
    spent = sum(lane.ledger.sample_seconds for lane in lanes)
    cpus, count = test.keys.resources.cpus * test.keys.resources.ranks, sum(full.values())
    return Spending(
        samples=sum(len(lane.ledger.planned) - lane.ledger.reused.total() for lane in lanes),
        full_samples=2 * count,
        reused_samples=base.ledger.reused.total(),
        cpu_hours_saved=round(max(0, sum(in_full) - spent) * cpus / 3600, 12),
        base_seconds=in_full[0] / count if count else None,
        head_seconds=in_full[1] / count if count else None,
    )


def _seconds(lane: Lane, counts: dict[Cell, int]) -> float:
    known = lane.ledger.seconds
    return sum(fmean(known[cell]) * count for cell, count in counts.items() if cell in known)
