"""How a model is installed, from its `install.yml` or its Dockerfile."""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchwarden.models.checks import Fault, quoted
from benchwarden.models.hub import Layout
from benchwarden.models.package.documents import read_mapping, text_of
from benchwarden.tables.text import without_comment

_BASE_PYTHON = re.compile(r"py(\d)(\d+)\b|python:?(\d+)\.(\d+)")
_PACKAGES_ONLY = re.compile(r"(?:pip|conda) install [^;&|$`'\"\\#()\n]*")
_REDIRECTION = re.compile(r"\s\d?[<>]")


@dataclass(frozen=True)
class Recipe:
    python: str
    commands: list[str]
    """Each is a line for bash."""
    variables: list[tuple[str, str]] = field(default_factory=list)
    """The variables that a Dockerfile sets, in order."""


def read_recipe(path: Path, layout: Layout, channel: str) -> Recipe:
    if path.suffix in (".yml", ".yaml"):
        return _from_yaml(path, channel)
    return _from_dockerfile(path, layout)


def _from_yaml(path: Path, channel: str) -> Recipe:
    typed, data = read_mapping(path), read_mapping(path, as_text=True)
    python = data.get("python")
    if not isinstance(python, str) or not re.fullmatch(r"\d+(\.\d+){0,2}", python):
        raise Fault(f"{path.name} names no version of Python.", 'Write one, as in python: "3.12".')
    if not isinstance(typed["python"], str):
        problem = f"In {path.name}, YAML reads python: {python} as the number {typed['python']}."
        raise Fault(problem, f'Put it in quotes: "{python}".')
    commands = data.get("commands") if typed.get("commands", "") is not None else []
    if not isinstance(commands, list):
        raise Fault(f"{path.name} has no list of commands.", "Add one, even if it is commands: [].")
    return Recipe(python, [_command(each, channel) for each in commands])


def _command(given: Any, channel: str) -> str:
    if isinstance(given, str):
        return _quote_version_ranges(given)
    is_words = isinstance(given, list) and all(isinstance(word, str) for word in given)
    if not (is_words and len(given) > 1 and given[0] in ("pip", "conda")):
        shown = quoted(" ".join(given)) if is_words else "that is not a list of words"
        raise Fault(
            f"The command {shown} has an unknown form.",
            "Write [pip, NAME, VERSION], [conda, NAME, VERSION, CHANNEL], or one line of shell.",
        )
    tool, name, *rest = given
    # An option and its value are often one item.
    rest = [word for each in rest for word in (split_words(each) if each[:1] == "-" else [each])]
    if name == "install":
        return shlex.join([tool, name, *rest])
    if rest and not rest[0].startswith("-") and "://" not in name:
        version = rest.pop(0)
        name += f"{'==' if tool == 'pip' else '='}{version}" if version else ""
    if tool == "conda":
        rest = _with_channels(rest, channel)
    return shlex.join([tool, "install", name, *filter(None, rest)])


def _with_channels(words: list[str], usual: str) -> list[str]:
    options = []
    for word in filter(None, words):
        if not word.startswith("-"):
            options += ["-c", usual if word == "default" else word]
        elif word not in ("-c", "--channel"):
            options.append(word)
    return options


def _quote_version_ranges(line: str) -> str:
    """To bash, `pip install six>=1.16` would write a file named `=1.16`."""
    is_plain = _PACKAGES_ONLY.fullmatch(line.strip()) and not _REDIRECTION.search(line)
    return re.sub(r"\S*[<>]\S*", lambda pin: shlex.quote(pin[0]), line) if is_plain else line


def _from_dockerfile(path: Path, layout: Layout) -> Recipe:
    text = re.sub(r"[ \t]*\\[ \t]*\n[ \t]*", " ", re.sub(r"(?m)^[ \t]*#.*\n?", "", text_of(path)))
    lines = [(word.upper(), rest.strip()) for word, rest in re.findall(r"(?m)^\s*(\w+)(.*)", text)]
    base = " ".join(rest for word, rest in lines if word == "FROM")
    if not (python := _BASE_PYTHON.search(base)):
        raise Fault(
            f"The FROM line of {path.name} names no version of Python.",
            "Use a base image such as bentoml/model-server:0.11.0-py312.",
        )
    present = {" ".join([word, *rest.split()]).rstrip("/") for word, rest in lines}
    for line in layout.install_lines:
        if line not in present:
            raise Fault(f"{path.name} lacks the line `{line}`.", "Add it.")
    return Recipe(
        ".".join(filter(None, python.groups())),
        [_run_line(rest) for word, rest in lines if word == "RUN"],
        [pair for word, rest in lines if word in ("ENV", "ARG") for pair in _variables(word, rest)],
    )


def _run_line(text: str) -> str:
    text = re.sub(r"^(--\w+=\S+\s+)+", "", text)  # Docker's own flags, such as --mount
    with suppress(ValueError, TypeError):
        if text.startswith("["):
            return shlex.join(json.loads(text))
    return _quote_version_ranges(text)


def _variables(instruction: str, text: str) -> list[tuple[str, str]]:
    words = split_words(text)
    if instruction == "ENV" and words and "=" not in words[0]:
        return [(words[0], " ".join(words[1:]))]
    return [(name, value) for name, is_set, value in (w.partition("=") for w in words) if is_set]


def split_words(line: str) -> list[str]:
    """Split a line as bash would, with `&&`, `;` and `|` as words of their own."""
    line = line.replace("\\\n", "")
    # A # may open a comment or stand inside quotes.
    for text in (without_comment(line), line):
        words = shlex.shlex(text, posix=True, punctuation_chars=";&|()\n")
        words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
        with suppress(ValueError):
            return list(words)
    raise Fault(f"The line {quoted(line)} has an open quote.", "Close it.")
