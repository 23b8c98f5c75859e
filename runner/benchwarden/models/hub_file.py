"""Reading the file of another hub, which overrides parts of the built-in one."""

import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import create_model

from benchwarden.definitions.yaml_file import Keys, Schema, YamlFile, read_yaml
from benchwarden.models.hub import FieldRule, Hub, built_in_data
from benchwarden.words import suggestion

_SECTIONS: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(Hub).items()}
_HubKeys = create_model("HubKeys", __base__=Schema, **_SECTIONS)


def read_hub(path: Path) -> Hub:
    file = read_yaml(path)
    _refuse_unknown_keys(file, file.data, Hub, ())
    file.data = _merged(built_in_data(), {} if file.data is None else file.data)
    hub = Hub(**dict(file.parse(_HubKeys)))
    if not hub.layouts:
        raise file.error("no layout is left. Keep or add one.", "layouts")
    for section, rules in (("metadata", hub.metadata), ("advice", hub.advice)):
        for key, rule in rules.items():
            if problem := _rule_problem(rule, hub):
                raise file.error(f"{key}: {problem}", section, key)
    for name, kind in hub.inputs.items():
        if not (kind.parts and all(kind.parts)):
            raise file.error("'parts' must be lists that are not empty.", "inputs", name)
    return hub


def _merged(usual: Any, own: Any) -> Any:
    """Mappings are merged, all else is replaced, and `null` removes a key."""
    if not (isinstance(usual, dict) and isinstance(own, dict)):
        return own
    merged = usual | {key: _merged(usual.get(key, {}), value) for key, value in own.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _refuse_unknown_keys(file: YamlFile, given: Any, kind: Any, keys: Keys) -> None:
    if not isinstance(given, dict):
        return
    for key, value in given.items():
        if get_origin(kind) is dict:
            _refuse_unknown_keys(file, value, get_args(kind)[1], (*keys, key))
        elif is_dataclass(kind):
            known = {each.name: each.type for each in fields(kind)}
            if key not in known:
                raise file.error(f"unknown key '{key}'. {suggestion(key, known)}", *keys, key)
            _refuse_unknown_keys(file, value, known[key], (*keys, key))


def _rule_problem(rule: FieldRule, hub: Hub) -> str | None:
    if rule.vocabulary and rule.vocabulary not in hub.vocabularies:
        return f"no vocabulary '{rule.vocabulary}'. {suggestion(rule.vocabulary, hub.vocabularies)}"
    try:
        re.compile(rule.pattern or "")
    except re.error as error:
        return f"'pattern' is not a regular expression: {error}."
    return None
