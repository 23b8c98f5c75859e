"""Finding the programs that a command names."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

HEADER_SUFFIX = re.compile(r"\.(h|hh|hpp|cuh|inc|fi|pxd)", re.IGNORECASE)
QUOTED_PLACEHOLDER = re.compile(r"""["'](\{\w+\})["']""")
_QUOTED_PATH = re.compile(r"""(["'])((?:[/~${]|[A-Z]:)[^"'\n]*)\1""")
_SCRIPT = re.compile(r"\.(py|sh|bash|r|jl|pl|m|jar|sif)", re.IGNORECASE)


def is_full_path(word: str) -> bool:
    return word.startswith("/") or Path(word).is_absolute()


def words_in(text: str, separators: str = ":,") -> list[str]:
    """The words of a command or a shell script. A quoted path also counts as one word."""
    quoted = [path for _, path in _QUOTED_PATH.findall(text)]
    words = re.findall(rf"""(?:\b[A-Z]:(?=[/\\]))?(?:\\ |[^\s"'`;&|<>()={separators}])+""", text)
    return [*quoted, *(word.replace("\\ ", " ") for word in words)]


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*(?i:exe)?", Path(program).name))


def with_home(word: str, env: Mapping[str, str]) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: env.get("HOME", ""), word)


def programs_in(command: str, env: Mapping[str, str]) -> dict[str, Path]:
    """The programs on PATH and the scripts with a full path, by the word that names each."""
    found = {}
    for word in words_in(command, separators=""):  # an image's file name may hold a colon
        expanded = with_home(word, env)
        if "/" in expanded and not is_full_path(expanded):
            continue
        is_script = is_full_path(expanded) and _SCRIPT.fullmatch(Path(expanded).suffix)
        if path := shutil.which(expanded, path=env["PATH"]):
            found[word] = Path(path)
        elif is_script and os.path.isfile(expanded):  # noqa: PTH113
            found[word] = Path(expanded)
    return found
