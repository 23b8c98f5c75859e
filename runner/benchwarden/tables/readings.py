"""The ways in which a refused file can be read. Each is tried, and none is called the right one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from benchwarden.errors import UserError
from benchwarden.tables.final_values import final_value
from benchwarden.tables.formats.json_rows import is_json
from benchwarden.tables.formats.sections import NoTableChosen, Section
from benchwarden.tables.formats.values import spans_of
from benchwarden.tables.named_columns import by_header, by_numbered_names, by_path, tagged_columns
from benchwarden.tables.named_values import LIKE_A_NUMBER, NamedValue, named_values
from benchwarden.tables.numbers import NOT_GIVEN, is_number
from benchwarden.tables.options import ReadOptions, Take, Value
from benchwarden.tables.table import Table
from benchwarden.words import counted

MOST_TRIED = 12
"""Of each kind, since the file is read again for each."""
_MOST_TABLES = 5_000


class TriedReading(NamedTuple):
    options: ReadOptions
    skips_empty: bool
    numbers: list[list[float]]
    gives: list[str]
    """For each wanted name, its values and where they stand."""


class _DamagedColumn(Exception):
    """A column that starts with a number, and has something else further down."""


@dataclass
class ReadingSearch:
    parse: Callable[[ReadOptions], Table]
    wanted: Sequence[str]
    take: Take
    """Whether the final value or all values are more likely to be meant."""
    text: str = ""
    unread: str = ""
    """Why one of the file's tables could not be looked at."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def in_text(self, only_tables: bool) -> list[TriedReading]:
        """The kinds of reading take turns, so that the first few have one of each."""
        if is_json(self.text) and (found := self.tried(by_path(self.text, self.wanted[0]))):
            return found
        layouts = by_numbered_names(self.lines, self.wanted), by_header(self.lines, self.wanted)
        tables = self.tried(each for each in chain(*layouts) if each.header or not only_tables)
        if only_tables:
            return tables
        tagged = {n: [Value(p, "all") for p in tagged_columns(n, self.lines)] for n in self.wanted}
        tables += self.tried(_one_at_a_time(tagged))
        labels = {name: named_values(name, self.lines)[:MOST_TRIED] for name in self.wanted}
        if not all(labels.values()):
            return _distinct(tables)
        labelled = self._by_patterns({n: [e.pattern for e in labels[n]] for n in labels})
        further = self._by_patterns({n: _on_same_lines(labels[n]) for n in labels})[1:]
        # Where a log has both, the table holds the iterations, and the label gives their result.
        is_result = self.take == "last" and labels[self.wanted[0]][0].is_plain
        kinds = [labelled, further, tables] if is_result else [tables, labelled, further]
        kinds += [self._other_matches(each.options) for each in labelled[:1]]
        return _distinct(filter(None, chain(*zip_longest(*kinds))))

    def among(self, sections: Sequence[Section], given: ReadOptions) -> list[TriedReading]:
        """The tables that have the wanted columns: all joined, the last, the first, the others."""
        sizes = {}
        for number, section in enumerate(sections, 1) if len(sections) <= _MOST_TABLES else ():
            try:
                if all(map((table := section.read()).find, self.wanted)) and len(table):
                    sizes[number] = len(table)
            except UserError as error:
                self.unread = self.unread or f" Table {number} cannot be read: {error.problem}"
        names, numbers = [each.name for each in sections], list(sizes)
        choices = [
            name if (name := names[n - 1]) and names.count(name) == 1 else _place(n, len(names))
            for n in (numbers[-1:] + numbers[:-1])[:MOST_TRIED]
        ]
        if len(sizes) == len(sections):
            # Tables of one row each are the records of one table, with the header repeated.
            choices.insert(0 if self.take == "all" or set(sizes.values()) == {1} else 1, "all")
        return self.tried(replace(given, table=each) for each in choices)

    def tried(self, candidates: Iterable[ReadOptions]) -> list[TriedReading]:
        """Those that give numbers for every wanted name."""
        found: list[TriedReading] = []
        damaged: set[tuple[object, object]] = set()
        for options in islice(candidates, MOST_TRIED):
            try:
                found.append(self._reading(options))
            except NoTableChosen as several:
                unread = self.unread
                found += (tables := [] if options.table else self.among(several.sections, options))
                self.unread = self.unread if tables else unread
            except _DamagedColumn:
                # It may be the column that is meant, so no other of its table must be left alone.
                damaged |= {(options.header, options.table)} if options.header else set()
            except UserError:
                continue
        return _distinct(e for e in found if (e.options.header, e.options.table) not in damaged)

    def _by_patterns(self, patterns: dict[str, list[str]]) -> list[TriedReading]:
        def value(pattern: str) -> Value:
            # Among all matches, the label may also stand before a word, such as its unit.
            taken = pattern.replace(r"(\S+)", LIKE_A_NUMBER) if self.take == "all" else pattern
            return final_value(taken, self.text)._replace(take=self.take)

        with suppress(UserError):
            return self.tried(_one_at_a_time({n: list(map(value, patterns[n])) for n in patterns}))
        return []

    def _other_matches(self, options: ReadOptions) -> list[TriedReading]:
        """What the same patterns give from other lines."""
        changes: list[Callable[[Value], Value]] = [lambda each: each._replace(skip_after=None)]
        if self.take == "last":
            changes += [lambda e: e._replace(take="all"), lambda e: e._replace(take="first")]
        values = options.values.items()
        return self.tried(ReadOptions(values={n: f(each) for n, each in values}) for f in changes)

    def _reading(self, options: ReadOptions) -> TriedReading:
        table = self.parse(options)
        skips_empty = bool(options.path or options.table) and has_gaps(table, self.wanted)
        table = table.having(self.wanted[:1]) if skips_empty else table
        starts_well = len(table) and all(is_number(table.text(e)[0]) for e in self.wanted)
        try:
            numbers = [table.numbers(name, may_be_empty=skips_empty) for name in self.wanted]
        except UserError as error:
            raise _DamagedColumn if starts_well else error from None
        gives = [self._gives(table, name, options) for name in self.wanted]
        return TriedReading(options, skips_empty, numbers, gives)

    def _gives(self, table: Table, name: str, options: ReadOptions) -> str:
        if options.values:
            return what_is_taken(options.values[name], self.text)
        said = _first_and_last(table.text(name))
        if self.text and not options.path:
            line = table.line(0)
            said += f" {'starting in' if len(table) > 1 else 'from'} line {line}"
            said += f" ({quoted(self.lines[line - 1])})"
        return said


