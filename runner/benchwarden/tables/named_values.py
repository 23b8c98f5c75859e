"""Patterns for the numbers that a log gives under a wanted name. They are only ever proposed."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from benchwarden.tables.final_values import as_pattern
from benchwarden.tables.numbers import is_number

LIKE_A_NUMBER = r"([-+.\d*]\S*|(?i:[-+]?(?:nan|inf(?:inity)?))(?!\S))"

_NUMBER = r"[-+]?+(?:\d++(?>\.\d++|\.(?![^\s,]))?+|\.\d++)(?>[eEdD][-+]?\d++)?+"
_BRACKETS = r"\([^()]*+\)|\[[^\[\]]*+\]"
_FILLER = r"""[\s=:|"'*)\]]|\.(?!\d)|\.(?<=\.\.)|-+(?=[\s>])|>(?!=)"""
_LABEL_WORD = r"(?<![\w.])[^\W\d][\w/.^-]*+|[/_][^\W\d]\w*+"
# What follows may be a unit or a mark, but not the rest of a date, a ratio or a list.
_AFTER_NAME = re.compile(
    rf"(?P<gap>(?>{_BRACKETS}|{_FILLER}|{_LABEL_WORD})*+)"
    rf"(?P<number>{_NUMBER})(?P<end>(?=\s|$)|[;)\]}}\"'<%|(±]|,(?!\s*[-+.]?\d)|\.(?!\S)|[a-zµ]{{1,3}}\b)"
)
_BEFORE_NAME = re.compile(rf"\s*{_NUMBER}(?P<between>%?(?: \+ \d+)?\s+)")
_PHRASE = re.compile(r".*(?:[,;|(\[{]|\S  |\d\S*\s|[=:]\s)\s*|\s*")
_OF_ANOTHER_NUMBER = re.compile(
    r"(?i)\b(average|avg|mean|std|fluctuation|rms|best|max|min|initial|previous"
    r"|delta|change|difference|threshold|tolerance)\b"
)
_VARYING = re.compile(
    r"\S*\d|(?<!\S)[.~]*/|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
)
_WORD = re.compile(r"[^\W\d_]\w*")
_MOST_WORDS_BETWEEN = 3
_LONGEST_LINE = 400
_MOST_LINES = 20_000


class NamedValue(NamedTuple):
    doubts: tuple[int, ...]
    """The reasons to think that another number is meant, the gravest first."""
    pattern: str
    further: tuple[str, ...] = ()
    """The patterns for the other numbers that follow this label."""

    @property
    def is_plain(self) -> bool:
        """Whether the name alone is the label."""
        return not any(self.doubts)


def named_values(name: str, lines: list[str]) -> list[NamedValue]:
    """Each label that fits the name, the plainest first. Of equal ones, the later comes first."""
    found: dict[str, NamedValue] = {}
    for place in places_of(name, lines):
        for each in _values_at(name, place):
            found.setdefault(each.pattern, each)
    return sorted(found.values(), key=lambda each: each.doubts)


def places_of(name: str, lines: list[str]) -> Iterator[re.Match[str]]:
    """Where the name stands, from the last line up. Its words may be joined in any way."""
    parts = re.findall(r"[^\W_]+|[^\w\s]", name)
    words = r"[\s_-]{0,12}".join(map(re.escape, parts)) or "(?!)"
    pattern = re.compile(rf"(?i)(?<![^\W_]){words}(?!(?<=\w)[^\W_])")
    short = (line for line in reversed(lines) if len(line) <= _LONGEST_LINE)
    return islice((place for line in short for place in pattern.finditer(line)), _MOST_LINES)


def _values_at(name: str, place: re.Match[str]) -> Iterator[NamedValue]:
    line = place.string
    before, is_other_case = line[: place.start()], _plain(place[0]) != _plain(name)
    if after := _AFTER_NAME.match(line, place.end()):
        gap = re.sub(_BRACKETS, "", after["gap"])
        words = len(_WORD.findall(gap))
        is_sure = re.search(r"[=:]|\.\.|\bis\b", gap) or re.search(r"\.\d", after["number"])
        if after["gap"] and words <= _MOST_WORDS_BETWEEN and (is_sure or not words):
            phrase = _PHRASE.sub("", before, count=1)
            around = f"{re.split('[0-9=]', before)[0]} {phrase} {gap}".replace("_", " ")
            is_other = bool(_OF_ANOTHER_NUMBER.search(around))
            others = words + len(_WORD.findall(phrase))
            doubts = (not is_sure, is_other, bool(others), is_other_case, words)
            label = as_pattern(phrase + place[0]) + _as_gap(after["gap"])
            opening = _opening(before.removesuffix(phrase))
            further = (opening + label + e for e in _further(line[after.start("number") :]))
            yield NamedValue(doubts, opening + label + _capture(after["end"]), tuple(further))
    elif count := _BEFORE_NAME.fullmatch(before):
        rest = line[place.end() :].partition("(")[0]
        between = re.sub(
            r"\d+", r"\\d+", re.sub(r"\s+", r"\\s+", count["between"].replace("+", r"\+"))
        )
        pattern = rf"^\s*([^\s%]+){between}{as_pattern(place[0] + rest)}"
        yield NamedValue((False, False, bool(rest.strip()), is_other_case, 0), pattern)


def _further(rest: str) -> Iterator[str]:
    """Patterns for the numbers after the first, up to the next label. A unit may part them."""
    words = rest.split()
    for at, (before, word) in enumerate(pairwise(words), 1):
        if is_number(word.rstrip(",;%")):
            end = word[len(word.rstrip(",;%")) :][:1]
            yield rf"(?:\S+[ \t]+){{{at}}}{_capture(end)}"
        elif re.search(r"\w[=:]", word) or (_WORD.match(word) and _WORD.match(before)):
            return


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name)


def _opening(text: str) -> str:
    """A pattern for what precedes the label. From a number, path or date on, that varies."""
    steady = _VARYING.split(text, maxsplit=1)[0]
    if steady == text:
        return rf"^\s*{as_pattern(text)}\s*" if text.strip() else r"^\s*"
    return rf"^\s*{as_pattern(steady)}.*(?<![\w/.-])" if steady.strip() else r"(?<![\w/.-])"


def _as_gap(gap: str) -> str:
    """Spacing may vary, and so may brackets with numbers in them."""
    parts = re.findall(rf"{_BRACKETS}|[=:]|[^\s=:(\[]+", gap)
    varying = {"(": r"\(.*?\)", "[": r"\[.*?\]"}
    patterns = (
        varying[each[0]] if each[0] in varying and re.search(r"\s\d", each) else as_pattern(each)
        for each in parts
    )
    last = r"\s*" if parts and not parts[-1][-1].isalnum() else r"\s+"
    return "".join(rf"\s*{each}" for each in patterns) + last


def _capture(end: str) -> str:
    """Any word matches, so that a NaN fails the sample and no earlier number is taken for it."""
    if end.isalpha() or end == ".":
        return rf"(\S+?){re.escape(end)}(?![\w.])"
    return rf"([^\s{re.escape(end) if end == ']' else end}]+)" if end else r"(\S+)"
