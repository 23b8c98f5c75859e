"""Finding a project's tests, and choosing among them."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES
from benchwarden.definitions.project import Project
from benchwarden.definitions.scripts import is_script
from benchwarden.errors import UserError
from benchwarden.tables.spelling import composed
from benchwarden.words import listing, suggestion


def is_test_file(filename: str) -> bool:
    """Whether a file of this name makes its folder a test."""
    # A folder with cutoffs is meant as a test: better an error than a test that never runs.
    return filename.lower() in (*TEST_FILES, *CUTOFFS_FILES) or is_script(filename)


def list_tests(project: Project) -> dict[str, Path]:
    """All tests by name. Folders above a test are its suite."""
    top = project.tests_folder
    return {_name(project, folder): folder for folder in _test_folders(top)} if top.is_dir() else {}


def matches(name: str, pattern: str) -> bool:
    """A pattern is a test's name, a suite's name, or either with wildcards."""
    name, pattern = composed(name), composed(pattern.rstrip("/"))
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def select_tests(project: Project, wanted: Sequence[str]) -> dict[str, Path]:
    """The tests that names, patterns and paths stand for; all of them if there are none."""
    known = list_tests(project)
    if not known and not wanted:
        raise _no_tests(project)
    chosen = {} if wanted else dict(known)
    for word in wanted:
        found = {name: folder for name, folder in known.items() if matches(name, word)}
        for name, folder in (found or _at_path(project, word, known)).items():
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


def _at_path(project: Project, word: str, known: dict[str, Path]) -> dict[str, Path]:
    path = Path(word).resolve()
    folder = path.parent if path.is_file() and is_test_file(path.name) else path
    if folder.is_dir() and (found := list(_test_folders(folder))):
        return {_name(project, each, above=folder.parent): each for each in found}
    if not known:
        raise _no_tests(project)
    in_suite = [name for name in known if name.endswith(f"/{word}")]
    hint = f"Did you mean '{in_suite[0]}'?" if in_suite else suggestion(word, known)
    raise UserError(f"no test matches '{word}'. {hint}")


def _no_tests(project: Project) -> UserError:
    problem = "no tests here. Write one with `benchwarden new NAME`."
    return UserError(problem, project.tests_folder)


def _test_folders(folder: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    entries = sorted(folder.iterdir())
    if any(is_test_file(entry.name) and entry.is_file() for entry in entries):
        yield folder
        return
    seen |= {folder.resolve()}
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith(".") and entry.resolve() not in seen:
            yield from _test_folders(entry, seen)


def _name(project: Project, folder: Path, above: Path | None = None) -> str:
    for top in (project.tests_folder, project.tests_folder.resolve(), above):
        if top is not None and folder != top and folder.is_relative_to(top):
            return folder.relative_to(top).as_posix()
    return folder.resolve().name
