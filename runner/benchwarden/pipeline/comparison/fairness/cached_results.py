"""Notices a program that caches its results by seed, so that one side answers for the other.

Its pairs are identical whatever the change, and the second sample of each is far quicker.
"""

from collections.abc import Generator
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.analysis.behaviour import FEWEST_PAIRS
from benchwarden.pipeline.comparison.base_runs import BaseRuns
from benchwarden.pipeline.comparison.reuse.check import Rerun
from benchwarden.pipeline.comparison.stages import Staged
from benchwarden.pipeline.records.journal_state import JournalState

SEPARATE_SEEDS = (
    " The program seems to cache its results by seed, so the sides were compared on separate seeds."
)

_TIMES, _SECONDS = 3, 0.25
_RERUNS = 2


class _Timed(NamedTuple):
    key: SampleKey
    seconds: float

    def is_far_slower(self, other: "_Timed") -> bool:
        return self.seconds > _TIMES * other.seconds + _SECONDS


def answers_from_a_cache(
    test: Definition, base: BaseRuns, staged: Staged
) -> Generator[float, None, bool]:
    """A side that really is slower stays so when a few of its seeds are run again."""
    if not (behaviour := staged.look.behaviour) or staged.look.regressed:
        return False
    differing = {each.seed for each in behaviour.differences}
    journals = [base.open(name).journal for name in (staged.base, base.names.head)]
    times = [_times(journal) for journal in journals]
    seeds = [seed for seed in times[0] if seed in times[1] and seed not in differing]
    slower = [
        [own[seed] for seed in seeds if own[seed].is_far_slower(other[seed])]
        for own, other in (times, times[::-1])
    ]
    if behaviour.pairs < FEWEST_PAIRS or 3 * sum(map(len, slower)) <= behaviour.pairs:
        return False
    is_head = len(slower[1]) > len(slower[0])
    again = base.runs.again("timed-head") if is_head else base.open(f"timed-{staged.base}")
    # The last ones are the least likely to have waited for a cold disk or a compiler.
    keys = [each.key for each in sorted(slower[is_head], key=lambda e: e.key.number)[-_RERUNS:]]
    yield from again.follow(Rerun(test, journals[is_head], keys, again), is_optional=True)
    now = _times(again.journal)
    return bool(now) and all(times[is_head][seed].is_far_slower(now[seed]) for seed in now)


def _times(journal: JournalState) -> dict[int, _Timed]:
    return {
        planned.seed: _Timed(key, outcome.usage.wall_seconds)
        for key, planned in journal.planned.items()
        if (outcome := journal.outcomes.get(key)) and outcome.usage
    }
