"""Samples that say by their exit code that their machine failed. They run again, a few times."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.sample import EX_TEMPFAIL
from benchwarden.pipeline.records.journal_state import JournalState, MachineFailure
from benchwarden.report.text import beginning
from benchwarden.words import counted, sample_name, sentence

_MOST_ANNOUNCED = 10
_LONGEST_PAUSE = 60
_SAYS = f"said that its machine failed (exit {EX_TEMPFAIL})"


class MachineFailures:
    """It counts by the journal, so a resumed run allows no more tries than an unbroken one."""

    def __init__(self, journal: JournalState, retries: int, say: Callable[[str], None]):
        self._journal, self._retries, self._say = journal, retries, say
        self._counts: Counter[int] = Counter()
        self._known_at_start = len(journal.machine_failures)
        self._read = 0
        self._open: dict[int, MachineFailure] = {}

    def check(self) -> None:
        """Announce the new ones. Raises PlatformError if a sample has used up its tries."""
        for failure in self._journal.machine_failures[self._read :]:
            self._read += 1
            self._counts[failure.seed] += 1
            self._open[failure.seed] = failure
            is_announced = 0 < self._read - self._known_at_start <= _MOST_ANNOUNCED
            if is_announced and self._tries(failure.seed) <= self._retries:
                self._say(f"{_name(failure)} {_SAYS}, and runs again with seed {failure.seed}")
        outcomes = self._journal.outcomes
        self._open = {seed: each for seed, each in self._open.items() if each.key not in outcomes}
        for seed, failure in self._open.items():
            if (tries := self._tries(seed)) > self._retries:
                raise PlatformError(
                    f"{_name(failure)} {_SAYS} {counted(tries, 'time')}.{_last_words(failure)}"
                )

    def pause(self) -> Iterator[float]:
        """Give the machine time to recover: a second, and twice as long after each failure."""
        if tries := max(map(self._tries, self._open), default=0):
            until = time.monotonic() + min(2 ** (tries - 1), _LONGEST_PAUSE)
            while (left := until - time.monotonic()) > 0:
                yield left

    def _tries(self, seed: int) -> int:
        return self._counts[seed] - self._journal.earlier_machine_failures[seed]


def retry_warning(failures: Sequence[MachineFailure]) -> str:
    first, samples = failures[0], len({each.key for each in failures})
    return (
        f"{counted(samples, 'sample')} said that the machine failed (exit {EX_TEMPFAIL}), and had "
        f"to run again. The first was {_name(first)}, with seed {first.seed}.{_last_words(first)}"
    )


def _name(failure: MachineFailure) -> str:
    return sample_name(failure.key.number, failure.key.target)


def _last_words(failure: MachineFailure) -> str:
    line = failure.log.strip().rpartition("\n")[2]
    return f" {sentence(f'its log ends with: {beginning(line, 200)}')}" if line else ""
