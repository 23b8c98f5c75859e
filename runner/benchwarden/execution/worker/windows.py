"""What `system.py` offers, on Windows. `posix.py` says what each name is for."""

from __future__ import annotations

import _winapi
import ctypes
import errno
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import IO

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.processes import SHELL_EXIT_CODES, Ending, ProcessTable
from benchwarden.execution.worker.windows_jobs import Job
from benchwarden.execution.worker.windows_pipes import ServerLink as ServerLink

IGNORES_CASE = True
OPEN_TO_FLUSH = os.O_RDWR
REMOVES_OPEN_FILES = False
UNFIT_IN_NAMES = r'[/<>:"\\|?*\0-\x1f]|[. ]$|^(?=(?i:con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)).'
# Only a Windows program sees the paths in the variables as Windows writes them.
_PRINT = "import os; os.write(1, os.fsencode(chr(0).join(map('='.join, os.environ.items()))))"
PRINT_VARIABLES = shlex.join(["exec", Path(sys.executable).as_posix(), "-IS", "-c", _PRINT])

_NEEDED = """
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS TEMP TMP COMPUTERNAME USERNAME USERPROFILE
    HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432
    COMMONPROGRAMFILES NUMBER_OF_PROCESSORS PROCESSOR_ARCHITECTURE PSMODULEPATH INCLUDE LIB LIBPATH
"""
_CRASHES = {
    0xC0000005: "access violation",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "a DLL was not found",
    0xC0000409: "aborted",
}
_CREATE_SUSPENDED = 4
_LONGEST_FOR_BASH = 8000
_SECONDS_TO_DIE = 5


class ProcessTree:
    """A command in a job object of its own and with a hidden console, with all that it starts."""

    def __init__(
        self,
        arguments: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str],
        stdout: IO[bytes],
        stderr: IO[bytes],
        spawner: object = None,
        after_kill: Callable[[], None] | None = None,
    ):
        self.memory, self.began = SimpleNamespace(held=0), time.monotonic()
        self._after_kill, self._ending = after_kill, threading.Lock()
        line = _command_line(list(map(str, arguments)), env)
        self._started = time.perf_counter()
        # It waits until it is in the job, or its first children could escape.
        self._process = subprocess.Popen(
            line,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        )
        try:
            job = Job()
            job.adopt(int(self._process._handle))  # type: ignore[attr-defined]
        except BaseException:
            self._process.kill()
            raise
        self._job: Job | None = job

    def wait(self) -> Ending:
        """Block until the command ends, then end what it left running in the background."""
        while self._process.returncode is None:
            with suppress(subprocess.TimeoutExpired):  # Ctrl-C is noticed only between waits
                self._process.wait(0.2)
        seconds = time.perf_counter() - self._started
        with self._ending:
            job, self._job = self._job, None
        assert job
        try:
            _end(job)
            peak = max(job.peak_committed, self.memory.held)
            return Ending(self._process.wait(), seconds, job.cpu_seconds, peak, self.memory.held)
        finally:
            job.close()

    def ask_to_end(self, seconds: float) -> None:
        """Only a cluster job gives its commands time to end."""

    def kill(self) -> None:
        with self._ending:
            if self._job:
                _end(self._job)
        if self._after_kill:
            self._after_kill()

    def measure(self) -> None:
        with self._ending:
            if self._job:
                self.memory.held = max(self.memory.held, self._job.held)


def _end(job: Job) -> None:
    """Wait for its processes to go, since their files cannot be removed until then."""
    job.kill()
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while not job.is_empty and time.monotonic() < deadline:
        time.sleep(0.002)


def _command_line(arguments: list[str], env: Mapping[str, str]) -> str:
    # Windows would search our own PATH, and not the command's.
    if not (program := shutil.which(arguments[0], path=env.get("PATH"))):
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])
    start = subprocess.list2cmdline([os.path.normpath(program)])
    if Path(program).name.lower() != "bash.exe":
        return f"{start} {subprocess.list2cmdline(arguments[1:])}"
    # Git's bash splits the line by rules of its own. In a word that starts with a drive, it takes
    # no backslash for an escape, so a command gets a space before it.
    words = [f" {word}" if before == "-c" else word for before, word in pairwise(arguments)]
    if max(len(os.fsencode(word)) for word in words) > _LONGEST_FOR_BASH:
        problem = f"Git's bash would cut a command of over {_LONGEST_FOR_BASH:,} characters short"
        raise OSError(errno.E2BIG, f"{problem}. Move it into a script")
    escaped = (re.sub(r'["\\]', r"\\\g<0>", word) for word in words)
    return " ".join([start, *(f'"{word}"' for word in escaped)])


