"""Which tests run from a clean copy of the working tree, and making that copy."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.workflows import runs_workflow, works_in_source
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot, WorkingTree, digest, is_compiled
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.runs.leftovers import leftovers
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.store import write_whole
from benchwarden.words import listing


def with_clean_copy(
    run: RunContext, tests: Sequence[Definition], say: Callable[[str], None]
) -> RunContext:
    """The copy is made before any test runs, since a build in the working tree changes that."""
    if not isinstance(tree := run.source, WorkingTree):
        return run
    left = {test.name: leftovers(run, tree, test.name) for test in tests}
    without = {name for names in left.values() for name in names}
    if without:
        say(
            f"warning: {listing(sorted(without))} appeared while samples last ran, so the tests "
            "run from a clean copy without that. If it is your own, `git add` or `touch` it."
        )
    without |= {name for name in tree.untracked_code if "/.cache/" in f"/{name}"}
    if any(test.builds or runs_workflow(test.keys.command or "") for test in tests):
        without |= set(_compiled(tree, programs_too=bool(run.info.base)))
    # Nodes see only the state folder, and other commits have none of the ignored files either.
    is_bisection = (run.settings.purpose or "").startswith("bisecting")
    if run.backend.needs_snapshot or run.info.base or is_bisection:
        return replace(run, source=_frozen(tree, run, without))
    if names := [test.name for test in tests if _needs_copy(test) or left[test.name]]:
        return replace(run, clean_copies=dict.fromkeys(names, _frozen(tree, run, without)))
    return run


def _needs_copy(test: Definition) -> bool:
    return test.keys.workdir == "source" or works_in_source(test.keys.command or "")


def _compiled(tree: WorkingTree, programs_too: bool) -> Iterator[str]:
    """What an earlier build left and git does not ignore, which would count as up to date."""
    names = tree.untracked_code
    caches = (name for name in names if name.endswith("/CMakeCache.txt"))
    folders = tuple(name.removesuffix("CMakeCache.txt") for name in caches)
    # A build within the sources has its cache beside them.
    folders = tuple(each for each in folders if not (tree.top / each / "CMakeLists.txt").exists())
    for name in names:
        is_object = name.startswith(folders) or name.endswith((".o", "CMakeCache.txt"))
        if is_object or (programs_too and is_compiled(tree.top / name)):
            yield name


def _frozen(tree: WorkingTree, run: RunContext, without: set[str]) -> Snapshot:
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
            tree.copy_to(copy, without)
            content = digest([tree.content, sorted(without)]) if without else tree.content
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
