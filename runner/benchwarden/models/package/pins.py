"""Whether a recipe installs the same packages every time."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePath

from packaging.requirements import InvalidRequirement, Requirement

from benchwarden.models.checks import CheckResult, Fault, quoted, warning
from benchwarden.models.package.documents import text_of
from benchwarden.models.package.recipe import Recipe, split_words
from benchwarden.tables.text import without_comment
from benchwarden.words import counted, listing

_NAME = r"(?:[\w./-]+::)?[A-Za-z0-9_][\w.-]*(?:\[[\w,. -]+\])?\s*"
_EXACT_FOR_CONDA = re.compile(rf"{_NAME}(==?|\s)\s*\d[\w.+!*=-]*")
_RANGE = re.compile(rf"{_NAME}([<>]=?|[~=]=)\s*v?\d.*")
_INSTALLERS = re.compile(r"(?P<pip>pip[\d.]*)|conda|mamba|micromamba")
_TAKE_A_VALUE = {
    "pip": "-i --index-url --extra-index-url -f --find-links -c --constraint -t --target --prefix "
    "--root --src --trusted-host --no-binary --only-binary --platform --python-version --timeout "
    "--default-timeout --retries --cache-dir --progress-bar --upgrade-strategy --proxy --cert "
    "-C --config-settings --global-option --use-feature --use-deprecated --root-user-action",
    "conda": "-c --channel -n --name -p --prefix --solver --clone --repodata-fn",
}
_READ_A_FILE = ("-r", "--requirement", "--file")
_JOINED_TO_A_FILE = re.compile(r"(?:-r|--requirement=|--file=)(.+)")
_MISSING_FILE = "-r "
"""This prefix marks a requirements file that the model lacks, such as a downloaded one."""
_ARCHIVES = (".whl", ".tar.gz", ".tar.bz2", ".zip", ".conda")
_BRANCH = re.compile(r"[/@=](main|master|dev|develop|HEAD|latest|refs/heads)([/#&]|\.zip|\.tar|$)")
_VERSION_OR_COMMIT = re.compile(r"\d\.\d|[0-9a-f]{7}")
_RUNS_A_DOWNLOAD = re.compile(r"\|\s*(sudo\s.*)?((ba|z)?sh|python[\d.]*)\b|[<$] ?\(\s*(curl|wget)")
_ADDRESS = re.compile(r"""\b(?:https?|ftp)://[^\s"'|;()]+""")


def check_pins(recipe: Recipe, folder: Path) -> CheckResult:
    wanted = [each for command in recipe.commands for each in _packages(command, folder)]
    inexact = [package for tool, package in wanted if not _is_exact(tool, package)]
    if loose := [each for each in inexact if not _is_partly_pinned(each)]:
        raise Fault(
            f"No version is pinned for {listing(map(quoted, loose))}.",
            "Give each package the exact version that the model was tested with.",
        )
    if moving := list(dict.fromkeys([*inexact, *_moving_downloads(recipe.commands)])):
        return warning(
            f"{listing(map(quoted, moving))} can change over time, since no version is pinned.",
            "Pin one version with ==, or name a commit or tag, in the model's own files.",
        )
    return CheckResult(f"Python {recipe.python} and {counted(len(wanted), 'pinned package')}.")


def _moving_downloads(lines: list[str]) -> Iterator[str]:
    """The addresses that name a branch, and those of scripts and clones that name no version."""
    checks_out = any(re.search(r"\bgit\b.*\b(checkout|reset|switch)\b", line) for line in lines)
    for line in (" ".join(split_words(each)) for each in lines if "sha256sum" not in each):
        for command in re.split(r"&&|;|\n", line):
            is_clone = re.search(r"\bgit clone\b", command) and not checks_out
            if not (is_clone or re.search(r"\b(curl|wget)\b", command)):
                continue
            has_tag = is_clone and re.search(r" (-b|--branch)[ =]\S*\d", command)
            needs_version = not has_tag and (is_clone or _RUNS_A_DOWNLOAD.search(command))
            for address in _ADDRESS.findall(command):
                path = address.split("/", 3)[-1]
                is_named = "$" in path or (_VERSION_OR_COMMIT.search(path) and not is_clone)
                if _names_a_branch(address) or (needs_version and not is_named):
                    yield address


def _names_a_branch(address: str) -> bool:
    """A package with a version in its name stays the same, as in conda's channel `main`."""
    name = address.rpartition("/")[2]
    is_release = name.endswith(_ARCHIVES) and _VERSION_OR_COMMIT.search(name)
    return bool(_BRANCH.search(address)) and not is_release


def _is_partly_pinned(package: str) -> bool:
    is_address = "git+" in package or "://" in package
    return is_address or package.startswith(_MISSING_FILE) or bool(_RANGE.fullmatch(package))


def _is_exact(tool: str, package: str) -> bool:
    if package.startswith(_MISSING_FILE) or ("://" in package and _names_a_branch(package)):
        return False
    if "git+" in package:
        return "@" in package.partition("://")[2].partition("/")[2]
    is_file = (
        "/" in package.rpartition("::")[2] or package[:1] == "." or package.endswith(_ARCHIVES)
    )
    # A variable's value is known only when the line runs.
    if is_file or "$" in package:
        return True
    if tool == "conda":
        return bool(_EXACT_FOR_CONDA.fullmatch(package))
    try:
        specifiers = Requirement(package).specifier
    except InvalidRequirement:
        return False
    return any(each.operator in ("==", "===") and "*" not in each.version for each in specifiers)


def _packages(line: str, folder: Path) -> Iterator[tuple[str, str]]:
    """Yield the tool and the package for all that pip and conda install in a line of shell."""
    for _, group in groupby(split_words(line), key=lambda word: not word.strip(";&|()\n")):
        words = list(group)
        if words[0] == "cd" and words[1:]:
            folder /= words[1]
        if len(words) > 2 and PurePath(words[0]).name in ("bash", "sh") and "c" in words[1]:
            yield from _packages(words[2], folder)
        verb = next((at for at, word in enumerate(words) if word in ("install", "create")), 0)
        tools = [_INSTALLERS.fullmatch(PurePath(word).name) for word in words[:verb]]
        # `conda env create` reads a file of another form.
        if (found := next(filter(None, reversed(tools)), None)) and words[verb - 1] != "env":
            tool = "pip" if found["pip"] else "conda"
            yield from ((tool, each) for each in _arguments(tool, words[verb + 1 :], folder, ()))


def _arguments(tool: str, words: list[str], folder: Path, seen: tuple[Path, ...]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if word in _READ_A_FILE:
            yield from _listed_in(tool, folder / next(rest, ""), seen)
        elif joined := _JOINED_TO_A_FILE.fullmatch(word):
            yield from _listed_in(tool, folder / joined[1], seen)
        elif word in _TAKE_A_VALUE[tool].split() or re.fullmatch(r"\d?[<>]+", word):
            next(rest, None)
        elif not re.match(r"-|\d?[<>]", word):
            yield word


def _listed_in(tool: str, file: Path, seen: tuple[Path, ...]) -> Iterator[str]:
    if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises on long names)
        yield _MISSING_FILE + file.name
        return
    if file.resolve() in seen:
        return
    for line in text_of(file).replace("\\\n", " ").splitlines():
        line = re.sub(r"\s--hash.*", "", without_comment(line)).strip()
        if line.startswith("-"):
            yield from _arguments(tool, line.split(), file.parent, (*seen, file.resolve()))
        elif line:
            yield line
