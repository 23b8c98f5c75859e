"""Removes old state. It keeps live runs, and everything that benchwarden did not create."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import KEY, KINDS, Entry
from benchwarden.execution.worker.content_store import CONTENTS, MARKER, STORED_NAME
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.system import REMOVES_OPEN_FILES
from benchwarden.pipeline.runs.cancel import may_have_jobs
from benchwarden.pipeline.runs.folder import RunFolder

_BETWEEN_LEGS = 30 * 24 * 3600
"""The seconds for which an unfinished run is kept, since its next leg may still come."""
_DRAFT_SECONDS = 24 * 3600


def prune(
    state: Path, older_than: float, dry_run: bool, failed: Callable[[PlatformError], None]
) -> Iterator[tuple[Path, int]]:
    """Yield each removed folder with its size in bytes. A failure does not stop the others."""
    runs = [run for run in map(RunFolder, _folders(state / "runs")) if run.is_ours]
    used = {(note.parent.name, note.name) for run in runs for note in run.path.glob("uses/*/*")}
    gone: set[str] = set()
    for run in runs:
        for path, size in _reporting(_prune_run(run, older_than, dry_run), failed):
            gone.add(path.name)
            yield path, size
    for kind in KINDS:
        for entry in (Entry(p) for p in _folders(state / kind) if KEY.fullmatch(p.name)):
            # Version 0.1 left no mark beside an entry that it did not finish.
            if entry.is_marked or ((kind, entry.path.name) in used and not entry.is_foreign):
                yield from _reporting(_prune_entry(entry, gone, older_than, dry_run), failed)
    yield from _reporting(_prune_contents(state, gone, older_than, dry_run), failed)


def _prune_run(run: RunFolder, older_than: float, dry_run: bool) -> Iterator[tuple[Path, int]]:
    if not _is_old(run, older_than):
        return
    with run.lock(even_if_full=True).if_free() as is_free:
        # A leg may have run while this process waited for the lock.
        was_used = run.file.exists() and not _is_old(run, older_than)
        if not is_free or was_used or may_have_jobs(run):
            return
        contents = run.contents()
        size = _size(contents)
        later = [] if REMOVES_OPEN_FILES else contents[-2:]  # the lock and the marker
        for path in () if dry_run else contents:
            if path not in later:
                remove(path)
    if not dry_run:
        for path in later:
            remove(path)
        with suppress(OSError):  # a file that somebody saved there stays
            run.path.rmdir()
    yield run.path, size


def _is_old(run: RunFolder, older_than: float) -> bool:
    idle = time.time() - run.last_used
    return idle >= (older_than if run.is_over else max(older_than, _BETWEEN_LEGS))


def _prune_entry(
    entry: Entry, gone: set[str], older_than: float, dry_run: bool
) -> Iterator[tuple[Path, int]]:
    def is_unused() -> bool:
        state, kind = entry.path.parents[1], entry.path.parent.name
        notes = state.glob(f"runs/*/uses/{kind}/{entry.path.name}")
        # A run that was just removed may have been started again.
        users = {note.parts[-4] for note in notes} - (gone if dry_run else set())
        return not users and time.time() - entry.last_used >= older_than

    if not is_unused():
        return
    with entry.lock(even_if_full=True).if_free() as is_free:
        if not (is_free and is_unused()):
            return
        size = _size([entry.path])
        if not dry_run:
            entry.clear()
    yield entry.path, size


def _prune_contents(
    state: Path, gone: set[str], older_than: float, dry_run: bool
) -> Iterator[tuple[Path, int]]:
    """A worker notes its use of a file before it stores it, so the notes are read last."""
    folder = state / CONTENTS
    stored = list(folder.iterdir()) if (folder / MARKER).is_file() else []
    notes = state.glob(f"runs/*/uses/{CONTENTS}/*")
    used = {note.name for note in notes if not (dry_run and note.parts[-4] in gone)}
    sizes = []
    for file in (e for e in stored if STORED_NAME.fullmatch(e.name) and e.name not in used):
        with suppress(FileNotFoundError):
            # A draft may be a worker's that is being written.
            age = max(older_than, _DRAFT_SECONDS) if file.name.startswith(".") else older_than
            if time.time() - (found := file.stat()).st_mtime >= age:
                sizes.append(found.st_size)
                if not dry_run:
                    file.unlink()
    if sizes:
        yield folder, sum(sizes)


def _reporting(
    removals: Iterator[tuple[Path, int]], failed: Callable[[PlatformError], None]
) -> Iterator[tuple[Path, int]]:
    try:
        yield from removals
    except FileNotFoundError:
        pass  # another prune was quicker
    except OSError as error:
        failed(PlatformError.from_os(error))


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("*/") if not path.is_symlink())


def _size(paths: Iterable[Path]) -> int:
    size = 0
    for path in paths:
        walk = () if path.is_symlink() else os.walk(path)
        for file in (path, *(Path(parent, name) for parent, _, names in walk for name in names)):
            with suppress(OSError):
                size += file.lstat().st_size
    return size
