"""Values that a user's patterns take from any text."""

import re
from array import array
from bisect import bisect
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.column_units import with_unit
from benchwarden.tables.formats.labels import unit_after
from benchwarden.tables.limits import MAX_LINES
from benchwarden.tables.numbers import is_number
from benchwarden.tables.options import Value
from benchwarden.tables.patterns import matches
from benchwarden.tables.table import Table

_NUMBER_GOES_ON = re.compile(r"\d|[.,]\d|[eEdD][-+]?\d")
_NUMBER_BEGAN = re.compile(r"(?:\d\.?|(?<![\w-])[-−]|\d\.?[eEdD][-+]?|(?<![\w.])\.)\Z")


def read_values(text: str, source: str, values: Mapping[str, Value]) -> Table:
    """One row, or with `take: all` one for each match. The other values are then repeated."""
    spans = {name: _spans(name, value, text, source) for name, value in values.items()}
    counts = {name: len(spans[name]) // 2 for name, each in values.items() if each.take == "all"}
    if len(set(counts.values())) > 1:
        sizes = ", ".join(f"'{name}' {count:,}" for name, count in islice(counts.items(), 8))
        problem = f"the values with `take: all` have different numbers of matches ({sizes})."
        raise TableError(f"{problem} Let each pattern match once for every row.", source)
    builder, names, units = Builder(source), tuple(values), dict[str, str]()
    leading, line, before = spans[next(iter(counts or names))], 1, 0
    for at in range(0, len(leading), 2):
        line, before = line + text.count("\n", before, leading[at]), max(before, leading[at])
        places = (spans[name][at : at + 2] if name in counts else spans[name] for name in names)
        builder.add(names, [text[start:end].strip() for start, end in places], line)
    for name, found in spans.items():
        for rest in {text[end : end + 100].partition("\n")[0] for end in found[1::2]}:
            with_unit(units, name, unit_after(rest, 0))
    table = Table(source, *builder.finish())
    table.units = units
    return table


def spans_of(value: Value, text: str, source: str) -> Iterator[tuple[int, int]]:
    """The place of the value in each match that is not skipped."""
    titles = matches(value.skip_after, text, source) if value.skip_after else ()
    starts, passed = array("q", (title.start() for title in titles)), 0
    for match in matches(value.pattern, text, source):
        before, passed = passed, bisect(starts, match.end() - 1)
        if passed == before:
            yield match.span(1)


def _spans(name: str, value: Value, text: str, source: str) -> "array[int]":
    """The start and the end of each match that is taken, in turn."""
    found = spans_of(value, text, source)
    limit = 1 if value.take == "first" else MAX_LINES + 1
    spans, size = array("q"), 0
    for start, end in deque(found, maxlen=1) if value.take == "last" else islice(found, limit):
        spans.extend((start, end) if start >= 0 else (0, 0))
        size += end - start
        if len(spans) > 2 * MAX_LINES or size > len(text):
            raise TableError(f"the pattern of '{name}' matches too much. Narrow it.", source)
        if _is_part_of_number(text, start, end):
            raise TableError(
                f"the pattern of '{name}' takes '{text[start:end]:.40}', which is only a part of "
                r"the number. Write (\S+) for the number, after the text that precedes it.",
                source,
                text.count("\n", 0, start) + 1,
            )
    if not spans:
        problem = f"nothing matches '{value.pattern:.80}', the pattern of '{name}'"
        raise TableError(f"{problem}{', but what is skipped' * bool(value.skip_after)}.", source)
    return spans


def _is_part_of_number(text: str, start: int, end: int) -> bool:
    """A sign or an exponent that is left out would give a wrong number without a word."""
    if not is_number(cell := text[start:end]):
        return False
    # Between cells, a comma is no decimal mark.
    goes_on = _NUMBER_GOES_ON.match(text, end) and not ("." in cell and text[end] == ",")
    began = cell[0] not in "-+−" and _NUMBER_BEGAN.search(text, max(start - 4, 0), start)
    return bool((goes_on and not cell[-1].isspace()) or (began and not cell[0].isspace()))
