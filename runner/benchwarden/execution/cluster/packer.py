"""How many samples go into a job, and how much time it asks for."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from benchwarden.definitions.project import Platform
from benchwarden.execution.worker.tasks import Task

PILOTS = 10
"""So many jobs of one sample go first, to time the samples and catch a failing command."""
_MANY = 100
"""With so many samples, the first pilot has one poll's time to make the others needless."""

_MARGIN = 120
_OVERHEAD = 0.01
_A_DAY = 24 * 3600
_MOST_SAMPLES = 50_000


class Pack(NamedTuple):
    tasks: list[Task]
    time_limit: float
    start_within: float
    """After so many seconds the job starts no more samples, so a bad estimate costs little."""


class Packer:
    def __init__(
        self,
        platform: Platform,
        queue_limit: float | None,
        sample_limit: float | None,
        measured: Mapping[tuple[str, str], Sequence[float]],
        at_least: float = 0,
    ):
        """`at_least` is how long a pilot has been running, for when none has ended."""
        self._platform = platform
        self._queue_limit = queue_limit
        self._means = {cell: fmean(seconds) + _OVERHEAD for cell, seconds in measured.items()}
        self._usual = fmean(self._means.values()) if measured else at_least
        self._ceiling = sample_limit or queue_limit or _A_DAY
        longest = max(map(max, measured.values()), default=None)
        self._allowance = sample_limit or (3 * longest + 600 if longest else self._ceiling)
        self._longest_job = min(platform.job_time, (queue_limit or math.inf) / 2)

    @property
    def can_pack(self) -> bool:
        return bool(self._means) or self._usual >= self._shortest_job

    @property
    def _shortest_job(self) -> float:
        return self._longest_job / 6

    def pilots(self, samples: int, since_first: float) -> int:
        """How many jobs may be open while nothing says how long a sample takes."""
        return 1 if samples >= _MANY and since_first < self._platform.poll else PILOTS

    def job_length(self, waiting: Sequence[Task]) -> float:
        """The seconds of work for each job: an equal share, unless that would be very short."""
        share = sum(map(self._seconds, waiting)) / self._platform.max_jobs
        return min(max(share * 1.05, self._shortest_job), self._longest_job)

    def take(self, waiting: deque[Task], length: float, was_lost: bool) -> Pack:
        tasks = [waiting.popleft()]
        work = self._seconds(tasks[0])
        while self.can_pack and waiting and len(tasks) < _MOST_SAMPLES:
            if work + self._seconds(waiting[0]) > length:
                break
            tasks.append(waiting.popleft())
            work += self._seconds(tasks[-1])
        # Nothing says how long a sample takes if its target is new, or if it never got to its end.
        is_unknown = was_lost or any(_cell(task) not in self._means for task in tasks)
        last = max(self._allowance, self._ceiling) if is_unknown else self._allowance
        start_within = 2 * work if tasks[1:] else 0
        wanted = start_within + last + _MARGIN
        # Where the queue names no limit, the account may still have one, and it is often a day.
        most = self._queue_limit or (wanted if self._allowance > _A_DAY else _A_DAY)
        if wanted <= most:
            return Pack(tasks, wanted, start_within + _MARGIN / 2)
        return Pack(tasks, most, min(start_within, most / 2))

    def _seconds(self, task: Task) -> float:
        return self._means.get(_cell(task), self._usual)


def _cell(task: Task) -> tuple[str, str]:
    return task.key.variant, task.key.target
