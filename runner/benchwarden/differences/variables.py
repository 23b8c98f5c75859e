"""Compares named arrays, whichever format they come from."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchwarden.arrays.array import Array, ArrayError, Box, Values
from benchwarden.differences.plots import Plot, plot_of
from benchwarden.differences.rule import NothingToCompare, Rule, names
from benchwarden.differences.tally import Index, Locate, Position, Tally
from benchwarden.tables.limits import MAX_LINES
from benchwarden.tables.numbers import parse_number
from benchwarden.words import counted, suggestion

Variables = Mapping[str, Array]
RowKey = tuple[tuple[object, ...], int]
"""The cells of a row's key, and how many rows before it have the same."""

NUMERIC = "biufc"
_MASKED = "masked"


@dataclass(frozen=True)
class _Sides:
    base: Variables
    head: Variables
    row_name: Callable[[int], str] | None = None


def compare_variables(
    base: Variables, head: Variables, rule: Rule, tally: Tally, has_rows: bool = False
) -> Plot | None:
    """Add all that differs to the tally, and return the plot of the worst variable."""
    known = {n: (n, *each.owners) for side in (base, head) for n, each in side.items()}
    for wanted in (*rule.variables, *rule.key):
        if not any(names(wanted, each) for each in known.values()):
            hint = suggestion(wanted, filter(None, known))
            raise NothingToCompare(f"it has no variable '{wanted}'. {hint}")
    if not (chosen := [name for name, each in known.items() if rule.selects(each)]) and known:
        raise NothingToCompare("`ignore` leaves out all its variables.")
    sides = _Sides(base, head, (lambda row: f"row {row + 1:,}") if has_rows else None)
    if rule.key:
        sides = _matched_by_key(sides, rule.key, tally)
    noun = "column" if has_rows else "variable"
    for name in chosen:
        what = f"the {noun} {name}" if name else "an array without a name"
        if name not in head:
            tally.problem(f"it lacks {what}")
        elif name not in base:
            tally.problem(f"it has gained {what}")
        elif problem := _other_layout(sides.base[name], sides.head[name], has_rows):
            tally.problem(problem)
        else:
            _compare_arrays(sides.base[name], sides.head[name], tally, sides.row_name)
    if not tally.worst or (name := tally.worst[0].variable) not in chosen:
        return None
    axis = _axis_of(sides.head, name, has_rows)
    return plot_of(sides.base[name], sides.head[name], tally.worst[1], axis)


def _other_layout(base: Array, head: Array, has_rows: bool) -> str | None:
    name = head.name or "it"
    if base.shape != head.shape and has_rows:
        return f"it has {counted(head.shape[0], 'row')}, not {base.shape[0]:,}"
    if base.shape != head.shape:
        return f"{name} has the shape {head.shape}, not {base.shape}"
    if base.dimensions and head.dimensions and base.dimensions != head.dimensions:
        old, new = (", ".join(each.dimensions) for each in (base, head))
        return f"{name} has the dimensions ({new}), not ({old})"
    if base.unit != head.unit:
        return f"{name} has the unit '{head.unit}', not '{base.unit}'"
    return None


def _compare_arrays(
    base: Array, head: Array, tally: Tally, row_name: Callable[[int], str] | None
) -> None:
    def position(box: Box, offset: int) -> Position:
        inner = np.unravel_index(offset, [side.stop - side.start for side in box])
        index = tuple(side.start + int(at) for side, at in zip(box, inner, strict=True))
        if row_name and len(index) == 1:
            return Position(head.name, index, f"{head.name} in {row_name(index[0])}")
        return Position(head.name, index, _indexed(head, index))

    tally.compared += head.size
    for box in (head if head.chunk else base).boxes():
        _compare_values(
            base.read(box).ravel(), head.read(box).ravel(), tally, partial(position, box)
        )


def _indexed(array: Array, index: Index) -> str:
    axes = [f"{name}=" for name in array.dimensions] or [""] * len(index)
    inside = ", ".join(f"{axis}{at}" for axis, at in zip(axes, index, strict=True))
    return f"{array.name or 'element '}[{inside}]" if index else array.name or "its value"


