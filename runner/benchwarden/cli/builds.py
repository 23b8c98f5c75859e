"""Compiled programs: how to build them, and whether one could be older than its code."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.review import Finding
from benchwarden.errors import UserError, within
from benchwarden.execution.source import Source, git
from benchwarden.pipeline.runs.opening import Choice

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hpp|f|for|f77|f9[05]|f0[38])", re.IGNORECASE)
# From scratch: make goes by file times, and by dependencies that people forget to list. A
# Makefile that lacks some also fails at random with -j.
_MAKE = "make -B"
_BUILDS = {
    "CMakeLists.txt": "cmake -S . -B build && cmake --build build --clean-first -j {cpus}",
    "configure": "./configure && make clean && make",
    **dict.fromkeys(("GNUmakefile", "makefile", "Makefile"), _MAKE),
}
_FROM_SCRATCH = re.compile(r" -\w*B|always-make|clean|\brm\b")
_NAMED_FILE = re.compile(r"""(?:\{source\}["']?|(?<![\w.])\.)/([\w./+-]+)""")


def proposed_build(root: Path) -> str | None:
    """Only beside code to compile: other projects keep a Makefile for their chores."""
    build = next((build for name, build in _BUILDS.items() if (root / name).is_file()), None)
    files = _in_git(root, "--cached", "--others", "--exclude-standard") or root.rglob("*")
    return build if build and any(_SOURCE.fullmatch(file.suffix) for file in files) else None


def stale_builds(test: Definition, root: Path) -> Iterator[Finding]:
    """Where a change to the code might not reach the program, and so could never be caught."""
    named = (root / name for name in _NAMED_FILE.findall(test.keys.command or ""))
    programs = list(filter(_is_compiled, dict.fromkeys(named)))
    if build := test.keys.build:
        if re.search(r"\bmake\b", build) and not _FROM_SCRATCH.search(build):
            yield from _committed_products(programs, root)
    elif programs and not any(script.number == 0 for script in test.scripts):
        yield from _never_built(programs, root)


def refusing_stale(choose: Choice, warn: Callable[[str], None]) -> Choice:
    def checked(project: Project, source: Source) -> list[Definition]:
        tests = choose(project, source)
        for test in tests:
            for error, must_mend in stale_builds(test, project.root):
                if must_mend:
                    raise error
                warn(f"{test.name}: warning: {within(project.root, error)}")
        return tests

    return checked


def _never_built(programs: list[Path], root: Path) -> Iterator[Finding]:
    tracked = _in_git(root)
    if not (sources := [each for each in _sources(tracked) if each.exists()]):
        return
    newest = max(sources, key=lambda each: each.stat().st_mtime)
    mend = f"Put `build: {proposed_build(root) or 'COMMAND'}` into benchwarden.yml."
    for program in programs:
        # One that is in git may be somebody else's, and its time says nothing.
        if program not in tracked and program.stat().st_mtime < newest.stat().st_mtime:
            problem = f"it is older than {newest.relative_to(root)}, and nothing builds it."
            yield Finding(UserError(f"{problem} {mend}", program))
        else:
            problem = "nothing builds it, so a change to its code would go untested."
            yield Finding(UserError(f"{problem} {mend}", program), must_mend=False)


def _committed_products(programs: list[Path], root: Path) -> Iterator[Finding]:
    tracked = _in_git(root)
    stems = {each.stem for each in _sources(tracked)}
    for file in tracked:
        if (file.suffix == ".o" or file in programs) and file.stem in stems:
            problem = (
                "it is in git, so make may take it for up to date and leave a change untested. "
                f"Take it out with `git rm --cached`, or build with `{_MAKE}`."
            )
            yield Finding(UserError(problem, file))


def _sources(files: list[Path]) -> Iterator[Path]:
    return (file for file in files if _SOURCE.fullmatch(file.suffix))


def _is_compiled(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK | os.X_OK)):
        return False
    with file.open("rb") as content:
        return b"\0" in content.read(64)


def _in_git(root: Path, *which: str) -> list[Path]:
    names = git(root, "ls-files", "-z", *which).split(b"\0")
    return [root / os.fsdecode(name) for name in names if name]
