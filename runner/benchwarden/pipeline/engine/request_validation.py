"""Validates a script's request against the test, and makes it self-contained for the journal."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchwarden.definitions.command import SAMPLE_PLACEHOLDERS, parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.validation.consistency import describe_typo, is_certain
from benchwarden.errors import UserError
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.requests import AddRows, RecordValue, Request, ShowFigure, Submit
from benchwarden.result.model import DEFAULT_TARGET
from benchwarden.tables.column_units import SUFFIX
from benchwarden.tables.read import read_table
from benchwarden.tables.table import table_of
from benchwarden.words import suggestion


def validate_request(request: Request, workspace: Workspace) -> Iterator[Request]:
    test = workspace.test
    match request:
        case Submit():
            _check_submit(request, workspace)
            yield request
        case AddRows():
            yield from _rows_by_cell(request, workspace)
        case RecordValue():
            if (declared := test.metrics.get(request.metric)) and declared.measure:
                problem = f"'{request.metric}' is measured from rows, so it cannot be recorded."
                raise UserError(f"{problem} Use add_rows, or take 'measure' off the metric.")
            yield request.model_copy(update={"variant": _variant(request.variant, test)})
        case ShowFigure():
            yield request.model_copy(update={"path": _keep_figure(request.path, workspace)})
        case _:
            yield request


def _check_submit(request: Submit, workspace: Workspace) -> None:
    test = workspace.test
    if not (command := request.command or test.keys.command):
        raise UserError("submit was given no command, and test.yml has none.")
    if request.variant:
        _variant(request.variant, test)
    variant = request.variant or next(iter(test.variants))
    target = request.target or next(iter(test.targets), DEFAULT_TARGET)
    known = [*SAMPLE_PLACEHOLDERS, *workspace.values, *test.parameters(variant, target)]
    if test.keys.prepare and "prepared" in parse_command(command).names:
        if target not in test.targets and target not in test.left_out:
            raise UserError(f"'{target}' has no {{prepared}}, since it is not under 'targets'.")
        known.append("prepared")
    for typo in parse_command(command).typos(known):
        if is_certain(typo) and target not in test.left_out:
            raise UserError(f"in the command that it submitted, {describe_typo(typo)}")


def _variant(given: str | None, test: Definition) -> str:
    if given is None and len(test.variants) > 1:
        raise UserError("the test has more than one variant. Say which one rows or numbers are of.")
    if given is not None and test.keys.variants and given not in test.variants:
        raise UserError(f"'{given}' is not a variant. {suggestion(given, test.variants)}")
    return given or next(iter(test.variants))


def _rows_by_cell(request: AddRows, workspace: Workspace) -> Iterator[AddRows]:
    """Where the request names no target or variant, the rows' own columns do."""
    test, rows = workspace.test, request.rows
    if request.path:
        table = read_table(_file_of(request.path, workspace), arrays=workspace.arrays)
        units = {name + SUFFIX: unit for name, unit in (table.units or {}).items()}
        rows = [row | units if units else row for row in table.records()]
    only_target = None if len(test.targets) > 1 else next(iter(test.targets), DEFAULT_TARGET)
    by_cell: dict[tuple[str, str], list[dict[str, Any]]] = {}
    has_variant = request.variant or len(test.variants) == 1
    if not rows and has_variant and (target := request.target or only_target):
        yield AddRows.model_construct(target=target, variant=_variant(request.variant, test))
    for row in map(_with_integer_keys, rows):
        target = request.target or row.pop("target", only_target)
        variant = request.variant or row.pop("variant", None)
        if target is None:
            raise UserError("the test has more than one target. Say which one the rows are of.")
        variant = _variant(None if variant is None else str(variant), test)
        by_cell.setdefault((variant, str(target)), []).append(row)
    for (variant, target), own in by_cell.items():
        table_of(own, "the added rows")  # refuses now what could not be measured later
        yield AddRows.model_construct(target=target, variant=variant, rows=own)


def _with_integer_keys(row: dict[str, Any]) -> dict[str, Any]:
    try:
        return row | {key: int(str(row[key])) for key in ("sample", "seed") if key in row}
    except ValueError:
        raise UserError("'sample' and 'seed' of added rows must be whole numbers.") from None


def _file_of(given: str, workspace: Workspace) -> Path:
    """A script must not have the driver read what the sandbox hides from it."""
    path, sandbox = workspace.work / given, workspace.variables.launcher.sandbox
    if sandbox and not sandbox.shows(path):
        raise UserError(f"{given} is not kept outside the sandbox. Save it in the work folder.")
    return path


def _keep_figure(given: str, workspace: Workspace) -> str:
    """Copy the figure, since a later script or the second draw may overwrite the file."""
    path = _file_of(given, workspace)
    if not path.is_file():
        raise UserError(f"the figure {given} does not exist. Save it before the script ends.")
    copy = f"figures/{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}/{path.name}"
    workspace.secrets.copy_masked(path, workspace.folder / copy)
    return copy
