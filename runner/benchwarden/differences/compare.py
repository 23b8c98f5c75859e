"""Compares two files in the way that their format allows. What has none must be identical."""

import bz2
import gzip
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from filecmp import cmp
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from benchwarden.arrays.array import Array, ArrayFile
from benchwarden.arrays.read import MissingLibrary, array_format, open_arrays
from benchwarden.differences.columns import table_columns
from benchwarden.differences.plots import Plot
from benchwarden.differences.rule import NothingToCompare, Rule
from benchwarden.differences.tally import NUMBER, Tally
from benchwarden.differences.text import (
    Line,
    compare_lines,
    is_text,
    note_unlabelled,
    profile_in,
    read_lines,
    without_ignored,
)
from benchwarden.differences.trees import tree_variables
from benchwarden.differences.variables import Variables, compare_variables
from benchwarden.errors import UserError
from benchwarden.result.base import Model
from benchwarden.result.files import Difference
from benchwarden.tables.limits import MAX_TABLE_BYTES

_PARSED_UNASKED = 10_000_000
"""Larger text is compared line by line, in little memory, unless the rule names variables."""
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_FREE_BYTES, _MAX_PACKING = 256_000_000, 100
_WITH_GROUPS = ("HDF5", "NetCDF")
"""Elsewhere, a slash is part of a name, as in the column `t/J`."""
_BARE_ROW = re.compile(r"[-+.,;\d\seEdD]+")
_NO_RESULT = re.compile(
    r"@(_[A-Z]\w*|_nc3_strict|scale_factor|add_offset|units"  # these show in the values
    r"|(?i:history|date_\w+|creat(ed|ion)\w*|timestamp|tracking_id|uuid|host(name)?))$"
)
"""The attributes that count only if `variables` names them."""


class Compared(Model):
    outcome: Literal["same", "changed", "unmatched", "undecided"]
    difference: Difference = Difference()
    plot: Plot | None = None

    @classmethod
    def because(cls, outcome: Any, problem: str) -> "Compared":
        return cls(outcome=outcome, difference=Difference(problems=[problem.removesuffix(".")]))


def compare_files(base: Path, head: Path, name: str, rule: Rule) -> Compared:
    """`name` is what the program called the file."""
    try:
        with tempfile.TemporaryDirectory(prefix="benchwarden-") as scratch:
            old, new = _unpacked(base, Path(scratch, "old")), _unpacked(head, Path(scratch, "new"))
            tally, plot = _compare(old, new, name, rule)
    except NothingToCompare as why:
        return Compared.because("unmatched", str(why))
    except MissingLibrary as error:
        return Compared.because("undecided", error.problem)
    except UserError as error:
        side = f"on {error.file}, " if error.file else ""
        if cmp(base, head, shallow=False):
            unread = Compared.because("unmatched", f"it cannot be read: {error.problem}")
            return unread if rule.needs_variables else Compared(outcome="same")
        return Compared.because("changed", f"its bytes differ, and {side}{error.problem}")
    if difference := tally.difference():
        return Compared(outcome="changed", difference=difference, plot=plot)
    return Compared(outcome="same")


def _compare(base: Path, head: Path, name: str, rule: Rule) -> tuple[Tally, Plot | None]:
    formats = array_format(base), array_format(head)
    if all(formats):
        tally = Tally(rule.tolerance)
        with open_arrays(base, "the earlier side") as old, open_arrays(head, "the head") as new:
            sides = _variables(old, formats[0], rule), _variables(new, formats[1], rule)
            return tally, compare_variables(*sides, rule, tally, set(formats) == {"Parquet"})
    tally = Tally(rule.tolerance, is_from_text=True)
    texts = [not any(formats) and is_text(each) for each in (base, head)]
    if all(texts):
        return tally, _compare_text(base, head, name, rule, tally)
    if rule.needs_variables and not any([*formats, *texts]):
        raise NothingToCompare("it is compared by checksum, so it has no variables.")
    if not cmp(base, head, shallow=False):
        tally.problem(_other_bytes(base, head, formats))
    return tally, None


def _variables(file: ArrayFile, kind: str | None, rule: Rule) -> Variables:
    attributes = file.attributes.items()
    wanted = {n: each for n, each in attributes if n in rule.variables or not _NO_RESULT.search(n)}
    found = file.arrays | wanted
    return {n: _in_groups(each) for n, each in found.items()} if kind in _WITH_GROUPS else found


