"""A table as variables, if reading it as one leaves nothing out."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchwarden.arrays.array import Array, Values
from benchwarden.differences.text import Line
from benchwarden.errors import UserError
from benchwarden.tables.numbers import is_number
from benchwarden.tables.read import parse_table

_LAYOUT = re.compile(r"""[\s,;|."'#]+""")


class TableVariables(NamedTuple):
    variables: dict[str, Array]
    other_lines: list[Line]
    """The lines that are neither a row nor the header."""


def table_columns(text: str, lines: Sequence[Line], is_declared: bool) -> TableVariables | None:
    """With `is_declared`, the test names columns, so whatever else the rows hold may be lost."""
    try:
        table = parse_table(text.encode(), "it")
    except UserError:
        return None
    rows, others = list(table.rows()), dict(lines)
    for at, row in enumerate(rows):
        if _bare(others.pop(table.line(at), "")) != _bare("".join(row)) and not is_declared:
            return None
    if not rows or len(set(table.names)) < len(table.names):
        return None
    header = _bare("".join(table.names))
    cells = np.array(rows, object)
    columns = {
        name: replace(cells_as_array(name, cells[:, at]), unit=(table.units or {}).get(name, ""))
        for at, name in enumerate(table.names)
    }
    # Most logs can be read as some table, whose names would then be compared as words.
    has_numbers = any(each.dtype.kind == "f" for each in columns.values())
    has_header = not any(is_number(word) for name in columns for word in name.split())
    if not (is_declared or (has_numbers and has_header)):
        return None
    return TableVariables(
        columns,
        [(number, line) for number, line in others.items() if _bare(line) != header],
    )


def cells_as_array(name: str, cells: Values) -> Array:
    """Numbers if all cells are numbers that a float holds, and else the cells as they are."""
    if all(isinstance(cell, str) and "_" not in cell for cell in cells.ravel()):
        with suppress(ValueError):
            numbers = cells.astype(float)
            if not any(cell.lstrip("+-").isdigit() for cell in cells[np.abs(numbers) >= 2**53]):
                return Array.of(name, numbers)
    return Array.of(name, cells)


def _bare(text: str) -> str:
    return _LAYOUT.sub("", text)
