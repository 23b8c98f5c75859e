"""The size of JSON before it is parsed, since a value of two characters takes 80 bytes after."""

import re

_TO_NEXT_BRACKET = re.compile(r"""(?>[^"\[\]{}]++|"(?>[^"\\]++|\\.)*+")*+(?:([\[{])|[\]}]|)""")
_COUNTED_AT_ONCE = 100_000


def count_values(text: str, start: int = 0, end: int | None = None) -> int:
    """An upper bound: each value in a list or an object follows a comma or an opening bracket."""
    return sum(text.count(mark, start, end) for mark in ",[{")


def has_more_values(text: str, start: int, limit: int) -> bool:
    """Whether the list or object that opens at `start` is over the limit."""
    values = depth = 0
    for piece in _TO_NEXT_BRACKET.finditer(text, start):
        depth += 1 if piece.lastindex else -1
        if depth <= 0 or piece.end() - start > _COUNTED_AT_ONCE:
            values += count_values(text, start, piece.end())
            start = piece.end()
            if depth <= 0 or values > limit:
                break
    return values > limit
