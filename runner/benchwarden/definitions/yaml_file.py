"""Reading a user's YAML file so that every mistake can be given its line.

All scalars stay text until a schema says otherwise: `1e10`, `0123` and `no` are fine names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from benchwarden.errors import UserError
from benchwarden.tables.text import read_text
from benchwarden.words import suggestion

MAX_DEPTH = 20
MAX_VALUES = 500_000

Keys = tuple[str | int, ...]
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENS_WITH_PLACEHOLDER = re.compile(r"\s*(?:(\w+):|-)\s+\[?\s*(\{[\w.]+\}.*)")


class Schema(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        if cls.model_config.get("extra") != "allow":
            for key in (key for key in given if key not in cls.model_fields):
                problem = f"unknown key '{key}'. {suggestion(key, cls.model_fields)}"
                raise PydanticCustomError("key", "{problem}", {"problem": problem, "key": key})
        return {key: value for key, value in given.items() if value is not None}


S = TypeVar("S", bound=Schema)


@dataclass
class YamlFile:
    path: Path
    text: str = ""
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)

    def error(self, problem: str, *keys: str | int) -> UserError:
        """A mistake at the given key, or as near to it as the file goes."""
        known = (self.lines.get(keys[:length]) for length in range(len(keys), 0, -1))
        return UserError(problem, self.path, next(filter(None, known), None))

    def parse(self, schema: type[S]) -> S:
        try:
            return schema.model_validate(self.data)
        except ValidationError as invalid:
            raise self._explain(invalid.errors()[0]) from None

    def _explain(self, detail: ErrorDetails) -> UserError:
        keys = detail["loc"]
        if detail["type"] == "key":
            return self.error(detail["msg"], *keys, detail["ctx"]["key"])
        error = self.error(f"{_subject(keys)} {_complaint(detail)}", *keys)
        if error.line and (advice := _quoting_advice(self.text.split("\n")[error.line - 1])):
            error.problem = advice
        return error


def read_yaml(path: Path) -> YamlFile:
    file = YamlFile(path, read_text(path))
    try:
        _check_depth(file)
        root = yaml.compose(file.text, _Loader)
    except yaml.YAMLError as error:
        raise _syntax_error(file, error) from None
    file.data = None if root is None else _plain(root, (), file, iter(range(MAX_VALUES)))
    return file


def _check_depth(file: YamlFile) -> None:
    # Before composing, which recurses in C.
    depth = 0
    for event in yaml.parse(file.text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise file.error(f"nested more than {MAX_DEPTH} levels deep. Flatten it.")


def _plain(node: yaml.Node, keys: Keys, file: YamlFile, budget: Iterator[int]) -> Any:
    # Aliases can make a small file endless.
    if next(budget, None) is None or len(keys) > MAX_DEPTH:
        raise file.error(
            f"more than {MAX_VALUES:,} values or {MAX_DEPTH} levels once aliases are written out. "
            "Put a long list of targets in a table file."
        )
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, keys, file, budget)
    if isinstance(node, yaml.SequenceNode):
        file.lines.update({(*keys, n): _line(item) for n, item in enumerate(node.value)})
        return [_plain(item, (*keys, n), file, budget) for n, item in enumerate(node.value)]
    unquoted = isinstance(node, yaml.ScalarNode) and not node.style
    return None if unquoted and node.value in ("", "~", "null") else node.value


def _mapping(
    node: yaml.MappingNode, keys: Keys, file: YamlFile, budget: Iterator[int]
) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            problem = "a key must be a name. Put text that starts with { or [ in quotes."
            raise UserError(problem, file.path, _line(key))
        if key.value in own:
            first = file.lines[(*keys, key.value)]
            problem = f"'{key.value}' is already given on line {first}. Remove one of them."
            raise UserError(problem, file.path, _line(key))
        if key.value != "<<":
            file.lines[(*keys, key.value)] = _line(key)
            own[key.value] = _plain(value, (*keys, key.value), file, budget)
            continue
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            shared = _plain(source, (*keys, "<<"), file, budget)
            if not isinstance(shared, dict):
                raise UserError("'<<' must name a mapping.", file.path, _line(key))
            merged = shared | merged
    return merged | own


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _syntax_error(file: YamlFile, error: yaml.YAMLError) -> UserError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return file.error(f"not valid YAML: {str(error).splitlines()[0]}.")
    lines = file.text.split("\n")
    number = min(error.problem_mark.line + 1, len(lines))
    line = lines[number - 1]
    if advice := _quoting_advice(line):
        return UserError(advice, file.path, number)
    if "\t" in line[: len(line) - len(line.lstrip())]:
        mend = "Indent with spaces, not tabs."
    elif re.search(r"(^|[\s\[,])@", line):
        mend = "Put a handle in quotes, as in '@name'."
    elif "flow" in (error.context or "") or "quoted" in (error.context or ""):
        number = error.context_mark.line + 1 if error.context_mark else number
        mend = "Close the bracket or quote opened here. Quote text that holds { } [ ] or commas."
    else:
        mend = "Check the indentation, and put text that holds ': ' in quotes."
    return UserError(f"not valid YAML: {error.problem}. {mend}", file.path, number)


def _quoting_advice(line: str) -> str | None:
    if not (match := _OPENS_WITH_PLACEHOLDER.fullmatch(line)):
        return None
    key, value = match.groups()
    quoted = "'" + re.sub(r"\s+#.*", "", value).rstrip().replace("'", "''") + "'"
    in_list = "[" in line[: match.start(2)]
    example = '["{source}"]' if in_list else f"{f'{key}:' if key else '-'} {quoted}"
    return f"YAML takes text that starts with {{ for a mapping. Put it in quotes: {example}"


def _subject(keys: Keys) -> str:
    return f"'{'.'.join(key for key in keys if isinstance(key, str))}'" if keys else "the file"


_COMPLAINTS = {
    "missing": "is missing.",
    "model_type": "must be a mapping of `key: value`, with a space after each colon.",
    "dict_type": "must be a mapping of `key: value`, with a space after each colon.",
    "list_type": "must be a list, such as [a, b].",
    "string_type": "must be one piece of text.",
    "int_parsing": "must be a whole number.",
    "int_type": "must be a whole number.",
    "bool_parsing": "must be true or false.",
}


def _complaint(detail: ErrorDetails) -> str:
    if detail["type"] == "value_error":
        return str(detail["ctx"]["error"])
    complaint = _COMPLAINTS.get(detail["type"]) or detail["msg"].replace("Input should", "must")
    given = f", not '{detail['input']}'" if isinstance(detail["input"], str) else ""
    return f"{complaint.rstrip('.')}{given}."
