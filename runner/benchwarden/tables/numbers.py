"""Numbers as programs and spreadsheets write them, with decimal points or decimal commas."""

import re
from collections.abc import Iterable
from string import ascii_letters

TRUTH = {"true": 1.0, "false": 0.0}

NOT_GIVEN = ("", "NA", "N/A")
"""In a column of numbers, `missing: skip` leaves out the rows with these."""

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

_SIGN = "[-+−]?"
_EXPONENT = "(?:[eEdD][-+]?[0-9]+)?"
_LEAD = "[1-9][0-9]{0,2}"
AMBIGUOUS = re.compile(f"{_SIGN}{_LEAD}[.,][0-9]{{3}}")
_SPACED = "(?:[\u00a0\u202f\u2009'’][0-9]{3})+"
_BY_MARK = {
    mark: re.compile(
        f"{_SIGN}(?:[0-9]*[{mark}][0-9]+{_EXPONENT}"
        f"|{_LEAD}(?:(?:[{other}][0-9]{{3}})+|{_SPACED})[{mark}][0-9]+)"
    )
    for mark, other in (".,", ",.")
}
_WHOLE = re.compile(f"{_SIGN}{_LEAD}(?:(?:,[0-9]{{3}}){{2,}}|(?:[.][0-9]{{3}}){{2,}}|{_SPACED})")
_GROUPING = re.compile("[.,\u00a0\u202f\u2009'’]")


def parse_number(text: str, decimal_comma: bool = False) -> float | None:
    """The number in `text`, which may be NaN or infinite, or None if there is none."""
    if text[:1] in _STARTS_NO_NUMBER:
        return None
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
    """Rewrite a number in ASCII, since C reads −3 as 0. Other text stays as it is."""
    return cell.translate(_TO_ASCII) if not cell.isascii() and is_number(cell) else cell


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return parse_number(cell, decimal_comma=True) is not None


def is_missing(cell: str) -> bool:
    """Whether the cell is one of the usual ways to write that there is no value."""
    return _NO_VALUE.fullmatch(cell) is not None


def marks_in(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt. 1,234 shows none."""
    marks: set[str] = set()
    for cell in cells:
        for mark, pattern in _BY_MARK.items():
            if mark not in marks and pattern.fullmatch(cell) and not AMBIGUOUS.fullmatch(cell):
                marks.add(mark)
    return marks


def with_point(cell: str, marks: set[str]) -> str | None:
    """The cell with a decimal point and no grouping, or None if it can be read in two ways."""
    if AMBIGUOUS.fullmatch(cell):
        if "." in cell:
            # Among decimal commas, this is as likely to be another program's 1.234 as 1234.
            return None if marks == {","} else cell
        return cell.replace(",", "." if "," in marks else "") if len(marks) == 1 else None
    if _WHOLE.fullmatch(cell):
        return _GROUPING.sub("", cell)
    for mark, pattern in _BY_MARK.items():
        if pattern.fullmatch(cell):
            whole, _, decimals = cell.rpartition(mark)
            return f"{_GROUPING.sub('', whole)}.{decimals}"
    return cell
