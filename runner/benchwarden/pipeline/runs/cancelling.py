"""Ending a run from outside, whether or not its driver is still there."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout

from benchwarden.definitions.project import Platform
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.cluster.jobs import JobBook
from benchwarden.execution.cluster.scheduler import Scheduler
from benchwarden.execution.posix import kill_leftovers
from benchwarden.pipeline.runs.folder import RunFolder

_DRIVER_SECONDS = 90
"""A network file system can take a minute to show the request to another machine."""


def cancel_run(folder: RunFolder) -> None:
    """Raises unless the scheduler confirms it."""
    with suppress(OSError):  # a full disk must not keep jobs running
        folder.cancel_request.touch()
    try:
        lock = folder.lock().acquire(timeout=_DRIVER_SECONDS)
    except Timeout:
        raise PlatformError("the run's driver does not answer. End it, and try again.") from None
    with lock:
        kill_leftovers(folder.mark)
        _cancel_jobs(folder)
        with suppress(OSError):
            folder.note_cancel()


def active_jobs(folder: RunFolder, scheduler: Scheduler) -> list[str] | None:
    """The names of the run's jobs that are in the queue; None if that is unknown."""
    if not (names := _possible_jobs(folder)):
        return []
    queue = scheduler.queue()
    return queue and [name for name, job in queue.jobs.items() if name in names and job.active]


def scheduler_of(folder: RunFolder) -> Scheduler | None:
    executor = folder.executor or "local"
    return None if executor == "local" else Scheduler(Platform(executor=executor))


def _cancel_jobs(folder: RunFolder) -> None:
    if (scheduler := scheduler_of(folder)) is None:
        return
    scheduler.in_flight = _possible_jobs(folder)
    if not scheduler.cancel(scheduler.in_flight):
        raise PlatformError("the scheduler does not answer, so jobs may be left. Try again.")
    for journal in _journals(folder):
        with suppress(OSError), closing(JobBook(journal, "scheduler")) as book:
            book.write({"kind": "withdrawn"})


def _possible_jobs(folder: RunFolder) -> dict[str, str | None]:
    """By name, with their ids where known."""
    jobs: dict[str, str | None] = {}
    for book in (JobBook(journal, "scheduler") for journal in _journals(folder)):
        jobs |= dict.fromkeys(book.given_up) | {job.name: job.id for job in book.open.values()}
    return jobs


def _journals(folder: RunFolder) -> Iterator[Path]:
    for lane in ("tests/*", "tests/*/lanes/*"):
        yield from folder.path.glob(f"{lane}/journal")
        yield from folder.path.glob(f"{lane}/source.job/journal")
    for used in folder.path.glob("uses/builds/*"):
        build = Entry(folder.path.parents[1] / "builds" / used.name)
        # Locked, it is being waited for by another run.
        with suppress(Timeout), build.lock().acquire(timeout=0):
            yield from build.beside("job").glob("journal")
