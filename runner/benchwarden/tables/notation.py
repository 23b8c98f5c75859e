"""Deciding what commas and points mean in a column: 1,234 is two very different numbers."""

import re
from collections.abc import Iterable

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


def marks_in(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt."""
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
