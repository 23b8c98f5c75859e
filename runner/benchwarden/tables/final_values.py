"""Patterns for the numbers in a log, to propose to a user. Nothing is read by them unasked."""

import re
from collections.abc import Iterator
from itertools import islice

from benchwarden.tables.options import Value
from benchwarden.tables.patterns import matches
from benchwarden.tables.text import lines_of

_NUMBER = re.compile(
    r"(?<![^\s=:(])[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eEdD][-+]?\d++)?(?=[\s,;)%]|$)", re.ASCII
)
_ASSIGNS = re.compile(r"(?:(?<![<>])=|:|\.\.|\bis)\s*\Z")
_LAST_PHRASE = re.compile(r".*(?:[,;|]|\S  (?=\s*\w)|\d\] (?=\s*\w))\s*")
_DATE_OR_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d:\d\d:\d\d")
_SUMMARY_TITLE = re.compile(
    r"\b(?:a ?v ?e ?r ?a ?g ?e ?s|f ?l ?u ?c ?t ?u ?a ?t ?i ?o ?n(?: ?s)?"
    r"|(?:standard|rms) +deviations?"
    r"|(?:averaged?|mean|statistics) +(?:over|of the last|for the last|values|quantities|results)"
    r"|time.averaged?|variances|(?:summary|run|final) +statistics)\b"
    r"|(?<![^\n])[^\w\n]{,80}(?P<alone>average|mean|statistics|variance)(?=[^\w\n]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_LINES_BELOW_TITLE = 25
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


def final_value(pattern: str, text: str) -> Value:
    """The last match that is in no summary, since a summary repeats the labels of the steps."""
    titles: dict[str, None] = {}
    has_steps, end = False, 0
    for match in matches(pattern, text, ""):
        start = max(end, match.start() - _LONGEST_LINE * _LINES_BELOW_TITLE)
        above = text[start : match.start(1)].split("\n")[-_LINES_BELOW_TITLE - 1 : -1]
        found = (_SUMMARY_TITLE.search(line) for line in above if not re.search(r"\d\.\d", line))
        if title := next(filter(None, found), None):
            alone = title["alone"] and rf"^\W*{title['alone']}\W*$"
            titles[alone or as_pattern(title[0])] = None
        has_steps, end = has_steps or not title, match.end()
    return Value(pattern, "last", "|".join(titles) if has_steps and titles else None)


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
        # In `lnL(steps: 23): -1.5`, the number in brackets is not that of lnL.
        is_argument = re.search(r"\w\([^)]*\Z", line[: number.start()])
        if (_ASSIGNS.search(label) or is_alone) and not (is_list or is_argument):
            before = rf"{opening}.*[\s,;|]{words}" if at else opening
            end = line[start : start + 1].strip()
            yield label, before + sign + (r"\s*" if sign else r"\s+") + _capture(end)


def _capture(end: str) -> str:
    """Any word matches, so that a NaN fails the sample and no earlier number is taken for it."""
    return rf"([^\s{end}]+)" if end else r"(\S+)"
