"""What to add to a refusal: the line that was taken as the header, and a `read` that works.

A proposal is only ever shown. It has been tried on the file, and the user decides.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import chain, groupby, islice, takewhile
from typing import Any

from benchwarden.compression import decompressed
from benchwarden.errors import UserError
from benchwarden.tables.final_values import as_pattern, final_value
from benchwarden.tables.formats.array_columns import ArrayReader, read_arrays
from benchwarden.tables.formats.declared import has_declared_layout, is_row
from benchwarden.tables.formats.header import ROWS_TRIED, find_header
from benchwarden.tables.formats.json_rows import is_json
from benchwarden.tables.formats.lines import content_lines
from benchwarden.tables.formats.sections import NoTableChosen, Section
from benchwarden.tables.formats.values import spans_of
from benchwarden.tables.limits import MAX_DEPTH, MAX_LINES_ABOVE
from benchwarden.tables.named_values import LIKE_A_NUMBER, named_value, places_of, tagged_column
from benchwarden.tables.names import find_name
from benchwarden.tables.numbers import NOT_GIVEN, is_number
from benchwarden.tables.options import UNDECLARED, ReadOptions, Take, Value
from benchwarden.tables.patterns import PatternTooSlow
from benchwarden.tables.read import known_sections, parse_table, parse_text, text_in
from benchwarden.tables.table import Table
from benchwarden.words import counted

_LARGEST = 5_000_000  # characters, since the text is read again for each proposal
_START_OF_LARGE = 100_000  # characters
_MOST_TRIED = 12
_MOST_TABLES = 5_000
_LINES_TO_FIRST_ROW = 6
_WIDEST_OVERHANG = 10  # characters by which an aligned header may be longer or shorter than a row
_COLUMN_NUMBER = re.compile(
    r"(?i)(?<![^\s#])(?:col(?:umn)? ?)?[\[(]?(\d{1,3})(?:[\])][=:]?|[:=]|\. )"
)
_SEVERAL_NUMBERS = re.compile(r"' is '[-+.]*\d[^\s,]* +[-+.]*\d")
_CELL = re.compile(r"[^\s,;|]+")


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
    if "tables. Under `read`" in error.problem and not getattr(error, "sections", None):
        return _table_of_arrays(data, options, wanted, arrays)
    if isinstance(error, NoTableChosen):
        return _choice_of_table(error.sections, options, wanted, take)
    if "`read: " in error.problem or isinstance(error, PatternTooSlow):
        return ""
    with suppress(UserError):
        may_be_gap = "empty" in error.problem or "A', not a number" in error.problem
        if may_be_gap and _has_gaps(parse_table(data, "", options, arrays), wanted):
            read = as_yaml(options, skips_empty=True)
            return f" To leave out the rows without a value, say `read: {read}`."
    with suppress(UserError):
        text = text_in(decompressed(data, ""), "")
        is_declared = has_declared_layout(options) or options.values or options.path
        if not is_declared and "one number in every row" not in error.problem:
            return _header_note(text, options) + _proposal(text, options, wanted, take)
        has_several = bool(_SEVERAL_NUMBERS.search(error.problem))
        return "" if is_declared else _proposal(text, options, wanted, take, not has_several)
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


def _choice_of_table(
    sections: Sequence[Section], given: ReadOptions, wanted: Sequence[str], take: Take
) -> str:
    """Only the user knows which tables are meant, so say what the likely choices give."""
    if not wanted or len(sections) > _MOST_TABLES:
        return ""
    having: dict[int, Table] = {}
    unread = ""
    for number, section in enumerate(sections, 1):
        try:
            if all(map((table := section.read()).find, wanted)) and len(table):
                having[number] = table
        except UserError as error:
            unread = unread or f" Table {number} cannot be read: {error.problem}"
    if not having:
        return unread
    number, last = max(having.items())
    if len(having) < len(sections):
        name = sections[number - 1].name
        is_named = name and sum(each.name == name for each in sections) == 1
        read = as_yaml(replace(given, table=name if is_named else str(number)))
        if len(having) == 1 and not unread:
            return f" Only `read: {read}` gives '{wanted[0]}'."
        found = f"'{wanted[0]}' was found in {len(having):,} of {len(sections):,} tables"
        return f"{unread} {found}. For the last of those, say `read: {read}`."
    size = sum(map(len, having.values()))
    choices = [("last", _rows(last)), ("all", f"the {size:,} rows of all tables")]
    # Tables of one row each are the records of one table, with the header repeated.
    wants_all = take == "all" or size == len(having)
    (first, gives), (second, gives_instead) = choices[::-1] if wants_all else choices
    read = as_yaml(replace(given, table=first))
    return f" `read: {read}` gives {gives}, and `table: {second}` gives {gives_instead}."


def _table_of_arrays(
    data: bytes, given: ReadOptions, wanted: Sequence[str], arrays: ArrayReader
) -> str:
    """The tables of such a file can be read only one at a time."""
    for number in range(1, _MOST_TRIED + 1) if wanted else ():
        with suppress(UserError):
            table = parse_table(data, "", replace(given, table=str(number)), arrays)
            if all(map(table.find, wanted)):
                read = as_yaml(replace(given, table=table.names[0]))
                return f" `read: {read}` gives '{wanted[0]}'."
    return ""


def _rows(table: Table) -> str:
    return f"{counted(len(table), 'row')} from line {table.line(0)}"


def _has_gaps(table: Table, wanted: Sequence[str]) -> bool:
    columns = (table.text(name) for name in wanted if table.find(name))
    return any({cell in NOT_GIVEN for cell in cells} == {True, False} for cells in columns)


def _header_note(text: str, options: ReadOptions) -> str:
    with suppress(UserError):
        if not (known_sections(text, "", options) or options.table):
            lines = list(islice(content_lines(text, ""), MAX_LINES_ABOVE + 1 + ROWS_TRIED))
            if lines:
                number, line, _ = lines[find_header(lines, "").index]
                return f" Line {number} was taken as the header: '{' '.join(line.split()):.100}'."
    return ""


def _proposal(
    text: str, given: ReadOptions, wanted: Sequence[str], take: Take, only_tables: bool = False
) -> str:
    """With `only_tables`, the column was found, so another way must not just hide a bad cell."""
    if given.format == "junit":
        return ""
    if len(text) > _LARGEST:
        return "" if only_tables else _names_for_large(text)
    lines = text.split("\n")
    for options in islice(_candidates(text, lines, wanted, take), _MOST_TRIED):
        if options.header or options.path or not only_tables:
            with suppress(UserError):
                if tried := _tried(text, options, wanted, take):
                    return tried
    return "" if only_tables else _ask_for_pattern(lines, wanted) or _ask_for_names(text, lines)


def _tried(text: str, options: ReadOptions, wanted: Sequence[str], take: Take) -> str:
    """The proposal of these options, with what they give. Raises if they do not work."""
    try:
        table = parse_text(text, "", options)
    except NoTableChosen as several:
        _tried(text, replace(options, table="last"), wanted, take)
        return _choice_of_table(several.sections, options, wanted, take)
    is_sparse = bool(options.path) and _has_gaps(table, wanted)
    table = table.having(wanted[:1]) if is_sparse else table
    for name in wanted:
        table.numbers(name, may_be_empty=is_sparse)
    gives = counted(len(table), "row") if options.path else _rows(table)
    gives = _what_is_taken(options.values[wanted[0]], text) if options.values else gives
    doubt = " if the first cell is the row's name" if options.row_names else ""
    return f" Try `read: {as_yaml(options, is_sparse)}`{doubt}, which gives {gives}."


def _what_is_taken(value: Value, text: str) -> str:
    """The whole line is shown, since only the user can tell whether it is the one meant."""
    spans = list(spans_of(value, text, ""))
    found, before = [text[start:end] for start, end in spans], text[: spans[-1][0]]
    line, number = text[before.rfind("\n") + 1 :].partition("\n")[0], before.count("\n") + 1
    said = f"{found[-1]:.40} from line {number} ('{' '.join(line.split()):.100}')"
    if value.take == "all":
        said = f"{counted(len(found), 'value')}, of which the last is {said}"
    elif len(set(found)) > 1:
        said += f", the last of {len(found):,} matches. The one before is {found[-2]:.40}"
        said += ", and `take: all` gives them all"
    if any(map(is_number, text[spans[-1][1] :].partition("\n")[0].split()[:1])):
        said += r". That is the first of several numbers: for the next, put \S+\s+ before the group"
    return said + ". `skip_after` leaves out the summaries" * bool(value.skip_after)


def _candidates(
    text: str, lines: list[str], wanted: Sequence[str], take: Take
) -> Iterator[ReadOptions]:
    if not wanted:
        return
    if is_json(text):
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder().raw_decode(text.lstrip())[0]
            yield from (ReadOptions(path=path) for path in _paths(value, wanted[0], ()) if path)
        return
    labels = {name: found for name in wanted if (found := named_value(name, lines))}
    patterns = {n: e.pattern for n, e in labels.items()} if len(labels) == len(set(wanted)) else {}
    ways = [_by_header(lines, wanted), _by_patterns(patterns, text, take)]
    # Where a log has both, the table holds the iterations, and the label gives their result.
    is_labelled = patterns and take == "last" and labels[wanted[0]].is_plain
    yield from _by_numbered_names(lines, wanted)
    yield from chain(*(ways[::-1] if is_labelled else ways))
    columns = {name: each for name in wanted if (each := tagged_column(name, lines))}
    if len(columns) == len(set(wanted)):
        yield ReadOptions(values={name: Value(columns[name], "all") for name in columns})


def _by_numbered_names(lines: list[str], wanted: Sequence[str]) -> Iterator[ReadOptions]:
    """Comments may number the columns, as in `# 1:x 2:y` or `# [1]=x`, on one line or several."""
    comments = takewhile(lambda line: line[:1] in ("#", ""), lines[:MAX_LINES_ABOVE])
    names: list[str] = []
    for line in comments:
        _, *parts = _COLUMN_NUMBER.split(line)
        for number, name in zip(parts[::2], parts[1::2], strict=True):
            names = [*names, name.strip()] if int(number) == len(names) + 1 else names
    if len(set(names)) == len(names) and all(find_name(each, names) for each in wanted):
        yield ReadOptions(columns=tuple(names))


def _by_header(lines: list[str], wanted: Sequence[str]) -> Iterator[ReadOptions]:
    headers = {}
    for at in (at for at, line in enumerate(lines) if _place_of(wanted[0], line)):
        below = lines[at + 1 : at + 1 + _LINES_TO_FIRST_ROW]
        if not is_row(lines[at]) and (row := next(filter(_is_data, below), None)):
            headers[_header_pattern(lines[at], wanted[0])] = lines[at], row
    for pattern, (line, row) in islice(reversed(headers.items()), 3):
        yield ReadOptions(header=pattern)
        if names := _names_by_position(line, row, wanted):
            yield ReadOptions(header=pattern, columns=names)
        elif not any(map(is_number, _CELL.findall(line))):
            yield ReadOptions(header=None if line is lines[0] else pattern, row_names=True)


def _by_patterns(patterns: dict[str, str], text: str, take: Take) -> Iterator[ReadOptions]:
    # Among all matches, the label may also stand before a word, such as its unit.
    for capture in (r"(\S+)", LIKE_A_NUMBER)[: 1 + (take == "all")] if patterns else ():
        values = {n: final_value(p.replace(r"(\S+)", capture), text) for n, p in patterns.items()}
        yield ReadOptions(values={n: each._replace(take=take) for n, each in values.items()})


def _is_data(line: str) -> bool:
    return is_row(line) and "=" not in line


def _paths(value: Any, name: str, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The paths to the records that have this key, or to a list of that name."""
    if isinstance(value, list) and any(isinstance(each, dict) and name in each for each in value):
        yield path
    elif isinstance(value, list) and len(value) == 1 and path and len(path) < MAX_DEPTH:
        yield from _paths(value[0], name, (*path, "0"))
    elif isinstance(value, dict) and len(path) < MAX_DEPTH:
        if name in value:
            yield (*path, name) if isinstance(value[name], list) else path
        for key, item in value.items():
            yield from _paths(item, name, (*path, key))


