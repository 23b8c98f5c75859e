"""Converting the entries of `install` to pip's arguments."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

LISTS = ("-r", "--requirement", "-c", "--constraint")
"""The options that name a file of requirements."""
_TAKE_A_PATH = (*LISTS, "-e", "--editable", "-f", "--find-links")
_BEFORE_OPTION = re.compile(r"\s+(?=--[a-z]|-[a-zA-Z](?:\s|$))")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)", re.DOTALL)
_URL = re.compile(r"[\w+]+:")
_PATH = re.compile(r"[./~]|[^@;:]*(/|\.(whl|zip|tar\.gz)$)")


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
    return word if word.startswith("/") else f"{root}/{word}"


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
