"""Files that hold several tables, and the choice among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from benchwarden.tables.builder import Builder, Names, TableError
from benchwarden.tables.column_units import with_unit
from benchwarden.tables.formats.lines import check_length
from benchwarden.tables.names import find_name
from benchwarden.tables.table import Table
from benchwarden.tables.text import lines_of
from benchwarden.words import counted, listing

MAX_SECTIONS = 100_000


class Section(NamedTuple):
    """One of a file's tables. Only the chosen ones are read, so the others may be in any state."""

    read: Callable[[], Table]
    name: str = ""
    is_main: bool = False
    """Whether the format makes it the one to read, unless another is asked for."""


class NoTableChosen(TableError):
    def __init__(self, problem: str, source: str, sections: Sequence[Section]):
        super().__init__(problem, source)
        self.sections = sections


class Piece(NamedTuple):
    """Whole lines of a file."""

    text: str
    line: int

    def lines(self, source: str) -> Iterator[tuple[int, str]]:
        """Those that are not blank, with their numbers in the file."""
        for number, line in enumerate(lines_of(self.text), self.line):
            if line and not line.isspace():
                check_length(line, source, number)
                yield number, line

    def below_first(self) -> "Piece":
        return Piece(self.text.partition("\n")[2], self.line + 1)


def pieces(text: str, starts: Iterable[int], source: str) -> list[Piece]:
    """The text from the line of each position to that of the next."""
    edges: list[int] = []
    line_end = -1
    for start in starts:
        if start > line_end:
            edges.append(text.rfind("\n", 0, start) + 1)
            line_end = end if (end := text.find("\n", start)) >= 0 else len(text)
        if len(edges) > MAX_SECTIONS:
            raise TableError(f"the file has over {MAX_SECTIONS:,} tables. Write fewer.", source)
    found, line, before = [], 1, 0
    for start, end in zip(edges, [*edges[1:], len(text)], strict=False):
        line, before = line + text.count("\n", before, start), start
        found.append(Piece(text[start:end], line))
    return found


def table_from(names: Names, rows: Iterable[tuple[int, Sequence[str]]], source: str) -> Table:
    builder = Builder(source)
    for number, cells in rows:
        builder.add(names, cells, number)
    return Table(source, *builder.finish())


def chosen_table(sections: Sequence[Section], which: str | None, source: str) -> Table:
    if not sections:
        raise TableError("the file has no table.", source)
    if which == "all":
        return _joined((each.read() for each in sections), source)
    names = [each.name for each in sections]
    if which is None:
        main = [each for each in sections if each.is_main] or sections
        if len(main) == 1:
            return main[0].read()
        problem = f"the file has {len(sections):,} tables."
    elif which and (name := find_name(which, names)) and names.count(name) == 1:
        return sections[names.index(name)].read()
    elif which in ("first", "last"):
        return sections[0 if which == "first" else -1].read()
    elif which.isdecimal() and len(which) < 10 and 0 < int(which) <= len(sections):
        return sections[int(which) - 1].read()
    else:
        problem = f"the file has {counted(len(sections), 'table')}, and none is '{which}'."
    unique = [name for name, count in Counter(names).items() if name and count == 1]
    named = f" Their names are {listing(unique)}." if unique else ""
    fix = (
        "Under `read`, set `table` to a number from 1, `first` or `last`, or to `all` to join them."
    )
    raise NoTableChosen(f"{problem} {fix}{named}", source, sections)


def _joined(tables: Iterable[Table], source: str) -> Table:
    builder, units = Builder(source), dict[str, str]()
    for table in tables:
        for row, cells in enumerate(table.rows()):
            builder.add(table.names, cells, table.line(row))
        for name, unit in (table.units or {}).items():
            with_unit(units, name, unit)
    joined = Table(source, *builder.finish())
    joined.units = units
    return joined
