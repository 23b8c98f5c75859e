"""Running the samples of all tests in one pool on this machine."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import cast

from benchwarden.execution.backend import Backend, BackendContext, Submission
from benchwarden.execution.local.pool import JobQueue, LocalJob, LocalPool
from benchwarden.execution.worker.journal import JournalWriter
from benchwarden.execution.worker.session import WorkerSession
from benchwarden.execution.worker.tasks import Task, TaskSettings, in_turns
from benchwarden.execution.worker.watchdog import Watchdog


class LocalBackend(Backend):
    outlives_driver = False
    needs_snapshot = False
    uses_this_machine = True

    def __init__(self, context: BackendContext):
        self.context = context
        self.pool = LocalPool(context.cpus)
        self.batches: set[_LocalBatch] = set()
        """Those that were submitted and have not been closed."""
        self._priorities: dict[str, int] = {}
        self._build_is_waiting = False

    def executor(self, journal: Path, test: str) -> "LocalExecutor":
        """Earlier tests go first, and the journals of one test take turns."""
        priority = self._priorities.setdefault(test, len(self._priorities))
        return LocalExecutor(self, journal, priority)

    def submit_together(self, submissions: Sequence[Submission]) -> None:
        batch = _LocalBatch(self)
        executors = [cast(LocalExecutor, each.executor) for each in submissions]
        parts = [
            (executor.join(batch, each.settings), each.tasks)
            for executor, each in zip(executors, submissions, strict=True)
        ]

        def run(turn: list[tuple[WorkerSession, Task]], variables: dict[str, str]) -> None:
            for session, task in turn:
                batch.run(session, task, variables)

        jobs = (partial(run, turn) for turn in in_turns(parts))
        batch.start(jobs, submissions[0].settings, executors[0].priority)

    def cancel(self, in_a_hurry: bool = False) -> None:
        for batch in self.batches:
            batch.stop()

    @property
    def poll_interval(self) -> float:
        return 0.25

    def wait(self, seconds: float) -> None:
        self.pool.wait(seconds)

    def room_for_tests(self, open_tests: int) -> int:
        """One at a time, and only for idle CPUs, since an open test holds its plan in memory."""
        build_is_waiting, self._build_is_waiting = self._build_is_waiting, False
        if build_is_waiting or open_tests >= self.context.cpus:
            return 0
        return 1 if self.pool.has_idle_cpus() else 0

    def is_ready_to_build(self) -> bool:
        self._build_is_waiting = bool(self.batches)
        return not self.batches


class LocalExecutor:
    def __init__(self, backend: LocalBackend, journal: Path, priority: int):
        self.priority = priority
        self._backend = backend
        self._journal = journal
        self._batch: _LocalBatch | None = None

    def submit(self, tasks: Iterable[Task], settings: TaskSettings) -> None:
        batch = _LocalBatch(self._backend)
        session, rest = self.join(batch, settings), iter(tasks)
        # Making many in a row is three times as fast, since each sample clears the CPU's caches.
        tasks = chain.from_iterable(iter(lambda: list(islice(rest, 100)), []))
        batch.start((partial(batch.run, session, task) for task in tasks), settings, self.priority)

    def join(self, batch: "_LocalBatch", settings: TaskSettings) -> WorkerSession:
        self.cancel()
        self._batch = batch
        return batch.open_session(self._journal, settings)

    def poll(self) -> bool:
        return self._batch is not None and self._batch.is_active()

    def cancel(self) -> None:
        batch, self._batch = self._batch, None
        if batch:
            batch.close()


class _LocalBatch:
    """The jobs of one submission, with all that must be closed after them."""

    def __init__(self, backend: LocalBackend):
        self._backend = backend
        self._pool = backend.pool
        self._watchdog = Watchdog()
        self._resources = ExitStack()
        self._queue: JobQueue | None = None
        self._is_stopped = False

    def open_session(self, folder: Path, settings: TaskSettings) -> WorkerSession:
        journal = self._resources.enter_context(closing(JournalWriter(folder, "worker")))
        session = WorkerSession(journal, settings, self._backend.context.run_mark, self._watchdog)
        return self._resources.enter_context(closing(session))

    def start(self, jobs: Iterator[LocalJob], settings: TaskSettings, priority: int) -> None:
        self._queue = JobQueue(jobs, self._pool.needs_of(settings), priority)
        self._resources.callback(self._pool.join, self._queue)
        self._backend.batches.add(self)
        self._pool.add(self._queue)

    def run(self, session: WorkerSession, task: Task, variables: dict[str, str]) -> None:
        if not self._is_stopped:
            record = session.run(task, variables)
            if not self._is_stopped:
                session.store(task, record)

    def is_active(self) -> bool:
        return self._queue is not None and self._pool.is_active(self._queue)

    def stop(self) -> None:
        self._is_stopped = True
        if self._queue:
            self._pool.withdraw(self._queue)
        self._watchdog.close()

    def close(self) -> None:
        with self._resources:
            self.stop()
            self._backend.batches.discard(self)
