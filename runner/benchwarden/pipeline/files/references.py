"""A test's references: where each one lies, reading them, and writing them from a result."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import REFERENCES
from benchwarden.errors import UserError, writing
from benchwarden.execution.git import git
from benchwarden.execution.source import checksum
from benchwarden.file_patterns import matches
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.runs.folder import case_twins, folder_name
from benchwarden.result.files import FileCheck
from benchwarden.result.model import DEFAULT_TARGET, DEFAULT_VARIANT
from benchwarden.tables.text import LFS_POINTER
from benchwarden.words import listing

_LFS_CHECKSUM = re.compile(rb"(?m)^oid sha256:([0-9a-f]{64})")
_NEVER_IGNORED = "# References are committed, even if the project ignores such files.\n!*\n"


class Version(NamedTuple):
    """One side's version of a file."""

    checksum: str | None
    file: Path
    problem: str | None = None
    """Why its content cannot be read."""
    is_public: bool = True


def sample_folder(test: Definition, variant: str, target: str, number: int) -> str:
    """The start of the paths of a sample's references, such as `mpi/water/`."""
    folders = [variant] if list(test.variants) != [DEFAULT_VARIANT] else []
    folders += [target] if list(test.targets) != [DEFAULT_TARGET] else []
    folders += [str(number)] if test.numbers_its_cases else []
    return "".join(f"{folder_name(each)}/" for each in folders)


class ReferenceFiles:
    def __init__(self, workspace: Workspace):
        test, run = workspace.as_defined, workspace.run
        if test.keys.files and (twins := case_twins(test.variants) | case_twins(test.targets)):
            raise UserError(
                f"{listing(sorted(twins))} differ only in letter case, so on this system they "
                "would share their references. Rename one.",
                test.file.path,
            )
        self._workspace, self._data = workspace, test.keys.references
        self._checksums = {} if self._data else run.inputs[test.name]
        self._uncommitted = run.uncommitted[test.name]
        self._versions: dict[str, Version] = {}

    @cached_property
    def folder(self) -> Path:
        """Data that is downloaded has a place only once the test is prepared."""
        workspace = self._workspace
        return (
            workspace.data[self._data] if self._data else workspace.as_defined.folder / REFERENCES
        )

    @property
    def top(self) -> Path:
        """The test directory or the data. A commit can make `references` a link, but not this."""
        return self.folder if self._data else self.folder.parent

    def names(self, prefix: str) -> list[str]:
        """The files that have a reference, for the sample with this `sample_folder`."""
        top = self.folder / prefix
        walk = os.walk(top) if self._is_inside(top) else ()
        return sorted((Path(p) / n).relative_to(top).as_posix() for p, _, ns in walk for n in ns)

    def get(self, path: str) -> Version | None:
        if path not in self._versions and os.path.lexists(self.folder / path):
            self._versions[path] = self._read(path)
        return self._versions.get(path)

    def _read(self, path: str) -> Version:
        file, name = self.folder / path, f"{REFERENCES}/{path}"
        # The verdict quotes a reference, so a link must not bring in another file of this machine.
        if not (self._is_inside(file) and file.is_file()):
            return Version(None, file, "its reference is not a file of the test", is_public=False)
        with file.open("rb") as content:
            start = content.read(500)
        if start.startswith(LFS_POINTER) and (found := _LFS_CHECKSUM.search(start)):
            problem = "its reference is only a Git LFS pointer. Run `git lfs pull`"
            return Version(found[1].decode(), file, problem, is_public=False)
        is_committed = name in self._checksums and name not in self._uncommitted
        is_public = is_committed and not file.is_symlink()
        return Version(self._checksums.get(name) or checksum(file), file, None, is_public)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.top.resolve())


class FileSources:
    """Finds the head's files of a result by their content, since an artifact may rename them."""

    def __init__(self, in_result: Path, stores: Sequence[Path], written: Collection[str | None]):
        """`written` has the checksums of files that samples wrote, here or on another machine."""
        self._folder, self._stores, self._written = in_result, stores, written

    def find(self, check: FileCheck) -> Path:
        likely = [self._folder / check.path, *(each / str(check.head) for each in self._stores)]
        file = next((f for f in likely if f.is_file() and checksum(f) == check.head), None)
        if file := file or self._by_checksum.get(check.head):
            return file
        raise UserError(
            f"the result lacks the file {check.path}, so no reference can be written. "
            "Run the test on this machine, and accept that result."
        )

    def is_output(self, file: Path) -> bool:
        """Whether a sample wrote this very content."""
        content = checksum(file)
        return content in self._written or any((each / content).is_file() for each in self._stores)

    @cached_property
    def _by_checksum(self) -> dict[str | None, Path]:
        return {checksum(each): each for each in self._folder.rglob("*") if each.is_file()}


def accept_files(checks: Sequence[FileCheck], sources: FileSources, test: Path) -> Iterator[str]:
    """Make the head's files the references, and say what was done. A refusal changes nothing."""
    wanted = {each.path: each.head and sources.find(each) for each in checks}
    places = {path: _place(test, path) for path in wanted}
    if mine := [path for path in wanted if wanted[path] and _is_only_copy(places[path], sources)]:
        raise UserError(
            f"accepting would overwrite {listing(mine, limit=5)}, of which git has no copy. "
            "Commit what you want to keep, or move it away.",
            test / REFERENCES,
        )
    for path, source in sorted(wanted.items(), key=lambda each: bool(each[1])):
        if source:
            with source.open("rb") as content:
                write_reference(content, test, path)
            yield f"Wrote {REFERENCES}/{path}"
        elif _is_only_copy(places[path], sources):
            yield f"Left {REFERENCES}/{path}, which is not committed. Delete it, or move it away."
        elif os.path.lexists(places[path]):
            places[path].unlink()
            yield f"Removed {REFERENCES}/{path}"


def _is_only_copy(file: Path, sources: FileSources) -> bool:
    """The user may have made a reference by hand, such as an exact solution."""
    if file.is_symlink() or not file.is_file() or sources.is_output(file):
        return False
    # What is only staged is lost with the next `git add`.
    literally, in_head = (file.parent, "--literal-pathspecs"), ("HEAD", "--", file.name)
    is_committed = git(*literally, "ls-tree", *in_head)
    return not is_committed or bool(git(*literally, "diff", "--name-only", *in_head))


def write_reference(content: IO[bytes], test: Path, path: str) -> None:
    place = _place(test, path)
    draft = place.with_name(f".{os.urandom(8).hex()}")
    with writing(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)
        if not os.path.lexists(rules := test / REFERENCES / ".gitignore"):
            rules.write_text(_NEVER_IGNORED, encoding="utf-8", newline="\n")


def _place(test: Path, path: str) -> Path:
    """A result may be a stranger's, so its paths must not lead out of the references."""
    top = test.resolve() / REFERENCES
    is_plain = matches("**", path.lower()) and ".." not in PurePosixPath(path).parts
    if "\0" in path or not (is_plain and (top / path).parent.resolve().is_relative_to(top)):
        raise UserError(f"'{path:.200}' is not a place inside this folder.", test / REFERENCES)
    return top / path
