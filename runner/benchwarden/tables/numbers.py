"""Numbers as programs and spreadsheets write them."""

import re
from string import ascii_letters

TRUTH = {"true": 1.0, "false": 0.0}

_STARTS_NO_NUMBER = frozenset(ascii_letters) - set("nNiI")  # but nan and inf are numbers
_TO_ASCII = str.maketrans("−–‐‑－＋．０１２３４５６７８９", "-----+.0123456789")
# Fortran drops the letter from an exponent of three digits. Without the point, 1-100 is a range.
_FORTRAN = re.compile(
    r"([-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+))(?:[dDqQ]([-+]?[0-9]+)|([-+][0-9]{3}))"
    r"|([-+]?[0-9]+)[dD]([-+][0-9]+)"
)
_C_NAN = re.compile(r"[-+]?(nan\(\w*\)|1\.#(IND|QNAN|SNAN)0*)", re.IGNORECASE)
_NO_VALUE = re.compile(
    r"|-+|\?|\.+|\*+|n/?a|<na>|null|none|missing|fail(ed)?|error|timeout|#(n/a|[a-z/0]+[!?])",
    re.IGNORECASE,
)


def parse_number(text: str, decimal_comma: bool = False) -> float | None:
    """The number in `text`, which may be NaN or infinite, or None if there is none."""
    if not text.isascii():
        text = text.strip().translate(_TO_ASCII)
    if "_" in text or not text.isascii():
        return None
    if decimal_comma:
        text = text.replace(",", ".")
    try:
        return float(text)
    except ValueError:
        text = text.strip()
    if found := _FORTRAN.fullmatch(text):
        return float("e".join(filter(None, found.groups())))
    return float("nan") if _C_NAN.fullmatch(text) else None


def in_ascii(cell: str) -> str:
    """A number as any program reads it: C takes −3 for 0. Other text stays."""
    return cell.translate(_TO_ASCII) if not cell.isascii() and is_number(cell) else cell


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return cell[:1] not in _STARTS_NO_NUMBER and parse_number(cell, decimal_comma=True) is not None


def is_missing(cell: str) -> bool:
    """Whether the cell is one of the usual ways to write that there is no value."""
    return _NO_VALUE.fullmatch(cell) is not None
