"""A pattern for the number that a log gives under a wanted name. It is only ever proposed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from benchwarden.tables.final_values import as_pattern

_NUMBER = r"[-+]?+(?:\d++(?:\.\d++|\.(?![^\s,]))?+|\.\d++)(?:[eEdD][-+]?\d++)?+"
_BRACKETS = r"\([^()]*+\)|\[[^\[\]]*+\]"
# What follows may be a unit or a mark, but not the rest of a date, a ratio or a list.
_AFTER_NAME = re.compile(
    rf"(?P<gap>(?:{_BRACKETS}|[\s=:|\"'*)\]]|\.(?!\d)|\.(?<=\.\.)|-+(?=[\s>])|>(?!=)"
    rf"|(?<![\w.])[^\W\d][\w/.^-]*+|[/_][^\W\d]\w*+)*+)"
    rf"(?P<number>{_NUMBER})(?P<end>(?=\s|$)|[;)\]}}\"'<%|(±]|,(?!\s*[-+.]?\d)|\.(?!\S)|[a-zµ]{{1,3}}\b)"
)
_BEFORE_NAME = re.compile(rf"\s*{_NUMBER}(?P<between>%?(?: \+ \d+)?\s+)")
_PHRASE = re.compile(r".*(?:[,;|(\[{]|\S  |\d\S*\s|[=:]\s)\s*|\s*")
_SUMMARY_WORDS = re.compile(r"(?i)\b(average|avg|mean|std|fluctuation|rms|best|max|min|initial)\b")
_WORD = re.compile(r"[^\W\d_]\w*")
_MOST_WORDS_BETWEEN = 3
_LONGEST_LINE = 400
_MOST_LINES = 20_000


class _Found(NamedTuple):
    doubts: tuple[int, ...]
    """The reasons to think that another number is meant, the gravest first."""
    pattern: str


def pattern_for(name: str, lines: list[str]) -> str | None:
    """Of the lines that fit the name equally well, the last one counts."""
    found = (each for place in places_of(name, lines) for each in _values_at(name, place))
    best = min(found, key=lambda each: each.doubts, default=None)
    return best.pattern if best else None


def places_of(name: str, lines: list[str]) -> Iterator[re.Match[str]]:
    """Where the name's words stand, from the last line up."""
    words = r"[\W_]{1,12}".join(re.findall(r"[^\W_]+", name)) or "(?!)"
    pattern = re.compile(rf"(?i)(?<![^\W_]){words}(?![^\W_])")
    short = (line for line in reversed(lines) if len(line) <= _LONGEST_LINE)
    places = (place for line in short for place in pattern.finditer(line))
    return (place for place, _ in zip(places, range(_MOST_LINES), strict=False))


def _values_at(name: str, place: re.Match[str]) -> Iterator[_Found]:
    line = place.string
    before, is_other_case = line[: place.start()], place[0].replace(" ", "_") not in _forms(name)
    if after := _AFTER_NAME.match(line, place.end()):
        gap = re.sub(_BRACKETS, "", after["gap"])
        words = len(_WORD.findall(gap))
        is_sure = re.search(r"[=:]|\.\.|\bis\b", gap) or re.search(r"\.\d", after["number"])
        if after["gap"] and words <= _MOST_WORDS_BETWEEN and (is_sure or not words):
            phrase = _PHRASE.sub("", before, count=1)
            is_summary = bool(_SUMMARY_WORDS.search(f"{phrase} {gap}".replace("_", " ")))
            others = words + len(_WORD.findall(phrase))
            doubts = (not is_sure, is_summary, bool(others), is_other_case, words)
            label = as_pattern(phrase + place[0]) + _as_gap(after["gap"])
            opening = _opening(before.removesuffix(phrase))
            yield _Found(doubts, opening + label + _capture(after["end"]))
    elif count := _BEFORE_NAME.fullmatch(before):
        rest = line[place.end() :].partition("(")[0]
        between = re.sub(
            r"\d+", r"\\d+", re.sub(r"\s+", r"\\s+", count["between"].replace("+", r"\+"))
        )
        pattern = rf"^\s*([^\s%]+){between}{as_pattern(place[0] + rest)}"
        yield _Found((False, False, bool(rest.strip()), is_other_case, 0), pattern)


def _forms(name: str) -> tuple[str, str]:
    return name, name.replace(" ", "_")


def _opening(text: str) -> str:
    """A pattern for what precedes the label. From its first digit on, that differs by line."""
    steady = re.split(r"\S*\d", text, maxsplit=1)[0]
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
