"""One thread that measures running commands, and ends those that overrun their time or memory."""

from __future__ import annotations

import math
import threading
import time

from benchwarden.execution.worker.processes import Ending, ProcessTable
from benchwarden.execution.worker.system import ProcessTree, measure_memory

_SHORTEST_REST, _LONGEST_REST = 0.05, 2
_REST_PER_CHECK = 50
"""The pause between checks is this many times their CPU time, so they cost about 2% at most."""


class Watchdog:
    def __init__(self) -> None:
        self._running: dict[ProcessTree, tuple[float, float]] = {}
        """Each command with its deadline and its limit of memory."""
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def wait(
        self, tree: ProcessTree, seconds: float | None, memory: int | None = None
    ) -> tuple[Ending, bool]:
        """How the command ended, and whether the watchdog ended it."""
        limits = tree.began + (seconds or math.inf), memory or math.inf
        with self._lock:
            self._running[tree] = limits
            if self._closed.is_set():
                self._end(tree)
        ending = tree.wait()
        with self._lock:
            return ending, self._running.pop(tree, None) is None

    def close(self, grace: float = 0) -> None:
        """End all commands, and any that come later."""
        with self._lock:
            self._closed.set()
            for tree in list(self._running):
                if grace:
                    tree.ask_to_end(grace)
                self._end(tree)
        self._thread.join()

    def _end(self, tree: ProcessTree) -> None:
        del self._running[tree]
        tree.kill()

    def _watch(self) -> None:
        table: ProcessTable = {}
        rest = 0.0
        while not self._closed.wait(max(rest, _SHORTEST_REST)):
            began = time.thread_time()
            old = [
                e for e in list(self._running) if time.monotonic() > e.began + _SHORTEST_REST / 2
            ]
            table = measure_memory(old, table)
            rest = min((time.thread_time() - began) * _REST_PER_CHECK, _LONGEST_REST)
            with self._lock:
                for tree, (deadline, memory) in list(self._running.items()):
                    if deadline <= time.monotonic() or tree.memory.held > memory:
                        self._end(tree)
