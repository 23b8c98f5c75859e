"""What `system.py` offers, on Linux and macOS."""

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
from typing import IO, ClassVar

from benchwarden.execution.worker.memory import MemoryPeak
from benchwarden.execution.worker.processes import (
    RUN_MARK,
    SHELL_EXIT_CODES,
    Ending,
    ProcessTable,
    stat_fields,
)

IGNORES_CASE = sys.platform == "darwin"
"""Whether the usual file system takes `CO` and `Co` for one name."""
OPEN_TO_FLUSH = os.O_RDONLY
REMOVES_OPEN_FILES = True
UNFIT_IN_NAMES = "/"
"""A pattern for each character that the name of a file cannot have in its place."""
PRINT_VARIABLES = "env -0"
"""The last command of a script, which prints its variables with zeros between them."""

_SECONDS_TO_DIE = 5
# For a long path or one with spaces, installers put the interpreter in the second line.
_SHEBANG = re.compile(rb"#!(/bin/sh\n'''exec' .*/python[\d.]*\W.*\n' ?'''.*|/.*/python[\d.]*)\n")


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

    def ask(self, request: bytes, files: bytes) -> int:
        """The id of the command that it started, or the negative number of the error."""
        sent = self.channel.sendmsg([request], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)])
        if sent < len(request):
            self.channel.sendall(request[sent:])
        return self.reply()[0]

    def reply(self) -> list[int]:
        if not (line := self._replies.readline()):
            raise OSError(errno.ESRCH, "the process that starts commands was killed")
        return list(map(int, line.split()))

    def release(self) -> None:
        """Its command has ended, and left nothing running."""
        Spawner.idle.append(self)

    def hang_up(self) -> None:
        """End it with its command, even one that it has yet to start."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self.channel.shutdown(socket.SHUT_RDWR)
            self.process.wait(_SECONDS_TO_DIE)
        self.close()

    def close(self) -> None:
        """It is killed before it can see a hang-up, since what a command detached may stay."""
        self.process.kill()
        self.process.wait()
        self._replies.close()
        self.channel.close()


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
        try:
            pid = spawner.ask(request, files)
        except KeyboardInterrupt:
            spawner.hang_up()
            if after_kill:
                after_kill()
            raise
        if pid < 0:
            spawner.close()
            name = arguments[0] if Path(cwd).is_dir() else folder
            raise OSError(-pid, os.strerror(-pid), name)
        self._group = None if spawner.is_confined else pid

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


class ServerLink:
    """The channel to a server process, and what it prints. They are its two outputs at first."""

    OPEN_CHANNEL = (
        "import socket; os.set_inheritable(3, False)\n"
        "channel = socket.socket(fileno=3).makefile('rwb')"
    )
    """The code by which the server gets its `channel`."""

    def __init__(self) -> None:
        self._channel, their_channel = socket.socketpair()
        self._prints, their_prints = socket.socketpair()
        self._theirs = their_channel, their_prints
        # A program that calls `compare()` may have set a default timeout.
        for each in (self._channel, self._prints, *self._theirs):
            each.settimeout(None)
        self.replies: IO[bytes] = self._channel.makefile("rb")
        self.prints: IO[bytes] = self._prints.makefile("rb")

    @staticmethod
    def command(python: Sequence[str], env: Mapping[str, str]) -> list[str]:
        # Standard output becomes descriptor 3, and prints go to standard error.
        return [bash(env), "-c", 'exec "$@" 3>&1 >&2', "bash", *python]

    @contextlib.contextmanager
    def their_ends(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        channel, prints = self._theirs
        with channel, prints, channel.makefile("wb") as stdout, prints.makefile("wb") as stderr:
            yield stdout, stderr

    def send(self, data: bytes) -> None:
        self._channel.sendall(data)

    def set_timeout(self, seconds: float | None) -> None:
        self._channel.settimeout(seconds)

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def after_exit(self) -> None:
        """A process that the server forked may still hold the other end."""
        self.hang_up()

    def close(self) -> None:
        """The thread that reads `prints` closes it."""
        for each in (self.replies, self._channel, self._prints):
            each.close()


def measure_memory(trees: Sequence[ProcessTree], earlier: ProcessTable) -> ProcessTable:
    """Returns the table that makes the next call quick."""
    if not trees or sys.platform != "linux":
        return {}
    table = _process_table(earlier)
    for tree in trees:
        tree.memory.measure({pid: table[pid][0] for pid in tree.members(table)})
    return table


def bash(env: Mapping[str, str]) -> str:
    return shutil.which("bash", path=env.get("PATH")) or "bash"


def in_shell_path(folder: Path) -> str:
    """The folder as an entry of bash's PATH."""
    return str(folder)


def needed_variables() -> dict[str, str]:
    """The variables that every command gets on this kind of system only."""
    return {}


def temporary_folder() -> str:
    """A folder for scratch files, whose path needs no quotes."""
    return "/tmp"


def venv_python(venv: Path) -> Path:
    return venv / "bin" / "python"


def is_executable(file: Path) -> bool:
    return file.is_file() and os.access(file, os.X_OK)


def script_for(python: Path, script: Path) -> bytes | None:
    """A console script with another interpreter, or None if the file is no such script."""
    if not script.is_file():
        return None
    with script.open("rb") as content:
        if not (match := _SHEBANG.match(start := content.read(4096))):
            return None
        lines = f"#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n"
        return os.fsencode(lines) + start[match.end() :] + content.read()


def link_or_mirror(original: Path, link: Path) -> None:
    """Let a file or a folder of one cache entry be read in another."""
    link.symlink_to(original)


def link_package(package: Path, link: Path) -> None:
    """Let Python import a package from another folder too."""
    link.symlink_to(package)


def require_posix(what: str) -> None:
    """On Windows, this raises a PlatformError that says that `what` does not work there."""


def set_up_process() -> None:
    """The command line calls this first. Only Windows has defaults to correct."""


def kill_leftovers(run_mark: str) -> None:
    """End all that a run or a job left on this machine, detached or not. Only Linux can tell."""
    mark = f"{RUN_MARK}={run_mark}".encode()
    # A process that is stuck on a network file system cannot end yet.
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while sys.platform == "linux" and time.monotonic() < deadline:
        found = [pid for pid in _process_ids() if mark in _environment(pid)]
        if not found:
            return
        for pid in found:
            _send(os.kill, pid, signal.SIGKILL)
        time.sleep(0.05)


def is_zombie(pid: int) -> bool:
    """Whether it has ended, and its parent has not asked how. Raises OSError except on Linux."""
    return stat_fields(pid)[:1] == [b"Z"]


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
    meaning = SHELL_EXIT_CODES.get(status) or names.get(number)
    return f"exit code {status}" + (f" ({meaning})" if meaning else "")


def physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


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
    alive = _process_ids()
    table = {pid: row for pid, row in (earlier or {}).items() if pid in alive and row[0] in alive}
    for pid in alive - table.keys():
        with contextlib.suppress(OSError, IndexError):
            fields = stat_fields(pid)
            table[pid] = int(fields[1]), int(fields[2])
    return table


def _process_ids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208


def _is_running(pid: int) -> bool:
    """A process that has ended has no environment, even before it is waited for."""
    return bool(_environment(pid))


def _environment(pid: int) -> bytes:
    try:
        return Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return b""
