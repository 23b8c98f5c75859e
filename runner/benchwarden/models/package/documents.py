"""A model's JSON and YAML files, read as its hub reads them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from benchwarden.definitions.yaml_syntax import require_limits, syntax_error
from benchwarden.errors import UserError
from benchwarden.models.checks import Fault
from benchwarden.tables.text import read_typed


def text_of(path: Path) -> str:
    with _as_fault(path):
        return read_typed(path)


def read_mapping(path: Path, as_text: bool = False) -> dict[Any, Any]:
    """With `as_text`, YAML's scalars stay as they were typed."""
    text = text_of(path)
    with _as_fault(path):
        data = _json(text) if path.suffix == ".json" else _yaml(text, path, as_text)
    if not isinstance(data, dict):
        raise Fault(f"{path.name} holds no fields.", "Write it as a mapping of names to values.")
    return data


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        fix = "Check its commas, quotes and brackets."
        raise UserError(f"not valid JSON: {error!s:.100}. {fix}") from None


def _yaml(text: str, path: Path, as_text: bool) -> Any:
    try:
        require_limits(text, path)
        return yaml.load(text, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise syntax_error(text, path, error) from None
    # A date such as 2026-13-01, or !!bool on the wrong text, raises one of these.
    except (ValueError, LookupError, AttributeError) as error:
        raise UserError(f"not valid YAML: {error!s:.100}. Put that value in quotes.") from None


@contextmanager
def _as_fault(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        reason, _, fix = error.problem.partition(". ")
        placed = UserError(f"{reason.rstrip('.')}.", path.name, error.line)
        raise Fault(str(placed), fix or "Make it readable.") from None
