"""Reading a user's YAML file so that every mistake can be given its line.

All scalars stay text until a schema says otherwise: `1e10`, `0123` and `no` are fine names.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from benchwarden.definitions.yaml_syntax import (
    TextLoader,
    quoting_advice,
    require_limits,
    syntax_error,
)
from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_TYPED_BYTES, MAX_YAML_KEY
from benchwarden.tables.text import decode, read_typed
from benchwarden.words import suggestion

Keys = tuple[str | int, ...]

_TAG = re.compile("!(?!!)")  # as in `command: ! grep`, but not in `!!str`
_IN_CURLY_QUOTES = re.compile("[“„‘].*[”“’]")


class Schema(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        if cls.model_config.get("extra") != "allow":
            for key in given:
                if key not in cls.model_fields:
                    problem = f"unknown key '{key}'. {suggestion(key, cls.model_fields)}"
                    raise PydanticCustomError("key", "{problem}", {"problem": problem, "key": key})
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


S = TypeVar("S", bound=Schema)


@dataclass
class YamlFile:
    path: Path
    text: str = ""
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)

    def error(self, problem: str, *keys: str | int) -> UserError:
        """Make an error at the line of the given key, or else of its nearest parent."""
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
        name = ".".join(key for key in keys if isinstance(key, str))
        subject = f"'{name}'" if keys else "the file"
        error = self.error(f"{subject} {_complaint(detail)}", *keys)
        if error.line and (advice := quoting_advice(self.text, error.line)):
            error.problem = advice
        return error


def read_yaml(path: Path, content: bytes | None = None) -> YamlFile:
    """With `content`, as fetched from GitHub, `path` only names the file in errors."""
    text = read_typed(path) if content is None else decode(content, path, MAX_TYPED_BYTES)
    # Text from a web page has no-break spaces, at which neither YAML nor a shell would split.
    file = YamlFile(path, text.replace("\xa0", " "))
    try:
        require_limits(file.text, path)
        root = yaml.compose(file.text, TextLoader)
    except yaml.YAMLError as error:
        raise syntax_error(file.text, path, error) from None
    file.data = None if root is None else _plain(root, (), file)
    return file


def _plain(node: yaml.Node, keys: Keys, file: YamlFile) -> Any:
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, keys, file)
    if isinstance(node, yaml.SequenceNode):
        _refuse_decimal_commas(list(pairwise(node.value)), file, in_mapping=False)
        file.lines.update({(*keys, n): _line(item) for n, item in enumerate(node.value)})
        return [_plain(item, (*keys, n), file) for n, item in enumerate(node.value)]
    text = _text(node, file)
    is_item = bool(keys) and isinstance(keys[-1], int)  # a list of variants may well hold 'null'
    return None if _is_bare(node) and text in ("", "~", "" if is_item else "null") else text


def _text(node: yaml.Node, file: YamlFile) -> str:
    if _TAG.match(file.text, node.start_mark.index):
        problem = "YAML drops a word that starts with !. Put the whole text in quotes."
    elif _is_bare(node) and _IN_CURLY_QUOTES.fullmatch(node.value):
        problem = f'{node.value:.60} is in curly quotes. Type them again as ".'
    else:
        return str(node.value)
    raise UserError(problem, file.path, _line(node))


def _mapping(node: yaml.MappingNode, keys: Keys, file: YamlFile) -> dict[str, Any]:
    neighbours = [(value, key) for (_, value), (key, _) in pairwise(node.value)]
    _refuse_decimal_commas(neighbours, file, in_mapping=True)
    merged: list[dict[str, Any]] = []
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            problem = "a key must be a name. Put text that starts with { or [ in quotes."
            raise UserError(problem, file.path, _line(key))
        if len(key.value) > MAX_YAML_KEY:
            problem = f"the key is over the limit of {MAX_YAML_KEY:,} characters. Shorten it."
            raise UserError(problem, file.path, _line(key))
        if (name := _text(key, file)) in own:
            first = file.lines[(*keys, name)]
            problem = f"'{name}' is already given on line {first}. Remove one of them."
            raise UserError(problem, file.path, _line(key))
        if name != "<<":
            file.lines[(*keys, name)] = _line(key)
            own[name] = _plain(value, (*keys, name), file)
            continue
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            shared = _plain(source, (*keys, "<<"), file)
            if not isinstance(shared, dict):
                raise UserError("'<<' must name a mapping.", file.path, _line(key))
            merged.append(shared)
    return {name: given for each in [*reversed(merged), own] for name, given in each.items()}


def _refuse_decimal_commas(
    neighbours: list[tuple[yaml.Node, yaml.Node]], file: YamlFile, in_mapping: bool
) -> None:
    """YAML reads {below: 0,5} as `below: 0`, and [0,5, 1,5] as four values. [1,2,3] is fine."""
    touching = [(a, b) for a, b in neighbours if _between(a, b, file) == ","]
    is_spaced = any(_line(a) == _line(b) and _between(a, b, file) != "," for a, b in neighbours)
    if not (in_mapping or is_spaced):
        return
    for a, b in touching:
        if _is_bare(a) and _is_bare(b) and re.match(r"[-+]?\d+,\d", f"{a.value},{b.value}"):
            problem = (
                f"YAML splits {a.value},{b.value:.60} at its comma. Write decimals with a point, "
                "put a name in quotes, or put a space after the comma."
            )
            raise UserError(problem, file.path, _line(a))


def _between(a: yaml.Node, b: yaml.Node, file: YamlFile) -> str:
    start = a.end_mark.index
    return file.text[start : min(b.start_mark.index, start + 2)]


def _is_bare(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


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
