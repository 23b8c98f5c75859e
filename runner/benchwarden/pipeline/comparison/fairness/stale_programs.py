"""Finds programs that a test runs although they were not made from the commit's changed code."""

import mmap
import os
import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from benchwarden.execution.programs import HEADER_SUFFIX, is_full_path, with_home, words_in
from benchwarden.execution.worker.code_files import is_program
from benchwarden.execution.worker.system import is_executable
from benchwarden.pipeline.comparison.fairness.named_files import (
    NamedFiles,
    is_script,
    start_of,
    text_of,
)

_COMPILED = re.compile(
    r"\.(c|cc|cpp|cxx|cu|f|for|f77|f9[05]|f0[38]|pyx|java|scala|kt|rs|go)", re.IGNORECASE
)
_SUFFIX_INSIDE = re.compile(rf"{_COMPILED.pattern}\b|\.class".encode(), re.IGNORECASE)
_LONGEST_NAME = 100
_SYSTEM_FOLDERS = (Path("/bin"), Path("/usr/bin"))
_LIBRARIES = (".jar", ".class", ".so", ".dylib", ".dll", ".pyd")
_BUILD_FILES = ("makefile", "gnumakefile", "cmakelists.txt")
_SHELL_WORDS = {"test", "install", "time", "true"}
_SETS_PATH = re.compile(r"\bPATH=")
_FROM_SCRATCH = re.compile(r"\bmake\b.*( -\w*B|always-make|clean)")


