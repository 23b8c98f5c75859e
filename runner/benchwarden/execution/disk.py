"""Scratch folders, logs and free space. Standard library only."""

from __future__ import annotations

import errno
import os
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import IO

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
        tempfile.mkdtemp(prefix="benchwarden-", dir=parent if usable else "/tmp")
    ).absolute()


def tail(log: IO[bytes], start: int = 0) -> str:
    log.seek(max(start, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return "\n".join(log.read().decode(errors="replace").splitlines()[-_TAIL_LINES:])


def remove(path: Path | str) -> None:
    """Remove a file or a folder, if it is there, whatever permissions a program left in it."""
    path = Path(path)
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        path.rmdir()
    except OSError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
