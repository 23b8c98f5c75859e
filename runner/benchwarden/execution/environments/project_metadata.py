"""The dependencies that a Python project's packaging files declare. No file of it is run."""

import ast
import configparser
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.execution.environments.requirements import (
    PipCall,
    Requirements,
    flattened,
    line_words,
    normalized,
    read_toml,
    value_at,
)
from benchwarden.tables.text import read_text

_SETUP_KEYS = ("install_requires", "extras_require")
_FOR_TOOLS = re.compile(r"(?i)docs?|documentation|lint(ing)?|style|format|typing|types|mypy")
"""Extras with these names hold nothing that computes a result."""
_LIST_FILE = re.compile(r"(?i)[\w./-]+\.(txt|in|pip)")
_OF_DEPENDENCIES = re.compile(r"(?i)req|dep")


def packaging_dependencies(folder: Path) -> dict[str, set[str]]:
    """By the file's name. pyproject.toml's plain `dependencies` are left to its kind."""
    readers = {"pyproject.toml": _of_pyproject, "setup.cfg": _of_cfg, "setup.py": _of_script}
    found = {}
    for name, read in readers.items():
        # The tool that installs a broken file gives the better message.
        with suppress(UserError, OSError, ValueError, SyntaxError, RecursionError):
            if (folder / name).is_file() and (declared := set(read(folder / name))):
                found[name] = declared
    return found


def _of_pyproject(file: Path) -> Iterator[str]:
    content = read_toml(file)
    for keys in (("project", "optional-dependencies"), ("tool", "poetry", "extras")):
        for extra, listed in _extras(value_at(content, *keys)):
            yield from flattened(extra, listed)
    dynamic = value_at(content, "tool", "setuptools", "dynamic")
    extras = _extras(value_at(dynamic, "optional-dependencies"))
    for extra, source in (("", value_at(dynamic, "dependencies")), *extras):
        names = value_at(source, "file")
        for name in names if isinstance(names, list) else filter(None, [names]):
            yield from (f"{extra} {each}" for each in _listed_in(file.parent / str(name)))


def _of_cfg(file: Path) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(read_text(file))
        sections = {name: dict(section) for name, section in parser.items()}
        main = value_at(sections, "options", "install_requires") or ""
        for extra, text in (("", main), *_extras(sections.get("options.extras_require"))):
            if text.startswith("file:"):
                files = (file.parent / each.strip() for each in text[5:].split(","))
                listed = [each for path in files for each in _listed_in(path)]
            else:
                listed = [normalized(w) for line in text.splitlines() for w in line_words(line)]
            yield from (f"{extra} {each}" for each in listed)


def _of_script(file: Path) -> Iterator[str]:
    """All texts that can flow into the arguments for dependencies, and the lists that they name."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(read_text(file))))
    sources = defaultdict(list)
    for name, value in (each for node in nodes for each in _assignments(node)):
        sources[name].append(value)
    for key in _SETUP_KEYS:
        for text in _texts(key, sources):
            yield f"{key} {normalized(text.strip())}"
            if _LIST_FILE.fullmatch(text):
                # The folder may be another text, which os.path.join puts before it.
                for path in (file.parent / text, *file.parent.glob(f"*/{Path(text).name}")):
                    if _OF_DEPENDENCIES.search(str(path).removeprefix(str(file.parent))):
                        yield from (f"{key} {each}" for each in _listed_in(path))


def _assignments(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The names that a node gives a value: variables, functions, and the keys of `setup`."""
    targets: list[ast.AST] = []
    match node:
        case ast.keyword(str(key), value) if key in _SETUP_KEYS:
            yield key, value
        case ast.Dict(keys, values):
            pairs = zip(map(_text_of, keys), values, strict=True)
            yield from ((key, value) for key, value in pairs if key in _SETUP_KEYS)
        case ast.FunctionDef(name):
            yield name, node
        case ast.Assign(several, value):
            targets = list(several)
        case (
            ast.AugAssign(target, _, value)
            | ast.AnnAssign(target, _, ast.expr() as value)
            | ast.For(target, value)
            | ast.withitem(value, ast.expr() as target)
            | ast.Expr(ast.Call(ast.Attribute(target)) as value)  # as in `needed.append(...)`
        ):
            targets = [target]
    for part in (part for target in targets for part in ast.walk(target)):
        if isinstance(part, ast.Name):
            yield part.id, value
        elif (key := _text_of(part)) in _SETUP_KEYS:
            yield key, value


def _texts(key: str, sources: dict[str, list[ast.AST]]) -> Iterator[str]:
    waiting, seen = list(sources[key]), {key}
    while waiting:
        node = waiting.pop()
        yield from filter(str.strip, _text_of(node).splitlines())
        if isinstance(node, ast.Name) and node.id not in seen:
            seen.add(node.id)
            waiting += sources[node.id]
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            waiting += (value for name, value in pairs if not _FOR_TOOLS.fullmatch(_text_of(name)))
        else:
            waiting += ast.iter_child_nodes(node)


def _text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _extras(table: object) -> list[tuple[str, str]]:
    extras = table.items() if isinstance(table, dict) else ()
    return [(name, listed) for name, listed in extras if not _FOR_TOOLS.fullmatch(name)]


def _listed_in(file: Path) -> set[str]:
    if not file.is_file():
        return set()
    return Requirements([PipCall(file.parent, ["-r", str(file)])], file.parent).dependencies
