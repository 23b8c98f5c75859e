"""Counts the values that differ, and keeps the worst one and the tolerance that would pass."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchwarden.arrays.array import Values
from benchwarden.result.comparison import relative
from benchwarden.result.files import Difference, Element
from benchwarden.science.bounds import Amount
from benchwarden.tables.numbers import parse_number
from benchwarden.words import figure

Index = tuple[int, ...]

_BLOCK = 1 << 14  # so that the intermediate arrays stay in the processor's cache
_LISTED = 10
_NO_NUMBER = 2.0
_LARGEST_RELATIVE_OFFER = 0.01
_DECIMAL_ROUNDING = 5e-16
"""In binary, 1.1 and 1.0 are more than 0.1 apart."""

# A longer whole number would lose digits as a float, so it is compared as a word.
NUMBER = re.compile(
    r"((?:[-+]|(?<![\w.]))(?:\d+\.\d*|\.\d+|\d{1,15}(?!\d))(?>[eEdD][-+]?\d+)?+(?!\.?\d))"
)
_NOT_FINITE = re.compile(
    r"(?i)(?<!\w)(?:[-+]?nan(?:\((?:ind|snan|0x[\da-f]+)\))?|\+?(?P<infinite>inf(?:inity)?))(?!\w)"
)
"""How compilers print these differs, and a NaN's sign depends on the processor."""
_PADDED = re.compile(r"0\d")
"""After a comma, these digits are decimals: 1,05 is not 1,5."""


class Position(NamedTuple):
    variable: str
    indexes: Index
    place: str


Locate = Callable[[int], Position]
"""Gives the position of a value from its offset among those that were added together."""


