"""Splitting the lines of a `cutoffs` file into cells, with any delimiter."""

import csv
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchwarden.tables.formats.lines import word_ends
from benchwarden.tables.names import Spelling

_MOST_WORDS_IN_NAME = 20
_FIRST_CELL = re.compile(r'"([^"]+)"|[^\s,;|]+')


class CutoffLine(NamedTuple):
    number: int
    cells: list[str]
    commented: bool


def split_lines(lines: Iterable[tuple[int, str]], targets: Spelling) -> Iterator[CutoffLine]:
    for number, raw in lines:
        raw = _with_name_quoted(raw.lstrip(" "), targets)
        commented = raw.lstrip(' \t"').startswith("#") and not _starts_with_name(raw, targets)
        if commented:
            raw = raw.replace("#", "", 1).lstrip("#")
            # A header may have a # on every name; then only a loose # starts a comment.
            if all(word.startswith("#") for word in re.split(r"\s#\W", raw)[0].split()[1:]):
                raw = re.sub(r"(?<=\s)#(?=\w)", "", raw)
        comment = re.search(r"\s#", _masked(raw))
        cells = _cells(raw[: comment.start() if comment else None].strip(" |"))
        if any(cell.strip("-=:|") for cell in cells) or (cells == ["-"] * len(cells) and cells):
            yield CutoffLine(number, cells, commented)


def _with_name_quoted(raw: str, targets: Spelling) -> str:
    """Quote a target such as 2,4-dinitrophenol or sp|P69905, so that it stays one cell."""
    for end in reversed(word_ends(raw)[:-1][:_MOST_WORDS_IN_NAME]):
        if (name := raw[:end]) in targets and '"' not in name and re.search(r"[\s,;|]", name):
            return f'"{name}"{raw[end:]}'
    return raw


def _starts_with_name(raw: str, targets: Spelling) -> bool:
    """Whether the line starts with a target, since a target may be called #3."""
    return (first := _FIRST_CELL.match(raw)) is not None and (first[1] or first[0]) in targets


def _masked(content: str) -> str:
    """Blank out quoted text, so that delimiters inside it are not found."""
    return re.sub(r'"[^"]*"', lambda quoted: "x" * len(quoted[0]), content)


def _cells(content: str) -> list[str]:
    bare = _masked(content)
    # With spaces between the cells, a comma is a decimal comma.
    spaced = len(re.sub(r"\s*,\s*", "", bare).split()) > 1
    delimiter = next((each for each in ";|" if each in bare), "")
    if not delimiter and "," in bare and not (spaced and re.search(r"\s[-+]?\d+,\d", bare)):
        delimiter = ","
    if delimiter:
        cells = next(csv.reader([content], delimiter=delimiter, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        return cells if any(cells) else []
    if '"' in content and content.count('"') % 2 == 0:
        return shlex.split(content.replace("\\", "\\\\").replace("'", "\\'"))
    return content.split()
