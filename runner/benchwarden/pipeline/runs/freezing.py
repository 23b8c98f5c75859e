"""Which tests run from a clean copy of the working tree, and making that copy."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.workflows import works_in_source
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.disk import remove
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot, WorkingTree
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.store import write_whole
from benchwarden.words import listing


def with_clean_copy(run: RunContext, tests: Sequence[Definition]) -> RunContext:
    """The copy is made before any test runs, since a build in the working tree changes that."""
    if not isinstance(tree := run.source, WorkingTree):
        return run
    # Nodes see only the state folder, and other commits have none of the ignored files either.
    if run.scheduler or run.info.base or (run.settings.purpose or "").startswith("bisecting"):
        return replace(run, source=_frozen(tree, run))
    if names := [test.name for test in tests if _needs_copy(test)]:
        return replace(run, clean_copies=dict.fromkeys(names, _frozen(tree, run)))
    return run


def _needs_copy(test: Definition) -> bool:
    return test.keys.workdir == "source" or works_in_source(test.keys.command or "")


def _frozen(tree: WorkingTree, run: RunContext) -> Snapshot:
    entry = run.cache.own_entry(run.folder.path / "source")
    note = entry.beside("content")
    committed = None
    # A submodule that was never fetched must not stop a run that has no use for it.
    with suppress(PlatformError):
        committed = snapshot_of(tree.root, tree.commit, run.cache) if tree.commit else None
    is_clean = not (note.exists() or any(run.uncommitted.values())) and tree.is_as_committed
    if committed and is_clean:
        _refuse_edits(tree)
        return committed

    def make(copy: Path) -> None:
        try:
            tree.copy_to(copy)
            content = tree.content
        finally:  # an edit may also be why the copy failed
            _refuse_edits(tree)
        write_whole(note, content)

    # Builds are cached by this checksum, and a power cut that damaged it may have hit the copy.
    if not (note.exists() and re.fullmatch(rb"[0-9a-f]{64}", note.read_bytes())):
        remove(entry.beside("ready"))
    root = entry.provide(make) / tree.root.relative_to(tree.top)
    tests = os.path.relpath(run.project.tests_folder, tree.root)
    if (entry.path / tests).is_dir() and not (root / tests).is_dir():
        root = entry.path  # version 0.1 copied only the project's folder
    return Snapshot(entry.path, root, tree.commit, tree.changes, note.read_text())


def _refuse_edits(tree: WorkingTree) -> None:
    if edited := tree.edited():
        raise UserError(
            f"{listing(edited)} changed while the run was starting, so nothing ran. Start it again."
        )
