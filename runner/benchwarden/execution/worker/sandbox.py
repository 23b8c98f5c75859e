"""Confining a command with bubblewrap, so that it sees only what is listed."""

from __future__ import annotations

import getpass
import json
import os
import re
import shutil
import site
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryFile

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.disk import tail
from benchwarden.execution.worker.posix import Spawner
from benchwarden.execution.worker.program_folders import harmless, program_folders
from benchwarden.execution.worker.system import require_posix

INSIDE = "BENCHWARDEN_SANDBOX"
"""This variable is set in the sandbox."""

_SYSTEM = ("/usr", "/etc", "/sys", "/nix/store", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_GPUS = ("nvidia*", "kfd", "dri", "dxg")
_FOR_APPTAINER = ("/dev/fuse", "/var/apptainer", "/var/lib/apptainer")
_NOBODY = "65534"
_HIDE, _READ, _WRITE = "--tmpfs", "--ro-bind-try", "--bind"
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/var/tmp"),
)
_NO_OTHER_HOST = ("--unshare-net", "--unshare-uts", "--hostname", "localhost")
"""MPI and the like connect to the machine's own name, which must resolve without a name server."""
_FOR_PYTHON = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")

_NO_NETWORK = re.compile(
    r"Network is unreachable|name resolution|not resolve|not known|Connection refused"
    r"|Failed to connect|cannot open URL"
)
_NOT_FOUND = re.compile(r"No such file|not found|nonexistent|No module named|no package called")
_ABSOLUTE_PATH = re.compile(r"""(?<=['"])/[^'"\n]+|(?<=: )/[^:\n]+(?=: )|(?<= )/[^\s:'"]+""")


@dataclass(frozen=True)
class Sandbox:
    """What confined commands can reach besides the system. The rule of the inner folder wins."""

    program: str
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    hidden: Sequence[str] = ()
    """These stay out of sight even inside a readable folder."""
    network: bool = False
    withheld: Sequence[str] = ()
    """The variables that the test asks for, and that a stranger does not get."""
    holds_containers: bool = False

    @classmethod
    def on_this_machine(cls, hidden: Sequence[str], first_choice: str = "bwrap") -> Sandbox:
        """It shows benchwarden. Raises PlatformError, with what to install, if there is none."""
        require_posix("the sandbox, which this run needs,")
        if not (program := shutil.which(first_choice) or shutil.which("bwrap")):
            raise PlatformError(
                "this run needs a sandbox, and bwrap is not on PATH. On Linux, install bubblewrap "
                "with the system's package manager, or without root from conda-forge. To run the "
                "code unconfined, set `sandbox: never` in the default branch's benchwarden.yml."
            )
        python = Path(sys.executable)
        own = [python.parent, python.resolve().parent.parent, Path(__file__).parents[2]]
        own += map(Path, (sys.prefix, sys.base_prefix, site.getusersitepackages()))
        readable = harmless(own, hidden) + program_folders(_python_variables(), hidden)
        sandbox = cls(str(Path(program).absolute()), hidden=tuple(hidden)).allowing(readable)
        _try_out(sandbox)
        return sandbox

    def on_this_node(self) -> Sandbox:
        here = self.on_this_machine(self.hidden, self.program)
        return replace(self, program=here.program).allowing(here.readable)

    def allowing(
        self,
        readable: Iterable[Path | str] = (),
        writable: Iterable[Path | str] = (),
        network: bool = False,
    ) -> Sandbox:
        """No path may lead through a folder that confined code can write, or that a commit made."""
        return replace(
            self,
            readable=tuple(dict.fromkeys([*self.readable, *map(str, readable)])),
            writable=tuple(dict.fromkeys([*self.writable, *map(str, writable)])),
            network=self.network or network,
        )

    def shows(self, path: Path | str) -> bool:
        """Whether confined code can read what this path leads to."""
        real = os.path.realpath(path)
        # Past the longest path that the system takes, `realpath` stops following links.
        is_followed = _identity(path) == _identity(real)
        return is_followed and _access(Path(real), self._mounts) != _HIDE

    def remove_traps(self, folders: Sequence[Path | str], to_write: bool = False) -> None:
        """Remove what would mislead a reader outside: pipes, and links to what is hidden.

        If files are yet to be written there, a link out must be Python or a read-only file.
        """
        waiting = list(map(Path, folders))
        inside = [each.resolve() for each in waiting]

        def may_stay(link: Path) -> bool:
            if not self.shows(link):
                return False
            is_inside = link.exists() and any(map(link.resolve().is_relative_to, inside))
            is_safe = link.name.startswith(("python", "pypy")) or not os.access(link, os.W_OK)
            return not to_write or is_inside or (is_safe and link.is_file())

        while waiting:
            # A folder that cannot be listed can still be passed through.
            if (mode := (folder := waiting.pop()).stat().st_mode) & 0o700 != 0o700:
                folder.chmod(mode | 0o700)
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
                elif not (may_stay(Path(entry)) if entry.is_symlink() else entry.is_file()):
                    Path(entry).unlink()

    def explained(self, problem: str, log: str) -> str:
        """The problem, with the rule of the sandbox that the log points to, if any."""
        if "Read-only file system" in log:
            return f"{problem}, in a sandbox that lets it write only in its own folders"
        if not self.network and _NO_NETWORK.search(log):
            return f"{problem}, in a sandbox without a network (see `sandbox_network`)"
        if self.withheld:
            allow = "which the default branch's benchwarden.yml does not name under `env`"
            return f"{problem}, in a sandbox without {', '.join(self.withheld)}, {allow}"
        if lines := list(filter(_NOT_FOUND.search, log.splitlines())):
            paths = _ABSOLUTE_PATH.findall(lines[-1].rpartition(" line ")[2])
            unseen = next((path for path in paths if not self.shows(path)), "most folders")
            return f"{problem}, in a sandbox that hides {unseen} (see `sandbox_readable`)"
        return problem

    @cached_property
    def _mounts(self) -> dict[Path, str]:
        """Each path whose access differs from that of the folder around it, the outer first."""
        system = [each for each in _SYSTEM if Path(each).exists()]
        system += [os.path.realpath("/etc/resolv.conf")] if self.network else []
        system += _FOR_APPTAINER if self.holds_containers else []
        rules = ((_HIDE, self.hidden), (_READ, [*system, *self.readable]), (_WRITE, self.writable))
        wanted = {
            Path(form(path)): access
            for access, paths in rules
            for path in paths
            for form in (os.path.abspath, os.path.realpath)
        }
        mounts: dict[Path, str] = {}
        for path in sorted(wanted):
            around = _access(path, mounts)
            # Inside a folder that is shown, a link is there already, and its target is wanted too.
            is_link = around != _HIDE and str(path) != os.path.realpath(path)
            if wanted[path] != around and not is_link and (around == _HIDE or path.exists()):
                mounts[path] = wanted[path]
        return mounts

    @cached_property
    def command(self) -> list[str]:
        """The words before the sandbox's first process."""
        words = [self.program, *_ISOLATION]
        words += [] if self.network else _NO_OTHER_HOST
        if self.holds_containers and not os.getuid():  # root cannot make a namespace in here
            words += ["--uid", _NOBODY, "--gid", _NOBODY]
        for device in (str(each) for name in _GPUS for each in Path("/dev").glob(name)):
            words += ["--dev-bind", device, device]
        for path, access in self._mounts.items():
            words += _mount(path, access)
        home = os.environ.get("HOME", "")
        if home.startswith("/") and _access(Path(home), self._mounts) == _HIDE:
            words += ["--dir", home]
        return words


