"""Compiled programs: how to build them, and whether one could be older than its code."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.review import Finding
from benchwarden.errors import UserError, within
from benchwarden.execution.source import Source, WorkingTree, git
from benchwarden.pipeline.driving.driver import Plan
from benchwarden.pipeline.driving.lane import Work
from benchwarden.pipeline.driving.lanes import Lanes
from benchwarden.pipeline.runs.opening import Choice
from benchwarden.result.state import State

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hpp|f|for|f77|f9[05]|f0[38])", re.IGNORECASE)
_HEADER = re.compile(r"\.(h|hh|hpp|cuh|inc|fi)", re.IGNORECASE)
# From scratch: make goes by file times, and by dependencies that people forget to list. A
# Makefile that lacks some also fails at random with -j.
_MAKE = "make -B"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILDS = {
    "CMakeLists.txt": "cmake -S . -B build && cmake --build build --clean-first -j {cpus}",
    "configure": "./configure && make clean && make",
    **dict.fromkeys(_MAKEFILES, _MAKE),
}
_RULE = re.compile(r"(?m)^([\w$][^\s:=%]*)[ \t]*:(?!=)([^#;\n]*)")
_CHORE = re.compile(r"(install|deploy|upload|tests?|check|run|plots?|help)([-_].*)?")
_FROM_SCRATCH = re.compile(r" -\w*B|always-make|clean|\brm\b")
_NAMED_FILE = re.compile(r"""(?:\{source\}["']?|(?<![\w.])\.)/([\w./+-]+)""")


def proposed_build(root: Path) -> str | None:
    """Only beside code to compile: other projects keep a Makefile for their chores."""
    build = next((build for name, build in _BUILDS.items() if (root / name).is_file()), None)
    files = _in_git(root, "--cached", "--others", "--exclude-standard") or root.rglob("*")
    if not (build and any(_SOURCE.fullmatch(file.suffix) for file in files)):
        return None
    return _without_chores(root) if build == _MAKE else build


def untracked(root: Path) -> set[Path]:
    """What `git add` would take."""
    return set(_in_git(root, "--others", "--exclude-standard"))


def stale_builds(test: Definition, root: Path) -> Iterator[Finding]:
    """Where a change to the code might not reach the program, and so could never be caught."""
    programs = _programs(test, root)
    if build := test.keys.build:
        if _goes_by_file_times(build):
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


def minding_headers(plan: Plan) -> Plan:
    """In the working tree, make misses an edit to a header that the Makefile does not list."""

    def minded(lanes: Lanes) -> Work:
        verdict = yield from plan(lanes)
        run = lanes.run
        may_be_stale = isinstance(run.source, WorkingTree) and verdict.state is State.PASSED
        if may_be_stale and (problem := _passed_over(lanes.test, run.checkout, run.info.base)):
            return replace(verdict, state=State.INCONCLUSIVE, reason=problem)
        return verdict

    return minded


def _passed_over(test: Definition, root: Path, base: str | None) -> str | None:
    if not _goes_by_file_times(test.keys.build or ""):
        return None
    edited = _files(root, "diff", "-z", "--name-only", "--relative", base or "HEAD", "--")
    headers = [each for each in edited if _HEADER.fullmatch(each.suffix) and each.exists()]
    for program, header in product(_programs(test, root), headers):
        if _written(program) < _written(header):
            return (
                f"The build left {program.relative_to(root)} older than the edited "
                f"{header.relative_to(root)}, so old code may have run. Remove the program and its "
                f"object files and run again, or build with `{_MAKE}`."
            )
    return None


def _without_chores(root: Path) -> str | None:
    """A plain `make` may go on to install the program, or to run it for hours."""
    file = next(root / name for name in _MAKEFILES if (root / name).is_file())
    rules = _RULE.findall(file.read_text(encoding="utf-8", errors="replace").replace("\\\n", " "))
    needs = {target: needed.split() for target, needed in reversed(rules)}
    if not rules or not any(map(_CHORE.fullmatch, [first := rules[0][0], *needs[first]])):
        return _MAKE
    wanted = needs.get("all", needs[first])
    goals = [each for each in wanted if not _CHORE.fullmatch(each)]
    if "all" in needs and goals == wanted:
        return f"{_MAKE} all"
    is_plain = goals and all(re.fullmatch(r"\w[\w./+-]*", each) for each in goals)
    return " ".join([_MAKE, *goals]) if is_plain else None


def _programs(test: Definition, root: Path) -> list[Path]:
    named = (root / name for name in _NAMED_FILE.findall(test.keys.command or ""))
    return list(filter(_is_compiled, dict.fromkeys(named)))


def _goes_by_file_times(build: str) -> bool:
    return bool(re.search(r"\bmake\b", build)) and not _FROM_SCRATCH.search(build)


def _written(file: Path) -> float:
    return file.stat().st_mtime


def _never_built(programs: list[Path], root: Path) -> Iterator[Finding]:
    tracked = _in_git(root)
    if not (sources := [each for each in _sources(tracked) if each.exists()]):
        return
    newest = max(sources, key=_written)
    mend = f"Put `build: {proposed_build(root) or 'COMMAND'}` into benchwarden.yml."
    for program in programs:
        # One that is in git may be somebody else's, and its time says nothing.
        if program not in tracked and _written(program) < _written(newest):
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
    return _files(root, "ls-files", "-z", *which)


def _files(root: Path, *git_command: str) -> list[Path]:
    names = git(root, *git_command).split(b"\0")
    return [root / os.fsdecode(name) for name in names if name]
