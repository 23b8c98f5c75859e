"""Copies the head's test directory over another commit's code, so one definition runs on both."""

import os
from pathlib import Path

from benchwarden.execution.git_history import hide_edits
from benchwarden.execution.source import Snapshot, checksum, copy_files, digest
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.engine.other_commit import OtherCommit, files_at, place_of
from benchwarden.pipeline.engine.workspace import Workspace


def definition_files(head: Workspace, files: dict[str, str] | None = None) -> dict[str, str]:
    """The files that affect the samples, among the given ones or else the head's."""
    files = head.run.inputs[head.test.name] if files is None else files
    return {name: sha for name, sha in files.items() if head.test.shapes_samples(name)}


def overlay_test(other: OtherCommit, own_environment: bool) -> tuple[Snapshot, dict[str, str]]:
    """The commit's code with the head's test in it, and the checksums of that test's files.

    If the commit has the same test, this is its own snapshot, so that builds are shared.
    """
    head, snapshot = other.head, other.snapshot
    test, ours = head.as_defined, head.run.inputs[head.test.name]
    if (place := place_of(head)) is None:
        return snapshot, ours
    theirs = files_at(snapshot, place)
    own = {name: sha for name, sha in other.files.items() if test.is_under_test(name)}
    kept = {name: sha for name, sha in ours.items() if not test.is_under_test(name)}
    if own_environment and other.test:
        own |= {n: other.files[n] for n in other.own_requirements if n in other.files}
        left_out = {*own, test.requirements.name} if test.requirements else own.keys()
        kept = {name: sha for name, sha in kept.items() if name not in left_out}
    files = kept | own
    is_same_test = definition_files(head, files) == definition_files(head, theirs)
    declaring = {} if own_environment else _environment_files(head)
    if is_same_test and own.items() <= theirs.items() and not declaring:
        return snapshot, theirs
    inner = snapshot.root.relative_to(snapshot.tree)

    def make(tree: Path) -> None:
        snapshot.copy_to(tree)
        overlay = tree / inner / place
        _remove_outside_links(overlay.parent, tree)
        remove(overlay)
        copy_files([other.folder / name for name in own], other.folder, overlay)
        for folder in {(overlay / name).parent for name in kept}:
            _remove_outside_links(folder, tree)
        copy_files([test.folder / name for name in kept], test.folder, overlay)
        hide_edits(tree, inner / place)
        for name in declaring:
            _remove_outside_links((tree / name).parent, tree)
            remove(tree / name)
            copy_files([head.run.source.top / name], head.run.source.top, tree)

    of_test = [str(inner / place), definition_files(head, files), own | declaring]
    content = digest([snapshot.content, *of_test])
    tree = head.run.cache.entry("snapshots", content).provide(make)
    return Snapshot(tree, tree / inner, other.commit, None, content), files


def _environment_files(head: Workspace) -> dict[str, str]:
    """The checksums of the files of the head's `environment`, by their paths in the repository."""
    top, files = head.run.source.top, head.declaration.kind.files
    inside = (Path(os.path.normpath(file)) for file in files)
    return {str(f.relative_to(top)): checksum(f) for f in inside if f.is_relative_to(top)}


def _remove_outside_links(folder: Path, tree: Path) -> None:
    """Remove links on the way to `folder` that lead out of the tree, so no copy follows them."""
    for step in reversed((folder, *folder.parents)):
        if tree in step.parents and step.is_symlink():
            target = Path(os.path.realpath(step))
            if not (target.is_dir() and target.is_relative_to(tree.resolve())):
                step.unlink()
