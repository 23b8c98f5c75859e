"""A commit's files in the state folder, so that the checkout can change or go while jobs run."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.cache import Cache
from benchwarden.execution.source import Snapshot, digest, git
from benchwarden.words import listing

_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"


def snapshot_of(root: Path, revision: str, cache: Cache) -> Snapshot:
    """With its submodules and LFS files. `root` may be a folder inside the repository."""
    commit = commit_of(root, revision)
    top = Path(os.fsdecode(git(root, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    tree = cache.entry("snapshots", commit).provide(lambda path: _make(top, commit, path))
    return Snapshot(tree, tree / root.resolve().relative_to(top.resolve()), commit, None, commit)


def patched(snapshot: Snapshot, patch: bytes, cache: Cache) -> Snapshot:
    """A copy of it, with the edits of a `WorkingTree`."""

    def make(tree: Path) -> None:
        snapshot.copy_to(tree)
        (file := tree / ".git" / "changes.patch").write_bytes(patch)
        _git(tree, "apply", "--whitespace=nowarn", str(file))

    changes = hashlib.sha256(patch).hexdigest()
    content = digest([snapshot.content, changes])
    tree = cache.entry("snapshots", content).provide(make)
    root = tree / snapshot.root.relative_to(snapshot.tree)
    return Snapshot(tree, root, snapshot.commit, changes, content)


def commit_of(root: Path, revision: str) -> str:
    if (commit := find_commit(root, revision)) is None:
        listed = git(root, "for-each-ref", "--format=%(refname:short)", "refs/heads")
        branches = listing(os.fsdecode(listed).split()) or "none, until you commit"
        mend = f"Fetch it, or check its name. The branches are: {branches}."
        raise UserError(f"git knows no commit '{revision}' here. {mend}")
    return commit


def find_commit(root: Path, revision: str) -> str | None:
    found = git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() or None


def _make(repository: Path, commit: str, tree: Path) -> None:
    _export(repository, commit, tree)
    # A history of this one commit, for builds that ask git for their version.
    _git(tree, "init", "--quiet")
    any_commit = "--upload-pack=git -c uploadpack.allowAnySHA1InWant=true upload-pack"
    _git(tree, "fetch", "--quiet", "--depth=1", any_commit, repository.as_uri(), commit)
    _git(tree, "update-ref", "--no-deref", "HEAD", commit)
    _git(tree, "read-tree", commit)


def _export(repository: Path, commit: str, tree: Path) -> None:
    """Through the repository's own filters, which is where LFS finds its files."""
    tree.mkdir(parents=True, exist_ok=True)
    git_folder = os.fsdecode(_git(repository, "rev-parse", "--absolute-git-dir").rstrip(b"\n"))
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_DIR": git_folder, "GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": f"{scratch}/i"}
        whole = ["-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false"]
        _git(tree, *whole, "read-tree", "--reset", "-u", commit, env=env)
        in_lfs = _git(tree, "ls-files", "-z", ":(attr:filter=lfs)", env=env).split(b"\0")
    if pointers := [name for name in map(os.fsdecode, in_lfs) if _is_pointer(tree / name)]:
        raise PlatformError(
            f"Git LFS gave no content for {listing(pointers)}. "
            "Run `git lfs install` and `git lfs fetch`; in a workflow, check out with `lfs: true`."
        )
    for path, inner in _submodules(repository, commit):
        if not (repository / path / ".git").exists() or not find_commit(repository / path, inner):
            raise PlatformError(
                f"the submodule {path} lacks its commit {inner[:7]}. Run `git submodule update "
                "--init --recursive`; in a workflow, check out with `submodules: recursive`."
            )
        _export(repository / path, inner, tree / path)


def _submodules(repository: Path, commit: str) -> Iterator[tuple[str, str]]:
    for entry in _git(repository, "ls-tree", "-r", "-z", commit).split(b"\0"):
        if entry.startswith(b"160000 "):
            about, _, path = os.fsdecode(entry).partition("\t")
            yield path, about.split()[2]


def _is_pointer(path: Path) -> bool:
    small = path.is_file() and path.stat().st_size < 1024
    return small and path.read_bytes().startswith(_LFS_POINTER)


def _git(folder: Path, *arguments: str, env: dict[str, str] | None = None) -> bytes:
    # In a git hook, these would point at the user's own repository.
    own = {n: v for n, v in os.environ.items() if n not in ("GIT_DIR", "GIT_INDEX_FILE")}
    ran = subprocess.run(
        ["git", *arguments], cwd=folder, env=own | (env or {}), capture_output=True, check=False
    )
    if ran.returncode:
        said = ran.stderr.decode(errors="replace").strip()[-500:]
        raise PlatformError(f"the snapshot could not be made: {said}")
    return ran.stdout
