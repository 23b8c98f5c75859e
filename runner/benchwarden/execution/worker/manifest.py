"""A listing of a tree by `stat`, which tells what was added, changed or removed since.

No file is read, so it is cheap.
"""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Item(NamedTuple):
    mode: int
    """The kind and the permissions, as in `st_mode`."""
    size: int = 0
    mtime_ns: int = 0
    target: str = ""
    """Where a link leads."""


@dataclass(frozen=True)
class Changes:
    """Sorted paths from the top of the tree, so a folder comes before its contents."""

    added: list[str]
    changed: list[str]
    removed: list[str]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


@dataclass(frozen=True)
class Manifest:
    items: dict[str, Item]

    @classmethod
    def of(cls, tree: Path, leave_out: Collection[str] = ()) -> Manifest:
        """Links are not followed. `leave_out` has paths from the top of the tree."""
        items: dict[str, Item] = {}
        folders = [""]
        while folders:
            folder = folders.pop()
            in_git = "/.git/" in f"/{folder}"
            for entry in _entries(tree / folder):
                path = folder + entry.name
                if path in leave_out or _is_transient(entry.name, in_git):
                    continue
                try:
                    items[path] = item = _item(entry, in_git)
                except (FileNotFoundError, PermissionError):
                    continue
                if stat.S_ISDIR(item.mode):
                    folders.append(f"{path}/")
        return cls(items)

    @classmethod
    def load(cls, file: Path) -> Manifest | None:
        """None if the file is missing or damaged."""
        try:
            stored = json.loads(file.read_bytes())
            return cls({path: Item(*item) for path, item in stored.items()})
        except (OSError, ValueError, TypeError, AttributeError):
            return None

    def save(self, file: Path) -> None:
        with file.open("w", encoding="ascii") as stream:
            stream.write(json.dumps(self.items, separators=(",", ":")))
            stream.flush()
            os.fsync(stream.fileno())

    def changes_to(self, later: Manifest) -> Changes:
        old, new = self.items, later.items
        return Changes(
            added=sorted(new.keys() - old.keys()),
            changed=sorted(path for path, item in old.items() if new.get(path, item) != item),
            removed=sorted(old.keys() - new.keys()),
        )


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _is_transient(name: str, in_git: bool) -> bool:
    """Python, git and NFS make these files when a tree is only read."""
    return name == "__pycache__" or name.startswith(".nfs") or (in_git and name.endswith(".lock"))


def _item(entry: os.DirEntry[str], in_git: bool) -> Item:
    found = entry.stat(follow_symlinks=False)
    if stat.S_ISLNK(found.st_mode):
        return Item(stat.S_IFLNK, target=str(Path(entry).readlink()))
    # `git status` rewrites the index, and a folder's time changes with every transient file.
    if not stat.S_ISREG(found.st_mode) or (in_git and entry.name == "index"):
        return Item(stat.S_IFMT(found.st_mode))
    return Item(found.st_mode, found.st_size, found.st_mtime_ns)
