"""Noticing that the repository changes while samples run."""

from __future__ import annotations

import stat
import threading
import time
from pathlib import Path

from benchwarden.execution.worker.code_files import (
    CACHE_FOLDERS,
    is_cache,
    is_code,
    is_figure_or_notebook,
)
from benchwarden.execution.worker.journal import JournalWriter
from benchwarden.execution.worker.manifest import Manifest
from benchwarden.execution.worker.tasks import BuiltCode

_MOST_FILES = 1000
_REST_PER_CHECK = 50
"""The pause between checks is this many times as long as one, so they cost 2% at most."""
_OPEN: set[SourceWatch] = set()
"""The watches of this process, of which those on one tree start from the same listing."""


class SourceWatch:
    """The worker watches, since a changed snapshot may be remade before the next leg looks."""

    def __init__(self, repository: BuiltCode | None, journal: JournalWriter):
        self._repository = repository
        self._journal = journal
        self._first: Manifest | None = None
        self._before: Manifest | None = None
        if repository:
            # Another test's samples may have written there already, and not been checked yet.
            others = (each._first for each in _OPEN if each._watches(repository))
            self._first = self._before = next(others, None) or _listing(repository)
            _OPEN.add(self)
        self._due = 0.0
        self._checking = threading.Lock()

    def close(self) -> None:
        """A sample that was cut short may have written too."""
        _OPEN.discard(self)
        self.check(is_last=True)

    def _watches(self, other: BuiltCode) -> bool:
        own = self._repository
        return bool(own and (own.tree, own.unwatched) == (other.tree, other.unwatched))

    def check(self, is_last: bool = False) -> None:
        with self._checking:
            began = time.monotonic()
            if not (self._repository and self._before) or (began < self._due and not is_last):
                return
            before, now = self._before, _listing(self._repository)
            changes = before.changes_to(now)
            added = [name for name in changes.added if not stat.S_ISDIR(now.items[name].mode)]
            gone = [name for name in changes.removed if not stat.S_ISDIR(before.items[name].mode)]
            # What a cache entry loses may be purged, which is no fault of the samples.
            names = added + changes.changed + (gone if self._repository.is_working_tree else [])
            if files := [name for name in names if _counts(name, self._repository)][:_MOST_FILES]:
                new = [name for name in files if name not in before.items]
                self._journal.append({"kind": "source_changed", "files": files, "new": new})
                self._before = now
            self._due = began + (time.monotonic() - began) * _REST_PER_CHECK


def _listing(repository: BuiltCode) -> Manifest:
    return Manifest.of(Path(repository.tree), {*repository.unwatched, *CACHE_FOLDERS})


def _counts(name: str, repository: BuiltCode) -> bool:
    """Whether a change matters. In the working tree, the user may edit all that is not code."""
    if not repository.is_working_tree:
        return not is_cache(name)
    folders = (Path(repository.tree, folder) for folder in list(Path(name).parents)[:-1])
    return is_code(name) and not (is_figure_or_notebook(name) or any(map(_holds_results, folders)))


def _holds_results(folder: Path) -> bool:
    """Whether the folder is the `--out` of another run."""
    ignoring = folder / ".gitignore"
    return (folder / "index.html").exists() and ignoring.is_file() and ignoring.stat().st_size == 2
