"""Drafts the entries of `files` from what a deterministic program wrote in its tryout."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchwarden.arrays.array import Array
from benchwarden.arrays.read import MissingLibrary, array_format, open_arrays
from benchwarden.cli.scaffold.outputs import OUTPUT, Calls
from benchwarden.cli.scaffold.skipped_lines import CLOCK, is_cost, skip_patterns
from benchwarden.definitions.validation.advice import MAX_INPUT_BYTES
from benchwarden.differences.columns import table_columns
from benchwarden.differences.compare import compare_files
from benchwarden.differences.rule import Rule
from benchwarden.differences.tally import NUMBER
from benchwarden.differences.text import Line, is_text, read_lines, without_skipped
from benchwarden.differences.trees import tree_variables
from benchwarden.differences.variables import NUMERIC, Variables
from benchwarden.errors import UserError
from benchwarden.execution.worker.code_files import is_cache
from benchwarden.execution.worker.withheld import withheld_in
from benchwarden.file_patterns import matches
from benchwarden.pipeline.runs.folder import folder_name
from benchwarden.result.model import DEFAULT_TARGET
from benchwarden.science.bounds import Amount
from benchwarden.tables.names import describes_the_call
from benchwarden.tables.numbers import parse_number

# Another compiler or processor rounds differently. For 1,000 hartrees, this allows 1e-6.
RELATIVE = 1e-9
ABSOLUTE = 1e-12
_BY_PRECISION = {6: (1e-5, 1e-6), 3: (1e-2, 1e-3)}
"""The relative and the largest absolute tolerance for float32 and float16, by their digits."""
PRINTED = "output.txt"
"""The name under which a test compares the command's own output."""

_UNSTEADY = "as different in two calls"
_NO_NUMBERS = "as holding no numbers that can be read"
_FEWEST_OF_A_SERIES = 3
_LARGEST_TEXT = 10_000_000


class _LeftOut(Exception):
    """The message completes "It leaves out the file, ..."."""


@dataclass
class WrittenFiles:
    rules: dict[str, Rule] = field(default_factory=dict)
    """The entries of `files`, by pattern. The command's own output is under `OUTPUT`."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each of the other files is not compared."""
    references: dict[str, bytes] = field(default_factory=dict)
    """Their content, by path. It is empty unless the tryout gave them all, and they are small."""

    @property
    def entries(self) -> dict[str, Rule]:
        return {PRINTED if name == OUTPUT else name: rule for name, rule in self.rules.items()}

    def drop(self, name: str) -> None:
        """Stop comparing a file that the test reads in another way."""
        self.rules = {each: rule for each, rule in self.rules.items() if not matches(each, name)}

    def keep_references(self, calls: Calls | None) -> None:
        files, withheld = {}, set()
        for target, (folder, _) in calls.by_target.items() if calls else ():
            withheld |= withheld_in(folder)
            top = "" if target == DEFAULT_TARGET else f"{folder_name(target)}/"
            for file in filter(Path.is_file, folder.rglob("*")):
                name = file.relative_to(folder).as_posix()
                if any(matches(pattern, name) for pattern in self.rules):
                    files[top + (PRINTED if name == OUTPUT else name)] = file
        is_small = sum(file.stat().st_size for file in files.values()) <= MAX_INPUT_BYTES
        if is_small and withheld.isdisjoint(files.values()):
            self.references = {path: file.read_bytes() for path, file in files.items()}


def written_files(calls: Calls, root: Path) -> WrittenFiles:
    """Each target was called twice. What differs between the two must be a fact of the call."""
    pairs: dict[str, dict[str, list[tuple[Path, Path]]]] = {}
    for target, (first, second) in calls.by_target.items():
        for pattern, name in _patterns(first, target if len(calls.by_target) > 1 else None):
            pairs.setdefault(pattern, {}).setdefault(target, []).append(
                (first / name, second / name)
            )
    found = WrittenFiles()
    for pattern, by_target in sorted(pairs.items()):
        try:
            if len(by_target) < len(calls.by_target):
                raise _LeftOut("as not written for every target")
            rules = [_rule(*pair, root) for of_target in by_target.values() for pair in of_target]
            found.rules[pattern] = _merged(rules)
        except _LeftOut as why:
            found.left_out[pattern] = str(why)
        except MissingLibrary:
            found.left_out[pattern] = "as needing benchwarden's extra 'arrays'"
        except UserError:
            found.left_out[pattern] = _NO_NUMBERS
    if (reason := found.left_out.pop(OUTPUT, _NO_NUMBERS)) != _NO_NUMBERS:
        found.left_out["its own output"] = reason
    return found


def _patterns(folder: Path, target: str | None) -> Iterator[tuple[str, str]]:
    """Each file's name, with * for the target's name and for the numbers of a series."""
    found = (each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file())
    names = [n for n in found if not (is_cache(n) or re.search(r"(^|/)\.|\.link$", n))]
    own = rf"(?<![^\W_]){re.escape(target)}(?![^\W_])" if target else "(?!)"
    general = {name: re.sub(own, "*", name) if name != OUTPUT else name for name in names}
    series = {name: re.sub(r"\d+(?=.*\.|$)(?<!\.h5)", "*", each) for name, each in general.items()}
    counts = Counter(series.values())
    for name in names:
        yield series[name] if counts[series[name]] >= _FEWEST_OF_A_SERIES else general[name], name


