"""Whether two outputs for the same inputs agree, column by column."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import permutations
from typing import NamedTuple

import numpy as np

from benchwarden.models.checks import CheckResult, Fault, quoted, warning
from benchwarden.models.hub import AgreementLimits
from benchwarden.models.package.columns import ModelColumn, is_null, number
from benchwarden.models.package.sheets import Sheet
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.agreement import ranks, rmse, spearman
from benchwarden.science.resampling import t_test
from benchwarden.words import counted, figure, sentence

_ROUNDING = 1e-5
"""Up to this share of a value, a difference is rounding, as from 32-bit floats."""
_ZERO = 1e-12
_EXACT_UP_TO = 8


class ValuesDiffer(Fault):
    """Two outputs differ only in their values, which `--permissive` can allow."""


class _RankCorrelation(NamedTuple):
    spearman: float
    x: Numbers
    y: Numbers

    def __str__(self) -> str:
        p = spearman_p(self.x, self.y)
        return f"Spearman {figure(self.spearman)} with p {'< 0.001' if p < 0.001 else f'= {p:.2g}'}"


@dataclass
class _ColumnPair:
    """One column of both outputs, and what comparing them has found."""

    name: str
    first: list[str]
    second: list[str]
    differs: bool = False
    problem: str | None = None
    rmse: float | None = None
    ranks: _RankCorrelation | None = None
    similarity: float | None = None

    def differ_in(self, row: int) -> None:
        self.differs = True
        cells = f"{quoted(self.first[row])} against {quoted(self.second[row])}"
        self.problem = f"row {row + 1} is {cells}"


def agreement(
    first: Sheet,
    second: Sheet,
    columns: Sequence[ModelColumn],
    limits: AgreementLimits,
    between: str,
    fix: str,
) -> CheckResult:
    """Raise ValuesDiffer beyond the limits. `between` names the outputs, as in 'Two runs'."""
    places = {name: place for place, name in enumerate(first.names)}
    pairs = []
    for column in columns:
        at = places[column.name]
        pair = _ColumnPair(column.name, first.column(at), second.column(at))
        compare = _compare_numbers if column.is_numeric else _compare_texts
        compare(pair, limits)
        pairs.append(pair)
    differing = [pair for pair in pairs if pair.differs]
    if differing and sorted(first.rows) == sorted(second.rows):
        fix = "Write the rows in the order of the inputs."
        raise Fault(f"{between} have the same rows in another order.", fix)
    if wrong := [pair for pair in pairs if pair.problem]:
        text = f"{between} differ in {quoted(wrong[0].name)} ({wrong[0].problem})"
        if wrong[1:]:
            text += f", and in {counted(len(wrong) - 1, 'more column')}"
        raise ValuesDiffer(f"{text}.", fix)
    if differing and _is_constant(first) != _is_constant(second):
        # Values that lie close together keep within the RMSE, and a constant has no ranks.
        raise ValuesDiffer(f"{between} differ: only one has the same row for every input.", fix)
    if differing:
        text = f"{between} differ in {quoted(differing[0].name)}, though within the limits."
        return warning(f"{text} {_figures(pairs)}", fix)
    return CheckResult(_figures(pairs))


def _is_constant(sheet: Sheet) -> bool:
    return all(row == sheet.rows[0] for row in sheet.rows)


def _compare_numbers(pair: _ColumnPair, limits: AgreementLimits) -> None:
    x, y = (np.array([number(cell) for cell in cells]) for cells in (pair.first, pair.second))
    finite = np.isfinite(x) & np.isfinite(y)
    if (odd := ~finite & (x != y) & ~(np.isnan(x) & np.isnan(y))).any():
        pair.differ_in(int(odd.argmax()))
    if pair.differs or not finite.any():
        return
    x, y = x[finite], y[finite]
    with np.errstate(over="ignore", invalid="ignore"):
        # A value near zero carries the rounding of the larger ones that it came from.
        scale = np.maximum(np.abs(x), min(np.abs(x).max(), 1))
        # Noise around zero changes its sign, which a quantity that is merely small does not.
        is_one_sided = (np.sign(x) * np.sign(y) > 0).all() and len(x) > 2
        floor = 0 if is_one_sided else _ZERO
        pair.differs = bool((np.abs(x - y) > _ROUNDING * scale + floor).any())
        pair.rmse = rmse(x, y)
    with suppress(Undefined):
        pair.ranks = _RankCorrelation(spearman(x, y), x, y)
    if pair.differs and not pair.rmse <= limits.rmse:
        pair.problem = f"RMSE {figure(pair.rmse, limits.rmse)}, over {limits.rmse:g}"
    elif pair.differs and pair.ranks and pair.ranks.spearman < limits.spearman:
        pair.problem = f"{pair.ranks}, under {limits.spearman:g}"
    elif pair.differs and (share := _relative_rmse(x, y)) > limits.relative_rmse:
        percent, limit = 100 * share, 100 * limits.relative_rmse
        pair.problem = f"RMSE {figure(percent, limit)}% of its values, over {limit:g}%"


def _relative_rmse(x: Numbers, y: Numbers) -> float:
    largest = max(np.abs(x).max(), np.abs(y).max())
    x, y = x / largest, y / largest  # so that no square overflows or vanishes
    return rmse(x, y) / max(rmse(x, 0 * x), rmse(y, 0 * y))


def _compare_texts(pair: _ColumnPair, limits: AgreementLimits) -> None:
    similarities = [_similarity(a, b) for a, b in zip(pair.first, pair.second, strict=True)]
    pair.similarity = min(similarities)
    pair.differs = pair.similarity < 100
    if pair.similarity < limits.similarity:
        pair.differ_in(similarities.index(pair.similarity))
        similarity = figure(pair.similarity, limits.similarity)
        pair.problem = f"{pair.problem}; similarity {similarity}, under {limits.similarity:g}"


def _similarity(a: str, b: str) -> float:
    """Score from 0 to 100. A server may spell a null, a boolean or a number in its own way."""
    if a == b or (is_null(a) and is_null(b)):
        return 100
    with suppress(ValueError):
        noise = _ROUNDING if "." in a and "." in b else 0
        if math.isclose(number(a), number(b), rel_tol=noise) and not (a + b).isdigit():
            return 100
    return 100 * SequenceMatcher(None, a, b, autojunk=len(a) > 5000).ratio()


def _figures(pairs: list[_ColumnPair]) -> str:
    """Describe the column that agrees least."""
    parts = []
    if errors := [pair.rmse for pair in pairs if pair.rmse is not None]:
        parts.append(f"RMSE {figure(max(errors))}")
    if ranks := [pair.ranks for pair in pairs if pair.ranks]:
        parts.append(str(min(ranks, key=lambda each: each.spearman)))
    if similarities := [pair.similarity for pair in pairs if pair.similarity is not None]:
        parts.append(f"string similarity {figure(min(similarities), 100)}")
    summary = "; ".join(parts) or "both are empty"
    return sentence(f"{summary}, at worst" if pairs[1:] else summary)


def spearman_p(x: Numbers, y: Numbers) -> float:
    """The two-sided p-value. It is exact for few rows, where Student's t would be far too small."""
    if len(x) > _EXACT_UP_TO:
        t = math.tan(math.asin(abs(spearman(x, y)))) * math.sqrt(len(x) - 2)
        return 2 * t_test.tail(t, len(x) - 2)
    x, y = (ranks(each) - (len(x) + 1) / 2 for each in (x, y))
    products = np.abs(np.array(list(permutations(y))) @ x)
    return float(np.mean(products >= abs(x @ y)))
