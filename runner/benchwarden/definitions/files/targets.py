"""Targets and variants: names with parameters, from `test.yml` or from a table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchwarden.definitions.command import Parameters
from benchwarden.definitions.file_names import missing_file
from benchwarden.definitions.schema import MAX_SAMPLES
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.errors import UserError
from benchwarden.result.model import ALL
from benchwarden.tables.numbers import in_ascii, is_number
from benchwarden.tables.read import read_typed_table
from benchwarden.tables.table import Table
from benchwarden.tables.text import lines_of, read_text, read_typed, typed_lines, without_comment

Named = dict[str, Parameters]
_Entry = tuple[str, Parameters, int | None]

_NAME_COLUMNS = ("target", "targets", "variant", "name", "id")
_NO_PARAMETERS: Parameters = {}
_LINES_TRIED = MAX_SAMPLES + 2
"""A plain list with more lines is refused in any case."""


def read_named(file: YamlFile, key: str, given: Any) -> Named:
    """Read the `targets` or the `variants`. Empty if the test does not have the key."""
    if given is None and key not in (file.data or {}):
        return {}
    path = None
    if isinstance(given, str):
        if problem := missing_file(file.path.parent, given):
            raise file.error(f"{problem} A list is written [a, b].", key)
        path = file.path.parent / given
    entries = _from_file(path, str(file.data)) if path else _from_yaml(file, key, given or [])
    named = _collect(entries, path or file.path)
    if not named:
        raise file.error(f"'{key}' names nothing. List at least one.", key)
    return named


def read_names(path: Path) -> dict[str, int]:
    """Read a file with one name on each line and # comments. Return each name's line number."""
    return dict(_below_header(_listed(typed_lines(read_typed(path), path)), path))


def name_problem(name: str) -> str | None:
    if name in (ALL, "*"):
        return f"'{name}' has its own meaning in cutoffs. Choose another name."
    if not name.strip() or not name.isprintable():
        return f"a name must be one line of visible text, not {name!r}."
    return None


def _collect(entries: Iterator[_Entry], path: Path) -> Named:
    named: Named = {}
    lines: dict[str, int | None] = {}
    for name, parameters, line in entries:
        if problem := name_problem(name):
            raise UserError(problem, path, line)
        if name in named:
            problem = f"'{name}' is already listed on line {lines[name]}. Remove one of them."
            raise UserError(problem, path, line)
        if len(named) == MAX_SAMPLES:
            problem = f"the names are over the limit of {MAX_SAMPLES:,}. Split the test."
            raise UserError(problem, path, line)
        named[name], lines[name] = parameters, line
    return named


def _from_yaml(file: YamlFile, key: str, given: Any) -> Iterator[_Entry]:
    items = enumerate(given) if isinstance(given, list) else ((n, {n: given[n]}) for n in given)
    for place, item in items:
        line = file.lines.get((key, place))
        if isinstance(item, str):
            yield item, _NO_PARAMETERS, line
        elif isinstance(item, dict) and len(item) == 1:
            [(name, parameters)] = item.items()
            yield name, _parameters(name, parameters, file.path, line), line
        else:
            problem = f"each of '{key}' must be a name, or `name: {{parameter: value}}`."
            raise file.error(problem, key, place)


def _parameters(name: str, given: Any, path: Path, line: int | None) -> Parameters:
    if not isinstance(given, dict | None):
        problem = f"give the parameters of '{name}' names, as in `{name}: {{step: 0.1}}`."
        raise UserError(problem, path, line)
    for key, value in (given or {}).items():
        words = value if isinstance(value, list) else [value]
        if not all(isinstance(word, str) for word in words):
            raise UserError(
                f"parameter '{key}' of '{name}' must be a value or a list of values. "
                "Put a space after each colon, and write '' for nothing and 'null' in quotes.",
                path,
                line,
            )
    return given or _NO_PARAMETERS


def _from_file(path: Path, settings: str) -> Iterator[_Entry]:
    text = read_text(path)

    def listed() -> Iterator[tuple[str, int]]:
        return _listed(enumerate(lines_of(text), 1))

    is_headed = any(name.lower() in _NAME_COLUMNS for name, _ in islice(listed(), 1))
    entries = ((name, _NO_PARAMETERS, line) for name, line in _below_header(listed(), path))
    # A plain list has no header to tell from its first name, so it is not read as a table.
    if not any(re.search(r"[\s,;{\[]", name) for name, _ in islice(listed(), _LINES_TRIED)):
        return entries
    try:
        table = read_typed_table(path)
    except UserError:
        if is_headed:
            return entries
        raise
    is_json = text.lstrip().startswith(("{", "["))
    if is_json or (len(table.names) > 1 and _has_header(table, settings)):
        return _from_table(table)
    if is_headed or table.find("target"):
        return entries
    raise UserError(
        f"is '{' '.join(table.names)}' a header? Call the column of names 'target'. "
        "For names that hold spaces or commas, put a line with 'target' alone above them.",
        path,
    )


def _has_header(table: Table, settings: str) -> bool:
    """Whether the first line is surely a header. If it were a name, it would be silently lost."""
    return any(map(table.find, _NAME_COLUMNS)) or any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", settings) or any(map(is_number, cells))
        for at, (name, cells) in enumerate(zip(table.names, table.columns(), strict=True))
        if at and name
    )


def _from_table(table: Table) -> Iterator[_Entry]:
    named = [name for name in table.names if name]
    key = next(filter(None, map(table.find, _NAME_COLUMNS)), named[0])
    for name, count in Counter(named).items():
        if count > 1:
            table.text(name)  # refuses a column that is there twice
    for row, (cells, name) in enumerate(zip(table.records(), table.text(key), strict=True)):
        parameters = {n: in_ascii(cell) for n, cell in cells.items() if n and n != key}
        yield name, parameters, table.line(row)


def _listed(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int]]:
    for line, content in lines:
        name = without_comment(content).strip().rstrip(",;")
        if name.startswith('"') and name.endswith('"') and name.count('"') == 2:
            name = name[1:-1]
        if name:
            yield name, line


def _below_header(listed: Iterable[tuple[str, int]], path: Path) -> Iterator[tuple[str, int]]:
    for at, (name, line) in enumerate(listed):
        if not at and name.lower() in _NAME_COLUMNS:
            continue
        if name.lower() in ("target", "targets"):
            problem = "the lines above this header would be taken for names. Put # before a title."
            raise UserError(problem, path, line)
        yield name, line
