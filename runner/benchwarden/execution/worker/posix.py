"""Processes, signals and the machine's resources, by calls that only Linux and macOS have."""

from __future__ import annotations

import atexit
import contextlib
import errno
import marshal
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, ClassVar, NamedTuple

from benchwarden.execution.worker.memory import MemoryPeak

ProcessTable = dict[int, tuple[int, int]]
"""Each process with its parent and its group."""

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
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The most in one process, or in all of them together if that is more."""
    held_bytes: int
    """The part of the peak that counts against a limit, which leaves out mapped files."""


class Spawner:
    """A process of `spawner.py`. Idle ones are kept, since one takes 15 ms to start."""

    idle: ClassVar[list[Spawner]] = []

    is_confined = False
    """If so, the ids that it reports are those of a sandbox, and mean other processes here."""

    def __init__(
        self,
        wrapper: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        stderr: int = subprocess.DEVNULL,
        pass_fds: Sequence[int] = (),
    ):
        self.channel, theirs = socket.socketpair()
        for each in (self.channel, theirs):
            each.settimeout(None)  # a program that calls `compare()` may have set a default
        self._replies = open(self.channel.fileno(), "rb", closefd=False)  # noqa: SIM115
        script = Path(__file__).with_name("spawner.py")
        with theirs:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, "-IS", f"-Xutf8={sys.flags.utf8_mode}", script],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self.pid = self.process.pid
        self.env: dict[str, str] | None = None
        """The variables of its last command, which need not be sent again."""

    @classmethod
    def take(cls) -> Spawner:
        with contextlib.suppress(IndexError):
            while (spawner := cls.idle.pop()).process.poll() is not None:
                spawner.close()
            return spawner
        return cls()

    def reply(self) -> list[int]:
        if not (line := self._replies.readline()):
            raise OSError(errno.ESRCH, "the process that starts commands was killed")
        return list(map(int, line.split()))

    def release(self) -> None:
        """Its command has ended, and left nothing running."""
        Spawner.idle.append(self)

    def close(self) -> None:
        self._replies.close()
        self.channel.close()
        self.process.kill()
        self.process.wait()


@atexit.register
def _close_spawners() -> None:
    """Their commands count towards this process's CPU time only once they are waited for."""
    while Spawner.idle:
        Spawner.idle.pop().close()


