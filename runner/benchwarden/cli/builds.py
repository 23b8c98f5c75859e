"""Guesses from a repository's files how its program is built."""

import re
from pathlib import Path

from benchwarden.execution.git import NOT_IGNORED, ls_files

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hpp|f|for|f77|f9[05]|f0[38])", re.IGNORECASE)
# -B rebuilds everything, since file times mislead and Makefiles often omit dependencies.
# Such a Makefile also fails at random with -j.
MAKE = "make -B"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILDS = {
    "CMakeLists.txt": "cmake -S . -B build && cmake --build build --clean-first -j {cpus}",
    "configure": "./configure && make clean && make",
    **dict.fromkeys(_MAKEFILES, MAKE),
}
_RULE = re.compile(r"(?m)^([\w$][^\s:=%]*)[ \t]*:(?!=)([^#;\n]*)")
_OTHER_GOAL = re.compile(r"(install|deploy|upload|tests?|check|run|plots?|help)([-_].*)?")


def proposed_build(root: Path) -> str | None:
    """Propose a build only if there is code to compile, since Makefiles have other uses too."""
    build = next((build for name, build in _BUILDS.items() if (root / name).is_file()), None)
    files = ls_files(root, *NOT_IGNORED) or root.rglob("*")
    if not (build and any(_SOURCE.fullmatch(file.suffix) for file in files)):
        return None
    return _make_command(root) if build == MAKE else build


def untracked(root: Path) -> set[Path]:
    """Return the untracked files that git does not ignore."""
    return set(ls_files(root, "--others", "--exclude-standard"))


def compiled_sources(files: list[Path]) -> list[Path]:
    return [file for file in files if _SOURCE.fullmatch(file.suffix)]


def _make_command(root: Path) -> str | None:
    """Name only goals that build: a plain `make` may also install the program or run it."""
    file = next(root / name for name in _MAKEFILES if (root / name).is_file())
    rules = _RULE.findall(file.read_text(encoding="utf-8", errors="replace").replace("\\\n", " "))
    needs = {target: needed.split() for target, needed in reversed(rules)}
    if not rules or not any(map(_OTHER_GOAL.fullmatch, [first := rules[0][0], *needs[first]])):
        return MAKE
    wanted = needs.get("all", needs[first])
    goals = [each for each in wanted if not _OTHER_GOAL.fullmatch(each)]
    if "all" in needs and goals == wanted:
        return f"{MAKE} all"
    is_plain = goals and all(re.fullmatch(r"\w[\w./+-]*", each) for each in goals)
    return " ".join([MAKE, *goals]) if is_plain else None
