"""The driver's side: a measure that is loaded and called in the separate process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from benchwarden.errors import UserError
from benchwarden.execution.custom_measure.server import MeasureServer
from benchwarden.execution.server_process import ProcessEnded, ServerProcess
from benchwarden.execution.worker.variables import Variables
from benchwarden.science.frame import Frame, Undefined
from benchwarden.science.measures.custom_measure import MeasureCrashed, MeasureOutcome
from benchwarden.science.measures.options import OptionError

_ERRORS = {"undefined": Undefined, "crashed": MeasureCrashed}
_NUMBERS = count()


class Failure(BaseModel):
    kind: Literal["undefined", "crashed", "refused", "column"]
    message: str
    key: str | None
    """The metric's key or the column that it is about."""


class Reply(BaseModel):
    column: str | None = None
    """The process asks for this column of each frame."""
    outcomes: list[FiniteFloat | Failure] = []


class MeasureProcess(ServerProcess[Reply]):
    def __init__(self, variables: Variables):
        super().__init__(variables, MeasureServer, Reply, "measure")


class RemoteMeasure:
    def __init__(
        self, start: Callable[[], MeasureProcess], folder: Path, spec: str, keys: Mapping[str, Any]
    ):
        """`start` returns a live process with the test's variables."""
        self._start, self._spec = start, spec
        self._number = next(_NUMBERS)
        self._loading = ("load", self._number, spec, folder, keys)
        self._process: MeasureProcess | None = None
        self._ended: str | None = None

    def load(self) -> MeasureProcess:
        """Import the function and check its keys, unless a live process has done so."""
        if self._ended:
            raise UserError(self._ended)
        if not (self._process and self._process.is_alive):
            process = self._start()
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
