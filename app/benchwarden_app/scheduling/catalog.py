"""The tests of a commit and where each may run, read through GitHub's API. None of it is run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from benchwarden.definitions.catalog import find_tests, is_test_file
from benchwarden.definitions.file_names import TEST_FILES
from benchwarden.errors import UserError
from benchwarden.github.placement import Placement
from benchwarden_app.github.client import RepositoryClient
from benchwarden_app.github.payloads import TreeEntry
from benchwarden_app.github.settings import parse_settings, parse_yaml
from benchwarden_app.work import Work

_LINK, _SUBMODULE = "120000", "160000"
_REMEMBERED = 10_000
_contents: dict[str, bytes] = {}
"""By the hash of a test's file, which seldom changes from one commit to the next."""


@dataclass(frozen=True)
class Catalog:
    commit: str
    folder: PurePosixPath
    tests: dict[str, TreeEntry | None]
    """By name, each with its `test.yml` if it has one."""
    observers: dict[str, TreeEntry] = field(default_factory=dict)
    """The files of that name, by their folder."""

    def platforms(self, work: Work, test: str) -> list[str]:
        return self._placement(work, test).among(work.settings.platforms, test)

    def named_platforms(self, work: Work, test: str) -> list[str]:
        """As on the runner, a test whose file cannot be read names none."""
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


@lru_cache(maxsize=_REMEMBERED)
def _placement(content: bytes, path: str) -> Placement:
    return parse_yaml(content, path).parse(Placement)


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
        for inner in _entries(github, entry.sha) if entry.type == "tree" else ():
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
            # There is no looking inside from here. Better an error than a test that never runs.
            files[path][TEST_FILES[0]] = None
        if is_opaque or entry.type == "tree":
            folders[path.parent].append(path)
        else:
            files[path.parent][path.name] = entry
    return {
        str(test): next((e for name, e in files[test].items() if name.lower() in TEST_FILES), None)
        for test in find_tests(PurePosixPath(), files.__getitem__, folders.__getitem__)
    }
