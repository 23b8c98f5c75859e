"""Patterns for the numbers in a log, to propose to a user. Nothing is read by them unasked."""

import re
from collections.abc import Iterator
from itertools import islice

from benchwarden.tables.text import lines_of

_NUMBER = re.compile(
    r"(?<![^\s=:(])[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eEdD][-+]?\d++)?(?=[\s,;)%]|$)", re.ASCII
)
_ASSIGNS = re.compile(r"(?:[=:]|\.\.|\bis)\s*\Z")
_LAST_PHRASE = re.compile(r".*(?:[,;|]|\S  (?=\s*\w)|\d\] (?=\s*\w))\s*")
_DATE_OR_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d:\d\d:\d\d")
_LONGEST_LINE = 400
_LONGEST_NAME = 6  # words
_MOST_PATTERNS = 2_000


def final_values(text: str, only_sure: bool = False) -> dict[str, str]:
    """A name and a pattern for each label of a number, in the order of their last lines.

    With `only_sure`, a number without = or : before it needs three decimals, which a version lacks.
    """
    labels: dict[str, str] = {}
    for line in lines_of(text):
        if len(line) <= _LONGEST_LINE:
            for label, pattern in _labelled(line, 3 if only_sure else 0):
                labels.pop(pattern, None)
                labels[pattern] = label
    found: dict[str, str] = {}
    # Of labels that give the same name, the last one gets it plain.
    for pattern, label in islice(reversed(labels.items()), _MOST_PATTERNS):
        name = stem = name_for(label)
        for number in range(2, len(found) + 2):
            if name not in found:
                break
            name = f"{stem}_{number}"
        found[name] = pattern
    return dict(reversed(found.items()))


def name_for(label: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", label.lower())[-_LONGEST_NAME:])


def as_pattern(text: str) -> str:
    """A pattern for the text with any spacing, any numbers, and any date and time."""
    words = (
        r"\S+"
        if _NUMBER.fullmatch(word) or _DATE_OR_TIME.search(word)
        else re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", word)
        for word in text.split()
    )
    # Leaders grow and shrink with the number that follows them.
    return re.sub(r"(?:\\\.){3,}", r"\\.+", r"\s+".join(words))


def _labelled(line: str, decimals: int) -> Iterator[tuple[str, str]]:
    numbers = list(_NUMBER.finditer(line))
    start, opening = 0, ""
    for at, number in enumerate(numbers):
        label, start = line[start : number.start()], number.end()
        if at:
            label = _LAST_PHRASE.sub("", label, count=1)
        if not re.search(r"[^\W\d_]", label):
            if not (at or "=" in line or _DATE_OR_TIME.search(line)):
                return  # a row of a table
            opening = opening or r"^\s*\S+"
            continue
        words = as_pattern(label.rstrip(" \t=:"))
        sign = r"\s*" + label.rstrip()[-1] if label.rstrip()[-1] in "=:" else ""
        opening = opening or rf"^\s*{words}"
        following = numbers[at + 1 : at + 2]
        is_list = following and not line[start : following[0].start()].strip(" \t,;")
        is_alone = len(numbers) == 1 and label[-1].isspace()
        is_alone = is_alone and re.search(rf"\.\d{{{decimals}}}", number[0]) is not None
        if (_ASSIGNS.search(label) or is_alone) and not is_list:
            before = rf"{opening}.*[\s,;|]{words}" if at else opening
            end = line[start : start + 1].strip()
            yield label, before + sign + (r"\s*" if sign else r"\s+") + _capture(end)


def _capture(end: str) -> str:
    """Any word matches, so that a NaN fails the sample and no earlier number is taken for it."""
    return rf"([^\s{end}]+)" if end else r"(\S+)"
