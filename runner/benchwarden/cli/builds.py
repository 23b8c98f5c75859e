"""How a compiled program is built, as far as its repository shows."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchwarden.execution.git import git_names

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hpp|f|for|f77|f9[05]|f0[38])", re.IGNORECASE)
# From scratch: make goes by file times, and by dependencies that people forget to list. A
# Makefile that lacks some also fails at random with -j.
MAKE = "make -B"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILDS = {
    "CMakeLists.txt": "cmake -S . -B build && cmake --build build --clean-first -j {cpus}",
    "configure": "./configure && make clean && make",
    **dict.fromkeys(_MAKEFILES, MAKE),
}
_RULE = re.compile(r"(?m)^([\w$][^\s:=%]*)[ \t]*:(?!=)([^#;\n]*)")
_CHORE = re.compile(r"(install|deploy|upload|tests?|check|run|plots?|help)([-_].*)?")


def proposed_build(root: Path) -> str | None:
    """Only beside code to compile: other projects keep a Makefile for their chores."""
    build = next((build for name, build in _BUILDS.items() if (root / name).is_file()), None)
    files = in_git(root, "--cached", "--others", "--exclude-standard") or root.rglob("*")
    if not (build and any(_SOURCE.fullmatch(file.suffix) for file in files)):
        return None
    return _without_chores(root) if build == MAKE else build


def untracked(root: Path) -> set[Path]:
    """What `git add` would take."""
    return set(in_git(root, "--others", "--exclude-standard"))


def sources_among(files: list[Path]) -> Iterator[Path]:
    return (file for file in files if _SOURCE.fullmatch(file.suffix))


def in_git(root: Path, *which: str) -> list[Path]:
    return git_files(root, "ls-files", "-z", *which)


def git_files(root: Path, *git_command: str) -> list[Path]:
    return [root / name for name in git_names(root, *git_command)]


def _without_chores(root: Path) -> str | None:
    """A plain `make` may go on to install the program, or to run it for hours."""
    file = next(root / name for name in _MAKEFILES if (root / name).is_file())
    rules = _RULE.findall(file.read_text(encoding="utf-8", errors="replace").replace("\\\n", " "))
    needs = {target: needed.split() for target, needed in reversed(rules)}
    if not rules or not any(map(_CHORE.fullmatch, [first := rules[0][0], *needs[first]])):
        return MAKE
    wanted = needs.get("all", needs[first])
    goals = [each for each in wanted if not _CHORE.fullmatch(each)]
    if "all" in needs and goals == wanted:
        return f"{MAKE} all"
    is_plain = goals and all(re.fullmatch(r"\w[\w./+-]*", each) for each in goals)
    return " ".join([MAKE, *goals]) if is_plain else None
