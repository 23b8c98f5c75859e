"""Freeing old state, and never a live run's."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import KINDS, Entry
from benchwarden.execution.disk import remove
from benchwarden.pipeline.runs.cancelling import active_jobs, scheduler_of
from benchwarden.pipeline.runs.folder import RunFolder

_BETWEEN_LEGS = 30 * 24 * 3600
"""A run that has neither ended nor been cancelled is taken to wait this long for its next leg."""


def prune(state: Path, older_than: float, dry_run: bool) -> Iterator[tuple[Path, int]]:
    """Each folder that is removed, with its size in bytes."""
    gone = set()
    for run in map(RunFolder, sorted(state.glob("runs/*/"))):
        idle = time.time() - run.last_used
        if idle < (older_than if run.is_over else max(older_than, _BETWEEN_LEGS)):
            continue
        with suppress(Timeout), run.lock().acquire(timeout=0):
            if not _may_have_jobs(run):
                gone.add(run.path.name)
                yield run.path, _size(run.path)
                if not dry_run:
                    remove(run.path)
    for kind in KINDS:
        for entry in map(Entry, sorted(p for p in state.glob(f"{kind}/*/") if not p.suffix)):
            with suppress(Timeout), entry.lock().acquire(timeout=0):
                users = {
                    note.parts[-4] for note in state.glob(f"runs/*/uses/{kind}/{entry.path.name}")
                }
                if (
                    users <= gone
                    and _age(entry.ready_file if entry.is_ready else entry.path) >= older_than
                ):
                    yield entry.path, _size(entry.path)
                    if not dry_run:
                        entry.clear()


def _may_have_jobs(run: RunFolder) -> bool:
    try:
        scheduler = scheduler_of(run)
        return scheduler is not None and active_jobs(run, scheduler) != []
    except PlatformError:
        return True


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))