class Tally:
    def __init__(self, tolerance: Amount, is_from_text: bool = False):
        self._absolute = tolerance.of(0)
        self._relative = tolerance.number / 100 if tolerance.percent else 0.0
        self._slack = _DECIMAL_ROUNDING if is_from_text and tolerance.of(1) else 0.0
        self._problems: list[str] = []
        self._worst: dict[str, tuple[float, Element, Index]] = {}
        """For each variable: how far its worst value is beyond the tolerance, and that value."""
        self._excess = self._relative_excess = 0.0
        self.compared = self._differing = 0

    def problem(self, text: str) -> None:
        if len(self._problems) < _LISTED:
            self._problems.append(text)

    def mismatch(self, position: Position, base: str, head: str, count: int = 1) -> None:
        """Count values that no tolerance makes agree. The first one stays the worst."""
        self._differing += count
        self._excess = math.inf
        self._offer(math.inf, position, base, head, _NO_NUMBER)

    def texts(self, base: str, head: str, locate: Locate, whole: Position) -> None:
        """Compare the numbers in two texts. Their words must agree, apart from the spacing."""
        old, new = NUMBER.split(base), NUMBER.split(head)
        if words_of(old) != words_of(new) or _has_moved_a_gap(base, head):
            self.mismatch(whole, repr(base.strip()), repr(head.strip()))
            return
        for at, pair in enumerate(zip(old[1::2], new[1::2], strict=True)):
            if pair[0] == pair[1]:
                continue
            if old[2 * at] == new[2 * at] == "," and any(map(_PADDED.match, pair)):
                self.mismatch(whole, repr(base.strip()), repr(head.strip()))
                return
            self._printed_numbers(*pair, locate, at)

    def numbers(self, base: Values, head: Values, locate: Locate) -> None:
        """Compare flat arrays as `numpy.isclose(head, base, equal_nan=True)` does."""
        with np.errstate(all="ignore"):
            for start in range(0, len(base), _BLOCK):
                block = slice(start, start + _BLOCK)
                self._block(base[block], head[block], locate, start)

    @property
    def worst(self) -> tuple[Element, Index] | None:
        """Variables have units of their own, so among them the relative size decides."""
        found = max(self._worst.values(), key=lambda each: each[1].size, default=None)
        return found and found[1:]

    def difference(self) -> Difference | None:
        if not (self._problems or self._differing):
            return None
        return Difference(
            problems=self._problems,
            worst=self.worst[0] if self.worst else None,
            differing=self._differing,
            compared=self.compared,
            variables=list(filter(None, self._worst))[:_LISTED],
            passing_tolerance=self._passing_tolerance(),
        )

    def _printed_numbers(self, base: str, head: str, locate: Locate, at: int) -> None:
        old, new = (parse_number(each.lower().replace("d", "e")) for each in (base, head))
        if old is None or new is None or not math.isfinite(new - old):
            self.mismatch(locate(at), base, head)
        elif (excess := abs(new - old) - self._allowed(abs(old))) > 0:
            self._count(1, excess, excess / abs(old) if old else math.inf)
            # The numbers of a text have many units, so only their relative sizes can be ranked.
            size = relative(new - old, old, new)
            self._offer(size, locate(at), base, head, size)

    def _allowed(self, size: Any) -> Any:
        return size * (self._relative + self._slack) + self._absolute * (1 + self._slack)

    def _block(self, base: Values, head: Values, locate: Locate, start: int) -> None:
        if not (unequal := base != head).any():
            return
        kind = np.result_type(base, head, float)
        old, new = base.astype(kind, copy=False), head.astype(kind, copy=False)
        size, excess = np.abs(old), np.abs(new - old)
        if base.dtype.kind in "iu" and head.dtype.kind in "iu":
            excess = np.maximum(excess, unequal)  # large neighbours are equal as floats
        excess -= self._allowed(size)
        if not math.isfinite(excess[at := int(excess.argmax())]):
            odd = ~np.isfinite(excess)
            excess[odd] = 0
            odd &= unequal & ~(np.isnan(old) & np.isnan(new))
            if odd.any():
                first, count = int(odd.argmax()), int(np.count_nonzero(odd))
                self.mismatch(locate(start + first), str(base[first]), str(head[first]), count)
            at = int(excess.argmax())
        if (most := float(excess[at])) > 0:
            count = int(np.count_nonzero(excess > 0))
            shares = np.divide(excess, size, out=size)
            largest = shares[shares.argmax()]  # far quicker than `nanmax`, which is seldom needed
            self._count(count, most, np.nanmax(shares) if math.isnan(largest) else largest)
            position = locate(start + at)
            if most > self._worst.get(position.variable, (0,))[0]:
                share = relative(abs(new[at] - old[at]), abs(old[at]), abs(new[at]))
                self._offer(most, position, *_shown(base[at], head[at]), float(share))

    def _count(self, count: int, excess: float, relative_excess: float) -> None:
        self._differing += count
        self._excess = max(self._excess, excess)
        self._relative_excess = max(self._relative_excess, float(relative_excess))

    def _offer(self, rank: float, position: Position, base: str, head: str, size: float) -> None:
        variable, index, place = position
        if rank > self._worst.get(variable, (-1,))[0]:
            element = Element(variable=variable, place=place, base=base, head=head, size=size)
            self._worst[variable] = rank, element, index

    def _passing_tolerance(self) -> str | None:
        if self._problems or self._excess > 1e300:
            return None
        share, absolute = self._relative, self._absolute
        if share + self._relative_excess <= _LARGEST_RELATIVE_OFFER:
            share = _rounded_up(share + self._relative_excess)
        else:
            absolute = _rounded_up(absolute + self._excess)
        if not share:
            return f"{absolute:.12g}"
        return f"{{relative: {share:.12g}{f', absolute: {absolute:.12g}' if absolute else ''}}}"


def words_of(parts: list[str]) -> list[str]:
    """The text between the numbers that `NUMBER` has split off, without its spaces."""
    return ["".join(_NOT_FINITE.sub(_plainly, part).split()) for part in parts[::2]]


def _plainly(found: re.Match[str]) -> str:
    return "inf" if found["infinite"] else "nan"


def _has_moved_a_gap(base: str, head: str) -> bool:
    """Between tabs, an empty cell is no mere spacing."""
    old, new = ([not cell.strip() for cell in text.split("\t")] for text in (base, head))
    return len(old) == len(new) and old != new


def _shown(base: Any, head: Any) -> tuple[str, str]:
    if base.dtype.kind == head.dtype.kind == "f" and float(base) != float(head):
        return figure(float(base), float(head)), figure(float(head), float(base))
    return str(base), str(head)


def _rounded_up(value: float) -> float:
    """Two digits, strictly above the value."""
    step = 10.0 ** (math.floor(math.log10(max(value, 1e-300))) - 1)
    return float(f"{(math.floor(value / step * (1 + 1e-9)) + 1) * step:.2g}")
