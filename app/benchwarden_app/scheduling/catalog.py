"""The tests of a commit and their platforms, read through GitHub's API without running code."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from benchwarden.definitions.catalog import find_tests, is_test_file, matches
from benchwarden.definitions.file_names import TEST_FILES
from benchwarden.definitions.yaml_file import read_yaml
from benchwarden.errors import UserError
from benchwarden.github.client import parse_settings
from benchwarden.github.placement import Placement
from benchwarden.words import suggestion
from benchwarden_app.context import Work
from benchwarden_app.github.client import RepositoryClient
from benchwarden_app.github.payloads import TreeEntry

_LINK, _SUBMODULE = "120000", "160000"
_REMEMBERED = 10_000
_contents: dict[str, bytes] = {}
"""File contents by git hash. A test's file seldom changes from one commit to the next."""


@dataclass(frozen=True)
class Catalog:
    commit: str
    folder: PurePosixPath
    tests: dict[str, TreeEntry | None]
    """Each test's `test.yml`, or None if it has none, by the test's name."""
    observers: dict[str, TreeEntry] = field(default_factory=dict)
    """The `observers` files, by folder."""

    def select(self, patterns: Sequence[str]) -> list[str]:
        return [name for name in self.tests if matches_any(name, patterns)]

    def check_patterns(self, patterns: Sequence[str], deleted: Collection[str] = ()) -> None:
        """Raise an error for a pattern that matches neither a test nor a deleted one."""
        for pattern in patterns:
            if not any(matches(name, pattern) for name in [*self.tests, *deleted]):
                raise UserError(f"no test matches '{pattern}'. {suggestion(pattern, self.tests)}")

    def platforms(self, work: Work, test: str) -> list[str]:
        return self._placement(work, test).among(work.settings.platforms, test)

    def named_platforms(self, work: Work, test: str) -> list[str]:
        """The platforms that a test names. As on the runner, an unreadable file names none."""
        try:
            return self._placement(work, test).platforms
        except UserError:
            return []

    def _placement(self, work: Work, test: str) -> Placement:
        if not (work.settings.platforms and (file := self.tests[test])):
            return Placement()
        return _placement(self.read(work.github, file), str(self.folder / file.path))

    def read(self, github: RepositoryClient, file: TreeEntry) -> bytes:
        if file.sha not in _contents:
            if len(_contents) >= _REMEMBERED:
                _contents.clear()
            _contents[file.sha] = github.file(str(self.folder / file.path), self.commit) or b""
        return _contents[file.sha]


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(matches(name, pattern) for pattern in patterns)


@lru_cache(maxsize=_REMEMBERED)
def _placement(content: bytes, path: str) -> Placement:
    return read_yaml(Path(path), content).parse(Placement)


def catalog_of(work: Work, commit: str) -> Catalog:
    settings = parse_settings(work.github.settings(commit), "benchwarden.yml")
    return catalog_in(work, commit, PurePosixPath(settings.tests))


def catalog_in(work: Work, commit: str, folder: PurePosixPath) -> Catalog:
    github, tree = work.github, commit
    for part in folder.parts:
        found = [e.sha for e in github.tree(tree).tree if (e.path, e.type) == (part, "tree")]
        if not found:
            return Catalog(commit, folder, {})
        tree = found[0]
    entries = list(_entries(github, tree))
    files = {PurePosixPath(entry.path): entry for entry in entries if entry.type == "blob"}
    observers = {
        str(path.parent): e for path, e in files.items() if path.name.lower() == "observers"
    }
    return Catalog(commit, folder, _tests(entries), observers)


def _entries(github: RepositoryClient, sha: str) -> Iterator[TreeEntry]:
    whole = github.tree(sha, recursive=True)
    if not whole.truncated:
        yield from whole.tree
        return
    for entry in github.tree(sha).tree:
        yield entry
        if entry.type == "tree":
            for inner in _entries(github, entry.sha):
                yield inner.model_copy(update={"path": f"{entry.path}/{inner.path}"})


def _tests(entries: list[TreeEntry]) -> dict[str, TreeEntry | None]:
    files: dict[PurePosixPath, dict[str, TreeEntry | None]] = defaultdict(dict)
    folders = defaultdict(list)
    for entry in entries:
        path = PurePosixPath(entry.path)
        is_opaque = entry.mode == _SUBMODULE or (
            entry.mode == _LINK and not (path.suffix or is_test_file(path.name))
        )
        if is_opaque:
            # The API cannot list it, so it counts as a test: an error is better than a silent skip.
            files[path][TEST_FILES[0]] = None
        if is_opaque or entry.type == "tree":
            folders[path.parent].append(path)
        else:
            files[path.parent][path.name] = entry
    return {
        str(test): next((e for name, e in files[test].items() if name.lower() in TEST_FILES), None)
        for test in find_tests(PurePosixPath(), files.__getitem__, folders.__getitem__)
    }
