"""Folders in the state folder that runs share: each is made once, and named by its content.

Sites purge old files from scratch space, so each leg checks an entry against its manifest.
"""

import hashlib
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from errno import EIO
from pathlib import Path
from typing import NamedTuple

from benchwarden.errors import DISK_FULL, PlatformError
from benchwarden.execution.lock import Lock
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.manifest import Item, Manifest
from benchwarden.execution.worker.system import OPEN_TO_FLUSH
from benchwarden.words import listing

KINDS = (
    *("bases", "builds", "downloads", "environments"),
    *("pins", "preparations", "snapshots", "workers"),
)
KEY = re.compile(r"[0-9a-f]{24}")

_MUST_NOT_GROW = ("builds", "downloads", "preparations", "snapshots")
"""A new file there may be the output of an earlier run."""
_NEVER_IN_USE = ("bases", "pins")
"""Entries of these kinds are read at once, so they can be replaced at any time."""
_FULLY_KEYED = ("bases", "builds", "downloads", "pins", "snapshots", "workers")
"""No code can shape an entry of these kinds without changing its key."""
_FLUSHING_THREADS = 16


class Damage(NamedTuple):
    reason: str
    lost_files: bool = False


@dataclass(frozen=True)
class Checks:
    """The results of one leg's checks, so that it checks each entry only once."""

    say: Callable[[str], None] = lambda _: None
    found: dict[Path, Damage | None] = field(default_factory=dict)
    """The state in which each entry was first seen."""
    sound: set[Path] = field(default_factory=set)
    """The entries that passed the check, or were made in this leg."""


@dataclass(frozen=True)
class Entry:
    """A cached folder. It counts only once it is marked ready, so a half-made one is remade."""

    path: Path
    checks: Checks = field(default_factory=Checks)
    replaces: Damage | None = None
    """The damage to the entry that had the same key, which was left in place."""

    @property
    def is_ready(self) -> bool:
        return self._has("ready") and self.path.is_dir()

    @property
    def is_marked(self) -> bool:
        """Whether the files beside it show that benchwarden made it."""
        has_state = self._has("ready") or self._has("unfinished")
        return (self._has("lock") and has_state) or self._manifest() is not None

    @property
    def is_foreign(self) -> bool:
        """Whether somebody else's file has its name. Ours are locked before they are made."""
        has_marks = any(map(self._has, ("lock", "ready")))
        return os.path.lexists(self.path) and not has_marks and self._manifest() is None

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
            if self.needs_making():
                self.begin()
                make(self.path)
                self.mark_ready()
        return self.path

    def needs_making(self) -> bool:
        """Call it under the lock. It says why an entry is made again, and notes a use."""
        is_trusted = self.path in self.checks.sound or not self.first_damage()
        # Another run may have made it again while the lock was waited for.
        damage = None if is_trusted else self.damage()
        if self.is_ready and not damage:
            self.checks.sound.add(self.path)
            self.beside("ready").touch()
            return False
        if damage := damage or self.replaces:
            self.checks.say(f"making {self._name} again: {damage.reason}")
        return True

    def first_damage(self) -> Damage | None:
        """The damage that this leg first found, even if the entry has been remade since."""
        if self.path not in self.checks.found:
            self.checks.found[self.path] = self.damage()
        return self.checks.found[self.path]

    def damage(self) -> Damage | None:
        """None if it is as it was made, or has not been made."""
        before, is_there = self._manifest(), os.path.lexists(self.path)
        if self._has("unfinished") or self.beside("job").exists() or not (is_there or before):
            return None
        if before is None:
            return Damage("the list of its files is missing")
        changes = before.changes_to(self._listed())
        if changes.removed:
            return Damage(f"it lost {listing(changes.removed)}", lost_files=True)
        if "." in changes.changed:
            return Damage("it was made in another place")
        if changes.changed:
            return Damage(f"{listing(changes.changed)} changed")
        if changes.added and self.path.parent.name in _MUST_NOT_GROW:
            return Damage(f"it gained {listing(changes.added)}")
        return None if self.is_ready else Damage("its marker is missing")

    def require_no_loss(self) -> None:
        """Raise if the entry has lost files, as to a purge in the middle of a leg."""
        if (damage := self.damage()) and damage.lost_files:
            raise PlatformError(
                f"{self._name} was damaged during the run, as by a purge of scratch space: "
                f"{damage.reason}. Run again to have it made anew."
            )

    def begin(self) -> None:
        """Make room for new content."""
        self.clear()
        self.beside("unfinished").touch()

    def mark_ready(self) -> None:
        """The content reaches the disk first, or a power cut could leave empty files in use."""
        if not self._has("ready"):
            _flush_tree(self.path)
        self._listed().save(self.beside("manifest"))
        self.beside("ready").touch()
        remove(self.beside("unfinished"))
        self.checks.sound.add(self.path)

    def clear(self) -> None:
        # A removal that is cut short leaves an entry that is still ours, and is not ready.
        with suppress(FileNotFoundError):
            self.beside("ready").replace(self.beside("unfinished"))
        for path in (self.beside("job"), self.path, *map(self.beside, ("manifest", "unfinished"))):
            remove(path)

    @property
    def _name(self) -> str:
        kind = self.path.parent.name
        if kind in KINDS:
            return f"the {kind.removesuffix('s')} {self.path.name[:7]}"
        return "the run's copy of the code"

    def _manifest(self) -> Manifest | None:
        return Manifest.load(self.beside("manifest"))

    def _listed(self) -> Manifest:
        """It includes the entry's path, since environments and builds hold absolute paths."""
        return Manifest(Manifest.of(self.path).items | {".": Item(0, target=str(self.path))})

    def _has(self, suffix: str) -> bool:
        mark = self.beside(suffix)
        with suppress(OSError):
            return not mark.is_symlink() and mark.is_file() and not mark.stat().st_size
        return False


