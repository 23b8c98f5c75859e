"""Loads tests' custom measures, with the variables that their samples get."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache, partial
from pathlib import Path
from typing import Self

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric, metric_error
from benchwarden.definitions.project import Project
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.custom_measure.client import MeasureProcess, RemoteMeasure
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.execution.worker.variables import Variables, thread_counts
from benchwarden.pipeline.runs.settings import sample_variables
from benchwarden.science.frame import Frame
from benchwarden.science.measures.custom_measure import Evaluate, MeasureOutcome
from benchwarden.science.measures.measure import Measure, bind_file
from benchwarden.science.measures.options import OptionError
from benchwarden.words import counted, duration

_FIRST_LINE, _LONGEST_SILENCE = 5, 60
"""Seconds of measuring."""


class CallProgress:
    """Says how far a slow measure is, since a comparison calls it thousands of times.

    It adds up the time of many short calls, also outside a comparison, and speaks between them.
    A `heartbeat` is for one long block of work that cannot be counted.
    """

    def __init__(
        self, doing: str, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ):
        self._doing, self._say, self._clock = doing, say, clock
        self._calls, self._seconds, self._next_line = 0, 0.0, float(_FIRST_LINE)

    def evaluate(self, evaluate: Evaluate, frames: Sequence[Frame]) -> list[MeasureOutcome]:
        """A batch that would take long is split, so that there is no long silence."""
        outcomes: list[MeasureOutcome] = []
        while rest := frames[len(outcomes) :]:
            pace = self._seconds / max(self._calls, 1)
            some = rest[: max(1, int(_FIRST_LINE / pace))] if pace else rest
            began = self._clock()
            outcomes += evaluate(some)
            self._count(len(some), self._clock() - began)
        return outcomes

    def _count(self, calls: int, seconds: float) -> None:
        self._calls += calls
        self._seconds += seconds
        if self._seconds >= self._next_line:
            self._say(
                f"{self._doing}, {counted(self._calls, 'call')} in {duration(self._seconds)} so far"
            )
            self._next_line = self._seconds + min(
                max(_FIRST_LINE, self._seconds / 2), _LONGEST_SILENCE
            )


class CustomMeasures:
    """The measures that it loads can be called until its `with` block ends."""

    def __init__(
        self,
        platform: str | None = None,
        trusted: bool = True,
        sandbox: Sandbox | None = None,
        say: Callable[[str], None] = lambda _: None,
    ):
        self._say = say
        self._platform, self._trusted, self._sandbox = platform, trusted, sandbox
        self._processes = dict[str, MeasureProcess]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._processes:
            self._processes.popitem()[1].close()

    def load(self, test: Definition, project: Project, code: Sequence[Path] = ()) -> Definition:
        """Raises UserError if a file cannot be imported, or a function does not take its keys.

        `code` is what a sandbox shows besides the test.
        """
        metrics = {n: self._loaded(each, test, project, code) for n, each in test.metrics.items()}
        return replace(test, metrics=metrics)

    def _process(self, variables: Variables) -> MeasureProcess:
        """Only tests with the same variables share one, since a module keeps what it has read."""
        key = repr(astuple(variables))
        if key in self._processes and not self._processes[key].is_alive:
            self._processes.pop(key).close()
        if key not in self._processes:
            self._processes[key] = MeasureProcess(variables)
        return self._processes[key]

    def _loaded(
        self, metric: Metric, test: Definition, project: Project, code: Sequence[Path]
    ) -> Metric:
        if metric.measure is None or metric.custom_keys is None:
            return metric
        variables = sample_variables(test, project, self._platform, self._trusted, self._sandbox)
        variables = variables.allowing([*code, test.folder])
        variables = replace(variables, own=thread_counts(test.keys.resources.cpus) | variables.own)
        start, declared = partial(self._process, variables), metric.custom_keys

        calls = CallProgress(f"{test.name}: measuring {metric.name}", self._say)

        @cache
        def loaded(measure: Measure) -> Measure:
            keys = declared | {k: to for k, to in measure.options.items() if k in metric.parameters}
            remote = RemoteMeasure(start, test.folder, measure.name, keys)
            _load(remote, test, metric)
            return bind_file(measure.name, keys, partial(calls.evaluate, remote))

        measures = {cell: loaded(each) for cell, each in metric.measures.items()}
        return replace(metric, measure=loaded(metric.measure), measures=measures)


def _load(remote: RemoteMeasure, test: Definition, metric: Metric) -> None:
    try:
        # A setup that fails here fails again when the test is prepared, and gives it a result.
        with suppress(PlatformError):
            remote.load()
    except UserError as error:
        key = error.key if isinstance(error, OptionError) else None
        raise metric_error(test.file, metric.name, error.problem, key or "measure") from None
