"""The code under test: its commit, its files and their checksums."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from benchwarden.execution.cache import Entry
from benchwarden.execution.git import (
    NOT_IGNORED,
    find_commit,
    git,
    git_environment,
    git_names,
    ls_files,
)
from benchwarden.execution.git_history import copy_working_history, version_marks
from benchwarden.execution.worker.code_files import is_code
from benchwarden.execution.worker.system import is_executable, open_for_output

_PACKAGING_OUTPUT = re.compile(r"(/build/(?:lib|temp|bdist|scripts)(?:[.-][^/]*)?/)|\.egg-info/")
_MOST_WATCHED = 5000


class WorkingTree:
    """The user's checkout, in git or not. `leave_out` names benchwarden's own files in it."""

    def __init__(self, root: Path, leave_out: Iterable[Path] = ()):
        self.root = root
        self._leave_out = [folder.resolve() for folder in leave_out]
        # A project with no tracked file is not part of a repository around it, such as $HOME.
        steps_up = git(root, "rev-parse", "--show-cdup").count(b"../")
        self.top = root.parents[steps_up - 1] if steps_up and git(root, "ls-files") else root
        """The whole repository, since a project in a folder of it may use its neighbours."""
        self.own_logs = open_for_output()
        """The files to which the user redirects this run's output."""
        self.in_git = set(git_names(self.top, "ls-files", "-z", "--recurse-submodules"))
        # This comes first, so that any edit after the patch or a test was read is noticed.
        self._stamps = self._read_stamps()
        self._edited: list[str] = []
        self.commit = find_commit(root, "HEAD")
        self.patch = self._diff()
        self.changes = hashlib.sha256(self.patch).hexdigest() if self.patch else None

    @cached_property
    def content(self) -> str:
        marks = version_marks(self.top, self.commit) if self.commit else []
        return digest([self.commit, checksums(self, self.top), marks])

    @property
    def untracked_code(self) -> list[str]:
        """The untracked, unignored files that may change a result, by their paths from `top`."""
        return sorted(self._stamps.keys() - self.in_git)

    @property
    def is_as_committed(self) -> bool:
        return bool(self.in_git) and not (self.patch or self.untracked_code or self.hidden_edits)

    @cached_property
    def hidden_edits(self) -> list[Path]:
        """The edited files that the patch lacks: in submodules, or under `assume-unchanged`."""
        tags = {line[:1] for line in git(self.top, "ls-files", "-v").splitlines()}
        if tags <= {b"H"} and b"-dirty\n" not in self.patch:
            return []
        return sorted({self.top / name for name in self.in_git} - set(_committed(self.top)))

    def edited(self) -> list[str]:
        """List the code that was modified or removed during the run, even if it was restored."""
        now = (name for name, was in self._stamps.items() if _stamp(self.top / name) != was)
        return sorted({*self._edited, *now})

    @contextmanager
    def being_built(self) -> Iterator[list[str]]:
        """Do not count what a build or script writes as an edit, unless a tracked file changes.

        Afterwards, the list holds the tracked files that were rewritten with the same content.
        """
        self._edited = self.edited()
        touched: list[str] = []
        before = self._diff()
        try:
            yield touched
        finally:
            written = self.edited()
            self._stamps |= {name: _stamp(self.top / name) for name in written}
            tracked = [name for name in written if name in self.in_git]
            is_same = not tracked or self._diff() == before
            (touched if is_same else self._edited).extend(tracked)

    @cached_property
    def unwatched(self) -> list[Path]:
        """The paths that may change during a run, or that hold too many files to watch."""
        ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        names = git_names(self.top, *ignored)
        folders = (self.top / name for name in names if name.endswith("/"))
        return [*self._leave_out, *self.own_logs, *filter(_is_too_large_to_watch, folders)]

    def _diff(self) -> bytes:
        files = (p for p in self._leave_out if p.is_relative_to(self.root) and not p.is_dir())
        # Unlike `git diff`, it gives a patch that applies whatever the user's settings are.
        diff = ["diff-index", "--patch", "--binary", "HEAD", "--", ":/"]
        diff += (f":(exclude,literal){file.relative_to(self.root).as_posix()}" for file in files)
        return git(self.root, *diff) if self.commit else b""

    def _read_stamps(self) -> dict[str, tuple[int, ...] | None]:
        files = {file.relative_to(self.top).as_posix(): file for file in self.files(self.top)}
        return {
            name: _stamp(file)
            for name, file in files.items()
            if is_code(name, name in self.in_git) and file not in self.own_logs
        }

    def files(self, folder: Path) -> list[Path]:
        """List the files below a folder that git does not ignore, with those of submodules."""
        files = []
        # A replay restores its test inside the state folder.
        leave_out = [each for each in self._leave_out if not folder.is_relative_to(each)]
        for path in _listed(folder):
            if any(map(path.is_relative_to, leave_out)):
                continue
            if path.is_symlink() or path.is_file():
                files.append(path)
            elif (path / ".git").exists():
                files += self.files(path)
        return files

    def copy_to(self, tree: Path, without: Iterable[str] = ()) -> Path:
        """The copy gets its own history, so that git in it cannot reach the user's repository."""
        left_out = {self.top / name for name in without}
        copy_files((file for file in self.files(self.top) if file not in left_out), self.top, tree)
        if self.commit and (self.top / ".git").exists():
            copy_working_history(self.top, self.commit, tree)
        return tree / self.root.relative_to(self.top)


