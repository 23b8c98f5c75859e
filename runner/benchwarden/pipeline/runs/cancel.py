"""Cancels a run from outside, whether or not its driver is still alive."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchwarden.backends import BACKENDS
from benchwarden.definitions.project import Platform
from benchwarden.errors import PlatformError, too_new
from benchwarden.execution.backend import Backend, BackendContext, backend_class, guess_backend
from benchwarden.execution.cache import Cache, Entry
from benchwarden.execution.worker.system import kill_leftovers
from benchwarden.pipeline.runs.folder import DamagedRun, RunFolder

_DRIVER_SECONDS = 90
"""A network file system can take a minute to show the request to another machine."""


def cancel_run(folder: RunFolder) -> None:
    """Raises PlatformError unless the scheduler confirms that the jobs are cancelled."""
    if not folder.is_ours:
        return
    with suppress(OSError):  # a full disk must not keep jobs running
        folder.cancel_request.touch()
    with folder.lock(even_if_full=True).if_free(within=_DRIVER_SECONDS) as is_free:
        if not is_free:
            raise PlatformError("the run's driver does not answer. End it, and try again.")
        kill_leftovers(folder.mark)
        cancel_jobs(folder)
        with suppress(OSError):
            folder.note_cancel()


def may_have_jobs(folder: RunFolder) -> bool:
    with _journals(folder, None) as found:
        journals = found
    try:
        return _backend_of(folder, journals).has_stored_jobs(journals)
    except PlatformError:
        return True


def cancel_jobs(folder: RunFolder, within: Path | None = None) -> None:
    """Cancel all the run's jobs, or those of the journals `within` one test's folder."""
    with _journals(folder, within) as journals:
        _backend_of(folder, journals).cancel_stored_jobs(journals)


def _backend_of(folder: RunFolder, journals: list[Path]) -> Backend:
    name = None
    with suppress(DamagedRun):
        name = folder.executor
    name = name or guess_backend(journals)
    if name not in BACKENDS:
        raise PlatformError(str(too_new(folder.file)))
    cache = Cache(folder.path.parents[1], folder.path)
    return backend_class(name)(BackendContext(Platform(executor=name), cache, folder.mark))


@contextmanager
def _journals(folder: RunFolder, within: Path | None) -> Iterator[list[Path]]:
    """The run's journals, with those of cache entries that no other run is waiting for."""
    journals: list[Path] = []
    for test in [within] if within else folder.path.glob("tests/*"):
        for each in (test, *test.glob("lanes/*")):
            journals += [*each.glob("journal"), *each.glob("source.job/journal")]
    builds = [] if within else list(folder.path.glob("uses/*/*"))
    with ExitStack() as locks:
        for used in builds:
            build = Entry(folder.path.parents[1] / used.parent.name / used.name)
            journal = build.beside("job") / "journal"
            if journal.exists() and locks.enter_context(build.lock(even_if_full=True).if_free()):
                journals.append(journal)
        yield journals
