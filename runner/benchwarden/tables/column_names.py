"""What a column's name says about its content."""

import re

_OF_THE_CALL = re.compile(
    r"seed|elapsed|timestamp|(wall|cpu|run)time|throughput|(s ?/ ?|per )s(ec|econd)?\b|^wall$|"
    r"\b(time|timing|duration|clock|cpus?|secs?|seconds|ms|date|started|finished|pid|job|threads|"
    r"cores|ranks|memory|version)\b"
)
_PHYSICAL = re.compile(r"(corr|relax|passage|life|resid|wait|mixing|escape|decay|hitting)\w*.time")
_IDENTIFIER = re.compile(r"(\w+ )*(id|name|case)")


def describes_the_call(column: str) -> bool:
    """Whether the column holds a timing, the seed or the like, and no result."""
    name = _words(column)
    return bool(_OF_THE_CALL.search(name)) and not _PHYSICAL.search(name)


def is_identifier(column: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(column))) and not describes_the_call(column)


def _words(column: str) -> str:
    return column.lower().replace("_", " ")
