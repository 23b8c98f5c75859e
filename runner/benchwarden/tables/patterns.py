"""Users' regular expressions, which run under a time limit."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator

import regex

from benchwarden.tables.builder import TableError

SECONDS = 5.0
_CHARACTERS_PER_SECOND = 2_000_000
_LONGEST = 1_000
_MOST_REPEATS = 1_000_000  # `regex` writes a counted repeat out in memory


class PatternTooSlow(TableError):
    """A pattern that tries too many ways to match."""


def count_groups(pattern: str) -> int:
    """Raises ValueError, with words that can follow the key's name, for an unusable pattern."""
    if len(pattern) > _LONGEST:
        raise ValueError(f"is over the limit of {_LONGEST:,} characters. Shorten it.")
    if math.prod(max(int(n), 1) for n in re.findall(r"\{(\d+)", pattern)) > _MOST_REPEATS:
        raise ValueError("has too large counts in { }. Use + in their place.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only what `re` accepts is allowed, which leaves out recursion.
            re.compile(pattern)
        return regex.compile(pattern, regex.MULTILINE).groups
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is no regular expression: {error}.") from None


def matches(pattern: str, text: str, source: str) -> Iterator[regex.Match[str]]:
    """^ and $ match at each line's ends. The limit is on CPU time, so load does not trip it."""
    seconds = SECONDS + len(text) / _CHARACTERS_PER_SECOND
    try:
        yield from regex.compile(pattern, regex.MULTILINE).finditer(text, timeout=seconds)
    except (TimeoutError, MemoryError):
        raise PatternTooSlow(
            f"the pattern '{pattern:.80}' takes too long. Start it with the words of the line, "
            "and put no repeat inside a repeat, as in (a+)+.",
            source,
        ) from None
