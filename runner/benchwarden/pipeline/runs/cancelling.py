"""Ending a run from outside, whether or not its driver is still there."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from benchwarden.definitions.project import ExecutorName, Platform
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.cluster.jobs import JobBook
from benchwarden.execution.cluster.scheduler import Scheduler, installed_executor
from benchwarden.execution.worker.posix import kill_leftovers
from benchwarden.pipeline.runs.folder import DamagedRun, RunFolder

_DRIVER_SECONDS = 90
"""A network file system can take a minute to show the request to another machine."""


def cancel_run(folder: RunFolder) -> None:
    """Raises unless the scheduler confirms it."""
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
    try:
        if (scheduler := _scheduler_of(folder)) is None:
            return False
        queue = scheduler.queue()
    except PlatformError:
        return True
    return not queue or any(job.active for n, job in queue.jobs.items() if n in scheduler.in_flight)


def cancel_jobs(folder: RunFolder, within: Path | None = None) -> None:
    """All the run's jobs, or those of the journals `within` one test's folder."""
    scheduler = _scheduler_of(folder, within)
    if scheduler and not scheduler.cancel(scheduler.in_flight):
        raise PlatformError("the scheduler does not answer, so jobs may be left. Try again.")
    for journal in _journals(folder, within):
        with suppress(OSError), closing(JobBook(journal, "scheduler")) as book:
            if book.open or book.losses:
                book.write({"kind": "withdrawn"})


def _scheduler_of(folder: RunFolder, within: Path | None = None) -> Scheduler | None:
    """It follows each job of the run that may be in a queue. None if there is no such job."""
    executor: ExecutorName | None = None
    with suppress(DamagedRun):
        executor = folder.executor
    if executor == "local":
        return None
    books = [JobBook(journal, "scheduler") for journal in _journals(folder, within)]
    jobs = [job for book in books for job in (*book.open.values(), *book.given_up.values())]
    if not jobs:
        return None
    recorded = next((job.cluster.executor for job in jobs if job.cluster), None)
    scheduler = Scheduler(Platform(executor=executor or recorded or installed_executor()))
    for job in jobs:
        # The id of a job that was given up may be another job's by now.
        is_open = any(job.name in book.open for book in books)
        scheduler.follow(job.name, job.id if is_open else None, job.cluster)
    return scheduler


def _journals(folder: RunFolder, within: Path | None) -> Iterator[Path]:
    for test in [within] if within else folder.path.glob("tests/*"):
        for lane in (test, *test.glob("lanes/*")):
            yield from lane.glob("journal")
            yield from lane.glob("source.job/journal")
    for used in () if within else folder.path.glob("uses/builds/*"):
        build = Entry(folder.path.parents[1] / "builds" / used.name)
        if (journal := build.beside("job") / "journal").exists():
            # If it is locked, another run is waiting for it.
            with build.lock(even_if_full=True).if_free() as is_free:
                if is_free:
                    yield journal