def _place_of(name: str, line: str) -> re.Match[str] | None:
    if name.lower() not in line.lower():
        return None
    return re.search(rf"(?i)(?<![^\s,;|#\"]){re.escape(name)}(?![^\s,;|\"])", line)


def _header_pattern(line: str, name: str) -> str:
    """The first words of the line, and the name if it comes later."""
    opening = " ".join(line.split()[:3])[:60]
    later = "" if _place_of(name, opening) else _place_of(name, line)
    return rf"^\s*{as_pattern(opening)}" + (f".*{as_pattern(later[0])}" if later else "")


def _names_by_position(header: str, row: str, wanted: Sequence[str]) -> tuple[str, ...]:
    """The header's names if there is one for each cell, or else the wanted ones by their place."""
    cells, words = list(_CELL.finditer(row)), list(_CELL.finditer(header))
    if any(is_number(each[0]) for each in words):
        return ()  # it is no header, but a note that has the name in it
    if "|" in header:
        listed = tuple(each.strip() for each in header.strip("#| ").split("|"))
        return listed if len(set(listed)) == len(listed) == len(cells) else ()
    is_named = (any(w.start() < c.end() and c.start() < w.end() for w in words) for c in cells)
    is_as_wide = abs(words[-1].end() - cells[-1].end()) <= _WIDEST_OVERHANG
    if "\t" in row or "  " not in row or 2 * sum(is_named) <= len(cells) or not is_as_wide:
        return ()
    names = list(_numbered(len(cells)))
    for name in wanted:
        start, end = place.span() if (place := _place_of(name, header)) else (0, 0)
        below = [at for at, cell in enumerate(cells) if cell.start() < end and start < cell.end()]
        if len(below) != 1:
            return ()
        names[below[0]] = name
    return tuple(names)


