"""Grace's xvg files, as GROMACS writes them. The legends name the columns."""

import re
from collections.abc import Iterator
from functools import partial

from benchwarden.tables.formats.sections import Piece, Section, pieces, table_from
from benchwarden.tables.numbers import is_number
from benchwarden.tables.table import Table

SIGNATURE = re.compile(r'(?m)^@[ \t]*+(?:[xy]axis[ \t]++label|s\d++[ \t]++legend)[ \t]++"')

_LABEL = re.compile(r'(?m)^@[ \t]*+(\w++)[ \t]++(?:label|legend)[ \t]++"(.*)"')
_OLD_LEGEND = re.compile(r'(?m)^@[ \t]*+legend string (\d++)[ \t]++"(.*)"')
_ROW = re.compile(r"(?m)^[ \t]*+[^\s#@&]")


def sections(text: str, source: str) -> list[Section]:
    """A line with & ends a set of data. Where there are several, each has one of the legends."""
    labels = {f"s{n}": name for n, name in _OLD_LEGEND.findall(text)} | dict(_LABEL.findall(text))
    parts = pieces(text, [0, *(each.start() for each in re.finditer("(?m)^&", text))], source)
    parts = [each for each in parts if _ROW.search(each.text)]
    if len(parts) == 1:
        return [Section(partial(_read, parts[0], labels, source))]
    axes = {axis: name for axis, name in labels.items() if axis.endswith("axis")}
    return [
        Section(partial(_read, part, axes, source), labels.get(f"s{at}", ""))
        for at, part in enumerate(parts)
    ]


def _read(piece: Piece, labels: dict[str, str], source: str) -> Table:
    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, line in piece.lines(source):
            if _ROW.match(line):
                yield number, line.partition("#")[0].split()

    _, cells = next(rows(), (0, []))
    series, numbers = len(cells) - 1, sum(map(is_number, cells[1:]))
    names = [labels.get(f"s{at}", "") for at in range(series)]
    # With error bars there are more columns than legends, and only the first is sure.
    if not all(names) or f"s{series}" in labels:
        first = labels.get("s0") if f"s{series}" not in labels else None
        first = first or (labels.get("yaxis") if numbers == 1 else None) or "y1"
        names = [first, *(f"y{at}" for at in range(2, series + 1))][:series]
    return table_from((labels.get("xaxis") or "x", *names), rows(), source)
