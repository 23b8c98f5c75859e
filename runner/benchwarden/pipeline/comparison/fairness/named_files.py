"""The words in a test's command and scripts, and the files of the repository that those name."""

import ast
import os
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.definitions.command import as_text, parse_command
from benchwarden.errors import UserError
from benchwarden.execution.programs import QUOTED_PLACEHOLDER, is_full_path, words_in
from benchwarden.execution.source import Snapshot
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.tables.text import read_text

_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_SCRIPT = re.compile(r".*\.(py|sh|bash|ps1|r|jl|pl|smk|nf|mk)|(snake|make)file", re.IGNORECASE)
_FINDS_THE_SOURCE = re.compile(r"\.source\b|BENCHWARDEN_SOURCE|\{source\}|\.\.|\bparents?\b")
_READ_BY = {"make": "Makefile", "snakemake": "Snakefile"}
_LARGEST_SCRIPT = 500_000
_MOST_SCRIPTS = 200


class NamedFiles:
    """Follows the command into the scripts that it names, and those into theirs."""

    def __init__(self, workspace: Workspace):
        source, test = workspace.run.source, workspace.as_defined
        self.workspace, self.root, self.test = workspace, source.root, test
        self.tree = (source.tree if isinstance(source, Snapshot) else source.root).resolve()
        self.files = source.files(source.root)
        """All files of the repository."""
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in self.files:
            self._by_name[file.name].append(file)
        self.command = QUOTED_PLACEHOLDER.sub(r"\1", _COMMENT.sub("", test.commands))
        used = parse_command(self.command).names
        named = (*test.targets.values(), *test.variants.values())
        values = {as_text(each[key]) for each in named for key in used if key in each}
        self.words: dict[str, None] = {}
        self.scripts: dict[Path, str] = {}
        """The text of each script that is reached, without comments."""
        for script in test.scripts:
            self._read(script.path)
        for text in (self.command, *sorted(values)):
            self._add(words_in(text))
        self.paths = list(filter(None, map(self.path_of, self.words)))
        """The paths that are named by {source} or {test}."""

    @property
    def text(self) -> str:
        return "\n".join([self.command, *self.scripts.values()])

    def path_of(self, word: str) -> Path | None:
        """Where a word that starts with {source} or {test} leads, before anything is built."""
        top, _, rest = word.partition("/")
        folder = {"{source}": self.root, "{test}": self.test.folder}.get(top)
        return folder and Path(os.path.normpath(folder / rest))

    def files_named(self, word: str) -> list[Path]:
        """A relative path may start in any folder, so its end is matched."""
        if path := self.path_of(word):
            return [path] if os.path.isfile(path) else []  # noqa: PTH113 (a word of any length)
        is_bare = not re.search(r"[./]", word) and not _SCRIPT.fullmatch(word)
        if is_bare or (is_full_path(word) and os.path.lexists(word)):
            return []
        parts = [part for part in word.split("/") if part.strip(".") and "$" not in part]
        alike = self._by_name.get(word.rpartition("/")[2], [])
        found = [file for file in alike if list(file.parts[-len(parts) :]) == parts]
        # Another test's script of the same name is not meant.
        own = [f for f in found if f.is_relative_to(self.test.folder) or f.parent == self.root]
        return own or found

    def leads_outside(self, path: Path) -> bool:
        """Whether a path in the repository is a link out of it."""
        is_inside = Path(os.path.realpath(path)).is_relative_to(self.tree)
        return path.is_relative_to(self.root) and not is_inside

    @property
    def installs_the_code(self) -> bool:
        declared = self.workspace.declaration
        return bool(self.test.keys.install or declared.projects or declared.kind.may_hold_code)

    def reaches_the_code(self, links: Collection[Path] = ()) -> bool:
        """Whether the test uses the repository beyond its own directory, apart from `links`."""
        test, keys = self.test, self.test.keys
        used, of_build = (parse_command(each or "").names for each in (test.commands, keys.build))
        return bool(
            self.installs_the_code
            or keys.under_test
            or keys.workdir == "source"
            or ("work" in used and ("work" in of_build or test.scripts))
            or any(not (path in links or path.is_relative_to(test.folder)) for path in self.paths)
            or ("source" in used and not links)
            or any(map(_FINDS_THE_SOURCE.search, self.scripts.values()))
        )

    def _add(self, words: Iterable[str]) -> None:
        for word in words:
            if word not in self.words:
                self.words[word] = None
                for file in filter(is_script, self.files_named(_READ_BY.get(word, word))):
                    self._read(file)

    def _read(self, file: Path) -> None:
        if file not in self.scripts and len(self.scripts) < _MOST_SCRIPTS:
            text = text_of(file)
            self.scripts[file] = _COMMENT.sub("", text)
            tree = python_tree(file, text)
            self._add(_strings(tree) if tree else words_in(self.scripts[file]))


def is_script(file: Path) -> bool:
    return bool(_SCRIPT.fullmatch(file.name)) or start_of(file).startswith(b"#!")


def start_of(file: Path) -> bytes:
    """The first bytes, which are enough to recognise a script's interpreter or a binary."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return content.read(512)
    return b""


def text_of(file: Path) -> str:
    with suppress(OSError, UserError):
        return read_text(file) if file.stat().st_size <= _LARGEST_SCRIPT else ""
    return ""


def launched_script(file: Path) -> str:
    """The code of a console script on Windows, which pip zips and appends to a small program."""
    with suppress(OSError, KeyError, zipfile.BadZipFile):
        if file.suffix.lower() == ".exe" and file.stat().st_size <= _LARGEST_SCRIPT:
            with zipfile.ZipFile(file) as archive:
                code, start = archive.read("__main__.py"), archive.infolist()[0].header_offset
            interpreter = file.read_bytes()[:start].rpartition(b"#!")[2]
            return (b"#!" + interpreter + b"\n" + code).decode(errors="replace")
    return ""


def python_tree(file: Path, text: str) -> ast.Module | None:
    """The syntax tree. None for another language, or for a newer Python than this one."""
    if file.suffix == ".py" or re.match(r"#!(.*python|/bin/sh\n'''exec)", text):
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    return None


def _strings(tree: ast.Module) -> Iterator[str]:
    """The words in string literals that may name a file or start a command."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            words = [] if node in docstrings else words_in(node.value)
            if is_full_path(node.value):
                yield node.value
            yield from (word for at, word in enumerate(words) if not at or re.search("[./]", word))
