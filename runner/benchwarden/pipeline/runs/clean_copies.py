"""Decides which tests run from a clean copy of the working tree, and makes that copy.

Files that samples left in the working tree are remembered, so that a later run does not read them.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.workflows import runs_workflow, works_in_source
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot, Source, WorkingTree, digest, is_compiled
from benchwarden.execution.worker.code_files import is_program
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.runs.settings import Purpose, RunContext
from benchwarden.result.store import write_whole
from benchwarden.words import listing


def choose_sources(
    run: RunContext, tests: Sequence[Definition], say: Callable[[str], None]
) -> dict[str, Source]:
    """The code of each test. Call it before any test runs, since builds change the working tree."""
    sources = {test.name: run.source for test in tests}
    if not isinstance(tree := run.source, WorkingTree):
        return sources
    left = {test.name: _leftovers(run, tree, test.name) for test in tests}
    without = {name for names in left.values() for name in names}
    if without:
        say(
            f"warning: {listing(sorted(without))} appeared while samples last ran, so the tests "
            "run from a clean copy without that. If it is your own, `git add` or `touch` it."
        )
    without |= {name for name in tree.untracked_code if "/.cache/" in f"/{name}"}
    if any(test.builds or runs_workflow(test.keys.command or "") for test in tests):
        without |= set(_compiled(tree, programs_too=bool(run.info.base)))
    # Cluster nodes see only the state folder, and other commits have no ignored files either.
    is_bisection = run.settings.purpose is Purpose.BISECTION
    # A sandbox must not show the checkout's ignored files, nor let a build write its .git.
    copies_all = run.backend.needs_snapshot or run.info.base or is_bisection or run.sandbox
    if names := [test.name for test in tests if copies_all or _needs_copy(test) or left[test.name]]:
        sources |= dict.fromkeys(names, _clean_copy(tree, run, without))
    return sources


def _needs_copy(test: Definition) -> bool:
    # What `prepare` makes is cached by the code's content, which leaves out ignored files.
    is_asked = test.keys.workdir == "source" or bool(test.keys.prepare)
    return is_asked or works_in_source(test.keys.command or "")


def _compiled(tree: WorkingTree, programs_too: bool) -> Iterator[str]:
    """The build products that git does not ignore, which a build would take as up to date."""
    names = tree.untracked_code
    caches = (name for name in names if name.endswith("/CMakeCache.txt"))
    folders = tuple(name.removesuffix("CMakeCache.txt") for name in caches)
    # An in-source build has its CMake cache next to the sources, which must stay.
    folders = tuple(each for each in folders if not (tree.top / each / "CMakeLists.txt").exists())
    for name in names:
        is_object = name.startswith(folders) or name.endswith((".o", "CMakeCache.txt"))
        if is_object or (programs_too and is_compiled(tree.top / name)):
            yield name


def _clean_copy(tree: WorkingTree, run: RunContext, without: set[str]) -> Snapshot:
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

    # Builds are cached under this checksum. If a power cut damaged it, the copy is made again.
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


def note_leftovers(run: RunContext, tree: WorkingTree, test: str, new: Collection[str]) -> None:
    """Remember the files that appeared while the samples ran. A program is probably the user's."""
    if names := [name for name in new if not is_program(name)]:
        times = {name: _mtime(tree.top / name) for name in names}
        write_whole(_leftovers_file(run, tree, test), json.dumps(times))


def _leftovers(run: RunContext, tree: WorkingTree, test: str) -> list[str]:
    """The remembered files that the user has not removed, touched or added to git since."""
    with suppress(OSError, ValueError, AttributeError):
        times = json.loads(_leftovers_file(run, tree, test).read_bytes()).items()
        same = (name for name, time in times if time and _mtime(tree.top / name) == time)
        return [name for name in same if name not in tree.in_git]
    return []


def _leftovers_file(run: RunContext, tree: WorkingTree, test: str) -> Path:
    return run.cache.state / "leftovers" / f"{digest([str(tree.root), test])[:24]}.json"


def _mtime(file: Path) -> int | None:
    with suppress(OSError):
        return file.lstat().st_mtime_ns
    return None
