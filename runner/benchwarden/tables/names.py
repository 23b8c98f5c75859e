"""Matching the names of columns, targets and variants, and telling what a column holds."""

import re
import unicodedata
from collections.abc import Collection
from functools import partial

composed = partial(unicodedata.normalize, "NFC")

USAGE_COLUMNS = ("wall_seconds", "cpu_seconds", "peak_memory_mb")
"""What benchwarden measures of every sample, and offers to metrics as columns."""

_TIMING = re.compile(
    r"elapsed|(wall|cpu|run) ?time|throughput|(s ?/ ?|per )s(ec|econd)?\b|ns ?(/|per) ?day|"
    r"^(wall|time)$|\b(timing|secs?|seconds)\b|\b(time|wall|cpu)\W+m?s\b|"
    r"\b(total|user|real|solver?|compute) time\b"
)
_METADATA = re.compile(
    r"seed(?![a-z])|elapsed|timestamp|(wall|cpu|run)time|throughput|(s ?/ ?|per )s(ec|econd)?\b|"
    r"^wall$|\bcommit$|\b(time|timing|duration|clock|cpus?|secs?|seconds|ms|date|started|finished|pid|job|"
    r"threads|cores|ranks|memory|version)\b"
)
_PHYSICAL = re.compile(r"(corr|relax|passage|life|resid|wait|mixing|escape|decay|hitting)\w*.time")
_IDENTIFIER = re.compile(r"(\w+ )*(id|name|case)")


def folded(name: str) -> str:
    """Normalize letter case and accents. macOS writes é as two characters, and others as one."""
    return composed(name.casefold())


def find_name(name: str, known: Collection[str]) -> str | None:
    """Find the name as `known` spells it, ignoring letter case if no name matches exactly."""
    if name in known:
        return name
    wanted = folded(name)
    return next((each for each in known if folded(each) == wanted), None)


class Spelling:
    """Matches the names of targets or variants. Their letter case matters: CO is not Co."""

    def __init__(self, declared: Collection[str]):
        self._declared = declared
        self._by_composed = {composed(name): name for name in declared}

    def __contains__(self, name: str) -> bool:
        return composed(name) in self._by_composed

    def __call__(self, name: str) -> str:
        """Return the declared spelling, or the name itself if it is not declared."""
        return name if name in self._declared else self._by_composed.get(composed(name), name)


def describes_the_call(column: str) -> bool:
    """Whether the column holds a timing, a seed or other metadata, rather than a result."""
    name = _words(column)
    return bool(_METADATA.search(name) or _TIMING.search(name)) and not _PHYSICAL.search(name)


def is_timing(column: str) -> bool:
    """Whether the column says how long the program took, or how fast it was."""
    name = _words(column)
    return bool(_TIMING.search(name)) and not _PHYSICAL.search(name)


def is_identifier(column: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(column))) and not describes_the_call(column)


def _words(column: str) -> str:
    return column.lower().replace("_", " ")