def _names_for_large(text: str) -> str:
    """Propose names if the text starts with nothing but rows. The rest is not tried."""
    lines = text[:_START_OF_LARGE].split("\n")[:-1]
    if lines and all(map(_is_data, lines)) and (width := len(_CELL.findall(lines[0]))) <= 100:
        options = ReadOptions(columns=_numbered(width))
        with suppress(UserError):
            parse_text("\n".join(lines), "", options)
            return f" To name the columns, say `read: {as_yaml(options)}`."
    return ""


def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"c{number}" for number in range(1, width + 1))


def _ask_for_pattern(lines: list[str], wanted: Sequence[str]) -> str:
    """The name stands beside numbers, and only the user can tell which of them is meant."""
    for place in places_of(wanted[0], lines) if wanted else ():
        if sum(map(is_number, _CELL.findall(place.string))) and not place.string.startswith("#"):
            return (
                f" '{wanted[0]}' is in the line '{' '.join(place.string.split()):.100}'. To take a "
                "number from it, say `read: {values: {NAME: PATTERN}}`."
            )
    return ""


def _ask_for_names(text: str, lines: list[str]) -> str:
    """Propose names for the longest run of rows, if it has none that can be used."""
    if known_sections(text, "", UNDECLARED):
        return ""
    widths = (len(_CELL.findall(each)) if _is_data(each) else 0 for each in lines)
    runs, start = [], 0
    for width, run in groupby(widths):
        size = sum(1 for _ in run)
        runs += [(size, -start, width)] if 0 < width <= 100 else []
        start += size
    size, first, width = max(runs, default=(0, 0, 0))
    names = _numbered(width)
    with suppress(UserError):
        if len(parse_text(text, "", UNDECLARED)) >= size:
            return ""  # the table was read, and only the column's name is wrong
    for options in (ReadOptions(columns=names), ReadOptions(header=-first or None, columns=names)):
        with suppress(UserError):
            if size and len(table := parse_text(text, "", options)) >= size:
                return (
                    f" To name the columns of the {_rows(table)}, say `read: {as_yaml(options)}`."
                )
    return " To take values from any text, say `read: {values: {NAME: PATTERN}}`."
