"""JSON and YAML as variables: each list of numbers is an array, named by the keys above it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import yaml

from benchwarden.arrays.array import Array
from benchwarden.differences.columns import cells_as_array

_DEEPEST = 100
_KEY_OF_A_RECORD = re.compile(r"\[\d+\]\.(.+)")
_YAML_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def tree_variables(text: str, is_yaml: bool, by_line: bool = False) -> dict[str, Array] | None:
    """None unless every value has a name of its own. Then the text is compared line by line.

    With `by_line`, JSON Lines are read as a list.
    """
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        leaves = list(_leaves("", (), _yaml(text) if is_yaml else _json(text, by_line)))
        if len(variables := {each.name: each for each in leaves}) == len(leaves):
            return variables
    return None


def _json(text: str, by_line: bool) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        raise ValueError
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError:
        if not by_line:
            raise
    return [_JSON.decode(line) for line in text.split("\n") if line.strip()]


def _mapping(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    if len(mapping := {str(key): value for key, value in pairs}) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


_JSON = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_mapping
)


def _yaml(text: str) -> Any:
    """Built from the parser's events, so that no tag is obeyed and no alias is expanded."""
    stack: list[list[Any]] = [[]]
    for event in yaml.parse(text, _YAML_LOADER):
        if isinstance(event, yaml.AliasEvent) or len(stack) > _DEEPEST:
            raise ValueError
        if isinstance(event, yaml.ScalarEvent):
            stack[-1].append(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
        elif isinstance(event, yaml.CollectionEndEvent):
            items: Any = stack.pop()
            if isinstance(event, yaml.MappingEndEvent):
                items = _mapping(list(zip(items[::2], items[1::2], strict=True)))
            stack[-1].append(items)
    documents = stack[0]
    return documents[0] if len(documents) == 1 else documents


def _leaves(name: str, owners: tuple[str, ...], value: Any) -> Iterator[Array]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, (*owners, name), inner)
        return
    cells = np.array(value, object)
    if isinstance(value, list) and any(isinstance(each, list | dict) for each in cells.ravel()):
        for at, inner in enumerate(value):
            yield from _leaves(f"{name}[{at}]", (*owners, name), inner)
    else:
        # In a list of records, a key names its value in each one, as a column's name would.
        keys = (found[1] for each in (*owners, name) if (found := _KEY_OF_A_RECORD.fullmatch(each)))
        yield replace(cells_as_array(name, cells), owners=(*owners, *keys))
