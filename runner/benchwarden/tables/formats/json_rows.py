"""Tables in JSON and JSON Lines. Numbers stay as they were written."""

import json
import re

from benchwarden.tables.builder import TOO_MANY_COLUMNS, Builder, TableError
from benchwarden.tables.formats.json_records import records_in
from benchwarden.tables.formats.json_shapes import TOO_DEEP, Object, ShapeError, rows_of
from benchwarden.tables.limits import MAX_COLUMNS, MAX_JSON_VALUES
from benchwarden.tables.options import ReadOptions
from benchwarden.tables.table import Table
from benchwarden.tables.text import replaced

_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
)
_START = re.compile(r"""^[ \t]*(?:\{\s*["'}]|\[\s*[{\[\]]|[{\[][ \t]*$)""", re.MULTILINE)
# Within a log, a brace above a bare word opens a block of settings, as OpenFOAM prints them.
_SETTINGS = re.compile(r"[ \t]*+\{\s++\w++[ \t\n]")
_DAMAGED_ROW = re.compile(r'(?m)\{\s*"|"\s*:|^ *-?[0-9.]++(?>[,;\t ]++-?[0-9.]++)++$')
_STRING_OR_BARE = re.compile(r'"(?>[^"\\\n]|\\.)*+"?|(?<![\w.])(-?(?:nan|inf))\b')
_ANOTHER = re.compile(r"\s*[,\]{]")
_SPACE = re.compile(r"\s*")

_TO_NEXT_BRACKET = re.compile(r"""(?>[^"\[\]{}]++|"(?>[^"\\]++|\\.)*+")*+(?:([\[{])|[\]}]|)""")
_COUNTED_AT_ONCE = 100_000


def is_json(text: str) -> bool:
    starts = _START.finditer(text) if "{" in text or "[" in text else ()
    return any(not (each.start() and _SETTINGS.match(text, each.start())) for each in starts)


def read_json(text: str, source: str, options: ReadOptions) -> Table:
    if "nan" in text or "inf" in text:  # C++ writes them bare
        bare = (found for found in _STRING_OR_BARE.finditer(text) if found[1])
        text = replaced(text, ((found.span(), f'"{found[1]}"') for found in bare))
    reader = _JsonReader(text, source, options)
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
        raise reader.error(TOO_DEEP) from None
    except ShapeError as error:
        raise reader.error(str(error)) from None


class _JsonReader:
    def __init__(self, text: str, source: str, options: ReadOptions):
        self._options = options
        self._text = text
        self._source = source
        self._builder = Builder(source)
        self._repeated: dict[str, str] = {}
        self._is_large = count_values(text) > MAX_JSON_VALUES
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
        return Table(self._source, *self._builder.finish(), repeated=self._repeated)

    def error(self, problem: str) -> TableError:
        return TableError(problem, self._source, self._line)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _skip_space(self) -> None:
        if found := _SPACE.match(self._text, self._at):
            self._move(found.end())

    def _skip_messages(self, until: int) -> None:
        if found := _DAMAGED_ROW.search(self._text, self._at, until):
            self._move(found.start())
            raise self.error(
                "this is a damaged JSON row, or a second table. Start each row on its own line, "
                "and print anything else to standard error."
            )
        self._move(until)

    def _list(self) -> None:
        """Parse a list item by item, which gives each its line number and keeps memory small."""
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
        opens = self._is_large and self._text.startswith(("{", "["), self._at)
        if opens and has_more_values(self._text, self._at, MAX_JSON_VALUES):
            raise self.error(
                f"the JSON object is over the limit of {MAX_JSON_VALUES:,} values. "
                "Write an object for each row, or CSV."
            )
        value, end = _DECODER.raw_decode(self._text, self._at)
        is_alone = not self._builder and not _ANOTHER.match(self._text, end)
        records = records_in(value, self._options)
        for record in records:
            if not isinstance(record, tuple) or not record:
                problem = 'there is no header: each row must be an object like {"score": 1.5}.'
                raise self.error(problem)
            self._add(record, is_alone and len(records) == 1)
        self._move(end)

    def _add(self, record: Object, alone: bool) -> None:
        if len(record) > MAX_COLUMNS:
            raise self.error(TOO_MANY_COLUMNS)
        names, values = zip(*record, strict=True)
        if set(map(type, values)) == {str} and _is_plain("".join(names + values)):
            self._builder.add(names, values, self._line)
            return
        for row_names, row in rows_of(record, alone, self._repeated):
            self._builder.add(row_names, row, self._line)


def _is_plain(text: str) -> bool:
    return text.isascii() and "\0" not in text


def count_values(text: str, start: int = 0, end: int | None = None) -> int:
    """An upper bound on the values in JSON text, each of which takes 80 bytes once parsed."""
    return sum(text.count(mark, start, end) for mark in ",[{")


def has_more_values(text: str, start: int, limit: int) -> bool:
    """Whether the list or object that opens at `start` is over the limit."""
    values = depth = 0
    for piece in _TO_NEXT_BRACKET.finditer(text, start):
        depth += 1 if piece.lastindex else -1
        if depth <= 0 or piece.end() - start > _COUNTED_AT_ONCE:
            values += count_values(text, start, piece.end())
            start = piece.end()
            if depth <= 0 or values > limit:
                break
    return values > limit
