"""The columns that a model declares, and checks of an output against them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchwarden.models.checks import Fault, quoted
from benchwarden.models.hub import ColumnRules
from benchwarden.models.package.sheets import Sheet, read_sheet
from benchwarden.tables.numbers import TRUTH
from benchwarden.words import counted, listing

HEADER = ["name", "type", "direction", "description"]
_NULLS = {"", "nan", "none", "null", "na", "n/a", "<na>"}


@dataclass(frozen=True)
class ModelColumn:
    name: str
    type: str
    direction: str
    description: str

    @property
    def is_numeric(self) -> bool:
        return self.type in ("float", "integer")


def read_columns(path: Path) -> list[ModelColumn]:
    sheet = read_sheet(path, path.name)
    if sheet.names != HEADER:
        problem = f"The header of {path.name} is {quoted(','.join(sheet.names))}."
        raise Fault(problem, f"Make it {','.join(HEADER)}.")
    if not all(map(any, sheet.rows)):
        raise Fault(f"{path.name} has a row of empty cells.", "Remove it.")
    if not sheet.rows:
        raise Fault(f"{path.name} declares no column.", "Add a row for each column of the output.")
    return [ModelColumn(*map(str.strip, row)) for row in sheet.rows]


def require_rules(columns: Sequence[ModelColumn], rules: ColumnRules) -> None:
    for key, known in (("type", rules.types), ("direction", rules.directions)):
        if wrong := [column for column in columns if getattr(column, key) not in known]:
            raise Fault(
                f"{_named(wrong)} the unknown {key} {quoted(getattr(wrong[0], key))}.",
                f"Use one of: {', '.join(each or 'an empty cell' for each in known)}.",
            )
    shortest = rules.shortest_description
    if wrong := [column for column in columns if len(column.description) < shortest]:
        fix = f"Say what it holds, in at least {shortest} characters."
        raise Fault(f"{_named(wrong)} too short a description.", fix)


def require_distinct(columns: Sequence[ModelColumn]) -> None:
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise Fault(f"Column {quoted(name)} is declared {count} times.", "Give each its own name.")
    if not all(column.name for column in columns):
        raise Fault("A column has no name.", "Name it.")


def require_names(sheet: Sheet, columns: Sequence[ModelColumn], what: str) -> None:
    declared = [column.name for column in columns]
    if sheet.names == declared:
        return
    gaps = {"lacks": _without(declared, sheet.names), "has": _without(sheet.names, declared)}
    text = [f"{verb} {listing(map(quoted, names), 3)}" for verb, names in gaps.items() if names]
    problem = " and ".join(text) or "has them in another order, or twice"
    raise Fault(
        f"Against the declared columns, {what} {problem}.",
        "Make the header and the columns file agree, in names and order.",
    )


def require_rows(sheet: Sheet, columns: Sequence[ModelColumn], count: int, what: str) -> None:
    """Require a row for each input, and values of the declared types."""
    if len(sheet) != count:
        fix = "Write one row for each input, in order, with empty cells where there is no result."
        if what.endswith(".csv"):
            fix += " Remove any title, units or spare rows of commas."
        rows = f"{'is' if len(sheet) == 1 else 'are'} {counted(len(sheet), 'row')}"
        raise Fault(f"There {rows} in {what} for {counted(count, 'input')}.", fix)
    for at, column in enumerate(columns):
        if not column.is_numeric:
            continue
        for cell in dict.fromkeys(sheet.column(at)):
            if not _fits(cell, column.type):
                declared = f"Column {quoted(column.name)} is declared {column.type}"
                fix = "Correct the value or the declared type."
                raise Fault(f"{declared}, but {what} has {quoted(cell)}.", fix)


def require_values(sheet: Sheet, what: str) -> None:
    if all(is_null(cell) for row in sheet.rows for cell in row):
        fix = "Look for an error that the model hides, and for missing weights."
        raise Fault(f"Every cell of {what} is empty or null.", fix)


def is_null(cell: str) -> bool:
    return cell.strip().lower() in _NULLS


def number(cell: str) -> float:
    """Return NaN for a null, and raise ValueError for other text that is not a number."""
    if is_null(cell):
        return math.nan
    truth = TRUTH.get(cell.strip().lower())
    return float(cell) if truth is None else truth


def _fits(cell: str, type: str) -> bool:
    try:
        value = number(cell)
    except ValueError:
        return False
    return type == "float" or math.isnan(value) or value.is_integer()


def _without(names: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [name for name in names if name not in known]


def _named(columns: Sequence[ModelColumn]) -> str:
    names = listing((quoted(column.name) for column in columns), limit=3)
    return f"Columns {names} have" if columns[1:] else f"Column {names} has"
