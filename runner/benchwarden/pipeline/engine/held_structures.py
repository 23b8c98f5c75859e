"""Moves the structures that are worth keeping into the store, and deletes the others."""

from contextlib import suppress

from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.best_structures import RunningBest


def sort_out(workspace: Workspace, structures: RunningBest) -> None:
    """A folder whose record has not arrived stays for the next time, as does one that fails."""
    if not workspace.test.keys.structures:
        return
    for folder in workspace.held_structures.glob("*"):
        with suppress(OSError):
            if (kept := structures.kept.get(folder.name)) and kept.checksum:
                workspace.content_store.put(folder / kept.checksum, Secrets({}))
            if kept or folder.name in structures.beaten:
                remove(folder)


def note_reused(workspace: Workspace, structures: RunningBest) -> None:
    """A stored base's structures must outlast the run that made them."""
    with suppress(OSError):
        for each in structures.kept.values():
            if each.checksum:
                workspace.content_store.note_use(each.checksum)
