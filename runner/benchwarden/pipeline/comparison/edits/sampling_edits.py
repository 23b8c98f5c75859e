"""Whether an edit of a test can change the samples of the targets that it already had."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import yaml

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.edits.base_rules import code_of
from benchwarden.tables.text import read_text

_PROSE = (".md", ".rst")
_LARGEST_READ = 1_000_000
_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    **dict.fromkeys((".yml", ".yaml"), lambda text: yaml.load(text, yaml.BaseLoader)),
}
# A comment needs a space after `#`, since `#define` and `#include` are code.
_COMMENT = re.compile(r"\s*(#+(\s.*)?)?")


def edited_calls(head: Definition, base: Definition) -> Iterator[str]:
    """The edits of the command and of what is filled into it, in words."""
    if _words(head.keys.command) != _words(base.keys.command):
        yield "the command"
    used = parse_command(head.keys.command or "").names
    for old, new in ((base.targets, head.targets), (base.variants, head.variants)):
        for name in filter(new.__contains__, old):
            keys = used.union(old[name]) if head.scripts else used
            if any(old[name].get(key) != new[name].get(key) for key in keys):
                yield f"the parameters of {name}"


def edited_inputs(head: Definition, base: Definition, files: Iterable[str]) -> Iterator[str]:
    """The programs and inputs among the files, unless only comments or layout changed."""
    judged_elsewhere = {*_read_by_benchwarden(head), *_read_by_benchwarden(base)}
    parts = ((head.targets, base.targets), (head.variants, base.variants))
    has_grown = any(new.keys() - old.keys() for new, old in (*parts, (head.metrics, base.metrics)))
    for name in files:
        old, new = base.folder / name, head.folder / name
        if name in judged_elsewhere or old.suffix.lower() in _PROSE:
            continue
        if not old.exists() and has_grown:  # it is taken to belong to what was added
            continue
        if (content := _content(old)) is None or content != _content(new):
            yield name


def _read_by_benchwarden(test: Definition) -> Iterator[str]:
    """The files whose edits show in the parsed definition, or fall under the base's rules."""
    keys = test.keys
    yield test.file.path.name
    yield from (script.name for script in test.scripts if script.number >= Stage.SUBMIT)
    measures = (m.measure.name for m in test.metrics.values() if m.measure)
    named = (keys.targets, keys.variants, keys.expected_failures)
    for name in (*named, *(each.rpartition(":")[0] for each in measures)):
        if isinstance(name, str) and name not in (keys.command or ""):
            yield PurePosixPath(name).as_posix()


def _words(command: str | None) -> list[list[str]]:
    lines = (command or "").replace("\\\n", "").splitlines()
    try:
        words = [shlex.split(line, posix=False) for line in lines if not _COMMENT.fullmatch(line)]
    except ValueError:  # a quotation that spans lines
        return [lines]
    return [each[: each.index("#")] if "#" in each else each for each in words]


def _content(file: Path) -> object:
    """The content without comments and layout, if its format is known. None if unreadable."""
    suffix = file.suffix.lower()
    with suppress(OSError, UserError, ValueError, RecursionError, yaml.YAMLError):
        if file.stat().st_size > _LARGEST_READ:
            return None
        if suffix in (".py", ".sh", ".r"):
            return code_of(file)
        text = read_text(file)
        if suffix in _PARSERS:
            return repr(_PARSERS[suffix](text))
        return [line.rstrip() for line in text.splitlines() if not _COMMENT.fullmatch(line)]
    return None
