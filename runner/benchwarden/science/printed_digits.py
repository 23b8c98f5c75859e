"""Differences that come only from how many digits a program prints."""

import math
import re

import numpy as np

from benchwarden.science.frame import Frame

FEWEST_DIGITS = 6
"""With fewer significant digits, one in the last may well be a real change."""

_LARGEST_SHARE = 1.01 * 10.0 ** (1 - FEWEST_DIGITS)
_EXPONENT = re.compile("[edq]", re.IGNORECASE)


def last_digit(text: str, value: float) -> float | None:
    """The value of one in the last digit. None for a whole number or one with few digits."""
    mantissa, *exponent = _EXPONENT.split(text)
    digits = len(re.sub(r"\D", "", mantissa).lstrip("0"))
    if digits < FEWEST_DIGITS or not value:
        return None
    place = math.floor(math.log10(abs(value))) + 1 - digits
    return 10.0**place if place < 0 or exponent else None


def is_rounding(one: float, other: float, *texts: str) -> bool:
    """Whether they are one apart in the last digit. `%g` drops zeros, so the finer one counts."""
    printed = zip(texts or (repr(float(one)), repr(float(other))), (one, other), strict=True)
    step = min(filter(None, (last_digit(*each) for each in printed)), default=0.0)
    return abs(one - other) <= 1.5 * step


def differs_by_rounding(base: Frame, head: Frame, column: str) -> bool:
    """Whether the column is the same in every row, apart from the last printed digits."""
    old, new = base.values(column), head.values(column)
    if len(old) != len(new):
        # A noisy test may have more samples on one side, even of a constant.
        if (old != old[0]).any() or (new != new[0]).any():
            return False
        old, new = old[:1], new[:1]
    if not len(rows := np.flatnonzero(old != new)):
        return True
    if object in (old.dtype, new.dtype) or not np.allclose(old, new, _LARGEST_SHARE, 0):
        return False
    texts = base.text(column), head.text(column)
    return all(is_rounding(old[at], new[at], texts[0][at], texts[1][at]) for at in rows)
