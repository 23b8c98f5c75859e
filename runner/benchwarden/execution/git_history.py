"""A repository of its own for a copy of the code, in which a build finds the checkout's version.

It has the commit's files, and the commits and tags that lead to it. It has no older files, and no
remotes or settings of the checkout, which may hold credentials.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchwarden.execution.git import git_environment, run_git, without_filters

_CONFIG = """\
[core]
abbrev = {}
checkStat = minimal
trustctime = false
fsmonitor = false
splitIndex = false
[gc]
auto = 0
"""
"""Hashes are as short as in the checkout, and the index still fits a copy of the tree."""


def version_marks(repository: Path, commit: str) -> list[str]:
    """What `git describe` depends on besides the commit: tags, and where history is cut off."""
    marks = [f"{target} {name}" for name, target in _tags(repository, commit).items()]
    marks += _cut_off_at(repository, commit)
    for path, inner in submodules(repository, commit):
        if has_commit(repository / path, inner):
            marks += (f"{path} {mark}" for mark in version_marks(repository / path, inner))
    return marks


def copy_history(repository: Path, commit: str, tree: Path) -> None:
    """Add history to `tree`. Git will take its files for the commit's, whatever they hold."""
    tags = _tags(repository, commit)
    kind = "sha1" if len(commit) == 40 else "sha256"
    init = ["init", "--quiet", "--template=", f"--object-format={kind}"]
    run_git(tree, *init, env=git_environment(GIT_DEFAULT_REF_FORMAT="files"))
    with (tree / ".git" / "config").open("a", encoding="utf-8") as config:
        config.write(_CONFIG.format(len(_lines(repository, "rev-parse", "--short", commit)[0])))
    _copy_objects(repository, commit, tags.values(), tree)
    if ends := _cut_off_at(repository, commit):
        (tree / ".git" / "shallow").write_bytes(_joined(ends))
    updates = (f"create {name} {target}" for name, target in tags.items())
    run_git(tree, "update-ref", "--stdin", given=_joined(updates))
    run_git(tree, "pack-refs", "--all")
    run_git(tree, "update-ref", "--no-deref", "HEAD", commit)
    run_git(tree, "read-tree", commit)
    hide_edits(tree)


def hide_edits(tree: Path, folder: Path = Path()) -> None:
    """Keep files that differ only in the copy, as LFS files do, from making a version dirty."""
    plain = without_filters(tree)
    run_git(tree, *plain, "update-index", "-q", "--ignore-submodules", "--refresh")
    listing = ["diff-files", "--name-only", "-z", "--ignore-submodules", "--"]
    edited = run_git(tree, *plain, *listing, f":(literal){folder.as_posix()}")
    run_git(tree, "update-index", "--assume-unchanged", "-z", "--stdin", given=edited)


def copy_working_history(repository: Path, commit: str, tree: Path) -> None:
    """Add history to `tree`, so that git sees the same edits there as in the checkout."""
    for path, _ in submodules(repository, commit):
        if (repository / path).is_dir():
            (tree / path).mkdir(parents=True, exist_ok=True)
        if (repository / path / ".git").exists():
            inner = _lines(repository / path, "rev-parse", "HEAD")[0]
            copy_working_history(repository / path, inner, tree / path)
    copy_history(repository, commit, tree)
    listing = ["diff", "--name-status", "-z", "--no-renames", "--ignore-submodules", commit, "--"]
    with tempfile.TemporaryDirectory() as scratch:
        # `git diff` rewrites the index, so it gets a copy.
        index = repository / _lines(repository, "rev-parse", "--git-path", "index")[0]
        env = {"GIT_INDEX_FILE": str(shutil.copy2(index, scratch))} if index.exists() else {}
        words = run_git(repository, *listing, env=git_environment(**env)).split(b"\0")
    edits = dict(zip(words[1::2], words[::2], strict=False))
    known = b"".join(name + b"\0" for name, how in edits.items() if how != b"A")
    run_git(tree, "update-index", "--no-assume-unchanged", "-z", "--stdin", given=known)
    new = (os.fsdecode(name) for name, how in edits.items() if how == b"A")
    note_added(tree, [name for name in new if (tree / name).is_file()])


def note_added(tree: Path, names: list[str]) -> None:
    """Add new files to the index, since packaging tools take the files that git lists."""
    if names:
        add = ["--literal-pathspecs", "add", "--force", "--intent-to-add", "--pathspec-file-nul"]
        run_git(tree, *add, "--pathspec-from-file=-", given=os.fsencode("\0".join(names)))


def submodules(repository: Path, commit: str) -> Iterator[tuple[str, str]]:
    """The path and the commit of each submodule."""
    for entry in run_git(repository, "ls-tree", "--full-tree", "-r", "-z", commit).split(b"\0"):
        if entry.startswith(b"160000 "):
            about, _, path = os.fsdecode(entry).partition("\t")
            yield path, about.split()[2]


def has_commit(repository: Path, commit: str) -> bool:
    if not (repository / ".git").exists():
        return False
    return b" commit " in run_git(repository, "cat-file", "--batch-check", given=_joined([commit]))


def _copy_objects(repository: Path, commit: str, tags: Iterable[str], tree: Path) -> None:
    # A partial clone may lack files that its checkout does not need.
    listing = ["--no-replace-objects", "rev-list", "--objects", "--missing=allow-any"]
    starts = _joined([commit, *tags])
    objects = run_git(repository, *listing, "--filter=tree:0", "--stdin", given=starts)
    objects += run_git(repository, *listing, f"{commit}^{{tree}}")
    pack = tree / ".git" / "objects" / "pack" / "pack-history.pack"
    with pack.open("wb") as stream:
        packing = ["pack-objects", "--quiet", "--stdout", "--window=0", "--delta-base-offset"]
        run_git(repository, *packing, given=objects, to=stream)
    run_git(tree, "index-pack", str(pack.absolute()))


def _tags(repository: Path, commit: str) -> dict[str, str]:
    listing = ["for-each-ref", f"--merged={commit}", "--format=%(refname) %(objectname)"]
    return dict(line.rsplit(" ", 1) for line in _lines(repository, *listing, "refs/tags"))


def _cut_off_at(repository: Path, commit: str) -> list[str]:
    """The commits whose parents a shallow clone lacks."""
    file = repository / _lines(repository, "rev-parse", "--git-path", "shallow")[0]
    if not file.exists():
        return []
    first = _lines(repository, "rev-list", "--max-parents=0", commit, "--")
    return sorted(set(first) & set(file.read_text(encoding="ascii").split()))


def _lines(repository: Path, *arguments: str) -> list[str]:
    return [os.fsdecode(line) for line in run_git(repository, *arguments).splitlines()]


def _joined(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))
