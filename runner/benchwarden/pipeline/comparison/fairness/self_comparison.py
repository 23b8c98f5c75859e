"""The guard against comparing a program with itself, which would pass whatever the change does."""

import filecmp
import mmap
import os
import re
import shutil
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path

from benchwarden.definitions.command import parse_command
from benchwarden.errors import PlatformError
from benchwarden.execution.environments import find_python
from benchwarden.execution.git import git
from benchwarden.execution.source import Snapshot
from benchwarden.execution.worker.code_files import is_code, is_program
from benchwarden.pipeline.comparison.fairness.named_files import (
    NamedFiles,
    is_script,
    start_of,
    text_of,
    words_in,
)
from benchwarden.pipeline.comparison.fairness.python_imports import (
    may_import_own_code,
    other_version,
    outside_import,
)
from benchwarden.pipeline.comparison.stages import CannotRun
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.other_commit import OtherCommit
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import sentence

_COMPILED = re.compile(
    r"\.(c|cc|cpp|cxx|cu|f|for|f77|f9[05]|f0[38]|pyx|java|scala|kt|rs|go)", re.IGNORECASE
)
_HEADER = re.compile(r"\.(h|hh|hpp|cuh|inc|fi|pxd)", re.IGNORECASE)
_SUFFIX_INSIDE = re.compile(rf"{_COMPILED.pattern}\b|\.class".encode(), re.IGNORECASE)
_LONGEST_NAME = 100
_SYSTEM_FOLDERS = (Path("/bin"), Path("/usr/bin"))
_LIBRARIES = (".jar", ".class", ".so", ".dylib", ".pyd")
_BUILD_FILES = ("makefile", "gnumakefile", "cmakelists.txt")
_SHELL_WORDS = {"test", "install", "time", "true"}
_SETS_PATH = re.compile(r"\bPATH=")
_FROM_SCRATCH = re.compile(r"\bmake\b.*( -\w*B|always-make|clean)")


def changed_files(old: OtherCommit, new: Workspace) -> list[str]:
    """The code and inputs that differ between a commit and a lane, from the project's root."""
    run = new.run
    ends = [old.commit] if run.info.dirty else [old.commit, run.info.head or "HEAD"]
    listed = git(run.checkout, "diff", "-z", "--name-only", "--no-renames", "--relative", *ends)
    names = list(filter(None, os.fsdecode(listed).split("\0")))
    root = run.source.root
    for submodule in [root / name for name in names if (root / name).is_dir()]:
        inner = (file.relative_to(root).as_posix() for file in run.source.files(submodule))
        names += [name for name in inner if not _is_same(old.snapshot, root, name)]
    return [name for name in names if is_code(name, in_git=True)]


def same_code(
    commit_run: CommitRun, name: str, changed: list[str]
) -> Generator[float, None, str | None]:
    """Why the changed files cannot reach a lane's samples, and what to do about it.

    It builds the lane, and raises CannotRun under `name` if that fails.
    """
    workspace = commit_run.workspace
    checked = workspace.folder / "runs-own-code"
    if workspace.as_defined.keys.model or checked.exists():
        return None
    guard = _Guard(workspace, changed)
    if problem := guard.unreachable():
        return problem
    if not guard.changed:
        return None
    if failure := (yield from commit_run.build()):
        raise CannotRun(name, failure)
    if problem := guard.hidden():
        return workspace.secrets.mask(problem)
    checked.touch()  # so that later legs need not build
    return None


def other_code(commit_run: CommitRun) -> Generator[float, None, Verdict | None]:
    """The verdict on a run without a base, if its samples would not run the code under test."""
    workspace = commit_run.workspace
    checked, named = workspace.folder / "runs-own-code", NamedFiles(workspace)
    if workspace.as_defined.keys.model or checked.exists() or not may_import_own_code(named):
        return None
    if failure := (yield from commit_run.build()):
        return failure
    if problem := other_version(named, workspace):
        return Verdict(State.INCONCLUSIVE, sentence(workspace.secrets.mask(problem)))
    checked.touch()
    return None


def unfit_base(
    commit_run: CommitRun, name: str, changed: list[str]
) -> Generator[float, None, str | None]:
    """Why a commit cannot stand for itself with the settings that it declares."""
    workspace = commit_run.workspace
    if python := workspace.as_defined.keys.python:
        env = workspace.variables.resolve()
        try:
            find_python(python, env, workspace.variables.launcher)
        except PlatformError as error:
            return str(error)
    try:
        return (yield from same_code(commit_run, name, changed))
    except CannotRun as failure:
        if failure.verdict.state is State.ERROR:
            raise
        return failure.verdict.reason


def reaches_the_code(workspace: Workspace) -> bool:
    """Whether the test uses anything of the repository beyond its own directory."""
    return _Guard(workspace, []).reaches_the_code([])


