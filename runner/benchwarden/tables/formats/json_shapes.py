"""Converting one JSON object to one or more rows."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from benchwarden.tables.builder import TOO_LONG_NAMES, TOO_MANY_COLUMNS, Names, storable
from benchwarden.tables.limits import MAX_COLUMNS, MAX_DEPTH, MAX_NAME_CHARACTERS, MAX_TABLE_BYTES
from benchwarden.tables.numbers import is_number

TOO_DEEP = f"the JSON is nested over {MAX_DEPTH} levels deep. Write flat rows."

# An object is a tuple of pairs, so that a repeated key is seen and not overwritten.
Object = tuple[tuple[str, Any], ...]
Row = tuple[Names, Sequence[str]]

_CONSTANTS = {None: "", True: "true", False: "false"}
_NOT_MEASURED = {"seed", "sample", "target", "version"}
_LONG_TEXT = 32


class ShapeError(Exception):
    """A JSON object cannot be read as rows."""


def rows_of(record: Object, alone: bool, repeated: dict[str, str]) -> Iterator[Row]:
    """One row, unless the object's lists are the table. `alone`: it is the file's only object.

    A long text for all rows is put in `repeated`, and the rows hold its key.
    """
    fields = _fields(_as_columns(record))
    lists = [(name, value) for name, value in fields if isinstance(value, list)]
    singles = tuple((name, value) for name, value in fields if not isinstance(value, list))
    lengths = {len(value) for _, value in lists}
    if singles and not (alone and len(lengths) == 1 and 0 not in lengths and _are_labels(singles)):
        yield _row(fields)
    elif len(lengths) > 1:
        sizes = ", ".join(f"'{name}' {len(value)}" for name, value in lists[:8])
        raise ShapeError(f"the columns differ in length ({sizes}). Give each a value in every row.")
    elif len(lists) == 1 and all(isinstance(item, tuple) and item for item in lists[0][1]):
        constants = _constants(singles, max(lengths), repeated)
        for item in lists[0][1]:
            names, cells = _row(_fields(item))
            own = set(names)
            more = [pair for pair in constants if pair[0] not in own]
            yield (*names, *(name for name, _ in more)), [*cells, *(cell for _, cell in more)]
    else:
        same = (repeat(cell) for _, cell in _constants(singles, max(lengths), repeated))
        columns = [
            map(_cell, value) if isinstance(value, list) else next(same) for _, value in fields
        ]
        yield from zip(repeat(tuple(name for name, _ in fields)), zip(*columns, strict=False))


def _constants(singles: Object, rows: int, repeated: dict[str, str]) -> list[tuple[str, str]]:
    """The name and cell of each value that all rows repeat."""
    texts = [(name, _cell(value)) for name, value in singles]
    # samples.csv will hold every repeat.
    if rows * sum(len(text) for _, text in texts) > MAX_TABLE_BYTES:
        name = max(texts, key=lambda pair: len(pair[1]))[0]
        raise ShapeError(
            f"'{name:.60}' is repeated in each of {rows:,} rows, which takes the table over the "
            f"limit of {MAX_TABLE_BYTES // 10**6} MB. Leave it out, or print it to standard error."
        )
    for at, (name, text) in enumerate(texts):
        if len(text) > _LONG_TEXT:
            key = f"\ud800{len(repeated)}"  # no cell holds a lone surrogate
            texts[at], repeated[key] = (name, key), text
    return texts


def _are_labels(singles: Object) -> bool:
    """Whether no value is a result. Repeating a result for each row would give it more weight."""
    return all(
        name in _NOT_MEASURED or (isinstance(value, str) and not is_number(value))
        for name, value in singles
    )


def _row(fields: Object) -> Row:
    return tuple(name for name, _ in fields), [_cell(value) for _, value in fields]


def _fields(record: Object) -> Object:
    """The values, named by their paths. The limits apply before all names are built."""
    fields, characters = [], 0
    for field in _flat(record):
        fields.append(field)
        characters += len(field[0])
        if len(fields) > MAX_COLUMNS:
            raise ShapeError(TOO_MANY_COLUMNS)
        if characters > MAX_NAME_CHARACTERS:
            raise ShapeError(TOO_LONG_NAMES)
    return tuple(fields)


def _flat(record: Object, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise ShapeError(TOO_DEEP)
    if len(prefix) > MAX_NAME_CHARACTERS:
        raise ShapeError(TOO_LONG_NAMES)
    for key, value in record:
        if isinstance(value, tuple) and value:
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            yield storable(prefix + key), value


def _cell(value: Any, depth: int = 1) -> str:
    if isinstance(value, str):
        return storable(value)
    if depth > MAX_DEPTH:
        raise ShapeError(TOO_DEEP)
    if isinstance(value, list):
        return f"[{', '.join(_cell(item, depth + 1) for item in value)}]"
    if isinstance(value, tuple):
        pairs = (f"{storable(key)}: {_cell(item, depth + 1)}" for key, item in value)
        return f"{{{', '.join(pairs)}}}"
    return _CONSTANTS[value]


def _as_columns(record: Object) -> Object:
    """pandas writes each column as an object whose keys are the rows' numbers."""
    if not all(isinstance(value, tuple) and value for _, value in record):
        return record
    indexes = {tuple(key for key, _ in value) for _, value in record}
    if len(indexes) > 1 or not all(map(str.isdigit, indexes.pop())):
        return record
    return tuple((name, [cell for _, cell in value]) for name, value in record)