class ProcessTree:
    """A command in a process group of its own and without a terminal, with all that it starts."""

    def __init__(
        self,
        arguments: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str],
        stdout: IO[bytes],
        stderr: IO[bytes],
        spawner: Spawner | None = None,
        after_kill: Callable[[], None] | None = None,
    ):
        self._after_kill = after_kill
        self.memory, self.began = MemoryPeak(), time.monotonic()
        self._has_ended, self._ending = False, threading.Lock()
        self._spawner = spawner = spawner or Spawner.take()
        folder = os.path.abspath(cwd)  # noqa: PTH100
        new_env, spawner.env = None if env == spawner.env else dict(env), dict(env)
        request = marshal.dumps((list(map(str, arguments)), folder, new_env))
        request = len(request).to_bytes(4, "big") + request
        files = struct.pack("2i", stdout.fileno(), stderr.fileno())
        sent = spawner.channel.sendmsg([request], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)])
        if sent < len(request):
            spawner.channel.sendall(request[sent:])
        (self._pid,) = spawner.reply()
        if self._pid < 0:
            spawner.close()
            name = arguments[0] if Path(cwd).is_dir() else folder
            raise OSError(-self._pid, os.strerror(-self._pid), name)
        self._group = None if spawner.is_confined else self._pid

    def wait(self) -> Ending:
        """Block until the command ends, then end what it left running in the background."""
        if not (reply := self._spawner.reply()):
            if self._group:
                _send(os.killpg, self._group, signal.SIGKILL)
            else:
                self.kill()
            self._spawner.channel.send(b"\n")
            reply = self._spawner.reply()
        status, wall, cpu, largest, page_faults, has_orphans = reply
        # From here on, the spawner's children may be another command's.
        with self._ending:
            self._has_ended = True
        if has_orphans:
            self._spawner.close()
        else:
            self._spawner.release()
        held = self.memory.at_the_end(largest, page_faults)
        return Ending(status, wall / 1e6, cpu / 1e6, max(largest, held), held)

    def ask_to_end(self, seconds: float) -> None:
        """Give the command time to write its checkpoint."""
        # Slurm has signalled all processes itself, and a second signal would cut the writing short.
        if "SLURM_JOB_ID" not in os.environ:
            for pid in [-self._group] if self._group else self.members(_process_table()):
                _send(os.kill, pid, signal.SIGTERM)
        deadline = time.monotonic() + seconds
        while any(map(_is_running, self.members(_process_table()))) and time.monotonic() < deadline:
            time.sleep(0.2)

    def kill(self) -> None:
        with self._ending:
            if self._group and not self._has_ended:
                _send(os.killpg, self._group, signal.SIGSTOP)
            # All are stopped first, so that none can start another or hand its children to init.
            stopped: set[int] = set()
            while found := self.members(_process_table()) - stopped:
                for pid in found:
                    _send(os.kill, pid, signal.SIGSTOP)
                stopped |= found
            for pid in stopped:
                _send(os.kill, pid, signal.SIGKILL)
        if self._after_kill:
            self._after_kill()

    def members(self, table: ProcessTable) -> set[int]:
        """The command's processes in a table that was made before this call."""
        if self._has_ended:
            return set()
        spawner = self._spawner.pid
        members = {p for p, (up, group) in table.items() if up == spawner or group == self._group}
        while children := {pid for pid, (up, _) in table.items() if up in members} - members:
            members |= children
        return members


def measure_memory(trees: Sequence[ProcessTree], earlier: ProcessTable) -> ProcessTable:
    """Returns the table that makes the next call quick."""
    if not trees or sys.platform != "linux":
        return {}
    table = _process_table(earlier)
    for tree in trees:
        tree.memory.measure({pid: table[pid][0] for pid in tree.members(table)})
    return table


def shell(command: str, env: Mapping[str, str]) -> list[str]:
    return [shutil.which("bash", path=env.get("PATH")) or "bash", "-eo", "pipefail", "-c", command]


def kill_leftovers(run_mark: str) -> None:
    """End all that a run or a job left on this machine, detached or not. Only Linux can tell."""
    mark = f"{RUN_MARK}={run_mark}".encode()
    # A process that is stuck on a network file system cannot end yet.
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while time.monotonic() < deadline:
        found = [pid for pid in _process_table() if mark in _environment(pid)]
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
        for pid, (_, group) in _process_table().items():
            with contextlib.suppress(OSError):
                if group == os.getpgrp() and Path(f"/proc/{pid}/comm").read_bytes() == b"tee\n":
                    links += Path(f"/proc/{pid}/fd").iterdir()
    return {Path(os.path.realpath(link)) for link in links}


def _send(kill: Callable[[int, int], None], pid: int, number: int) -> None:
    # macOS answers EPERM for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        kill(pid, number)


def _process_table(earlier: ProcessTable | None = None) -> ProcessTable:
    """What `earlier` says of a process is kept for as long as its parent lives."""
    if not Path("/proc/self/stat").exists():
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="])
        return {int(a): (int(b), int(c)) for a, b, c in map(bytes.split, listing.splitlines())}
    alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208
    table = {pid: row for pid, row in (earlier or {}).items() if pid in alive and row[0] in alive}
    for pid in alive - table.keys():
        with contextlib.suppress(OSError, IndexError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            table[pid] = int(fields[1]), int(fields[2])
    return table


def _is_running(pid: int) -> bool:
    """A process that has ended has no environment, even before it is waited for."""
    return bool(_environment(pid))


def _environment(pid: int) -> bytes:
    try:
        return Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return b""
