"""A model's JSON and YAML files, read as its hub reads them."""

import json
from pathlib import Path
from typing import Any

import yaml

from benchwarden.errors import UserError
from benchwarden.models.findings import Fault
from benchwarden.tables.text import read_text


def text_of(path: Path) -> str:
    try:
        return read_text(path)
    except UserError as error:
        reason, _, mend = error.problem.partition(". ")
        raise Fault(f"{path.name}: {reason.rstrip('.')}.", mend or "Make it readable.") from None


def read_mapping(path: Path, as_text: bool = False) -> dict[Any, Any]:
    """With `as_text`, YAML's scalars stay as they were typed."""
    text, is_json = text_of(path), path.suffix == ".json"
    try:
        loader = yaml.BaseLoader if as_text else yaml.SafeLoader
        data = json.loads(text) if is_json else yaml.load(text, loader)
    # A tag such as !!bool on the wrong text raises whatever its constructor runs into.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        form = "JSON" if is_json else "YAML"
        mend = "Check its commas, quotes and brackets." if is_json else _YAML_MEND
        raise Fault(f"{path.name} is not valid {form}: {_syntax_problem(error)}.", mend) from None
    if not isinstance(data, dict):
        raise Fault(f"{path.name} holds no fields.", "Write it as a mapping of names to values.")
    return data


_YAML_MEND = "Check its indentation, and put text that holds ': ' in quotes."


def _syntax_problem(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem}, on line {error.problem_mark.line + 1}"
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}, on line {error.lineno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)[:100]
