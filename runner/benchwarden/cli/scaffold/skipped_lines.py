"""Drafts the `skip_lines` of a text: its times and paths, and as few of its results as can be."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from benchwarden.differences.tally import NUMBER, Tally
from benchwarden.differences.text import Line, compare_lines, without_skipped
from benchwarden.science.bounds import Amount
from benchwarden.tables.names import describes_the_call, is_timing

CLOCK = r"\d\d:\d\d:\d\d"
_STAMPS = (CLOCK, r"\b20\d\d-\d\d-\d\d\b")
_AFTER_STAMP = r"\S*( [A-Z]{3,4})?( 20\d\d\b)?"  # a time zone and a year, as `date` prints them
_STAMP = re.compile(rf"(?:{'|'.join(_STAMPS)})(?:[.,]\d+)?")
_TIME_UNIT = re.compile(r"(?i)\b(m?secs?|milliseconds)\b")
_BETWEEN_WORDS = re.compile(r"[\d:=,;|()]|(?<!\S)/\S*")
_SURE_DIGITS = 4
"""Two calls may take the same time, but hardly to this many digits."""


def skip_patterns(
    lines: Sequence[Line],
    again: Sequence[Line],
    rows: Collection[int],
    root: Path,
    tolerance: Amount,
) -> tuple[str, ...]:
    """`again` is the text of a second call. `rows` numbers the lines of a table, which all stay."""
    repeated = dict(again)
    pairs = {number: (line, repeated.get(number, line)) for number, line in lines}
    candidates = partial(_candidates, root=root, tolerance=tolerance)
    of_the_call = [number for number in pairs if number not in rows and candidates(*pairs[number])]
    results: dict[int, list[str] | None] = dict.fromkeys(pairs)
    results |= {number: _results(*pairs[number]) for number in of_the_call}

    def loss(pattern: re.Pattern[str]) -> int:
        return sum(_lost(line, results[number], pattern) for number, line in lines)

    chosen: list[re.Pattern[str]] = []
    for number in of_the_call:
        while found := candidates(*(without_skipped(each, chosen) for each in pairs[number])):
            if not (new := [each for each in map(re.compile, found) if each not in chosen]):
                break
            chosen.append(min(new, key=loss))
    return tuple(each.pattern for each in chosen)


def is_cost(words: str) -> bool:
    """Whether they name what the call took. A bare `time` or `seconds` may be the simulation's."""
    is_clear = re.search(r"(?i)wall|cpu|elapsed|run ?time|timing|msec|ns ?/ ?day|timestamp", words)
    return bool(is_clear) and (is_timing(words) or describes_the_call(words) or "msec" in words)


def _candidates(line: str, again: str, root: Path, tolerance: Amount) -> list[str]:
    """Patterns for a line that tells of the call, the plainest first.

    Two quick calls may print the same time.
    """
    opening = re.match(r"\s*([^\s\d/]*)", line)
    start = rf"^\s*{_literal(opening[1] if opening else '')}"
    if stamp := next((each for each in _STAMPS if re.search(each, line)), None):
        return [stamp, f"^(?P<only>.*{stamp}{_AFTER_STAMP})", f"{start}.*{stamp}"]
    phrases = [each.strip(" \t#*-.") for each in _BETWEEN_WORDS.split(line)]
    if str(root) in line or "/benchwarden-" in line:
        named = (each for each in phrases if len(each) > 3)
    elif NUMBER.search(line):
        differs = line != again and _differs(line, again, tolerance)
        named = (p for p in phrases if is_cost(p) or (differs and describes_the_call(p)))
    else:
        return []
    if not (phrase := next(named, None)):
        return []
    unit = _TIME_UNIT.search(phrase)
    words = _literal(unit[0] if unit else phrase)
    found = [words, rf"{start}.*{words}", rf"{words}\s*[:=]", rf"{words}.*/"]
    found.append(rf"(?P<only>{words}[\s:=]*\d\S*)")
    return [each for each in found if re.search(each, line)]


def _results(line: str, again: str) -> list[str]:
    """The numbers in a line of the call that are results none the less."""
    rest = _STAMP.sub(" ", line)
    fewest = 1 if rest != line and not is_cost(rest) else _SURE_DIGITS
    steady = (each for each in NUMBER.findall(rest) if "." in each and each in again)
    return [each for each in steady if len(re.sub(r"[eEdD].*|\D", "", each).strip("0")) >= fewest]


def _lost(line: str, results: list[str] | None, pattern: re.Pattern[str]) -> int:
    """Without `results`, all of the line is one."""
    if not pattern.search(line):
        return 0
    rest = without_skipped(line, [pattern])
    return 1 if results is None else sum(each not in rest for each in results)


def _differs(line: str, again: str, tolerance: Amount) -> bool:
    compare_lines([(1, line)], [(1, again)], tally := Tally(tolerance))
    return tally.difference() is not None


def _literal(text: str) -> str:
    return re.sub(r"\\([ #&~-])", r"\1", re.escape(text))
