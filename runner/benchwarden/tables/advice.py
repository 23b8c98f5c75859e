"""What to add to a refusal: the line that was taken as the header, and each `read` that works.

A proposal is only ever shown. It has been tried on the file, and the user decides by its value.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from itertools import groupby, islice
from typing import Any

from benchwarden.compression import decompressed
from benchwarden.errors import UserError
from benchwarden.tables.formats.array_columns import ArrayReader, read_arrays
from benchwarden.tables.formats.declared import has_declared_layout
from benchwarden.tables.formats.header import ROWS_TRIED, find_header
from benchwarden.tables.formats.lines import content_lines
from benchwarden.tables.formats.sections import NoTableChosen
from benchwarden.tables.limits import MAX_LINES_ABOVE
from benchwarden.tables.named_columns import CELL, is_data, numbered
from benchwarden.tables.named_values import places_of
from benchwarden.tables.numbers import is_number
from benchwarden.tables.options import UNDECLARED, ReadOptions, Take, Value
from benchwarden.tables.patterns import PatternTooSlow
from benchwarden.tables.read import known_sections, parse_table, parse_text, text_in
from benchwarden.tables.readings import MOST_TRIED, ReadingSearch, TriedReading, has_gaps, quoted
from benchwarden.words import counted

_LARGEST = 5_000_000  # characters, since the text is read again for each proposal
_START_OF_LARGE = 100_000  # characters
_MOST_SHOWN = 5
_SEVERAL_NUMBERS = re.compile(r"' is '[-+.]*\d[^\s,]* +[-+.]*\d")


def advice(
    error: UserError,
    data: bytes,
    options: ReadOptions,
    wanted: Sequence[str],
    arrays: ArrayReader = read_arrays,
    take: Take = "last",
) -> str:
    """Sentences to follow the error. `wanted` are the columns of numbers that were to be read.

    `take` says whether the final value or all values are more likely to be meant.
    """
    search = ReadingSearch(lambda each: parse_table(data, "", each, arrays), wanted, take)
    if isinstance(error, NoTableChosen) or "tables. Under `read`" in error.problem:
        return _choice_of_table(error, search, options) if wanted else ""
    if isinstance(error, PatternTooSlow):
        return ""
    with suppress(UserError):
        may_be_gap = "empty" in error.problem or "A', not a number" in error.problem
        if may_be_gap and has_gaps(search.parse(options), wanted):
            read = as_yaml(options, skips_empty=True)
            return f" To leave out the rows without a value, say `read: {read}`."
    if has_declared_layout(options) or options.values or options.path:
        return ""
    with suppress(UserError):
        text = text_in(decompressed(data, ""), "")
        search = ReadingSearch(partial(parse_text, text, ""), wanted, take, text)
        if "`read: " in error.problem:
            return _offer(search.in_text(False), search) if wanted and len(text) < _LARGEST else ""
        if "one number in every row" not in error.problem:
            return _header_note(text, options) + _proposal(search, options)
        return _proposal(search, options, only_tables=not _SEVERAL_NUMBERS.search(error.problem))
    return ""


def as_yaml(options: ReadOptions, skips_empty: bool = False) -> str:
    """The options as one line of YAML."""
    given: dict[str, Any] = {each.name: getattr(options, each.name) for each in fields(options)}
    if not any("." in key for key in options.path):
        given["path"] = ".".join(options.path)
    given |= {"text_columns": None, "missing": "skip" if skips_empty else None}
    return _flow({key: value for key, value in given.items() if value or value is False})


def value_as_yaml(value: Value) -> str:
    return _flow({key: each for key, each in value._asdict().items() if each})


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Value):
        return value_as_yaml(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    is_plain = re.fullmatch(r"\w[\w.-]*", value) and value != "null"
    return value if is_plain else "'" + value.replace("'", "''") + "'"


def _choice_of_table(error: UserError, search: ReadingSearch, given: ReadOptions) -> str:
    if isinstance(error, NoTableChosen) and error.sections:
        return _offer(search.among(error.sections, given), search)
    # The tables of a file of arrays can be read only one at a time.
    named = []
    for number in range(1, MOST_TRIED + 1):
        with suppress(UserError):
            table = search.parse(replace(given, table=str(number)))
            named += [replace(given, table=table.names[0])] * all(map(table.find, search.wanted))
    return _offer(search.tried(named), search)


def _offer(readings: list[TriedReading], search: ReadingSearch) -> str:
    """One reading with its value, or several to choose from. None is put forward as the answer."""
    lines, known = [], set[tuple[str, str]]()
    for each in readings[:_MOST_SHOWN]:
        pairs = list(zip(search.wanted, each.gives, strict=True))
        new = [pair for pair in pairs if pair not in known] or pairs
        gives = " and ".join(f"as '{name}' " * (len(pairs) > 1) + said for name, said in new)
        doubt = " if each row starts with its name" * bool(each.options.row_names)
        lines.append((gives + doubt, f"`read: {as_yaml(each.options, each.skips_empty)}`"))
        known.update(pairs)
    if len(lines) <= 1:
        return search.unread + "".join(f" Try {read}, which gives {said}." for said, read in lines)
    more = f"more than {_MOST_SHOWN}" if len(readings) > len(lines) else len(lines)
    listed = "".join(f"\n  {n}. {said}: {read}" for n, (said, read) in enumerate(lines, 1))
    return f"{search.unread} It can be read in {more} ways. Choose by the value:{listed}"


def _header_note(text: str, options: ReadOptions) -> str:
    with suppress(UserError):
        if not (known_sections(text, "", options) or options.table):
            lines = list(islice(content_lines(text, ""), MAX_LINES_ABOVE + 1 + ROWS_TRIED))
            if lines:
                number, line, _ = lines[find_header(lines, "").index]
                return f" Line {number} was taken as the header: {quoted(line)}."
    return ""


def _proposal(search: ReadingSearch, given: ReadOptions, only_tables: bool = False) -> str:
    """With `only_tables`, the column was found, so another way must not just hide a bad cell."""
    if given.format == "junit":
        return ""
    if len(search.text) > _LARGEST:
        return "" if only_tables else _names_for_large(search.text)
    if search.wanted and (readings := search.in_text(only_tables)):
        return _offer(readings, search)
    if only_tables:
        return ""
    lines = search.lines
    return _ask_for_pattern(lines, search.wanted) or _ask_for_names(search.text, lines)


def _names_for_large(text: str) -> str:
    """Propose names if the text starts with nothing but rows. The rest is not tried."""
    lines = text[:_START_OF_LARGE].split("\n")[:-1]
    if lines and all(map(is_data, lines)) and (width := len(CELL.findall(lines[0]))) <= 100:
        options = ReadOptions(columns=numbered(width))
        with suppress(UserError):
            parse_text("\n".join(lines), "", options)
            return f" To name the columns, say `read: {as_yaml(options)}`."
    return ""


def _ask_for_pattern(lines: list[str], wanted: Sequence[str]) -> str:
    """The name stands beside numbers, and only the user can tell which of them is meant."""
    for place in places_of(wanted[0], lines) if wanted else ():
        if sum(map(is_number, CELL.findall(place.string))) and not place.string.startswith("#"):
            return (
                f" '{wanted[0]}' is in the line {quoted(place.string)}. To take a "
                "number from it, say `read: {values: {NAME: PATTERN}}`."
            )
    return ""


def _ask_for_names(text: str, lines: list[str]) -> str:
    """Propose names for the longest run of rows, if it has none that can be used."""
    if known_sections(text, "", UNDECLARED):
        return ""
    widths = (len(CELL.findall(each)) if is_data(each) else 0 for each in lines)
    runs, start = [], 0
    for width, run in groupby(widths):
        size = sum(1 for _ in run)
        runs += [(size, -start, width)] if 0 < width <= 100 else []
        start += size
    size, first, width = max(runs, default=(0, 0, 0))
    names = numbered(width)
    with suppress(UserError):
        if len(parse_text(text, "", UNDECLARED)) >= size:
            return ""  # the table was read, and only the column's name is wrong
    for options in (ReadOptions(columns=names), ReadOptions(header=-first or None, columns=names)):
        with suppress(UserError):
            if size and len(table := parse_text(text, "", options)) >= size:
                rows = f"{counted(len(table), 'row')} from line {table.line(0)}"
                return f" To name the columns of the {rows}, say `read: {as_yaml(options)}`."
    return " To take values from any text, say `read: {values: {NAME: PATTERN}}`."
