"""Text with numbers in it, compared line by line without holding it in memory."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from benchwarden.differences.plots import Profile, profile_of
from benchwarden.differences.rule import Rule
from benchwarden.differences.tally import NUMBER, Index, Position, Tally, words_of
from benchwarden.errors import UserError
from benchwarden.tables.formats.labels import LABELLED

Line = tuple[int, str]
"""A line's number, from 1, and its text."""

_LONGEST_LINE = 32_000_000
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19]")
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BEFORE_A_VALUE = re.compile(
    r"""(?<![\w/.])([\w/.]++)(?=["']?(?:\s*+[=:] ?|\s++)(?!\.\.\.)[^\s=:,;])"""
)
_PLOTTED_LINES = 20_000


def is_text(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    return start.startswith(_UTF_16) or not _CONTROL.search(start)


def read_lines(path: Path, skip: Iterable[str] = ()) -> Iterator[Line]:
    """The lines that are neither blank nor skipped."""
    patterns = [re.compile(each) for each in skip]
    with path.open("rb") as raw:
        encoding = "utf-16" if raw.read(2) in _UTF_16 else "utf-8-sig"
    with path.open(encoding=encoding, errors="backslashreplace") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise UserError(f"line {number:,} has over {_LONGEST_LINE:,} characters.")
            if "\0" in line:
                raise UserError(f"line {number:,} is not text.")
            if (rest := without_skipped(line, patterns)) and not rest.isspace():
                yield number, rest.removesuffix("\n")


def without_skipped(line: str, patterns: Iterable[re.Pattern[str]]) -> str:
    """A pattern takes the whole line, unless it has a group named `only`."""
    for pattern in patterns:
        if "only" in pattern.groupindex:
            line = pattern.sub(_around_only, line)
        elif pattern.search(line):
            return ""
    return line


def _around_only(found: re.Match[str]) -> str:
    start, end = found.span("only") if found["only"] else (found.end(), found.end())
    return found.string[found.start() : start] + found.string[end : found.end()]


def without_ignored(lines: Iterable[Line], rule: Rule) -> Iterable[Line]:
    """The lines without the numbers whose labels `ignore` names, as in `wall = 3.2 s`."""

    def rest(found: re.Match[str]) -> str:
        # In `step: 10  -1.5  2.3`, the label may be only the first number's.
        if not rule.ignores([found[1]]) or NUMBER.findall(found[2])[1:]:
            return found[0]
        return f"{found.string[found.start() : found.end(1)]}: ..."

    return ((number, LABELLED.sub(rest, line)) for number, line in lines) if rule.ignore else lines


def note_unlabelled(base: Iterable[Line], head: Iterable[Line], rule: Rule, tally: Tally) -> None:
    """Say what to use if the first line that differs has a name of `ignore` in another form."""
    for (_, old), (number, new) in zip(base, head, strict=False):
        if old.split() != new.split():
            if name := next((n for n in _BEFORE_A_VALUE.findall(new) if rule.ignores([n])), None):
                tally.problem(
                    f"`ignore` cannot leave out {name} in line {number:,}, but `skip_lines` can"
                )
            return


def compare_lines(base: Iterable[Line], head: Iterable[Line], tally: Tally) -> int:
    """Add all that differs to the tally, and return the number of lines."""
    count = 0
    for count, (old, new) in enumerate(zip_longest(base, head), 1):
        if new is None:
            tally.problem(f"it ends before the line {old[1].strip()!r}")
            break
        if old is None:
            tally.problem(f"it goes on with line {new[0]:,}, {new[1].strip()!r}")
            break
        number, line = new
        tally.compared += len(NUMBER.findall(line)) or 1
        if line != old[1]:
            whole = Position("", (), f"line {number:,}")
            tally.texts(old[1], line, partial(_position, count - 1, new), whole)
    return count


def _position(offset: int, line: Line, at: int) -> Position:
    before, *rest = NUMBER.split(line[1], maxsplit=2) if not at else ["", ""]
    label = " ".join(before.strip(" \t:=#|*\"',").split())
    which = f"number {at + 1} of " if at or len(rest) > 2 else ""
    named = f" ({label})" if 1 < len(label) <= 40 else ""
    return Position("", (offset, at), f"{which}line {line[0]:,}{named}")


def profile_in(base: Iterable[Line], head: Iterable[Line], worst: Index) -> Profile | None:
    """The worst number's column, in the lines around it that have the same words."""
    offset, column = worst
    start = max(0, offset - _PLOTTED_LINES // 2)
    pairs = list(islice(zip(base, head, strict=False), start, start + _PLOTTED_LINES))
    words, at = words_of(NUMBER.split(pairs[offset - start][1][1])), 0
    points: list[tuple[float, ...]] = []
    for position, ((_, old), (number, new)) in enumerate(pairs, start):
        sides = NUMBER.split(old), NUMBER.split(new)
        if all(words_of(parts) == words for parts in sides):
            at = len(points) if position == offset else at
            cells = (parts[2 * column + 1].lower().replace("d", "e") for parts in sides)
            points.append((number, *map(float, cells)))
    if len(points) < 3:
        return None
    x, old_values, new_values = np.array(points).T
    return profile_of(f"number {column + 1}", "line", x, old_values, new_values, at)
