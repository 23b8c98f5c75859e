"""One thread that ends overdue commands, so that nothing has to poll."""

from __future__ import annotations

import math
import threading
import time

from benchwarden.execution.worker.posix import Ending, ProcessTree


class Watchdog:
    def __init__(self) -> None:
        self._deadlines: dict[ProcessTree, float] = {}
        self._next_deadline = math.inf
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def wait(self, tree: ProcessTree, limit: float | None) -> tuple[Ending, bool]:
        """How the command ended, and whether the watchdog ended it."""
        deadline = time.monotonic() + (limit or math.inf)
        with self._changed:
            self._deadlines[tree] = deadline
            if self._closed:
                self._end(tree)
            elif deadline < self._next_deadline:
                self._changed.notify()
        ending = tree.wait()
        with self._changed:
            return ending, self._deadlines.pop(tree, None) is None

    def close(self, grace: float = 0) -> None:
        """End all commands, and any that come later."""
        with self._changed:
            self._closed = True
            for tree in list(self._deadlines):
                if grace:
                    tree.ask_to_end(grace)
                self._end(tree)
            self._changed.notify()
        self._thread.join()

    def _end(self, tree: ProcessTree) -> None:
        del self._deadlines[tree]
        tree.kill()

    def _watch(self) -> None:
        with self._changed:
            while not self._closed:
                for tree, deadline in list(self._deadlines.items()):
                    if deadline <= time.monotonic():
                        self._end(tree)
                self._next_deadline = min(self._deadlines.values(), default=math.inf)
                self._changed.wait(min(self._next_deadline - time.monotonic(), 3600))
