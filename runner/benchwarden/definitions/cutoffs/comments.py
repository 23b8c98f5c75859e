"""The comments in a `cutoffs` file that say which samples, rows and units it was made for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar
from urllib.parse import quote, unquote

from benchwarden.definitions.cutoffs.table import REST, Cutoffs
from benchwarden.result.model import DEFAULT_VARIANT
from benchwarden.tables.text import read_text, read_typed, typed_lines

_SAMPLES = "Calibrated for samples: "
_ROWS = "Calibrated for rows: "
_UNIT = "Calibrated for unit: "
_WORD = r'([^\s,;"]+)'
_ROWS_COMMENT = re.compile(rf"{_ROWS}(\d{{1,15}}) to (\d{{1,15}}) in ([\w.~%/-]+)")
_UNIT_COMMENT = re.compile(rf"{_UNIT}{_WORD} in {_WORD}(?: for {_WORD} of {_WORD})?")
_COMMENT = re.compile(r'[\s"]*#+ *(?:\[(\S+)\] )?[^\s#]')
# A spreadsheet that saves the file would split or quote a comment at these.
_AWKWARD = re.compile(r'[\s,;"]|%(?=[0-9A-Fa-f]{2})')

Cell = tuple[str, str]
"""A variant and a target."""
C = TypeVar("C", bound=Cell)


def samples_comment(samples: int) -> str:
    return f"{_SAMPLES}{samples}"


def calibrated_samples(cutoffs: Cutoffs | None) -> int | None:
    """The number of samples that the cutoffs were made for, if the file says."""
    found = re.search(rf"{_SAMPLES}(\d{{1,9}})", _text(cutoffs))
    return int(found[1]) if found else None


def rows_comment(variant: str, target: str, least: int, most: int) -> str:
    return f"{_ROWS}{least} to {most} in {_place(variant, target)}"


def calibrated_rows(cutoffs: Cutoffs | None, cells: Iterable[Cell]) -> dict[Cell, tuple[int, int]]:
    """The fewest and the most rows in a sample when the cutoffs were made, if the file says."""
    found = _ROWS_COMMENT.findall(_text(cutoffs))
    counts = {place: (int(least), int(most)) for least, most, place in found}
    return {cell: counts[_place(*cell)] for cell in cells if _place(*cell) in counts}


def unit_comments(metric: str, units: Mapping[C, str]) -> Iterator[str]:
    """Yield a comment for each cell's unit, or a single comment if all cells share a unit."""
    shared = set(units.values())
    for (variant, target), unit in (units if len(shared) != 1 else {("", ""): min(shared)}).items():
        where = f" for {_quoted(target)} of {_quoted(variant)}" if target else ""
        if unit:
            yield f"{_UNIT}{_quoted(metric)} in {_quoted(unit)}{where}"


class CutoffUnits:
    def __init__(self, cutoffs: Cutoffs | None):
        self._units: dict[tuple[str, str, str], str] = {}
        for words in _UNIT_COMMENT.findall(_text(cutoffs)):
            metric, unit, target, variant = map(unquote, words)
            self._units[metric, variant or REST, target or REST] = unit

    def other_than(self, unit: str | None, metric: str, cell: Cell) -> str | None:
        """The unit that the cutoff was made for, if the file names one and it is not this one."""
        old = self._units.get((metric, *cell)) or self._units.get((metric, REST, REST))
        return old if old != unit else None


def as_comment(text: str, platform: str) -> str:
    """A comment on one platform's rows starts with its name."""
    about = "" if platform == REST else f"[{_quoted(platform)}] "
    return f"# {about}{' '.join(text.splitlines())}"


def comment_lines(cutoffs: Cutoffs) -> Iterator[tuple[int, str, str]]:
    """Each line that is a comment: its number, the platform that it is about, and the line."""
    taken = {cutoffs.header_line, *(row.line for _, row in cutoffs.of_all_platforms())}
    lines = typed_lines(read_typed(cutoffs.path), cutoffs.path) if cutoffs.path.is_file() else ()
    for number, line in lines:
        if (found := _COMMENT.match(line)) and number not in taken:
            named = unquote(found[1] or "")
            yield number, named if named in cutoffs.by_platform else REST, line


def _text(cutoffs: Cutoffs | None) -> str:
    """The comments on the platform's own rows or, if it has none, on those for all platforms."""
    if not (cutoffs and cutoffs.path.is_file()):
        return ""
    if cutoffs.by_platform.keys() <= {REST}:
        return read_text(cutoffs.path)
    about: dict[str, list[str]] = {}
    for _, platform, line in comment_lines(cutoffs):
        about.setdefault(platform, []).append(line)
    return "\n".join(about.get(cutoffs.platform) or about.get(REST, ()))


def _place(variant: str, target: str) -> str:
    """The names are percent-encoded, so that a spreadsheet keeps the comment in one cell."""
    names = [target] if variant == DEFAULT_VARIANT else [variant, target]
    return "/".join(quote(name, safe="") for name in names)


def _quoted(name: str) -> str:
    return _AWKWARD.sub(lambda found: quote(found[0]), name)