def what_is_taken(value: Value, text: str) -> str:
    """The line is shown, since only the user can tell whether it is the one meant."""
    spans = list(spans_of(value, text, ""))
    start, end = spans[0 if value.take == "first" else -1]
    line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
    number = text.count("\n", 0, start) + 1
    place = f"line {number} ({quoted(line)})"
    if value.take == "all" and len(spans) > 1:
        said = f"{_first_and_last([text[slice(*each)] for each in spans])} ending in {place}"
    else:
        said = f"{text[start:end]:.40} from {place}"
        said += f", the {value.take} of {len(spans):,} matches" * (len(spans) > 1)
    return said + " outside the summaries" * bool(value.skip_after)


def quoted(line: str) -> str:
    return f"'{' '.join(line.split()):.100}'"


def has_gaps(table: Table, wanted: Sequence[str]) -> bool:
    columns = (table.text(name) for name in wanted if table.find(name))
    return any({cell in NOT_GIVEN for cell in cells} == {True, False} for cells in columns)


def _first_and_last(cells: list[str]) -> str:
    if len(cells) == 1:
        return f"{cells[0]:.40}"
    return f"{counted(len(cells), 'value')} from {cells[0]:.40} to {cells[-1]:.40}"


def _place(number: int, count: int) -> str:
    return "last" if number == count else str(number)


def _on_same_lines(labels: list[NamedValue]) -> list[str]:
    return [labels[0].pattern, *(pattern for each in labels for pattern in each.further)]


def _one_at_a_time(choices: dict[str, list[Value]]) -> Iterator[ReadOptions]:
    """The first choice for every name, and then each other choice for one of them."""
    if all(choices.values()):
        yield ReadOptions(values=(first := {name: each[0] for name, each in choices.items()}))
        for others in islice(zip_longest(*choices.values()), 1, None):
            pairs = zip(choices, others, strict=True)
            yield from (ReadOptions(values=first | {name: each}) for name, each in pairs if each)


def _distinct(readings: Iterable[TriedReading]) -> list[TriedReading]:
    found: list[TriedReading] = []
    for reading in readings:
        if all(reading.numbers != each.numbers for each in found):
            found.append(reading)
    return found
