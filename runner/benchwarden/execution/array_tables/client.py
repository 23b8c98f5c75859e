"""The driver's side. It never opens these formats, since a file can crash their C libraries."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from benchwarden.arrays.read import array_format
from benchwarden.execution.array_tables.server import TablePiece, TableServer
from benchwarden.execution.server_process import ProcessEnded, ServerProcess
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.variables import Variables, thread_counts
from benchwarden.tables.builder import JOINER, TableError, storable
from benchwarden.tables.formats.array_columns import table_in
from benchwarden.tables.formats.sections import table_from
from benchwarden.tables.options import ReadOptions
from benchwarden.tables.table import Table

_MOST_SECONDS = 600
"""By the clock and for one piece of a table, for a reader that is stuck without using the CPU."""


class RemoteArrays:
    """One process reads all of a run's files. It starts with the first, and again after a crash."""

    def __init__(self, sandbox: Sandbox | None):
        self._sandbox = sandbox and replace(sandbox, network=False)
        self._process: ServerProcess[TablePiece] | None = None
        self._folder: str | None = None
        self._cleanup = ExitStack()

    def __call__(
        self,
        data: bytes,
        source: str,
        options: ReadOptions,
        secrets: Callable[[], Secrets] = lambda: Secrets({}),
    ) -> Table | None:
        """None if the data is in no format of arrays. No worker could mask what is compressed."""
        if not self._folder:
            self._folder = self._cleanup.enter_context(TemporaryDirectory(prefix="benchwarden-"))
        with NamedTemporaryFile(dir=self._folder) as temporary:
            (file := Path(temporary.name)).write_bytes(data)
            if (form := array_format(file)) in (None, "npy", "npz"):
                return table_in(file, source, options) if form else None
            request, masks = (file, source, options), secrets()
            # An earlier file may have harmed the process, so only a new one's crash counts.
            if self._process:
                with suppress(ProcessEnded):
                    return self._read(self._process, request, masks)
            self._process = self._start(self._folder)
            try:
                return self._read(self._process, request, masks)
            except ProcessEnded as ending:
                problem = f"the {form} file may be damaged, since its reader ended early: {ending}"
                raise TableError(problem, source) from None

    def close(self) -> None:
        with self._cleanup:
            self._folder = None
            self._stop()

    def _start(self, folder: str) -> ServerProcess[TablePiece]:
        variables = Variables.allowed(thread_counts(1), None, trusted=False)
        if self._sandbox:
            variables = variables.in_sandbox(self._sandbox.allowing([folder]), ())
        return ServerProcess(variables, TableServer, TablePiece, "reader")

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close(at_once=True)

    def _read(
        self,
        process: ServerProcess[TablePiece],
        request: tuple[Path, str, ReadOptions],
        secrets: Secrets,
    ) -> Table:
        _, source, _ = request

        def rows() -> Iterator[tuple[int, list[str]]]:
            while piece := process.ask(None, _MOST_SECONDS).rows:
                yield from ((line, secrets.mask(cells).split(JOINER)) for line, cells in piece)

        try:
            first = process.ask(request, _MOST_SECONDS)
            if first.problem is None:
                table = table_from(tuple(map(storable, first.names)), rows(), source)
                table.units = first.units
                return table
        except BaseException:
            self._stop()
            raise
        raise TableError(process.shown(secrets.mask(first.problem)), source)
