"""Scratch folders, logs and free space."""

from __future__ import annotations

import errno
import os
import shlex
import shutil
import stat
import tempfile
from pathlib import Path
from typing import IO

from benchwarden.busy_files import patiently
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.system import temporary_folder

_TAIL_BYTES = 4000
_TAIL_LINES = 30
_NEARLY_FULL = 256 * 1024


def require_space(folder: Path) -> None:
    usage = shutil.disk_usage(folder)
    # Some network file systems report no size at all.
    if usage.total and usage.free < _NEARLY_FULL:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def scratch_folder(parent: str | None) -> Path:
    # Its path goes into commands as it is, inside quotes or not.
    usable = parent and shlex.quote(parent) == parent and os.access(parent, os.W_OK)
    return Path(
        tempfile.mkdtemp(prefix="benchwarden-", dir=parent if usable else temporary_folder())
    ).absolute()


def tail(log: IO[bytes], secrets: Secrets | None = None) -> str:
    """The last lines of a log. They are masked before the cut, which could split a secret."""
    margin = secrets.longest if secrets else 0
    start = log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES - margin))
    end = secrets.mask_bytes(log.read(), skip=margin if start else 0) if secrets else log.read()
    return "\n".join(end.decode(errors="replace").splitlines()[-_TAIL_LINES:])


def temporary_variables(folder: Path) -> dict[str, str]:
    """These keep large files on disk, since a sandbox's /tmp and home folder are in memory."""
    return {"TMPDIR": str(folder), "XDG_CACHE_HOME": str(folder / ".cache")}


def link_or_copy(file: Path | str, link: Path | str) -> None:
    try:
        os.link(file, link)
    except OSError:  # some parallel file systems have no hard links
        shutil.copyfile(file, link)


def remove(path: Path | str) -> None:
    """Remove a file or a folder, if it is there, whatever permissions a program left in it."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            _unlink(path)
            return
    except FileNotFoundError:
        return
    path = Path(path)
    try:
        path.rmdir()
    except OSError:
        empty(path)
        patiently(path.rmdir)


def _unlink(file: Path | str) -> None:
    try:
        os.unlink(file)  # noqa: PTH108
    except PermissionError:
        # Windows keeps a read-only file, as git's objects are.
        if getattr(os.lstat(file), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_READONLY:
            Path(file).chmod(stat.S_IWRITE)
        patiently(os.unlink, file)


def empty(folder: Path) -> None:
    folder.chmod(0o700)
    for child in folder.iterdir():
        remove(child)
