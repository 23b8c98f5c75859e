"""Processes, signals and the machine's resources, by calls that only Linux and macOS have."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

MARK = "BENCHWARDEN_PROCESS"
"""A command's descendants inherit this, so that those that leave its session can be found."""

RUN_MARK = "BENCHWARDEN_RUN"
"""Marks all that a run or a job starts on one machine, so that none of it outlives them."""

_SECONDS_TO_DIE = 5
_EXIT_CODES = {
    126: "not executable",
    127: "command not found",
    141: "SIGPIPE: a command such as `head` closed the pipe too early. Use `sed -n 1,9p` instead",
}


class HungUp(KeyboardInterrupt):
    """The terminal was closed, which does not cancel the run."""


class Ending(NamedTuple):
    status: int
    """The exit code, or the negative number of the signal that ended it."""
    cpu_seconds: float
    peak_bytes: int


class ProcessTree:
    """A command in a session of its own, with all that it starts."""

    def __init__(
        self,
        arguments: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str],
        stdout: IO[bytes],
        stderr: IO[bytes],
    ):
        self._mark = os.urandom(8).hex()
        self._process = subprocess.Popen(
            arguments,
            cwd=cwd,
            env={**env, MARK: self._mark},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )

    def wait(self) -> Ending:
        """Block until the command ends, then end what it left running in the background."""
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        _send(os.killpg, self._process.pid, signal.SIGKILL)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Ending(self._process.returncode, usage.ru_utime + usage.ru_stime, peak)

    def ask_to_end(self, seconds: float) -> None:
        """Give the command time to write its checkpoint."""
        # Slurm has signalled all processes itself, and a second signal would cut the writing short.
        if "SLURM_JOB_ID" not in os.environ:
            _send(os.killpg, self._process.pid, signal.SIGTERM)
        deadline = time.monotonic() + seconds
        while any(map(_is_running, self._members())) and time.monotonic() < deadline:
            time.sleep(0.2)

    def kill(self) -> None:
        # All are stopped first, so that none can start another or hand its children to init.
        _send(os.killpg, self._process.pid, signal.SIGSTOP)
        stopped: set[int] = set()
        while found := self._members() - stopped:
            for pid in found:
                _send(os.kill, pid, signal.SIGSTOP)
            stopped |= found
        for pid in stopped:
            _send(os.kill, pid, signal.SIGKILL)
        _send(os.killpg, self._process.pid, signal.SIGKILL)

    def _members(self) -> set[int]:
        table = _process_table()
        mark = f"{MARK}={self._mark}".encode()
        root = self._process.pid
        members = {pid for pid, _, group in table if group == root or mark in _environment(pid)}
        while children := {pid for pid, parent, _ in table if parent in members} - members:
            members |= children
        return members


def shell(command: str, env: Mapping[str, str]) -> list[str]:
    return [shutil.which("bash", path=env.get("PATH")) or "bash", "-eo", "pipefail", "-c", command]


def kill_leftovers(run_mark: str) -> None:
    """End all that a run or a job left on this machine, detached or not. Only Linux can tell."""
    mark = f"{RUN_MARK}={run_mark}".encode()
    # A process that is stuck on a network file system cannot end yet.
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while time.monotonic() < deadline:
        found = [pid for pid, _, _ in _process_table() if mark in _environment(pid)]
        if not found:
            return
        for pid in found:
            _send(os.kill, pid, signal.SIGKILL)
        time.sleep(0.05)


def is_zombie(pid: int) -> bool:
    """Whether it has ended, and its parent has not asked how. Raises OSError except on Linux."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].startswith(b" Z")


def interrupt_self() -> None:
    """Interrupt the main thread as Ctrl-C does, even inside a system call."""
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def memory_kills(proc: Path = Path("/proc"), groups: Path = Path("/sys/fs/cgroup")) -> int:
    """How often the kernel has killed for lack of memory in our cgroup, or 0 if unknown."""
    with contextlib.suppress(OSError):
        for line in (proc / "self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            file = {"": f".{group}/memory.events", "memory": f"memory{group}/memory.oom_control"}
            if controllers in file and (path := groups / file[controllers]).exists():
                counted = re.search(r"(?m)^oom_kill (\d+)", path.read_text())
                return int(counted[1]) if counted else 0
    return 0


def was_killed(status: int) -> bool:
    """Whether SIGKILL ended it, which the kernel sends when memory runs out."""
    return status in (-signal.SIGKILL, 128 + signal.SIGKILL)


def describe_status(status: int) -> str:
    # bash reports a child's signal as 128 plus its number.
    number = -status if status < 0 else status - 128
    names = {each.value: each.name for each in signal.Signals}
    if status < 0:
        return f"killed by {names.get(number, f'signal {number}')}"
    meaning = _EXIT_CODES.get(status) or names.get(number)
    return f"exit code {status}" + (f" ({meaning})" if meaning else "")


def usable_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@contextlib.contextmanager
def interrupts_as_one() -> Iterator[None]:
    """SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt, once: clean-up is not cut short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, a hang-up is to be ignored.
    numbers += [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []

    def interrupt(received: int, _: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise HungUp if received == signal.SIGHUP else KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def exit_on_signals() -> None:
    """Make a server shut down cleanly on SIGTERM and on a hang-up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def open_for_output() -> set[Path]:
    """The files that get this process's output, also by way of `tee`. Only Linux tells."""
    links = [Path("/proc/self/fd", number) for number in "12"]
    if links[0].exists():
        for pid, _, group in _process_table():
            with contextlib.suppress(OSError):
                if group == os.getpgrp() and Path(f"/proc/{pid}/comm").read_bytes() == b"tee\n":
                    links += Path(f"/proc/{pid}/fd").iterdir()
    return {Path(os.path.realpath(link)) for link in links}


def _send(kill: Callable[[int, int], None], pid: int, number: int) -> None:
    # macOS answers EPERM for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        kill(pid, number)


def _process_table() -> list[tuple[int, int, int]]:
    """Each process with its parent and its group."""
    if not Path("/proc/self/stat").exists():
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="])
        return [(int(a), int(b), int(c)) for a, b, c in map(bytes.split, listing.splitlines())]
    table = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            table.append((int(folder.name), int(fields[1]), int(fields[2])))
    return table


def _is_running(pid: int) -> bool:
    """A process that has ended has no environment, even before it is waited for."""
    return bool(_environment(pid))


def _environment(pid: int) -> bytes:
    try:
        return Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return b""
