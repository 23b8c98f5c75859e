"""Another commit's code with the head's test directory in it: one definition runs on both."""

import os
from pathlib import Path

from benchwarden.execution.disk import remove
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot, checksums, copy_files, digest
from benchwarden.pipeline.driving.workspace import Workspace


def place_of(head: Workspace) -> Path | None:
    """The test directory from the project's root; None if it lies outside."""
    folder, root = head.as_defined.folder, head.run.source.root
    return folder.relative_to(root) if folder.is_relative_to(root) else None


def files_at(snapshot: Snapshot, place: Path) -> dict[str, str]:
    """The checksums of the test directory's files in a commit."""
    folder = snapshot.root / place
    return checksums(snapshot, folder) if folder.is_dir() else {}


def definition_files(head: Workspace, files: dict[str, str] | None = None) -> dict[str, str]:
    """Of the given files or else the head's, those that decide what the samples are."""
    files = head.run.inputs[head.test.name] if files is None else files
    return {name: sha for name, sha in files.items() if head.test.shapes_samples(name)}


def grafted(head: Workspace, commit: str) -> Snapshot:
    """The commit's own snapshot if its test is the same, so that builds are shared."""
    run, test = head.run, head.as_defined
    snapshot = snapshot_of(run.checkout, commit, run.cache)
    if (place := place_of(head)) is None:
        return snapshot
    ours, theirs = definition_files(head), files_at(snapshot, place)
    if ours == definition_files(head, theirs):
        return snapshot
    inner = snapshot.root.relative_to(snapshot.tree)

    def make(tree: Path) -> None:
        snapshot.copy_to(tree)
        own, graft = snapshot.root / place, tree / inner / place
        _unlink_exits(graft.parent, tree)
        remove(graft)
        copy_files([own / name for name in theirs if test.is_under_test(name)], own, graft)
        kept = [name for name in run.inputs[test.name] if not test.is_under_test(name)]
        for folder in {(graft / name).parent for name in kept}:
            _unlink_exits(folder, tree)
        copy_files([test.folder / name for name in kept], test.folder, graft)

    content = digest([commit, str(inner / place), ours])
    tree = run.cache.entry("snapshots", content).provide(make)
    return Snapshot(tree, tree / inner, commit, None, content)


def _unlink_exits(folder: Path, tree: Path) -> None:
    """The other commit may have a link where the head has a folder, which may lead anywhere."""
    for step in reversed((folder, *folder.parents)):
        if tree in step.parents and step.is_symlink():
            target = Path(os.path.realpath(step))
            if not (target.is_dir() and target.is_relative_to(tree.resolve())):
                step.unlink()
