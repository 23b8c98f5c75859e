"""Folders in the state folder that runs share: each is made once, and named by its content."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from errno import EIO
from pathlib import Path

from benchwarden.errors import DISK_FULL, PlatformError
from benchwarden.execution.disk import remove
from benchwarden.execution.lock import Lock

KINDS = ("bases", "builds", "environments", "snapshots", "workers")
KEY = re.compile(r"[0-9a-f]{24}")

_FLUSHING_THREADS = 16


@dataclass(frozen=True)
class Entry:
    """It counts only once it is marked ready, so one that was cut short is made afresh."""

    path: Path

    @property
    def is_ready(self) -> bool:
        return self._has("ready") and self.path.is_dir()

    @property
    def is_marked(self) -> bool:
        """The files beside it show that benchwarden made it."""
        return self._has("lock") and (self._has("ready") or self._has("unfinished"))

    @property
    def is_foreign(self) -> bool:
        """Somebody else's file has its name. Ours are locked before they are made."""
        return os.path.lexists(self.path) and not any(map(self._has, ("lock", "ready")))

    @property
    def last_used(self) -> float:
        return (self.beside("ready") if self.is_ready else self.path).stat().st_mtime

    def lock(self, even_if_full: bool = False) -> Lock:
        if self.is_foreign:
            raise PlatformError(
                f"{self.path} is in the way, and benchwarden did not make it. "
                "Move it, or choose another state folder."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._has("lock"):
            self.beside("lock").touch()
        return Lock(self.beside("lock"), even_if_full)

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def provide(self, make: Callable[[Path], object]) -> Path:
        with self.lock():
            if not self.is_ready:
                self.begin()
                make(self.path)
            self.mark_ready()
        return self.path

    def begin(self) -> None:
        """Make room for new content."""
        self.clear()
        self.beside("unfinished").touch()

    def mark_ready(self) -> None:
        """The content reaches the disk first, or a power cut could leave empty files in use."""
        if not self._has("ready"):
            _flush_tree(self.path)
        self.beside("ready").touch()
        remove(self.beside("unfinished"))

    def clear(self) -> None:
        # A removal that is cut short leaves an entry that is still ours, and is not ready.
        with suppress(FileNotFoundError):
            self.beside("ready").replace(self.beside("unfinished"))
        for path in (self.beside("job"), self.path, self.beside("unfinished")):
            remove(path)

    def _has(self, suffix: str) -> bool:
        mark = self.beside(suffix)
        with suppress(OSError):
            return not mark.is_symlink() and mark.is_file() and not mark.stat().st_size
        return False


@dataclass(frozen=True)
class Cache:
    state: Path
    run_folder: Path

    def entry(self, kind: str, key: str) -> Entry:
        """Noted as used by the run before it is looked at, so that `prune` leaves it alone."""
        note = self.run_folder / "uses" / kind / key[:24]
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
        return Entry(self.state / kind / note.name)


def _flush_tree(folder: Path) -> None:
    """In threads, since a file system commits flushes that wait together as one."""
    paths = [Path(parent, name) for parent, _, files in os.walk(folder) for name in (*files, "")]
    with ThreadPoolExecutor(_FLUSHING_THREADS) as pool:
        list(pool.map(_flush, paths))


def _flush(path: Path) -> None:
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        return
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # A build may leave unreadable files, and some file systems cannot flush a folder.
        if error.errno in (EIO, *DISK_FULL):
            error.filename = str(path)
            raise