@dataclass(frozen=True)
class Cache:
    state: Path
    run_folder: Path
    checks: Checks = field(default_factory=Checks)
    trusted: bool = True
    head: str = ""
    """An untrusted head's content. What is installed for its run serves no other head."""
    side: str = ""
    """The code and variables that such an installation sees."""

    def entry(self, kind: str, key: str) -> Entry:
        """The entry for a key. If it is damaged but still in use, the next name is taken."""
        if self.head and kind not in _FULLY_KEYED:
            key = hashlib.sha256(f"{self.head} {self.side} {key}".encode()).hexdigest()
        name, replaces = key[:24], None
        while True:
            entry = Entry(self.state / kind / name, self.checks, replaces)
            # The use is noted first, so that `prune` leaves it alone.
            note = self.run_folder / "uses" / kind / name
            was_noted = note.exists()
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
            if kind in _NEVER_IN_USE or entry.path in self.checks.sound:
                return entry
            replaces = entry.first_damage()
            if not (replaces and (entry.is_foreign or self._is_in_use(note, was_noted))):
                return entry
            name = hashlib.sha256(name.encode()).hexdigest()[:24]

    def own_entry(self, path: Path) -> Entry:
        """An entry in the run's folder, which is ours even if a purge took its markers."""
        entry = Entry(path, self.checks)
        path.parent.mkdir(parents=True, exist_ok=True)
        entry.beside("lock").touch()
        return entry

    def entry_of(self, path: Path) -> Entry | None:
        """The entry that holds the path."""
        for folder in (path, *path.parents):
            is_shared = folder.parent.parent == self.state and folder.parent.name in KINDS
            entry = Entry(folder, self.checks)
            is_own = self.run_folder in folder.parents and entry.beside("lock").exists()
            if is_shared or is_own:
                return entry
        return None

    def _is_in_use(self, note: Path, by_this_run: bool) -> bool:
        notes = self.state.glob(f"runs/*/uses/{note.parent.name}/{note.name}")
        runs = (each.parents[2] for each in notes if by_this_run or each != note)
        return any(not any((run / end).exists() for end in ("ended", "cancelled")) for run in runs)


def _flush_tree(folder: Path) -> None:
    """Flush in threads, since a file system commits simultaneous flushes together."""
    paths = [Path(parent, name) for parent, _, files in os.walk(folder) for name in (*files, "")]
    with ThreadPoolExecutor(_FLUSHING_THREADS) as pool:
        list(pool.map(_flush, paths))


def _flush(path: Path) -> None:
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        return
    try:
        descriptor = os.open(path, OPEN_TO_FLUSH)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # A build may leave unreadable files, and some file systems cannot flush a folder.
        if error.errno in (EIO, *DISK_FULL):
            error.filename = str(path)
            raise
