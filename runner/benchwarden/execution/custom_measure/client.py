"""The driver's side: a measure that is loaded and called in the separate process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from itertools import count
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from benchwarden.errors import UserError
from benchwarden.execution.custom_measure.process import Failure, MeasureProcess, ProcessEnded
from benchwarden.execution.worker.variables import Variables
from benchwarden.science.frame import Frame, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed, MeasureOutcome
from benchwarden.science.measures.options import OptionError

_ERRORS = {"undefined": Undefined, "crashed": MeasureCrashed}
_NUMBERS = count()


class MeasureProcesses:
    """All tests with the same variables share one process, which starts when it is first needed.

    Other variables need another process, since an imported module keeps what it has read.
    """

    def __init__(self) -> None:
        self._started: dict[str, MeasureProcess] = {}

    def for_variables(self, variables: Variables) -> MeasureProcess:
        key = repr(astuple(variables))
        if key in self._started and not self._started[key].is_alive:
            self._started.pop(key).close()
        if key not in self._started:
            self._started[key] = MeasureProcess(variables)
        return self._started[key]

    def close(self) -> None:
        while self._started:
            self._started.popitem()[1].close()


class RemoteMeasure:
    def __init__(
        self,
        processes: MeasureProcesses,
        variables: Variables,
        folder: Path,
        spec: str,
        options: Mapping[str, object],
    ):
        self._processes, self._variables, self._spec = processes, variables, spec
        self._number = next(_NUMBERS)
        self._loading = ("load", self._number, spec, folder, options)
        self._process: MeasureProcess | None = None
        self._ended: str | None = None

    def load(self) -> MeasureProcess:
        """Import the function and check its keys, unless a live process has done so."""
        if self._ended:
            raise UserError(self._ended)
        if not (self._process and self._process.is_alive):
            process = self._processes.for_variables(self._variables)
            with self._talking_to(process):
                outcomes = process.ask(self._loading).outcomes
            if outcomes and isinstance(failure := outcomes[0], Failure):
                raise OptionError(process.shown(failure.message), failure.key)
            self._process = process
        return self._process

    def __call__(self, frames: Sequence[Frame]) -> list[MeasureOutcome]:
        process = self.load()
        errors: dict[tuple[str | None, int], Exception] = {}

        def read(name: str, at: int) -> NDArray[Any] | str:
            try:
                return frames[at].values(name)
            except (UserError, Undefined) as error:
                if not process.is_alive:  # the column is another measure, which ended it
                    raise
                errors[name, at] = error
                return str(error)

        def outcome(at: int, failure: Failure) -> Exception:
            kind = _ERRORS.get(failure.kind, UserError)
            return errors.get((failure.key, at)) or kind(process.shown(failure.message))

        with self._talking_to(process):
            reply = process.ask(("call", self._number, frames[0].names(), len(frames)))
            while (name := reply.column) is not None:
                reply = process.ask(("column", *(read(name, at) for at in range(len(frames)))))
            if len(reply.outcomes) != len(frames):
                raise process.out_of_step()
        found = enumerate(reply.outcomes)
        return [outcome(at, each) if isinstance(each, Failure) else each for at, each in found]

    @contextmanager
    def _talking_to(self, process: MeasureProcess) -> Iterator[None]:
        """A measure that ended its process fails from then on, so no verdict can rest on it."""
        try:
            yield
        except ProcessEnded as ending:
            self._ended = f"the process that ran {self._spec} ended early: {ending}"
            raise UserError(self._ended) from None
        except BaseException as error:
            self._ended = f"{self._spec} was interrupted. {error}".strip()
            process.close(at_once=True)
            raise
