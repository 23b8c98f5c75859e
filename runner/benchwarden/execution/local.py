"""Running samples on this machine."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.disk import remove, scratch_folder
from benchwarden.execution.worker.journal import JournalWriter
from benchwarden.execution.worker.posix import RUN_MARK, physical_memory
from benchwarden.execution.worker.sample import Worker, file_outcome
from benchwarden.execution.worker.source_watch import SourceWatch
from benchwarden.execution.worker.tasks import Task, TaskSettings
from benchwarden.execution.worker.watchdog import Watchdog
from benchwarden.words import counted


class LocalPool:
    """As many workers as fit into `cpus`, the machine's memory and its GPUs."""

    outlives_driver = False

    def __init__(self, journal: Path, cpus: int, run_mark: str):
        self._run_mark = run_mark
        self._journal = journal
        self._cpus = cpus
        self._busy = 0
        self._ended: list[Exception | None] = []
        # Released when a worker ends. A signal can leave the lock inside a future or an event held,
        # and a SimpleQueue waits for ever if its timeout passes at the wrong moment.
        self._no_news = threading.Lock()
        self._taking = threading.Lock()
        self._cancelled = False
        self._open = ExitStack()

    def submit(self, tasks: Iterable[Task], settings: TaskSettings) -> None:
        self.cancel()
        shares = _shares(settings, self._cpus)
        env = settings.variables.resolve() | {RUN_MARK: self._run_mark}
        scratch = scratch_folder(env.get("TMPDIR"))
        self._open.callback(remove, scratch)
        journal = self._open.enter_context(closing(JournalWriter(self._journal, "worker")))
        watch = SourceWatch(settings.repository, journal)
        self._open.callback(watch.check, is_last=True)
        threads = self._open.enter_context(ExitStack())
        watchdog = self._open.enter_context(closing(Watchdog()))
        self._cancelled, self._busy, self._ended = False, len(shares), []
        queue = iter(tasks)
        for n, share in enumerate(shares):
            worker = Worker(scratch / str(n), settings, env | share, watchdog)
            threads.callback(worker.close)
            thread = threading.Thread(target=self._serve, args=(worker, queue, journal, watch))
            thread.start()
            threads.callback(thread.join)

    def poll(self, wait: float) -> bool:
        if self._busy:
            self._no_news.acquire(timeout=wait)
        while self._busy and self._ended:
            self._busy -= 1
            if error := self._ended.pop(0):
                raise error
        return bool(self._busy)

    def cancel(self) -> None:
        self._cancelled, self._busy = True, 0
        self._open.close()

    def _serve(
        self, worker: Worker, queue: Iterator[Task], journal: JournalWriter, watch: SourceWatch
    ) -> None:
        try:
            self._work(worker, queue, journal, watch)
            self._ended.append(None)
        except Exception as error:
            self._ended.append(error)
        with suppress(RuntimeError):
            self._no_news.release()

    def _work(
        self, worker: Worker, queue: Iterator[Task], journal: JournalWriter, watch: SourceWatch
    ) -> None:
        while not self._cancelled:
            with self._taking:
                task = next(queue, None)
            if task is None:
                return
            record = worker.run(task)
            if not self._cancelled:
                watch.check()
                file_outcome(task, record, journal)


def _shares(settings: TaskSettings, cpus: int) -> list[dict[str, str]]:
    """Each worker's own variables: no two get the same GPU."""
    count = cpus // (settings.cpus * settings.ranks)
    if settings.memory:
        count = min(count, physical_memory() // settings.memory)
    count = max(1, count)
    if not (each := settings.gpus):
        return [{}] * count
    gpus = _gpus()
    if len(gpus) < each:
        raise PlatformError(
            f"a sample needs {counted(each, 'GPU')} and this machine shows {len(gpus)}. "
            "Run it where there are enough, or list them in CUDA_VISIBLE_DEVICES."
        )
    groups = (gpus[n * each : (n + 1) * each] for n in range(min(count, len(gpus) // each)))
    return [{"CUDA_VISIBLE_DEVICES": ",".join(group)} for group in groups]


def _gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        return [] if answer.returncode else answer.stdout.split()
    return [gpu for gpu in map(str.strip, (visible or "").split(",")) if gpu not in ("", "-1")]
