"""Another commit's code with the head's test directory in it: one definition runs on both."""

import os
from pathlib import Path

from benchwarden.execution.git_history import hide_edits
from benchwarden.execution.source import Snapshot, copy_files, digest
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.engine.other_commit import OtherCommit, files_at, place_of
from benchwarden.pipeline.engine.workspace import Workspace


def definition_files(head: Workspace, files: dict[str, str] | None = None) -> dict[str, str]:
    """Of the given files or else the head's, those that decide what the samples are."""
    files = head.run.inputs[head.test.name] if files is None else files
    return {name: sha for name, sha in files.items() if head.test.shapes_samples(name)}


def grafted(other: OtherCommit, own_environment: bool) -> tuple[Snapshot, dict[str, str]]:
    """With the checksums of the test's files in it.

    It is the commit's own snapshot if its test is the same, so that builds are shared.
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
    if definition_files(head, files) == definition_files(head, theirs) and (
        own.items() <= theirs.items()
    ):
        return snapshot, theirs
    inner = snapshot.root.relative_to(snapshot.tree)

    def make(tree: Path) -> None:
        snapshot.copy_to(tree)
        graft = tree / inner / place
        _unlink_exits(graft.parent, tree)
        remove(graft)
        copy_files([other.folder / name for name in own], other.folder, graft)
        for folder in {(graft / name).parent for name in kept}:
            _unlink_exits(folder, tree)
        copy_files([test.folder / name for name in kept], test.folder, graft)
        hide_edits(tree, inner / place)

    content = digest([snapshot.content, str(inner / place), definition_files(head, files), own])
    tree = head.run.cache.entry("snapshots", content).provide(make)
    return Snapshot(tree, tree / inner, other.commit, None, content), files


def _unlink_exits(folder: Path, tree: Path) -> None:
    """The other commit may have a link where the head has a folder, which may lead anywhere."""
    for step in reversed((folder, *folder.parents)):
        if tree in step.parents and step.is_symlink():
            target = Path(os.path.realpath(step))
            if not (target.is_dir() and target.is_relative_to(tree.resolve())):
                step.unlink()
