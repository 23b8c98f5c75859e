"""Copies a commit into the state folder, so that the checkout can change while jobs run."""

import hashlib
import os
import tempfile
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Cache
from benchwarden.execution.git import commit_of, git, git_environment, run_git, without_filters
from benchwarden.execution.git_history import (
    copy_history,
    has_commit,
    note_added,
    submodules,
    version_marks,
)
from benchwarden.execution.source import Snapshot, digest
from benchwarden.words import listing

_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"


def snapshot_of(root: Path, revision: str, cache: Cache) -> Snapshot:
    """Copy a commit with its submodules and LFS files. `root` may be a folder in the repository."""
    commit = commit_of(root, revision)
    top = Path(os.fsdecode(git(root, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    # A new tag may change the version that a build finds.
    marks = version_marks(top, commit)
    content = digest([commit, marks]) if marks else commit
    entry = cache.entry("snapshots", content)
    tree = entry.provide(lambda path: _export(top, commit, path, cache.trusted))
    return Snapshot(tree, tree / root.resolve().relative_to(top.resolve()), commit, None, content)


def patched(snapshot: Snapshot, patch: bytes, cache: Cache) -> Snapshot:
    """Copy a snapshot, and apply the edits of a `WorkingTree` to the copy."""

    def make(tree: Path) -> None:
        snapshot.copy_to(tree)
        (file := tree / ".git" / "changes.patch").write_bytes(patch)
        run_git(tree, *_filters(tree, cache.trusted), "apply", "--whitespace=nowarn", str(file))
        new = run_git(tree, "ls-files", "-z", "--others").split(b"\0")
        note_added(tree, [os.fsdecode(name) for name in new if name])

    changes = hashlib.sha256(patch).hexdigest()
    content = digest([snapshot.content, changes])
    tree = cache.entry("snapshots", content).provide(make)
    root = tree / snapshot.root.relative_to(snapshot.tree)
    return Snapshot(tree, root, snapshot.commit, changes, content)


def _filters(repository: Path, trusted: bool) -> list[str]:
    """Git's options for a commit. A filter other than LFS may run a script of the commit's."""
    return [] if trusted else without_filters(repository, but=["lfs"])


def _export(repository: Path, commit: str, tree: Path, trusted: bool) -> None:
    """Check a commit out through the repository's own filters, which LFS needs."""
    tree.mkdir(parents=True, exist_ok=True)
    git_folder = os.fsdecode(run_git(repository, "rev-parse", "--absolute-git-dir").rstrip(b"\n"))
    with tempfile.TemporaryDirectory() as scratch:
        env = git_environment(
            GIT_DIR=git_folder, GIT_WORK_TREE=str(tree), GIT_INDEX_FILE=f"{scratch}/index"
        )
        whole = ["-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false"]
        whole += _filters(repository, trusted)
        run_git(tree, *whole, "read-tree", "--reset", "-u", commit, env=env)
        in_lfs = run_git(tree, "ls-files", "-z", ":(attr:filter=lfs)", env=env).split(b"\0")
    if pointers := [name for name in map(os.fsdecode, in_lfs) if _is_pointer(tree / name)]:
        raise PlatformError(
            f"Git LFS gave no content for {listing(pointers)}. "
            "Run `git lfs install` and `git lfs fetch`; in a workflow, check out with `lfs: true`."
        )
    for path, inner in submodules(repository, commit):
        if not has_commit(repository / path, inner):
            raise PlatformError(
                f"the submodule {path} lacks its commit {inner[:7]}. Run `git submodule update "
                "--init --recursive`; in a workflow, check out with `submodules: recursive`."
            )
        _export(repository / path, inner, tree / path, trusted)
    copy_history(repository, commit, tree)


def _is_pointer(path: Path) -> bool:
    small = path.is_file() and path.stat().st_size < 1024
    return small and path.read_bytes().startswith(_LFS_POINTER)