def _rule(first: Path, second: Path, root: Path) -> Rule:
    if not second.is_file():
        raise _LeftOut(_UNSTEADY)
    if array_format(first):
        with open_arrays(first) as file:
            rule = _for_variables(file.arrays | file.attributes)
    elif is_text(first) and first.stat().st_size <= _LARGEST_TEXT:
        rule = _for_text(list(read_lines(first)), list(read_lines(second)), first.name, root)
    elif is_text(first):
        rule = Rule(_tolerance([]))
    else:
        raise _LeftOut(_NO_NUMBERS)
    found = compare_files(first, second, first.name, rule)
    moved = found.difference.variables
    if moved and all("@" in each or describes_the_call(_as_words(each)) for each in moved):
        rule = replace(rule, ignore=(*rule.ignore, *moved))
        found = compare_files(first, second, first.name, rule)
    if found.outcome != "same":
        raise _LeftOut(_UNSTEADY if found.outcome == "changed" else _NO_NUMBERS)
    return rule


def _for_variables(variables: Variables) -> Rule:
    ignored = [n for n, each in variables.items() if is_cost(_as_words(n)) or _is_stamp(each)]
    numbers = [v for n, v in variables.items() if n not in ignored and v.dtype.kind in NUMERIC]
    if not any(each.size for each in numbers):
        raise _LeftOut(_NO_NUMBERS)
    sizes = []
    for array in numbers:
        pieces = (
            np.abs(np.ma.compressed(array.read(box)).astype(complex)) for box in array.boxes()
        )
        sizes.append(max((p[np.isfinite(p)].max(initial=0) for p in pieces), default=0))
    digits = min(map(_digits, numbers), key=lambda each: each or math.inf)
    return Rule(_tolerance(sizes, digits), ignore=tuple(ignored))


def _digits(array: Array) -> int | None:
    """The precision of a computed float. Axes and attributes are often stored with less."""
    is_given = "@" in array.name or array.dimensions == (array.name.rpartition("/")[2],)
    return np.finfo(array.dtype).precision if array.dtype.kind in "fc" and not is_given else None


def _is_stamp(variable: Array) -> bool:
    """Whether it is one text with the day of the call, which two calls in a row agree on."""
    if variable.shape or variable.dtype.kind in NUMERIC:
        return False
    text, today = str(variable.whole()), date.today()
    days = (today + timedelta(shift) for shift in (-1, 0, 1))  # it may be in another time zone
    forms = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
    has_day = any(day.strftime(form) in text for day in days for form in forms)
    return has_day or (str(today.year) in text and bool(re.search(CLOCK, text)))


def _for_text(lines: list[Line], again: list[Line], name: str, root: Path) -> Rule:
    text = "".join(f"{line}\n" for _, line in lines)
    renumbered = list(enumerate((line for _, line in lines), 1))
    if tree := tree_variables(text, name.lower().endswith((".yml", ".yaml"))):
        return _for_variables(tree)
    table = table_columns(text, renumbered, is_declared=False)
    others = {lines[number - 1][0] for number, _ in table.other_lines} if table else set()
    rows = dict(lines).keys() - others if table else set()
    skipped = skip_patterns(lines, again, rows, root, _tolerance([]))
    if table:
        return replace(_for_variables(table.variables), skip_lines=skipped)
    numbers = [line for _, line in lines if NUMBER.search(line)]
    patterns = list(map(re.compile, skipped))
    kept = [rest for _, line in lines if (rest := without_skipped(line, patterns))]
    sizes = [abs(parse_number(each) or 0) for line in kept for each in NUMBER.findall(line)]
    if not sizes:
        raise _LeftOut(_NO_NUMBERS)
    if len(lines) - len(kept) > max(10, len(numbers) // 2):
        raise _LeftOut("as having a time on most lines")
    return Rule(_tolerance(sizes), skip_lines=skipped)


def _as_words(variable: str) -> str:
    return re.split(r"[/.@]", variable)[-1].replace("_", " ")


def _tolerance(sizes: Sequence[float], digits: int | None = None) -> Amount:
    """It allows for noise around zero, but must not hide the smallest quantity in SI units."""
    smallest = min(filter(None, sizes), default=0)
    relative, absolute = _BY_PRECISION.get(digits or 0, (RELATIVE, ABSOLUTE))
    return Amount(100 * relative, True, min(absolute, float(f"{relative * smallest:.0e}")))


def _merged(rules: Sequence[Rule]) -> Rule:
    return Rule(
        Amount(max(e.tolerance.number for e in rules), True, min(e.tolerance.plus for e in rules)),
        ignore=tuple(dict.fromkeys(name for each in rules for name in each.ignore)),
        skip_lines=tuple(dict.fromkeys(line for each in rules for line in each.skip_lines)),
    )
