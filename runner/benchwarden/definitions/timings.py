"""Which metrics read a sample's time or memory, and the least change in them that counts."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchwarden.definitions.metrics import Derived, Metric, underlying
from benchwarden.errors import UserError
from benchwarden.science.measures.catalogue import WITH_UNIT
from benchwarden.tables.names import USAGE_COLUMNS, is_timing
from benchwarden.tables.text import read_text

# Two copies of one program differ by up to this, through their paths, the page cache, the layout
# of their code in memory and the ticks of a clock. No number of samples averages that out.
_LEAST_SHARE = 0.03
_LEAST_AMOUNTS = dict(zip(USAGE_COLUMNS, (0.01, 0.01, 2.0), strict=True))


class Timing(NamedTuple):
    """How a metric depends on time or memory, whether benchwarden or the program measured it."""

    usage: frozenset[str]
    """The usage columns that it reads."""
    is_per_sample: bool = False
    """It reads nothing from the rows, so a sample counts once, and need not print any."""
    least_amount: float = 0.0

    def floor(self, value: float) -> float:
        """The change from `value` that does not count, for a metric without a tolerance."""
        return max(_LEAST_SHARE * abs(value), self.least_amount)


def timing_of(
    metric: Metric, derived: Derived, parameters: Collection[str], folder: Path
) -> Timing | None:
    if not (measure := metric.measure):
        return Timing(frozenset()) if is_timing(metric.name) else None
    if metric.over == "targets":
        return None
    read = metric.inputs(derived)
    if metric.custom_keys is not None:
        words = _words_of(folder, measure.name) | {*re.findall(r"\w+", repr(metric.custom_keys))}
        named = words & {*USAGE_COLUMNS, *derived}
        read |= {name for each in named for name in underlying(each, derived)}
    read -= {*parameters}
    usage = frozenset(read.intersection(USAGE_COLUMNS))
    # Beside other columns, a bare `time` is more often the time of a simulation.
    measured = read - (metric.inputs(derived) - metric.measured_inputs(derived))
    if not usage and not any(
        is_timing(n) and (len(measured) == 1 or n.lower() != "time") for n in measured
    ):
        return None
    has_unit = measure.name in WITH_UNIT and len(measure.numeric_columns) == 1
    least = _LEAST_AMOUNTS.get(measure.numeric_columns[0], 0.0) if has_unit else 0.0
    return Timing(usage, read == usage and not measure.is_own, least)


def _words_of(folder: Path, measure: str) -> set[str]:
    """The words in a custom measure, and in whatever it uses of its file.

    Code does not declare its columns, so it is taken to read those that it names.
    """
    file, _, function = measure.rpartition(":")
    try:
        text = read_text(folder / file)
    except UserError:
        return set()  # loading the measure reports it
    definitions: dict[str, str] = {}
    with suppress(SyntaxError, ValueError, RecursionError):  # it may be for a newer Python
        for node in ast.parse(text).body:
            stored = (n for n in ast.walk(node) if isinstance(n, ast.Name))
            names = [n.id for n in stored if isinstance(n.ctx, ast.Store)]
            for name in [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else names:
                definitions[name] = f"{definitions.get(name, '')} {ast.unparse(node)}"
    words: set[str] = set()
    waiting = [definitions.pop(function, text)]
    while waiting:
        words.update(found := re.findall(r"\w+", waiting.pop()))
        waiting += [definitions.pop(each) for each in found if each in definitions]
    return words