def measure_memory(trees: Sequence[ProcessTree], earlier: ProcessTable) -> ProcessTable:
    for tree in trees:
        tree.measure()
    return {}


def bash(env: Mapping[str, str]) -> str:
    """Git's own. The `bash` on PATH is usually the one that starts WSL."""
    git = shutil.which("git", path=env.get("PATH")) or shutil.which("git")
    for folder in Path(git).resolve().parents[1:3] if git else ():
        # The first one also puts Git's `cp`, `sed` and the like on PATH.
        for program in (folder / "bin/bash.exe", folder / "usr/bin/bash.exe"):
            if program.is_file():
                return str(program)
    raise PlatformError(
        "commands start in the bash of Git for Windows, and there is none beside the git on PATH. "
        "Install it, as with `winget install Git.Git`."
    )


def in_shell_path(folder: Path) -> str:
    """A drive's colon would split the entry."""
    return re.sub(r"^(\w):", lambda drive: f"/proc/cygdrive/{drive[1].lower()}", folder.as_posix())


def needed_variables() -> dict[str, str]:
    own = {name: os.environ[name] for name in _NEEDED.split() if name in os.environ}
    # Git's bash would turn a value such as /C=C/ into a path, and Python would write a code page.
    return own | {"MSYS2_ARG_CONV_EXCL": "*", "PYTHONUTF8": "1"}


def temporary_folder() -> str:
    """A user's name may have spaces, which its short form lacks."""
    short = ctypes.create_unicode_buffer(1024)
    ctypes.windll.kernel32.GetShortPathNameW(tempfile.gettempdir(), short, len(short))
    is_plain = re.fullmatch(r"[\w:\\.~-]+", short.value)
    return short.value if is_plain else os.environ["PROGRAMDATA"]


def venv_python(venv: Path) -> Path:
    return venv / "Scripts" / "python.exe"


def is_executable(file: Path) -> bool:
    return file.is_file() and file.suffix.lower() in (".exe", ".com", ".bat", ".cmd")


def script_for(python: Path, script: Path) -> bytes | None:
    """pip's console script is a small program, a line that names Python, and zipped code."""
    content = script.read_bytes() if script.suffix == ".exe" else b""
    if not (line := re.search(rb'(?i)#![^\0\n]*python\.exe"?[\r\n]+(?=PK\x03\x04)', content)):
        return None
    return content[: line.start()] + os.fsencode(f'#!"{python}"\n') + content[line.end() :]


def link_or_mirror(original: Path, link: Path) -> None:
    """A symbolic link takes a privilege."""
    (shutil.copytree if original.is_dir() else shutil.copy2)(original, link)


def link_package(package: Path, link: Path) -> None:
    """A symbolic link takes a privilege, so this is a package that turns into the other."""
    link.mkdir()
    (link / "__init__.py").write_text(
        f"__path__, __file__ = [{str(package)!a}], {str(package / '__init__.py')!a}\n"
        "with open(__file__, 'rb') as _code:\n    exec(_code.read())\n"
    )


def require_posix(what: str) -> None:
    raise PlatformError(f"{what} does not work on Windows. Use Linux, as under WSL.")


def set_up_process() -> None:
    # Otherwise a git.exe that a pull request adds would come before the one on PATH.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def interrupt_self() -> None:
    signal.raise_signal(signal.SIGINT)


def describe_status(status: int) -> str:
    if status >= 0xC0000000:
        return f"exit code 0x{status:X} ({_CRASHES.get(status, 'a crash')})"
    meaning = SHELL_EXIT_CODES.get(status)
    return f"exit code {status}" + (f" ({meaning})" if meaning else "")


def physical_memory() -> int:
    status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which starts with its own size
    ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
    return int(status[1])


def kill_leftovers(run_mark: str) -> None:
    """No process outlives its job object."""


def is_zombie(pid: int) -> bool:
    return False


def memory_kills() -> int:
    """Windows refuses an allocation, and kills nothing."""
    return 0


def was_killed(status: int) -> bool:
    return False


def open_for_output() -> set[Path]:
    found = set()
    for handle in map(_winapi.GetStdHandle, (_winapi.STD_OUTPUT_HANDLE, _winapi.STD_ERROR_HANDLE)):
        name = ctypes.create_unicode_buffer(1024)
        kernel, file = ctypes.windll.kernel32, ctypes.c_void_p(handle)
        if kernel.GetFileType(file) == 1 and kernel.GetFinalPathNameByHandleW(file, name, 1024, 0):
            found.add(Path(name.value.removeprefix("\\\\?\\")))
    return found
