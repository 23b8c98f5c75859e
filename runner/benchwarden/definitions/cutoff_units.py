"""The comments in a `cutoffs` file that say which printed units its numbers were made for."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import quote, unquote

from benchwarden.definitions.cutoffs import REST, Cutoffs
from benchwarden.tables.text import read_text

_MADE_FOR = "Calibrated for unit: "
_WORD = r'([^\s,;"]+)'
_COMMENT = re.compile(rf"{_MADE_FOR}{_WORD} in {_WORD}(?: for {_WORD} of {_WORD})?")
# A spreadsheet that saves the file would split or quote a comment at these.
_AWKWARD = re.compile(r'[\s,;"]|%(?=[0-9A-Fa-f]{2})')

Cell = tuple[str, str]
"""A variant and a target."""
C = TypeVar("C", bound=Cell)


def unit_comments(metric: str, units: Mapping[C, str]) -> Iterator[str]:
    """One line serves all cells if they share a unit."""
    shared = set(units.values())
    for (variant, target), unit in (units if len(shared) != 1 else {("", ""): min(shared)}).items():
        where = f" for {_quoted(target)} of {_quoted(variant)}" if target else ""
        if unit:
            yield f"{_MADE_FOR}{_quoted(metric)} in {_quoted(unit)}{where}"


class CutoffUnits:
    def __init__(self, cutoffs: Cutoffs | None):
        self._units: dict[tuple[str, str, str], str] = {}
        text = read_text(cutoffs.path) if cutoffs and cutoffs.path.is_file() else ""
        for words in _COMMENT.findall(text):
            metric, unit, target, variant = map(unquote, words)
            self._units[metric, variant or REST, target or REST] = unit

    def other_than(self, unit: str | None, metric: str, cell: Cell) -> str | None:
        """The unit that the cutoff was made for, if the file names one and it is not this one."""
        old = self._units.get((metric, *cell)) or self._units.get((metric, REST, REST))
        return old if old != unit else None


def _quoted(name: str) -> str:
    return _AWKWARD.sub(lambda found: quote(found[0]), name)
