"""Finding a project's tests, and choosing among them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import TypeVar

from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES
from benchwarden.definitions.files.scripts import is_script
from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.result.acceptance import Acceptance
from benchwarden.tables.names import composed
from benchwarden.words import listing, suggestion

Folder = TypeVar("Folder", bound=PurePath)

DELETES = "deletes the test"


@dataclass(frozen=True)
class Dropped:
    """A test that the base runs on a platform, and the head does not."""

    name: str
    platform: str
    edit: str
    """The edit, as words that follow "This change". An acceptance names it by these words."""
    words: tuple[str, ...] = ()
    """The names, patterns and paths that asked for it."""
    accepted: tuple[Acceptance, ...] = ()
    """The entries of its `accepted.yml` that the base lacks."""


def is_test_file(filename: str) -> bool:
    """Whether a file of this name makes its folder a test."""
    # A folder with cutoffs is meant as a test, and an error is better than never running it.
    return filename.lower() in (*TEST_FILES, *CUTOFFS_FILES) or is_script(filename)


def find_tests(
    top: Folder,
    files_in: Callable[[Folder], Iterable[str]],
    folders_in: Callable[[Folder], Iterable[Folder]],
) -> Iterator[Folder]:
    """Find tests on disk or on GitHub. Tests and hidden folders are not searched further."""
    if any(map(is_test_file, files_in(top))):
        yield top
        return
    for folder in sorted(folders_in(top)):
        if not folder.name.startswith("."):
            yield from find_tests(folder, files_in, folders_in)


def dropped_tests(
    base: Mapping[str, Collection[str]], head: Mapping[str, Collection[str]], among: Sequence[str]
) -> Iterator[Dropped]:
    """`base` and `head` map tests to their platforms. `among` is [""] for any platform."""

    def places(named: Collection[str]) -> list[str]:
        return [each for each in among if not (each and named) or each in named]

    for name, named in base.items():
        if name not in head:
            yield from (Dropped(name, each, DELETES) for each in places(named) or among)
        else:
            lost = (each for each in places(named) if each not in places(head[name]))
            yield from (Dropped(name, each, f"stops running the test on {each}") for each in lost)


def list_tests(project: Project) -> dict[str, Path]:
    """All tests by name. Folders above a test are its suite."""
    top = project.tests_folder
    return {_name(project, folder): folder for folder in _test_folders(top)} if top.is_dir() else {}


def matches(name: str, pattern: str) -> bool:
    """A pattern is a test's name, a suite's name, or either with wildcards."""
    name, pattern = composed(name), composed(pattern.rstrip("/"))
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def select_tests(
    project: Project, wanted: Sequence[str], dropped: Sequence[Dropped] = ()
) -> dict[str, Path]:
    """The tests that names, patterns and paths stand for; all of them if there are none.

    A word that matches only a dropped test is not an error.
    """
    known = list_tests(project)
    if not (known or wanted or dropped):
        raise _no_tests(project)
    chosen = {} if wanted else dict(known)
    for word in wanted:
        found = {name: folder for name, folder in known.items() if matches(name, word)}
        found = found or _at_path(project, word)
        if not (found or any(word in each.words for each in dropped)):
            in_suite = [name for name in known if name.endswith(f"/{word}")]
            hint = f"Did you mean '{in_suite[0]}'?" if in_suite else suggestion(word, known)
            raise UserError(f"no test matches '{word}'. {hint}") if known else _no_tests(project)
        for name, folder in found.items():
            if chosen.setdefault(name, folder).resolve() != folder.resolve():
                raise UserError(f"{folder} and {chosen[name]} share a name. Run them apart.")
    return chosen


def select_one(project: Project, word: str) -> tuple[str, Path]:
    found = select_tests(project, [word])
    require_one(word, list(found))
    return found.popitem()


def require_one(word: str, names: Sequence[str]) -> None:
    if len(names) > 1:
        raise UserError(f"'{word}' stands for several tests: {listing(names)}. Name one.")


def _at_path(project: Project, word: str) -> dict[str, Path]:
    path = Path(word).resolve()
    folder = path.parent if path.is_file() and is_test_file(path.name) else path
    found = _test_folders(folder) if folder.is_dir() else ()
    return {_name(project, each, above=folder.parent): each for each in found}


def _no_tests(project: Project) -> UserError:
    problem = "no tests here. Write one with `benchwarden new NAME`."
    return UserError(problem, project.tests_folder)


def _test_folders(top: Path) -> Iterator[Path]:
    def files_in(folder: Path) -> Iterator[str]:
        return (entry.name for entry in folder.iterdir() if entry.is_file())

    def folders_in(folder: Path) -> Iterator[Path]:
        """List subfolders, without links that lead back to a folder above."""
        above = {each.resolve() for each in (folder, *folder.parents) if each.is_relative_to(top)}
        return (e for e in folder.iterdir() if e.is_dir() and e.resolve() not in above)

    return find_tests(top, files_in, folders_in)


def _name(project: Project, folder: Path, above: Path | None = None) -> str:
    for top in (project.tests_folder, project.tests_folder.resolve(), above):
        if top is not None and folder != top and folder.is_relative_to(top):
            return folder.relative_to(top).as_posix()
    return folder.resolve().name