class ConfinedSpawner(Spawner):
    """The first process of a sandbox, which starts commands there.

    Their variables reach it through its socket, so none can act on a program outside.
    """

    is_confined = True

    def __init__(self, sandbox: Sandbox, is_kept: bool = False):
        """Unless it `is_kept`, the sandbox ends with its first command."""
        self._is_kept = is_kept
        with TemporaryFile() as info, TemporaryFile() as log, ExitStack() as stack:
            wrapper, passed = [*sandbox.command, "--info-fd", str(info.fileno())], [info.fileno()]
            for path, content in _account_files().items():
                (file := stack.enter_context(TemporaryFile())).write(content)
                file.seek(0)
                wrapper += ["--ro-bind-data", str(file.fileno()), path]
                passed.append(file.fileno())
            super().__init__([*wrapper, "--"], _python_variables(), log.fileno(), passed)
            try:
                self.reply()
            except OSError:
                self.close()
                raise PlatformError(
                    f"this run needs a sandbox, which {sandbox.program} cannot make here: "
                    f"{tail(log)[-300:].rstrip('.')}. Ask the administrator to install bubblewrap, "
                    "and to allow it user namespaces."
                ) from None
            info.seek(0)
            self.pid = json.load(info)["child-pid"]

    def release(self) -> None:
        if not self._is_kept:
            self.close()


def _access(path: Path, mounts: Mapping[Path, str]) -> str:
    return next((mounts[each] for each in (path, *path.parents) if each in mounts), _HIDE)


@cache
def _account_files() -> dict[str, bytes]:
    """The files that lack this user, with a line added. On a cluster, only LDAP knows users."""
    files = {}
    with suppress(OSError, KeyError):
        name, uid, gid = getpass.getuser(), os.getuid(), os.getgid()
        user = f"{name}:x:{uid}:{gid}::{os.environ.get('HOME', '/')}:/bin/sh"
        for path, number, line in (
            ("/etc/passwd", uid, user),
            ("/etc/group", gid, f"{name}:x:{gid}:"),
        ):
            content = Path(path).read_bytes()
            if not re.search(rb"(?m)^[^:]*:[^:]*:%d:" % number, content):
                files[os.path.realpath(path)] = os.fsencode(f"{line}\n") + content
    return files


def _identity(path: Path | str) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (found := Path(path).stat()).st_dev, found.st_ino
    return None


def _mount(path: Path, access: str) -> Iterator[str]:
    if access == _HIDE:
        yield from (access, str(path))
    elif str(path) in _SYSTEM and path.is_symlink():  # each mount costs time
        yield from ("--symlink", str(path.resolve()), str(path))
    else:
        yield from ("--dev-bind-try" if path.is_relative_to("/dev") else access, *[str(path)] * 2)


def _python_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _FOR_PYTHON if name in os.environ}


@cache
def _try_out(sandbox: Sandbox) -> None:
    ConfinedSpawner(sandbox).close()
