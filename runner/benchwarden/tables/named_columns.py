"""The keys of `read` that may give the column of a wanted name. They are only ever proposed."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

from benchwarden.tables.final_values import as_pattern
from benchwarden.tables.formats.declared import is_row
from benchwarden.tables.limits import MAX_DEPTH, MAX_LINES_ABOVE
from benchwarden.tables.named_values import LIKE_A_NUMBER
from benchwarden.tables.names import find_name
from benchwarden.tables.numbers import is_number
from benchwarden.tables.options import ReadOptions

CELL = re.compile(r"[^\s,;|]+")

_COLUMN_NUMBER = re.compile(
    r"(?i)(?<![^\s#])(?:col(?:umn)? ?)?[\[(]?(\d{1,3})(?:[\])][=:]?|[:=]|\. )"
)
_NAME = re.compile(r'"[^"]*"|[^\s,;|#()"][^\s,;|]*')
_MARKS = "#*%!@| \t"  # that may start a header
_LINES_TO_FIRST_ROW = 6
_MOST_HEADERS = 3
_MOST_LINES = 20_000
_FEW_COLUMNS = 4
_WIDEST_OVERHANG = 10  # characters by which an aligned header may be longer or shorter than a row


def by_path(text: str, name: str) -> Iterator[ReadOptions]:
    with suppress(ValueError, RecursionError):
        value = json.JSONDecoder().raw_decode(text.lstrip())[0]
        yield from (ReadOptions(path=path) for path in _paths(value, name, ()) if path)


def by_numbered_names(lines: list[str], wanted: Sequence[str]) -> Iterator[ReadOptions]:
    """Comments may number the columns, as in `# 1:x 2:y` or `# [1]=x`, on one line or several."""
    comments = takewhile(lambda line: line[:1] in ("#", ""), lines[:MAX_LINES_ABOVE])
    names: list[str] = []
    for line in comments:
        _, *parts = _COLUMN_NUMBER.split(line)
        for number, name in zip(parts[::2], parts[1::2], strict=True):
            names = [*names, name.strip()] if int(number) == len(names) + 1 else names
    if len(set(names)) == len(names) and all(find_name(each, names) for each in wanted):
        yield ReadOptions(columns=tuple(names))


def by_header(lines: list[str], wanted: Sequence[str]) -> Iterator[ReadOptions]:
    headers = {_header_pattern(e, wanted[0]): (e, row) for e, row in _headers(wanted[0], lines)}
    for pattern, (line, row) in islice(reversed(headers.items()), _MOST_HEADERS):
        yield ReadOptions(header=pattern)
        if any(map(is_number, CELL.findall(line))):
            continue  # it may be a note that has the name in it
        width = len(CELL.findall(row))
        if line.strip("#: \t") == wanted[0] and width <= _FEW_COLUMNS:
            yield from _each_column(pattern, wanted[0], width)
        elif names := _listed_names(line, width, wanted):
            yield ReadOptions(header=pattern, columns=names)
        else:
            if names := _aligned_names(line, row, wanted):
                yield ReadOptions(header=pattern, columns=names)
            yield from _from_either_end(pattern, tuple(CELL.findall(line.lstrip(_MARKS))), width)


def tagged_columns(name: str, lines: list[str]) -> list[str]:
    """Patterns for a column whose rows are known by a word, such as `ENERGY:` or `En`."""
    found = {}
    for line, row in _headers(name, lines):
        names, cells = CELL.findall(line), CELL.findall(row)
        if len(names) == len(cells) and names.count(name) == 1 and (at := names.index(name)):
            if (tag := re.match(r"\D+:", cells[0])) and not any(map(is_number, names)):
                before, after = (rf"(?: +\S+){{{n}}}" for n in (at - 1, len(names) - at - 1))
                found[rf"^ *{as_pattern(tag[0])}\S*{before} +{LIKE_A_NUMBER}{after} *$"] = True
        elif name in (names := list(map(str.strip, line.split(",")))):
            at, cells = names.index(name), row.split(",")
            if len(cells) == len(names) and len(words := cells[at].split()) == 2:
                found[rf"^(?:[^,\n]*,){{{at}}} *{as_pattern(words[0])} +([^\s,]+)"] = True
    return list(found)[-_MOST_HEADERS:]


def numbered(width: int) -> tuple[str, ...]:
    return tuple(f"c{number}" for number in range(1, width + 1))


def is_data(line: str) -> bool:
    return is_row(line) and "=" not in line


def _headers(name: str, lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each line that has the name and stands above a row, with that row."""
    for at in islice((at for at, line in enumerate(lines) if _place_of(name, line)), _MOST_LINES):
        below = lines[at + 1 : at + 1 + _LINES_TO_FIRST_ROW]
        if not is_row(lines[at]) and (row := next(filter(is_data, below), None)):
            yield lines[at], row


def _from_either_end(header: str, words: tuple[str, ...], width: int) -> Iterator[ReadOptions]:
    """With one name too many or too few, a name's column can be counted from either end."""
    if len(words) == width + 1:
        yield from (ReadOptions(header=header, columns=each) for each in (words[:-1], words[1:]))
    elif len(words) == width - 1:
        yield ReadOptions(header=header, row_names=True)
        yield ReadOptions(header=header, columns=(*words, f"c{width}"))


def _each_column(header: str, name: str, width: int) -> Iterator[ReadOptions]:
    """A title does not say which column it means, so the user chooses by the values."""
    names = numbered(width)
    for at in reversed(range(width)):
        yield ReadOptions(header=header, columns=(*names[:at], name, *names[at + 1 :]))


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


def _listed_names(header: str, width: int, wanted: Sequence[str]) -> tuple[str, ...]:
    """The header's names, if some way to part them gives one for each cell."""
    header = header.lstrip(_MARKS).rstrip("|,; \t")
    ways = [re.split(each, header) for each in (r"\|", ",", r"\t+", r"\s{2,}")]
    for parts in (*ways, _NAME.findall(header)):
        names = tuple(each.strip('" \t') for each in parts)
        if len(set(names)) == len(names) == width and all(find_name(e, names) for e in wanted):
            return names
    return ()


def _aligned_names(header: str, row: str, wanted: Sequence[str]) -> tuple[str, ...]:
    """The wanted names, for the cells that stand below them."""
    cells, words = list(CELL.finditer(row)), list(CELL.finditer(header))
    is_named = (any(w.start() < c.end() and c.start() < w.end() for w in words) for c in cells)
    is_as_wide = abs(words[-1].end() - cells[-1].end()) <= _WIDEST_OVERHANG
    if "\t" in row or "  " not in row or 2 * sum(is_named) <= len(cells) or not is_as_wide:
        return ()
    names = list(numbered(len(cells)))
    for name in wanted:
        start, end = place.span() if (place := _place_of(name, header)) else (0, 0)
        below = [at for at, cell in enumerate(cells) if cell.start() < end and start < cell.end()]
        if len(below) != 1:
            return ()
        names[below[0]] = name
    return tuple(names)
