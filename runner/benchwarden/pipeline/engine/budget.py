"""Estimates a test's CPU and GPU hours from its samples or earlier runs, and enforces limits."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean

from benchwarden.errors import PlatformError
from benchwarden.execution.source import digest
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.result.store import write_whole
from benchwarden.words import figure

_ENOUGH_TO_PROJECT = 10
_REMEMBERED_CELLS = 1000


class Budget:
    def __init__(self, workspace: Workspace):
        test, run = workspace.test, workspace.run
        needs, first = test.keys.resources, test.prepare_resources
        self._limits = {
            "cpu": (needs.cpus * needs.ranks, first.cpus * first.ranks, run.platform.max_cpu_hours),
            "gpu": (needs.gpus, first.gpus, run.platform.max_gpu_hours),
        }
        scripts = [script.name for script in test.scripts]
        # Defaults are left out, so that adding a kind of resource keeps the stored timings valid.
        asked = needs.model_dump(exclude_defaults=True)
        key = digest([test.name, test.keys.command, scripts, run.settings.platform, asked])
        self._file = run.cache.state / "timings" / f"{key[:24]}.json"
        self._code = [run.source.commit, run.source.changes]
        self._earlier: dict[Cell, float] = {}
        self._is_same_code = False
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._file.read_bytes())
            self._earlier = {Cell(v, t): seconds for v, t, seconds in stored["means"]}
            self._is_same_code = stored["code"] == self._code and run.source.commit is not None
        self._projected_at = (0, 0)
        self.is_waived = False
        """The samples that run now were found to fit, and must not end the test in an error."""

    def estimate(self, samples: Mapping[Cell, int]) -> float | None:
        """The seconds that these numbers of samples would take, based on the last run."""
        return _total(samples, self._earlier, fmean) if self._earlier else None

    def excess(self, seconds: float, preparing: float = 0) -> str | None:
        """What is over a limit, given the seconds of the samples and those of `prepare`."""
        for unit, (of_sample, of_prepare, limit) in self._limits.items():
            hours = (seconds * of_sample + preparing * of_prepare) / 3600
            if limit is not None and hours > limit:
                return (
                    f"{figure(hours, limit)} {unit.upper()} hours, "
                    f"over its max_{unit}_hours of {limit:,g}"
                )
        return None

    def enforce(self, journal: JournalState, of_test: Sequence[JournalState]) -> None:
        """Raises if the samples that are planned would cost more than the test may."""
        if self.is_waived:
            return
        spent = sum(each.sample_seconds for each in of_test)
        preparing = sum(each.prepare_seconds for each in of_test)
        if excess := self.excess(0, preparing):
            raise PlatformError(f"`prepare` has taken {excess}. Raise that in benchwarden.yml.")
        if excess := self.excess(spent + self._remaining(journal), preparing):
            basis = "its samples so far" if journal.outcomes else "an earlier run of this commit"
            basis += " and `prepare`" if preparing else ""
            raise PlatformError(
                f"going by {basis}, the test would take {excess}. "
                "Use fewer samples, or raise the limit in benchwarden.yml."
            )

    def remember(self, journal: JournalState) -> None:
        if journal.succeeded:
            means = islice(_means(journal).items(), _REMEMBERED_CELLS)
            stored = {"code": self._code, "means": [[*cell, seconds] for cell, seconds in means]}
            with suppress(OSError):
                write_whole(self._file, json.dumps(stored))

    def _remaining(self, journal: JournalState) -> float:
        """The projected seconds still to run. It is slow, so it is 0 between occasional updates."""
        planned, ended = len(journal.planned), len(journal.outcomes)
        if planned == self._projected_at[0] and ended <= self._projected_at[1] * 1.5:
            return 0
        self._projected_at = (planned, ended)
        # Another commit's times are not used, since this commit may have made the test faster.
        known = self._earlier if self._is_same_code else {}
        if not (known := _means(journal) if ended >= _ENOUGH_TO_PROJECT else known):
            return 0
        waiting = Counter(key[1:3] for key in journal.planned if key not in journal.outcomes)
        # Unmeasured targets count as the fastest one, so that a run that fits is not refused.
        return _total({Cell(*cell): count for cell, count in waiting.items()}, known, min)


def _total(
    samples: Mapping[Cell, int], known: Mapping[Cell, float], guess: Callable[[list[float]], float]
) -> float:
    rest = guess(list(known.values()))
    return sum(count * known.get(cell, rest) for cell, count in samples.items())


def _means(journal: JournalState) -> dict[Cell, float]:
    return {cell: fmean(seconds) for cell, seconds in journal.seconds.items()}