class _Guard:
    def __init__(self, workspace: Workspace, changed: list[str]):
        self._workspace, self._test = workspace, workspace.as_defined
        self._named = NamedFiles(workspace)
        self._root = workspace.run.source.root
        self._all_changed = {self._root / name for name in changed}
        self.changed = sorted(f for f in self._all_changed if self._is_the_commits_own(f))
        self._sources = [f for f in self.changed if _is_compiled_source(f)]

    def unreachable(self) -> str | None:
        """Whether nothing in the test leads to the repository, whatever is built there."""
        test, named = self._test, self._named
        paths = list(filter(None, map(named.path_of, named.words)))
        links = [path for path in paths if self._leads_outside(path)]
        has_own_inputs = len(links) < len(paths) or test.requirements or not test.keys.command
        if has_own_inputs or self.reaches_the_code(links):
            return None
        if links:
            return (
                f"{self._shown(links[0])} is a link to a place outside the repository. Make it a "
                "relative link within the repository, or commit the file itself."
            )
        return (
            "nothing in the test leads to a commit's code. Name the program by {source} in the "
            "command, or set `install`."
        )

    def hidden(self) -> str | None:
        """For a lane that is built."""
        problems = (*self._outside_programs(), *self._links_into_checkout(), *self._unbuilt())
        imported = outside_import(self._named, self._workspace, self.changed)
        return imported or next(iter(problems), None)

    def _is_the_commits_own(self, file: Path) -> bool:
        """Both sides take the rest of the test directory from the head."""
        if not file.is_relative_to(self._test.folder):
            return True
        return self._test.is_under_test(file.relative_to(self._test.folder).as_posix())

    def reaches_the_code(self, links: list[Path]) -> bool:
        test, keys, named = self._test, self._test.keys, self._named
        paths = (path for path in map(named.path_of, named.words) if path and path not in links)
        used, of_build = (parse_command(each or "").names for each in (keys.command, keys.build))
        scripts = "\n".join(named.scripts.values())
        return bool(
            keys.install
            or keys.under_test
            or keys.workdir == "source"
            or ("work" in used and ("work" in of_build or test.scripts))
            or any(not path.is_relative_to(test.folder) for path in paths)
            or ("source" in used and not links)
            or re.search(r"\.source\b|BENCHWARDEN_SOURCE|\{source\}|\.\.|\bparents?\b", scripts)
        )

    def _leads_outside(self, path: Path) -> bool:
        is_inside = Path(os.path.realpath(path)).is_relative_to(self._tree.resolve())
        return path.is_relative_to(self._root) and not is_inside

    @property
    def _tree(self) -> Path:
        source = self._workspace.run.source
        return source.tree if isinstance(source, Snapshot) else source.root

    def _outside_programs(self) -> Iterator[str]:
        run = self._workspace.run
        for word, place in self._outside_places():
            if place.is_relative_to(checkout := run.checkout.resolve()):
                if self._is_changed_there(self._root / place.relative_to(checkout), place):
                    there = "{source}" / place.relative_to(checkout)
                    yield f"`{word}` leads into your checkout. Write {there} in its place."
            elif (own := self._programs.get(place.name)) and _is_executable(place):
                yield (
                    f"`{word}` is {place}, and not the commit's own {own}. "
                    f"Write {{source}}/{own} in its place."
                )
            elif place.parent not in _SYSTEM_FOLDERS and (source := self._source_of(place, False)):
                yield (
                    f"the change edits {self._shown(source)}, but `{word}` is {place}. "
                    "Set `build`, and name the program by {source}."
                )
        is_used = self._test.requirements or self.reaches_the_code([])
        if self._test.keys.build and self._sources and not is_used:
            yield (
                f"the change edits {self._shown(self._sources[0])}, and the test runs nothing that "
                "`build` makes. Name the program by {source} in the command."
            )

    def _links_into_checkout(self) -> Iterator[str]:
        checkout = self._workspace.run.checkout.resolve()
        for link in filter(self._leads_outside, filter(Path.is_symlink, self._named.files)):
            place = Path(os.path.realpath(link))
            twin = place.is_relative_to(checkout) and self._root / place.relative_to(checkout)
            if twin and any(file.is_relative_to(twin) for file in self.changed):
                yield f"{self._shown(link)} is a link into your checkout. Make it a relative link."

    def _outside_places(self) -> Iterator[tuple[str, Path]]:
        """What words and variables lead to that is the same for all commits."""
        workspace, named = self._workspace, self._named
        env, state = workspace.env, workspace.run.cache.state
        by_path = {word.rpartition("/")[2] for word in named.words if named.path_of(word)}
        by_path |= {word.rpartition("/")[2] for word in named.words if named.files_named(word)}
        by_path |= {word[2:] for word in named.words if word.startswith("./")}
        uses_path = not _SETS_PATH.search(named.text)
        declared = filter(None, (self._test.keys.env | workspace.run.platform.env).values())
        for word in (*named.words, *(each for to in declared for each in (to, *words_in(to)))):
            home = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: env.get("HOME", ""), word)
            found: str | Path | None = named.path_of(word) or home
            if "\0" in word or word in _SHELL_WORDS:
                continue
            if "/" not in str(found):
                is_program = uses_path and word not in by_path and word in named.words
                found = shutil.which(word, path=env["PATH"]) if is_program else None
            if found and str(found).startswith("/") and os.path.lexists(found):
                place = Path(os.path.realpath(found))
                if not any(map(place.is_relative_to, (state, self._tree.resolve()))):
                    yield word, place

    def _is_changed_there(self, twin: Path, place: Path) -> bool:
        """`place` is in the user's checkout, and `twin` is the same path in the commit."""
        if any(file.is_relative_to(twin) for file in self._all_changed):
            return True
        environments = (
            each / mark for each in place.parents for mark in ("pyvenv.cfg", "conda-meta")
        )
        if any(map(Path.exists, environments)):
            return False
        if twin.exists():  # a script may call its neighbours
            return is_script(twin) and any(is_program(file.name) for file in self.changed)
        return _is_executable(place) and bool(self._sources)

    @cached_property
    def _programs(self) -> dict[str, Path]:
        """The commit's programs, committed or built, by their names."""
        root, found = self._workspace.prepared.root, {}
        for file in self._workspace.run.source.files(root):
            path = file.relative_to(root)
            if file.is_symlink() or not (_is_executable(file) or is_script(file)):
                continue
            is_made = not (self._root / path).exists()
            if self._root / path in self.changed or (is_made and self._sources):
                found[file.name] = path
        return found

    def _unbuilt(self) -> Iterator[str]:
        """Committed binaries that the build left alone, although their sources changed."""
        named, keys = self._named, self._test.keys
        names = {word.rpartition("/")[2] for word in named.words}
        builds_itself = _FROM_SCRATCH.search(named.text) or names & {f.name for f in self._sources}
        for file in named.files if self._sources and not builds_itself else ():
            is_used = (
                file.name in names
                or (file.suffix == ".o" and keys.build)
                or (file.suffix in _LIBRARIES and not keys.install and self._is_loaded(file))
            )
            is_binary = is_used and b"\0" in start_of(file) and file not in self._all_changed
            if is_binary and self._is_untouched(file) and (source := self._source_of(file)):
                fix = "Set `build` to the command that compiles it."
                if keys.build:
                    fix = "Take it out with `git rm --cached`, so that `build` makes it anew."
                yield (
                    f"the change edits {self._shown(source)}, but {self._shown(file)} is in git "
                    f"and was not built again. {fix}"
                )

    def _is_loaded(self, library: Path) -> bool:
        """By its name in a script, or as a part of a package that a script names."""
        names = {library.name.partition(".")[0]}
        names |= {each.name for each in library.parents if (each / "__init__.py").exists()}
        return not names.isdisjoint(re.findall(r"\w+", self._named.text))

    def _is_untouched(self, file: Path) -> bool:
        """A build's copy keeps the file's time until the build writes it."""
        built = self._workspace.prepared.root / file.relative_to(self._root)
        return built.is_file() and built.stat().st_mtime_ns == file.stat().st_mtime_ns

    def _source_of(self, binary: Path, looks_inside: bool = True) -> Path | None:
        """A changed source of it. A binary that has no source here is somebody else's."""
        if not (self._sources and (_is_executable(binary) or binary.suffix in (*_LIBRARIES, ".o"))):
            return None
        stem, files = binary.name.partition(".")[0], self._named.files
        sources = {file for file in files if _COMPILED.fullmatch(file.suffix)}
        inside = _names_inside(binary) if looks_inside else set()
        own = {file for file in sources if inside & {file.name, f"{file.stem}.class"}}
        builds = (text_of(file) for file in files if file.name.lower() in _BUILD_FILES)
        target = re.compile(
            rf"(?m)^(\S*/)?{re.escape(stem)}\s*:|add_executable\({re.escape(stem)}\s"
        )
        own = own or (sources if any(map(target.search, builds)) else set())
        own |= {file for file in sources if file.stem in (stem, stem.removeprefix("lib"))}
        # A header may belong to any of them.
        return next((f for f in self._sources if f in own or (own and f not in sources)), None)

    def _shown(self, file: Path) -> Path:
        return file.relative_to(self._root)


def _is_compiled_source(file: Path) -> bool:
    return bool(_COMPILED.fullmatch(file.suffix) or _HEADER.fullmatch(file.suffix))


def _names_inside(binary: Path) -> set[str]:
    """Compilers note the names of their sources, and a jar lists its classes."""
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        ends = [match.end() for match in _SUFFIX_INSIDE.finditer(content)]
        texts = [content[max(0, end - _LONGEST_NAME) : end].decode("latin-1") for end in ends]
    return {re.split(r"(?a)[^\w.+-]", text)[-1] for text in texts}


def _is_executable(file: Path) -> bool:
    return file.is_file() and os.access(file, os.X_OK)


def _is_same(old: Snapshot, root: Path, name: str) -> bool:
    before, after = old.root / name, root / name
    return before.is_file() and after.is_file() and filecmp.cmp(before, after, shallow=False)
