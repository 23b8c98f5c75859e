"""The units that a table gives its columns: beside numbers, in its header, or in other columns."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from benchwarden.tables.builder import Names
from benchwarden.tables.unit_names import leading_unit

ColumnUnits = dict[str, frozenset[str]]
"""All units that each column's numbers come in. The empty text stands for no unit."""

NO_UNIT = frozenset({""})
SUFFIX = " [unit]"
"""The suffix of the column in which samples.csv stores another column's unit."""

_OR = " | "
_UNIT_COLUMN = re.compile(r"(?:|(.+?)(?:[ ._-]|(?<=[a-z])(?=U)))(?i:units?)")
_UNIT_LINE = re.compile(r"(?im)^[ \t#]*+((?:\w++[ ._])?units?)[ \t]*+[=:][ \t]*+(.+)")
# Names match in any letter case, so E_meV would otherwise pass for E_MeV.
_IN_NAME = re.compile(r".+?(?:[(\[](.+)[)\]]|[_/] ?([mM](?:eV|M|Hz|J|W|Pa|V)))")
_LABELS = frozenset("ABCDEFG")
_SEARCHED = 10_000


def column_units(
    names: Names, text: Callable[[str], list[str]], stated: Mapping[str, str] | None = None
) -> ColumnUnits:
    """The units of every column, or {} if no column has one. `text` gives a column's cells."""
    sources, in_names = unit_columns(names), _in_names(names)
    if not (sources or in_names or stated):
        return {}

    @cache
    def units_in(source: str) -> frozenset[str]:
        cells = set(text(source))
        if source.endswith(SUFFIX):
            return frozenset(unit for cell in cells for unit in cell.split(_OR))
        # A column named `unit` may also number neurons, or label field plots A, B and C.
        return frozenset("" if cell in _LABELS else leading_unit(cell) for cell in cells)

    def units_of(name: str) -> frozenset[str]:
        if stated and name in stated:
            return frozenset(stated[name].split(_OR))
        found = (units for units in map(units_in, sources.get(name, ())) if units != NO_UNIT)
        return next(found, None) or in_names.get(name, NO_UNIT)

    found = {name: units_of(name) for name in names}
    return found if any(units != NO_UNIT for units in found.values()) else {}


@lru_cache(maxsize=256)
def unit_columns(names: Names) -> dict[str, list[str]]:
    """For each column, the columns that may hold its unit, the most specific first."""
    usable = [name for name in names if "nit" in name.lower() and names.count(name) == 1]
    holders = sorted(filter(_UNIT_COLUMN.fullmatch, usable), key=len, reverse=True)
    kept = {name for name in usable if name.endswith(SUFFIX)}
    found = {
        name: [*({name + SUFFIX} & kept), *(each for each in holders if _describes(each, name))]
        for name in (names if usable else ())
    }
    return {name: sources for name, sources in found.items() if sources}


def with_unit(stated: dict[str, str], name: str, unit: str) -> None:
    """Add a unit from a row of units. Concatenated files may each have such a row."""
    if unit:
        stated[name] = _OR.join(sorted({unit, *stated.get(name, unit).split(_OR)}))


def units_in_lines(text: str, names: Names) -> dict[str, str]:
    """Read units from lines such as `# units: eV` or `time_unit = ms` near the text's start."""
    start, stated = text[:_SEARCHED], dict[str, str]()
    for label, value in _UNIT_LINE.findall(start) if "nit" in start.lower() else ():
        for name in names:
            if _describes(label, name):
                with_unit(stated, name, leading_unit(value))
    return stated


def _describes(holder: str, name: str) -> bool:
    """`time_unit` gives the unit of `time` and `cpu_time`, and `unit` that of every column."""
    found = _UNIT_COLUMN.fullmatch(holder)
    if not found or _UNIT_COLUMN.fullmatch(name) or name.endswith(SUFFIX):
        return False
    stem = re.escape(found[1] or "")
    return not stem or bool(re.search(rf"(?i)(?<![^\W_]){stem}(?![^\W_])", name))


@lru_cache(maxsize=256)
def _in_names(names: Names) -> ColumnUnits:
    matches = filter(None, map(_IN_NAME.fullmatch, names))
    units = {found[0]: leading_unit(found[1] or found[2]) for found in matches}
    return {name: frozenset({unit}) for name, unit in units.items() if unit}
