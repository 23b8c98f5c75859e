"""This machine's CPUs, memory and GPUs, which all tests of a run share."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.system import physical_memory
from benchwarden.execution.worker.tasks import TaskSettings
from benchwarden.words import counted

LocalJob = Callable[[dict[str, str]], None]
"""Runs in a thread. It is given the variables that name its GPUs."""

_CLOSELY_WATCHED = 50
"""The driver hears at once of a queue's first jobs, so it can stop a command that always fails."""


class Capacity(NamedTuple):
    cpus: int
    memory: int
    gpus: int

    def minus(self, other: "Capacity") -> "Capacity":
        return Capacity(self.cpus - other.cpus, self.memory - other.memory, self.gpus - other.gpus)

    def plus(self, other: "Capacity") -> "Capacity":
        return Capacity(self.cpus + other.cpus, self.memory + other.memory, self.gpus + other.gpus)

    def fits(self, free: "Capacity") -> bool:
        """A resource that it does not need may be overbooked."""
        has_memory = self.memory <= max(free.memory, 0)
        return self.cpus <= max(free.cpus, 0) and has_memory and self.gpus <= max(free.gpus, 0)


@dataclass(eq=False)
class JobQueue:
    """Jobs that each need the same."""

    jobs: Iterator[LocalJob]
    needs: Capacity
    priority: int
    """The lowest goes first. Queues of equal priority take turns."""
    upcoming: LocalJob | None = None
    started: int = 0
    running: int = 0
    error: Exception | None = None


class LocalPool:
    """Its threads allocate for themselves, so that Ctrl-C in the main one cannot upset a count."""

    def __init__(self, cpus: int):
        # Otherwise a worker waits 5 ms after each system call while the driver parses or plots.
        sys.setswitchinterval(1e-4)
        self._cpus, self._memory = cpus, physical_memory()
        # The GPUs are added when a test first asks for one, since listing them is slow.
        self._free = Capacity(self._cpus, self._memory, 0)
        self._free_gpus: list[str] = []
        self._waiting: list[JobQueue] = []
        self._lock = threading.Lock()
        # A signal can leave the lock inside an Event held, so a plain lock signals the news.
        self._no_news = threading.Lock()

    def needs_of(self, settings: TaskSettings) -> Capacity:
        if settings.gpus and settings.gpus > self._gpu_count:
            raise PlatformError(
                f"a sample needs {counted(settings.gpus, 'GPU')} and this machine shows "
                f"{self._gpu_count}. Run it where there are enough, or list them in "
                "CUDA_VISIBLE_DEVICES."
            )
        cpus, memory = settings.cpus * settings.ranks, settings.memory or 0
        if cpus > self._cpus or memory > self._memory:
            return Capacity(self._cpus, self._memory, settings.gpus)
        return Capacity(cpus, memory, settings.gpus)

    def add(self, queue: JobQueue) -> None:
        with self._lock:
            self._waiting.append(queue)
            self._advance(queue)
        self._start_thread()

    def withdraw(self, queue: JobQueue) -> None:
        """Start no more of its jobs."""
        with self._lock:
            self._drop(queue)

    def join(self, queue: JobQueue) -> None:
        """Wait for the jobs of a withdrawn queue, and pass on what was reserved for it."""
        while queue.running:
            time.sleep(0.005)
        if self._waiting:
            self._start_thread()

    def is_active(self, queue: JobQueue) -> bool:
        """Whether it has jobs waiting or running. Raises what one of them raised."""
        with self._lock:
            if queue.error:
                raise queue.error
            return bool(queue.upcoming or queue.running)

    def has_idle_cpus(self) -> bool:
        """Whether there are CPUs for which no waiting job has a use."""
        with self._lock:
            queue, left = self._next_in_turn()
        return queue is None and left.cpus > 0

    def wait(self, seconds: float) -> None:
        self._no_news.acquire(timeout=seconds)

    @cached_property
    def _gpu_count(self) -> int:
        gpus = _visible_gpus()
        with self._lock:
            self._free_gpus = gpus
            self._free = self._free._replace(gpus=len(gpus))
            return len(gpus)

    def _start_thread(self) -> None:
        threading.Thread(target=self._serve).start()

    def _serve(self) -> None:
        while True:
            with self._lock:
                queue, _ = self._next_in_turn()
                if queue is None or (job := queue.upcoming) is None:
                    return
                gpus = self._allocate(queue)
                has_more_room = self._free.cpus and self._next_in_turn()[0]
            try:
                if has_more_room:
                    self._start_thread()
                job({"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {})
            except Exception as error:
                with self._lock:
                    self._drop(queue, error)
            with self._lock:
                self._release(queue, gpus)

    def _next_in_turn(self) -> tuple[JobQueue | None, Capacity]:
        """The first queue whose job fits, and what the queues before it leave."""
        left = self._free
        for queue in sorted(self._waiting, key=lambda each: (each.priority, each.started)):
            if queue.needs.fits(left):
                return queue, left
            # Its needs are reserved, or small jobs could keep a large one waiting for ever.
            left = left.minus(queue.needs)
        return None, left

    def _allocate(self, queue: JobQueue) -> list[str]:
        self._free = self._free.minus(queue.needs)
        queue.started += 1
        queue.running += 1
        self._advance(queue)
        return [self._free_gpus.pop(0) for _ in range(queue.needs.gpus)]

    def _release(self, queue: JobQueue, gpus: list[str]) -> None:
        self._free = self._free.plus(queue.needs)
        self._free_gpus += gpus
        queue.running -= 1
        if queue.upcoming is None or queue.started - queue.running <= _CLOSELY_WATCHED:
            self._announce()

    def _advance(self, queue: JobQueue) -> None:
        try:
            queue.upcoming = next(queue.jobs)
        except StopIteration:
            self._drop(queue)
        except Exception as error:
            self._drop(queue, error)

    def _drop(self, queue: JobQueue, error: Exception | None = None) -> None:
        queue.upcoming, queue.error = None, queue.error or error
        with suppress(ValueError):
            self._waiting.remove(queue)
        self._announce()

    def _announce(self) -> None:
        with suppress(RuntimeError):
            self._no_news.release()


def _visible_gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        return [] if answer.returncode else answer.stdout.split()
    return [gpu for gpu in map(str.strip, (visible or "").split(",")) if gpu not in ("", "-1")]
