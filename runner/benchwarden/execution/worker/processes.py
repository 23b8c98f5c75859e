"""What all operating systems have in common about processes. `system.py` has the rest."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ProcessTable = dict[int, tuple[int, int]]
"""Each process with its parent and its group."""

RUN_MARK = "BENCHWARDEN_RUN"
"""Marks all that a run or a job starts on one machine, so that none of it outlives them."""

SHELL_EXIT_CODES = {
    126: "not executable",
    127: "command not found",
    141: "SIGPIPE: a command such as `head` closed the pipe too early. Use `sed -n 1,9p` instead",
}
_INTERRUPTS = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")


class HungUp(KeyboardInterrupt):
    """The terminal was closed, which does not cancel the run."""


class Ending(NamedTuple):
    status: int
    """The exit code, or the negative number of the signal that ended it."""
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The most in one process, or in all of them together if that is more."""
    held_bytes: int
    """The part of the peak that counts against a limit, which leaves out mapped files."""


def stat_fields(pid: int) -> list[bytes]:
    """A process's state, parent, group and so on. Raises OSError except on Linux."""
    # Its name comes before them, and may hold spaces and brackets.
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def usable_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextlib.contextmanager
def interrupts_as_one() -> Iterator[None]:
    """The signals that ask us to end raise KeyboardInterrupt, once: clean-up is not cut short."""
    numbers = [each for each in signal.Signals if each.name in _INTERRUPTS]
    hang_up = next((each for each in numbers if each.name == "SIGHUP"), None)
    if hang_up and signal.getsignal(hang_up) == signal.SIG_IGN:  # as under nohup
        numbers.remove(hang_up)

    def interrupt(received: int, _: object) -> None:
        ignore_interrupts()
        raise HungUp if received == hang_up else KeyboardInterrupt

    def listen_again(dropped: sys.UnraisableHookArgs) -> None:
        """Python drops an interrupt that comes inside a finaliser, so the next one must count."""
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            for number in numbers:
                signal.signal(number, interrupt)
        else:
            earlier_hook(dropped)

    before = {number: signal.signal(number, interrupt) for number in numbers}
    earlier_hook, sys.unraisablehook = sys.unraisablehook, listen_again
    try:
        yield
    finally:
        sys.unraisablehook = earlier_hook
        for number, handler in before.items():
            signal.signal(number, handler)


def ignore_interrupts() -> None:
    """Ignore them for the rest of the `interrupts_as_one` block."""
    for number in signal.Signals:
        if number.name in _INTERRUPTS:
            signal.signal(number, signal.SIG_IGN)
