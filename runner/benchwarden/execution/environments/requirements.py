"""Reading what pip is asked to install: the entries of `install`, and requirements files."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from benchwarden.errors import UserError
from benchwarden.execution.programs import is_full_path
from benchwarden.execution.source import checksum
from benchwarden.tables.text import read_text

PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_CONSTRAINTS = ("-c", "--constraint")
_LISTS = ("-r", "--requirement", *_CONSTRAINTS)
_EDITABLE = ("-e", "--editable")
_FIND_LINKS = ("-f", "--find-links")
_TAKE_A_PATH = (*_LISTS, *_EDITABLE, *_FIND_LINKS)
_ARCHIVES = (".whl", ".zip", ".tar.gz")
_COMMENT = re.compile(r"(^|\s)#.*")
_BEFORE_OPTION = re.compile(r"\s+(?=--[a-z]|-[a-zA-Z](?:\s|$))")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)", re.DOTALL)
_URL = re.compile(r"[\w+]+:")
_PATH = re.compile(r"[./~]|[^@;:]*(/|\.(whl|zip|tar\.gz)$)")


class PipCall(NamedTuple):
    """The arguments of one `pip install`."""

    folder: Path
    """The folder from which relative paths start."""
    arguments: list[str]


class Requirements:
    """What some calls of pip ask for, with all the files that they include."""

    def __init__(self, calls: Sequence[PipCall], root: Path):
        self.files: list[Path] = []
        self.dependencies: set[str] = set()
        """They are the same for two copies of the repository that declare the same."""
        self.projects: dict[Path, str] = {}
        """The folders that are installed, each with its extras, such as `fast,plots`."""
        self.editable: set[Path] = set()
        self._root = root
        for call in calls:
            self._read(call.arguments, call.folder, call.folder)

    def _read(self, words: Sequence[str], folder: Path, cwd: Path, role: str = "") -> None:
        """`folder` is that of the file with the words."""
        for option, word in pairwise(["", *words]):
            if option in _LISTS and not _URL.match(word):
                self._include(folder / word, cwd, "-c " if option in _CONSTRAINTS else role)
            elif option in _FIND_LINKS:
                self._add(word)
                if (links := _local_path(word, folder)) and links.is_relative_to(self._root):
                    for file in links.glob("*"):
                        self._add_archive(file)
            elif word not in _LISTS:
                self._add_requirement(word, cwd, role, option in _EDITABLE)

    def _include(self, file: Path, cwd: Path, role: str) -> None:
        if not file.is_file():
            self._add(f"-r {file}")  # pip says that it is missing
        elif file.resolve() not in map(Path.resolve, self.files):
            self.files.append(file)
            for line in read_text(file).replace("\\\n", " ").splitlines():
                self._read(line_words(line), file.parent, cwd, role)

    def _add_requirement(self, word: str, cwd: Path, role: str, is_editable: bool) -> None:
        place, extras = word.partition(";")[0].strip(), ""
        if not (is_editable or word.endswith(_ARCHIVES)) or " @ " in word:
            with suppress(InvalidRequirement):
                place = Requirement(word).url or ""
        if place.endswith("]"):
            place, _, extras = place[:-1].rpartition("[")
        self._add(role + normalized(word))
        is_a_place = is_editable or place.endswith(_ARCHIVES) or "/" in place or place[:1] == "."
        if is_a_place and not place.startswith("-") and (path := _local_path(place, cwd)):
            if path.is_file():
                self._add_archive(path)
            else:
                self.projects[path] = extras
                self.editable |= {path} if is_editable else set()
                self.dependencies |= project_dependencies(path)

    def _add_archive(self, file: Path) -> None:
        if file.name.endswith(_ARCHIVES):
            self._add(f"{file.name} {checksum(file)}")

    def _add(self, text: str) -> None:
        root = str(self._root)
        self.dependencies.add(text.replace(root, "{source}").replace(quote(root), "{source}"))


def _local_path(place: str, folder: Path) -> Path | None:
    if "file:" in place:
        return folder / unquote(urlsplit(place).path)
    return None if _URL.match(place) else folder / place


def normalized(requirement: str) -> str:
    """One spelling for all that mean the same. Other text is returned as it is."""
    try:
        parsed = Requirement(requirement)
    except InvalidRequirement:
        return requirement
    parsed.name = canonicalize_name(parsed.name)
    return str(parsed)


def read_toml(file: Path) -> dict[str, Any]:
    """A missing or broken file is empty, since the tool that installs it gives a better message."""
    with suppress(UserError, OSError, ValueError):
        return tomllib.loads(read_text(file))
    return {}


def value_at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def flattened(name: str, value: Any) -> set[str]:
    """One text for each item of nested tables and lists, so that an added item changes no other."""
    if isinstance(value, dict):
        return {text for key, each in value.items() for text in flattened(f"{name}.{key}", each)}
    if isinstance(value, list):
        items = (normalized(v) if isinstance(v, str) else json.dumps(v, default=str) for v in value)
        return {f"{name} {each}" for each in items}
    return set() if value is None else {f"{name} {value}"}


def project_dependencies(folder: Path) -> set[str]:
    """What a Python project depends on. If only running it would tell, its files stand for that."""
    project = read_toml(folder / "pyproject.toml").get("project")
    keys = ("dependencies", "optional-dependencies")
    if project and not any(key in str(value_at(project, "dynamic")) for key in keys):
        return flattened("project", {key: value_at(project, key) for key in keys})
    patterns = (*PACKAGING_FILES, "*requirements*", "requirements/*")
    files = (file for each in patterns for file in folder.glob(each) if file.is_file())
    return {f"{file.name} {checksum(file)}" for file in files}


def line_words(line: str) -> list[str]:
    """The arguments that a line of a requirements file stands for."""
    return list(_words(_COMMENT.sub("", line)))


def pip_arguments(install: Iterable[str], root: Path, test: Path) -> list[str]:
    """Relative paths start at the project's root, whichever file they are written in."""

    def fill(word: str) -> str:
        written: Callable[[str], str] = quote if "file:" in word else str
        return word.replace("{source}", written(str(root))).replace("{test}", written(str(test)))

    arguments: list[str] = []
    for word in (fill(word) for entry in install for word in _words(entry)):
        option = arguments[-1] if arguments else ""
        is_path = option in _TAKE_A_PATH or word.startswith(".") or _is_path(word, root)
        is_local = is_path and not _URL.match(word) and not word.startswith("-")
        arguments.append(_from_root(word, root) if is_local else word)
    return arguments


def _is_path(word: str, root: Path) -> bool:
    """A word with a slash is a path only if it exists, since it may be an option's value."""
    path = Path(word.partition("[")[0])
    return bool(_PATH.match(word)) and (word[0] == "~" or (root / path).exists())


def _from_root(word: str, root: Path) -> str:
    if word.startswith("~/"):
        return f"{Path.home()}{word[1:]}"
    return word if is_full_path(word) else f"{root}/{word}"


def _words(entry: str) -> Iterator[str]:
    """A requirement or a path is one word, with any spaces in it."""
    for part in filter(None, _BEFORE_OPTION.split(entry.strip())):
        if not (match := _OPTION.fullmatch(part)):
            yield part
            continue
        option, rest = match.groups()
        yield option
        is_quoted = rest.startswith(("'", '"'))
        try:
            is_one_word = option in _TAKE_A_PATH and rest and not is_quoted
            yield from [rest] if is_one_word else shlex.split(rest)
        except ValueError:
            yield rest  # pip says what is wrong with it
