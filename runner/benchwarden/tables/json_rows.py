"""Tables in JSON and JSON Lines. Numbers stay as they were written."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from benchwarden.tables.table import Builder, Table, TableError, storable

MAX_DEPTH = 20

# An object is a tuple of pairs, so that a repeated key is seen and not overwritten.
Object = tuple[tuple[str, Any], ...]

_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
)
_START = re.compile(r"""^[ \t]*(?:\{\s*["'}]|\[\s*[{\[\]]|[{\[][ \t]*$)""", re.MULTILINE)
_DEBRIS = re.compile(r'\{\s*"|"\s*:')
_STRING_OR_BARE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(?<![\w.])(-?(?:nan|inf))\b')
_SPACE = re.compile(r"\s*")
_CONSTANTS = {None: "", True: "true", False: "false"}


def is_json(text: str) -> bool:
    return ("{" in text or "[" in text) and _START.search(text) is not None


def read_json(text: str, source: str) -> Table:
    if "nan" in text or "inf" in text:  # C++ writes them bare
        text = _STRING_OR_BARE.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    reader = _Reader(text, source)
    try:
        return reader.read()
    except json.JSONDecodeError as error:
        cause = "it is cut short" if error.pos >= len(text.rstrip()) else error.msg
        raise TableError(
            f"this is not valid JSON ({cause}, column {error.colno}). Use a JSON library.",
            source,
            min(error.lineno, text.rstrip().count("\n") + 1),
        ) from None
    except RecursionError:
        raise reader.too_deep() from None


class _Reader:
    def __init__(self, text: str, source: str):
        self._text = text
        self._source = source
        self._builder = Builder(source)
        self._at = 0
        self._line = 1

    def read(self) -> Table:
        while found := _START.search(self._text, self._at):
            self._skip_messages(found.start())
            self._skip_space()
            if self._text[self._at] == "[":
                self._list()
            else:
                self._value()
            self._skip_space()
            while self._text.startswith("{", self._at):  # also objects without lines between
                self._value()
                self._skip_space()
        self._skip_messages(len(self._text))
        return self._builder.table()

    def too_deep(self) -> TableError:
        return self._error(f"the JSON is nested over {MAX_DEPTH} levels deep. Write flat rows.")

    def _error(self, problem: str) -> TableError:
        return TableError(problem, self._source, self._line)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _skip_space(self) -> None:
        if found := _SPACE.match(self._text, self._at):
            self._move(found.end())

    def _skip_messages(self, until: int) -> None:
        if found := _DEBRIS.search(self._text, self._at, until):
            self._move(found.start())
            raise self._error(
                "a JSON row is damaged or mixed with other text. Start each row on its own line, "
                "and print messages to standard error."
            )
        self._move(until)

    def _list(self) -> None:
        """One item at a time, which gives each its line and keeps memory small."""
        self._move(self._at + 1)
        self._skip_space()
        while not self._text.startswith("]", self._at):
            self._value()
            self._skip_space()
            if self._text.startswith(",", self._at):
                self._move(self._at + 1)
                self._skip_space()
            elif not self._text.startswith("]", self._at):
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
        self._move(self._at + 1)

    def _value(self) -> None:
        value, end = _DECODER.raw_decode(self._text, self._at)
        if not isinstance(value, tuple) or not value:
            raise self._error('there is no header: each row must be an object like {"score": 1.5}.')
        self._add(value)
        self._move(end)

    def _add(self, record: Object) -> None:
        names, values = zip(*record, strict=True)
        if set(map(type, values)) == {str} and _is_plain("".join(names + values)):
            self._builder.add(names, values, self._line)
            return
        for row_names, row in self._rows(record):
            self._builder.add(row_names, row, self._line)

    def _rows(self, record: Object) -> Iterator[tuple[tuple[str, ...], Sequence[str]]]:
        fields = list(self._flat(_as_columns(record)))
        lists = [value for _, value in fields if isinstance(value, list)]
        names = tuple(name for name, _ in fields)
        if len(lists) == 1 and lists[0] and all(isinstance(item, tuple) for item in lists[0]):
            around = [(name, value) for name, value in fields if value is not lists[0]]
            for item in lists[0]:
                pairs = list(self._flat(item))
                own = {name for name, _ in pairs}
                pairs += [(name, value) for name, value in around if name not in own]
                yield tuple(name for name, _ in pairs), [self._cell(value) for _, value in pairs]
        elif len(set(map(len, lists))) == 1 and (lists[0] or len(lists) == len(fields)):
            columns = [
                map(self._cell, value) if isinstance(value, list) else repeat(self._cell(value))
                for _, value in fields
            ]
            yield from zip(repeat(names), zip(*columns, strict=False))
        elif len(lists) == len(fields):
            sizes = sorted((len(value), name) for name, value in fields)
            raise self._error(
                f"the columns differ in length: '{sizes[0][1]}' has {sizes[0][0]} values and "
                f"'{sizes[-1][1]}' has {sizes[-1][0]}. Give each a value for every row."
            )
        else:
            yield names, [self._cell(value) for _, value in fields]

    def _flat(self, record: Object, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
        if depth > MAX_DEPTH:
            raise self.too_deep()
        for key, value in record:
            if isinstance(value, tuple) and value:
                yield from self._flat(value, f"{prefix}{key}.", depth + 1)
            else:
                yield storable(prefix + key), value

    def _cell(self, value: Any, depth: int = 1) -> str:
        if isinstance(value, str):
            return storable(value)
        if depth > MAX_DEPTH:
            raise self.too_deep()
        if isinstance(value, list):
            return f"[{', '.join(self._cell(item, depth + 1) for item in value)}]"
        if isinstance(value, tuple):
            pairs = (f"{storable(key)}: {self._cell(item, depth + 1)}" for key, item in value)
            return f"{{{', '.join(pairs)}}}"
        return _CONSTANTS[value]


def _is_plain(text: str) -> bool:
    return text.isascii() and "\0" not in text


def _as_columns(record: Object) -> Object:
    """pandas writes each column as an object whose keys are the rows' numbers."""
    if not all(isinstance(value, tuple) and value for _, value in record):
        return record
    indexes = {tuple(key for key, _ in value) for _, value in record}
    if len(indexes) > 1 or not all(map(str.isdigit, indexes.pop())):
        return record
    return tuple((name, [cell for _, cell in value]) for name, value in record)