class StalePrograms:
    def __init__(self, named: NamedFiles, changed: list[str]):
        self._named, self._workspace = named, named.workspace
        self._test, self._root = named.test, named.root
        self._checkout = named.workspace.run.checkout.resolve()
        self._all_changed = {self._root / name for name in changed}
        in_image = named.workspace.declaration.kind.copied
        others = (file for file in self._all_changed if not any(map(file.is_relative_to, in_image)))
        self.changed = sorted(filter(self._is_under_test, others))
        """The changed files that each side takes from its own commit, and no image is made from."""
        self._sources = list(filter(_is_compiled_source, self.changed))

    def problems(self) -> Iterator[str]:
        """Describe each such program, with the fix. The commit must have been built."""
        is_in_image = self._workspace.environment.container
        yield from self._programs_of_image() if is_in_image else self._outside_programs()
        is_used = self._test.requirements or self._named.reaches_the_code()
        if self._test.keys.build and self._sources and not is_used:
            yield (
                f"the change edits {self._shown(self._sources[0])}, and the test runs nothing that "
                "`build` makes. Name the program by {source} in the command."
            )
        yield from self._links_into_checkout()
        yield from self._committed_binaries()

    def _is_under_test(self, file: Path) -> bool:
        """Both sides take the test directory from the head, except for `under_test`."""
        if not file.is_relative_to(self._test.folder):
            return True
        return self._test.is_under_test(file.relative_to(self._test.folder).as_posix())

    def _outside_programs(self) -> Iterator[str]:
        for word, place in self._outside_places():
            if place.is_relative_to(self._checkout):
                if self._is_changed_in_checkout(place):
                    there = "{source}" / place.relative_to(self._checkout)
                    yield f"`{word}` leads into your checkout. Write {there} in its place."
            elif (own := self._own_programs.get(place.name)) and is_executable(place):
                yield (
                    f"`{word}` is {place}, and not the commit's own {own}. "
                    f"Write {{source}}/{own} in its place."
                )
            elif place.parent not in _SYSTEM_FOLDERS and (source := self._source_of(place, False)):
                yield (
                    f"the change edits {self._shown(source)}, but `{word}` is {place}. "
                    "Set `build`, and name the program by {source}."
                )

    def _programs_of_image(self) -> Iterator[str]:
        """The image's files cannot be read from here, so only their names can tell."""
        named, launcher = self._named, self._workspace.variables.launcher
        by_path = {word.rpartition("/")[2] for word in named.words if "/" in word}
        own = {file.stem: self._shown(file) for file in self._sources} | self._own_programs
        suspects = (own.keys() & named.words) - by_path - _SHELL_WORDS
        for word in () if _SETS_PATH.search(named.text) else sorted(suspects):
            found = launcher.which(word, self._workspace.env)
            if found and not Path(found).is_relative_to(self._workspace.run.cache.state):
                yield (
                    f"the change edits {own[word]}, but `{word}` is the image's {found}. "
                    "Name the commit's own program by {source}."
                )

    def _outside_places(self) -> Iterator[tuple[str, Path]]:
        """The words and variables that lead to a file which all commits share, with that file."""
        run, env, named = self._workspace.run, self._workspace.env, self._named
        with_path = (word for word in named.words if named.path_of(word) or named.files_named(word))
        by_path = {word.rpartition("/")[2] for word in with_path}
        by_path |= {word[2:] for word in named.words if word.startswith("./")}
        uses_path = not _SETS_PATH.search(named.text)
        declared = filter(None, (self._test.keys.env | run.platform.env).values())
        for word in (*named.words, *(each for to in declared for each in (to, *words_in(to)))):
            found: str | Path | None = named.path_of(word) or with_home(word, env)
            if "\0" in word or word in _SHELL_WORDS:
                continue
            if "/" not in str(found) and not is_full_path(str(found)):
                is_command = uses_path and word not in by_path and word in named.words
                found = shutil.which(word, path=env["PATH"]) if is_command else None
            if found and is_full_path(str(found)) and os.path.lexists(found):
                place = Path(os.path.realpath(found))
                if not any(map(place.is_relative_to, (run.cache.state, named.tree))):
                    yield word, place

    def _is_changed_in_checkout(self, place: Path) -> bool:
        """Whether the change affects a path in the user's checkout."""
        in_commit = self._root / place.relative_to(self._checkout)
        if any(file.is_relative_to(in_commit) for file in self._all_changed):
            return True
        markers = (each / name for each in place.parents for name in ("pyvenv.cfg", "conda-meta"))
        if any(map(Path.exists, markers)):  # it belongs to an installed environment
            return False
        if in_commit.exists():  # a script may call its neighbours
            return is_script(in_commit) and any(is_program(file.name) for file in self.changed)
        return is_executable(place) and bool(self._sources)

    def _links_into_checkout(self) -> Iterator[str]:
        for link in filter(self._named.leads_outside, filter(Path.is_symlink, self._named.files)):
            place = Path(os.path.realpath(link))
            if not place.is_relative_to(self._checkout):
                continue
            in_commit = self._root / place.relative_to(self._checkout)
            if any(file.is_relative_to(in_commit) for file in self.changed):
                yield f"{self._shown(link)} is a link into your checkout. Make it a relative link."

    @cached_property
    def _own_programs(self) -> dict[str, Path]:
        """The programs that the change edits or that the build makes, by their names."""
        root, found = self._workspace.prepared.root, {}
        for file in self._workspace.run.source.files(root):
            path = file.relative_to(root)
            if file.is_symlink() or not (is_executable(file) or is_script(file)):
                continue
            is_made = not (self._root / path).exists()
            if self._root / path in self.changed or (is_made and self._sources):
                found[file.name] = path
        return found

    def _committed_binaries(self) -> Iterator[str]:
        """Describe the binaries in git that the build left alone, although their source changed."""
        named, keys = self._named, self._test.keys
        names = {word.rpartition("/")[2] for word in named.words}
        builds_itself = _FROM_SCRATCH.search(named.text) or names & {f.name for f in self._sources}
        if builds_itself or not self._sources:
            return
        fix = "Set `build` to the command that compiles it."
        if keys.build:
            fix = "Take it out with `git rm --cached`, so that `build` makes it anew."
        for file in named.files:
            is_used = (
                not names.isdisjoint((file.name, file.name.removesuffix(".exe")))
                or (file.suffix in (".o", ".obj") and keys.build)
                or (
                    file.suffix in _LIBRARIES
                    and not self._named.installs_the_code
                    and self._is_loaded(file)
                )
            )
            is_binary = is_used and b"\0" in start_of(file) and file not in self._all_changed
            if is_binary and self._is_untouched(file) and (source := self._source_of(file)):
                yield (
                    f"the change edits {self._shown(source)}, but {self._shown(file)} is in git "
                    f"and was not built again. {fix}"
                )

    def _is_loaded(self, library: Path) -> bool:
        """Whether a script names the library, or a package that contains it."""
        names = {library.name.partition(".")[0]}
        names |= {each.name for each in library.parents if (each / "__init__.py").exists()}
        return not names.isdisjoint(re.findall(r"\w+", self._named.text))

    def _is_untouched(self, file: Path) -> bool:
        """The build's copy of a file keeps its modification time unless the build writes it."""
        built = self._workspace.prepared.root / file.relative_to(self._root)
        return built.is_file() and built.stat().st_mtime_ns == file.stat().st_mtime_ns

    def _source_of(self, binary: Path, looks_inside: bool = True) -> Path | None:
        """A changed source file of the binary. One with no source here is a third party's."""
        if not (self._sources and (is_executable(binary) or binary.suffix in (*_LIBRARIES, ".o"))):
            return None
        stem, files = binary.name.partition(".")[0], self._named.files
        sources = {file for file in files if _COMPILED.fullmatch(file.suffix)}
        inside = _names_inside(binary) if looks_inside else set()
        own = {file for file in sources if inside & {file.name, f"{file.stem}.class"}}
        builds = (text_of(file) for file in files if file.name.lower() in _BUILD_FILES)
        name = re.escape(stem)
        target = re.compile(rf"(?m)^(\S*/)?{name}\s*:|add_executable\({name}\s")
        own = own or (sources if any(map(target.search, builds)) else set())
        own |= {file for file in sources if file.stem in (stem, stem.removeprefix("lib"))}
        # A changed header may belong to any of the sources.
        return next((f for f in self._sources if f in own or (own and f not in sources)), None)

    def _shown(self, file: Path) -> Path:
        return file.relative_to(self._root)


def _is_compiled_source(file: Path) -> bool:
    return bool(_COMPILED.fullmatch(file.suffix) or HEADER_SUFFIX.fullmatch(file.suffix))


def _names_inside(binary: Path) -> set[str]:
    """Compilers record the names of their sources, and a jar lists its classes."""
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        ends = [match.end() for match in _SUFFIX_INSIDE.finditer(content)]
        texts = [content[max(0, end - _LONGEST_NAME) : end].decode("latin-1") for end in ends]
    return {re.split(r"(?a)[^\w.+-]", text)[-1] for text in texts}