def _in_groups(array: Array) -> Array:
    path = PurePosixPath(array.owners[0] if array.owners else array.name)
    return replace(array, owners=(*map(str, reversed(path.parents[:-1])), *array.owners))


def _compare_text(base: Path, head: Path, name: str, rule: Rule, tally: Tally) -> Plot | None:
    is_declared = rule.needs_variables
    limit = MAX_TABLE_BYTES if is_declared or rule.ignore else _PARSED_UNASKED
    if max(base.stat().st_size, head.stat().st_size) <= limit:
        sides = [list(read_lines(each, rule.skip_lines)) for each in (base, head)]
        texts = list(map(_joined, sides))
        is_yaml = not {".yml", ".yaml"}.isdisjoint(Path(name.lower()).suffixes)
        by_line = bool(rule.ignore) and not is_declared  # else plain lines are quicker
        old, new = (None if rule.key else tree_variables(text, is_yaml, by_line) for text in texts)
        if old is not None and new is not None and any(sides):
            return compare_variables(old, new, rule, tally)
        before, after = (
            table_columns(*each, is_declared) for each in zip(texts, sides, strict=True)
        )
        if before and after:
            # With `variables`, other text does not count, but a row that was not read must.
            wanted = _BARE_ROW.fullmatch if rule.variables else str.strip
            others = ([e for e in side.other_lines if wanted(e[1])] for side in (before, after))
            compare_lines(
                without_ignored(next(others), rule), without_ignored(next(others), rule), tally
            )
            return compare_variables(before.variables, after.variables, rule, tally, has_rows=True)
        if is_declared and (before or after or old or new):
            tally.problem("only one side can be read as a table or a tree")
            return None
    if is_declared:
        raise NothingToCompare("it is not read as a table or a tree, so it has no variables.")
    return _compare_by_line(base, head, rule, tally)


def _compare_by_line(base: Path, head: Path, rule: Rule, tally: Tally) -> Plot | None:
    def lines(path: Path) -> Iterable[Line]:
        return without_ignored(read_lines(path, rule.skip_lines), rule)

    def has_numbers(found: Iterable[Line]) -> bool:
        return any(NUMBER.search(line) for _, line in found)

    if not compare_lines(lines(base), lines(head), tally) and rule.skip_lines:
        raise NothingToCompare("`skip_lines` leaves none of its lines.")
    if rule.ignore and tally.difference():
        note_unlabelled(lines(base), lines(head), rule, tally)
    elif (
        rule.ignore
        and not has_numbers(lines(head))
        and has_numbers(read_lines(head, rule.skip_lines))
    ):
        raise NothingToCompare("`ignore` leaves out all its numbers.")
    worst = tally.worst and tally.worst[1]
    return profile_in(lines(base), lines(head), worst) if worst else None


def _joined(lines: list[Line]) -> str:
    """The text with a blank line for each one that was skipped, so that the numbering stays."""
    numbered = dict(lines)
    return "".join(f"{numbered.get(at + 1, '')}\n" for at in range(max(numbered, default=0)))


def _other_bytes(base: Path, head: Path, formats: tuple[str | None, str | None]) -> str:
    if any(formats):
        return f"it is now {formats[1]}" if formats[1] else f"it is no longer {formats[0]}"
    old, new = base.stat().st_size, head.stat().st_size
    sizes = f"it has {new:,} bytes, not {old:,}" if old != new else "its bytes differ"
    return f"{sizes}, in a format that is compared by checksum"


def _unpacked(path: Path, copy: Path) -> Path:
    """gzip stores the time, so only the content can be compared."""
    with path.open("rb") as file:
        start = file.read(8)
    if not (opener := next((o for mark, o in _COMPRESSED.items() if start.startswith(mark)), None)):
        return path
    limit = _FREE_BYTES + _MAX_PACKING * path.stat().st_size
    with opener(path) as packed, copy.open("wb") as plain:
        while piece := _next_piece(packed):
            if plain.write(piece) and plain.tell() > limit:
                raise UserError(f"it unpacks to over {limit // 10**6:,} MB.")
    return copy


def _next_piece(packed: IO[bytes]) -> bytes:
    try:
        return packed.read(1 << 20)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"it cannot be unpacked ({error}).") from None
