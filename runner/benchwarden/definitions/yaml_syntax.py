"""YAML's syntax errors and size limits. It avoids pydantic, to keep a model's `--inspect` fast."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_DEPTH, MAX_TYPED_BYTES, MAX_YAML_VALUES
from benchwarden.tables.text import without_comment

TextLoader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_TOO_LARGE = (
    f"more than {MAX_YAML_VALUES:,} values or {MAX_TYPED_BYTES // 10**6} MB once aliases "
    "are written out. Use fewer aliases, and put a long list of targets in a table file."
)
_OPENS_WITH_PLACEHOLDER = re.compile(r"\s*(?:(\w+):|-)\s+(?:\[\s*)?(\{[\w.]+\}.*)")
_FIXES = {
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^(```|---)": "Remove this line.",
    r"""^\s*\w+: +("[^"]*"|'[^']*'|\[ [^]]* \]) *[^\s#'"]""": (
        "YAML takes the first quote or bracket for its own. Put the whole text in quotes."
    ),
    r"(^|[\s\[,])@": "Put a handle in quotes, as in '@name'.",
    r"(^|[:\[,-] ?)\*": "Put text that starts with * in quotes.",
}


class _Extent(NamedTuple):
    values: int
    characters: int
    depth: int


def require_limits(text: str, path: Path) -> None:
    """Check the limits before composing, which recurses in C. Aliases count as expanded."""
    values = characters = 0
    anchors: dict[str | None, _Extent] = {}
    opened: list[tuple[str | None, int, int]] = []  # each anchor, with the counts before it
    depths = [0]  # of the deepest thing within each that is open
    for event in yaml.parse(text, TextLoader):
        more = _Extent(0, 0, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            depths.append(0)
            anchors[event.anchor] = _Extent(MAX_YAML_VALUES, 0, 0)  # within itself, it is endless
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, *before = opened.pop()
            more = _Extent(0, 0, depths.pop() + 1)
            anchors[anchor] = _Extent(values - before[0], characters - before[1], more.depth)
        elif isinstance(event, yaml.ScalarEvent):
            more = anchors[event.anchor] = _Extent(1, len(event.value), 0)
        elif isinstance(event, yaml.AliasEvent):
            more = anchors.get(event.anchor, more)
        values, characters = values + more.values, characters + more.characters
        depths[-1] = max(depths[-1], more.depth)
        is_too_deep = len(opened) + more.depth > MAX_DEPTH
        if is_too_deep or values > MAX_YAML_VALUES or characters > MAX_TYPED_BYTES:
            line = event.start_mark.line + 1 if event.start_mark else None
            raise UserError(_TOO_DEEP if is_too_deep else _TOO_LARGE, path, line)


def syntax_error(text: str, path: Path, error: yaml.YAMLError) -> UserError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        cause = str(error).splitlines()[0]
        return UserError(f"not valid YAML: {cause}. Remove that character.", path)
    number = min(error.problem_mark.line + 1, text.count("\n") + 1)
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own
        return UserError(_TOO_DEEP, path, number)
    if advice := quoting_advice(text, number):
        return UserError(advice, path, number)
    line = _line(text, number)
    if pasted := re.search(r"(?m)^[ \w-]*:?\xa0", text):
        number = text.count("\n", 0, pasted.end()) + 1
        fix = "The line has a no-break space, as from a web page. Type it again."
    elif sign := next((sign for sign in _FIXES if re.search(sign, line)), None):
        fix = _FIXES[sign]
    elif "flow" in (error.context or "") or "quoted" in (error.context or ""):
        number = error.context_mark.line + 1 if error.context_mark else number
        fix = "Close the bracket or quote opened here. Quote text that holds { } [ ] or commas."
    elif re.fullmatch(r"\w[^:]*", _line(text, 1)):
        number, fix = 1, "If this is a title, put # before it."
    else:
        fix = "Check the indentation, and put text that holds ': ' in quotes."
    return UserError(f"not valid YAML: {error.problem}. {fix}", path, number)


def quoting_advice(text: str, number: int) -> str | None:
    line = _line(text, number)
    if not (match := _OPENS_WITH_PLACEHOLDER.fullmatch(line)):
        return None
    key, value = match.groups()
    quoted = "'" + without_comment(value).rstrip().replace("'", "''") + "'"
    in_list = "[" in line[: match.start(2)]
    example = '["{source}"]' if in_list else f"{f'{key}:' if key else '-'} {quoted}"
    return f"YAML takes text that starts with {{ for a mapping. Put it in quotes: {example}"


def _line(text: str, number: int) -> str:
    """YAML also ends a line at characters such as U+2028, so it may count more of them."""
    return text.split("\n")[:number][-1]