@dataclass(frozen=True)
class Snapshot:
    """A copy of the code in the state folder, which is never edited."""

    tree: Path
    root: Path
    """The project, which may be a folder inside the tree."""
    commit: str | None
    changes: str | None
    """A checksum of the edits to tracked files, if there are any."""
    content: str
    """A key that changes whenever the code does, committed or not."""

    @property
    def top(self) -> Path:
        return self.tree

    def files(self, folder: Path) -> list[Path]:
        return sorted(path for path in _walk(folder) if not _is_python_leftover(path))

    def copy_to(self, tree: Path) -> Path:
        """Copy the code into `tree`, and return the copy of `root`."""
        try:
            shutil.copytree(self.tree, tree, symlinks=True, dirs_exist_ok=True)
        finally:  # An incomplete copy must not be cached.
            Entry(self.tree).require_no_loss()
        return moved(self.root, self.tree, tree)


Source = WorkingTree | Snapshot


def checksums(source: Source, folder: Path) -> dict[str, str]:
    return {file.relative_to(folder).as_posix(): checksum(file) for file in source.files(folder)}


def uncommitted(source: Source, folder: Path, settings: Path) -> set[str]:
    """Name the test's files, and the settings file, if they differ from the commit."""
    if isinstance(source, Snapshot) and not source.changes and folder.is_relative_to(source.tree):
        return set()
    others = set(source.files(folder)) - set(_committed(folder))
    names = {file.relative_to(folder).as_posix() for file in others}
    if settings.exists() and settings not in _committed(settings.parent, settings.name):
        names.add(settings.name)
    return names


def _committed(folder: Path, *only: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        # The user's own index may hide edits, as `assume-unchanged` does for local passwords.
        env = git_environment(GIT_INDEX_FILE=f"{scratch}/index")
        git(folder, "read-tree", "HEAD", env=env)
        listed = git_names(folder, "ls-files", "-z", "-t", "--cached", "--modified", *only, env=env)
    # Each file is listed with the tag H, and an edited one again with C.
    tags = {each[2:]: each[:1] for each in listed}
    for name in (name for name, tag in tags.items() if tag == "H"):
        path = folder / name
        is_submodule = not path.is_symlink() and (path / ".git").exists()
        yield from _committed(path) if is_submodule else [path]


def copy_files(files: Iterable[Path], folder: Path, copy: Path, links: bool = True) -> None:
    copy.mkdir(parents=True, exist_ok=True)
    for file in files:
        target = copy / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        # File times are kept, so that make does not take a generated file for outdated.
        shutil.copy2(file, target, follow_symlinks=not links)


def moved(path: Path, root: Path, copy: Path) -> Path:
    """The same path in a copy of the root, or the path itself if the copy does not have it."""
    there = copy / path.relative_to(root) if path.is_relative_to(root) else path
    return there if there.exists() else path


def files_for_git(folder: Path) -> list[Path]:
    """List the files that every clone would carry, which excludes submodules and Git LFS."""
    in_lfs = set(ls_files(folder, *NOT_IGNORED, ":(attr:filter=lfs)"))
    return [p for p in _listed(folder) if p.is_file() and not p.is_symlink() and p not in in_lfs]


def is_compiled(file: Path) -> bool:
    if not (is_executable(file) and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as content:
        return b"\0" in content.read(64)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _stamp(file: Path) -> tuple[int, ...] | None:
    """The stamp includes `st_ctime`, which no program can set back."""
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size


def _is_too_large_to_watch(folder: Path) -> bool:
    files = (name for _, folders, names in os.walk(folder) for name in folders + names)
    return (folder / "pyvenv.cfg").exists() or any(islice(files, _MOST_WATCHED, None))


def _listed(folder: Path) -> list[Path]:
    # Outside git, and in a folder that git ignores, all files count.
    paths = set(ls_files(folder, *NOT_IGNORED)) or _walk(folder)
    return sorted(path for path in paths if not _is_python_leftover(path))


def _is_python_leftover(path: Path) -> bool:
    """setuptools would install what it finds in `build/`, even if another commit left it there."""
    if not (match := _PACKAGING_OUTPUT.search(path.as_posix())):
        return "__pycache__" in path.parts
    package = Path(path.as_posix()[: match.start()])
    return not match[1] or any((package / name).exists() for name in ("pyproject.toml", "setup.py"))


def checksum(file: Path) -> str:
    if not file.is_file():
        return digest(str(file.readlink()))
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _walk(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.is_symlink() or not entry.is_dir():
            yield entry
        elif not entry.name.startswith(".") and not (entry / "pyvenv.cfg").exists():
            yield from _walk(entry)
