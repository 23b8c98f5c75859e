"""The tests of a commit and where each may run, read through GitHub's API. None of it is run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from benchwarden.definitions.catalog import is_test_file
from benchwarden.definitions.file_names import TEST_FILES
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
        declared, file = work.settings.platforms, self.tests[test]
        if not (declared and file):
            return Placement().among(declared, test)
        content, path = self.read(work.github, file), str(self.folder / file.path)
        return _placement(content, path).among(declared, test)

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
    github = work.github
    folder = PurePosixPath(parse_settings(github.settings(commit), "benchwarden.yml").tests)
    tree = commit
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
    """As the runner finds them: a test's folder holds no further tests, and hidden ones none."""
    found: dict[PurePosixPath, TreeEntry | None] = {}
    for entry in entries:
        path = PurePosixPath(entry.path)
        if entry.type == "blob" and is_test_file(path.name):
            is_definition = path.name.lower() in TEST_FILES
            found[path.parent] = entry if is_definition else found.get(path.parent)
        elif entry.mode == _SUBMODULE or (entry.mode == _LINK and not path.suffix):
            # There is no looking inside from here. Better an error than a test that never runs.
            found[path] = None
    return {
        str(folder): file
        for folder, file in sorted(found.items())
        if found.keys().isdisjoint(folder.parents)
        and not any(part.startswith(".") for part in folder.parts)
    }