def _compare_values(base: Values, head: Values, tally: Tally, locate: Locate) -> None:
    if np.ma.is_masked(base) or np.ma.is_masked(head):
        old, new = np.ma.getmaskarray(base), np.ma.getmaskarray(head)
        if len(moved := np.flatnonzero(old != new)):
            at = int(moved[0])
            shown = (_MASKED, _as_text(head[at])) if old[at] else (_as_text(base[at]), _MASKED)
            tally.mismatch(locate(at), *shown, len(moved))
        kept = np.flatnonzero(~(old | new))
        _compare_values(base[kept], head[kept], tally, lambda at: locate(int(kept[at])))
        return
    base, head = np.asarray(base), np.asarray(head)
    if base.dtype.kind in NUMERIC and head.dtype.kind in NUMERIC:
        tally.numbers(base, head, locate)
    elif base.dtype.kind == head.dtype.kind and base.dtype.kind in "mM":
        if len(moved := np.flatnonzero((base != head) & ~(np.isnat(base) & np.isnat(head)))):
            at = int(moved[0])
            tally.mismatch(locate(at), str(base[at]), str(head[at]), len(moved))
    else:
        for at, pair in enumerate(zip(map(_as_text, base), map(_as_text, head), strict=True)):
            if pair[0] != pair[1]:
                _compare_cells(*pair, tally, locate(at))


def _compare_cells(base: str, head: str, tally: Tally, position: Position) -> None:
    tally.texts(base, head, lambda _: position, position)


def _as_text(value: object) -> str:
    """All of a value, which `str` would shorten if it holds a long array."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_text, value))}]"
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _matched_by_key(sides: _Sides, key: tuple[str, ...], tally: Tally) -> _Sides:
    """Both sides with only the rows that they share, in the base's order."""
    if lacking := next((n for n in key if n not in sides.base or n not in sides.head), None):
        tally.problem(f"only one side has the key {lacking}")
        return sides
    old, new = _rows_by_key(sides.base, key), _rows_by_key(sides.head, key)

    def described(row: RowKey) -> str:
        cells = (f"{each:.15g}" if isinstance(each, float) else each for each in row[0])
        return "the row with " + ", ".join(f"{n}={c}" for n, c in zip(key, cells, strict=True))

    for verb, own, other in (("lacks", old, new), ("has gained", new, old)):
        if alone := [row for row in own if row not in other]:
            more = f" and {len(alone) - 1:,} more" if alone[1:] else ""
            tally.problem(f"it {verb} {described(alone[0])}{more}")
    shared = [row for row in old if row in new]
    base, head = (
        {name: _with_rows(array, len(rows), order) for name, array in side.items()}
        for side, rows in ((sides.base, old), (sides.head, new))
        for order in [np.array([rows[row] for row in shared], np.intp)]
    )
    return _Sides(base, head, lambda row: described(shared[row]))


def _rows_by_key(side: Variables, key: tuple[str, ...]) -> dict[RowKey, int]:
    shapes = {side[name].shape for name in key}
    if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
        raise NothingToCompare("its `key` must be columns of one length.")
    if shape[0] > MAX_LINES:
        raise ArrayError(f"`key` matches at most {MAX_LINES:,} rows. Write them in a fixed order.")
    columns = (map(_key_cell, side[name].whole().tolist()) for name in key)
    seen: Counter[tuple[object, ...]] = Counter()
    rows = {}
    for at, cells in enumerate(zip(*columns, strict=True)):
        rows[cells, seen[cells]] = at
        seen[cells] += 1
    return rows


def _key_cell(value: object) -> object:
    """1 and 1.0 are the same key."""
    number = parse_number(text := _as_text(value))
    return number if number is not None and abs(number) < 2**53 else text


def _with_rows(array: Array, rows: int, order: Values) -> Array:
    if array.shape[:1] != (rows,):
        return array
    held: list[Values] = []

    def read(box: Box) -> Values:
        # One variable at a time is held whole, from its first piece to its last.
        whole = held.pop() if held else array.whole()
        if box[0].stop < len(order):
            held.append(whole)
        return whole[order[box[0]]][(slice(None), *box[1:])]

    return replace(array, shape=(len(order), *array.shape[1:]), read=read, chunk=None)


def _axis_of(variables: Variables, name: str, has_rows: bool) -> Array | None:
    """The variable that a profile runs along: a table's first column, or its coordinate."""
    array = variables[name]
    axis = variables.get(next(iter(variables if has_rows else array.dimensions), name))
    return axis if axis and axis is not array and axis.shape == array.shape[:1] else None
