"""Whether two outputs for the same inputs agree, column by column."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from benchwarden.models.checks import CheckResult, Fault, quoted, warning
from benchwarden.models.hub import AgreementLimits
from benchwarden.models.package.columns import OutputColumn, is_null, number
from benchwarden.models.package.sheets import Sheet
from benchwarden.models.significance import spearman_p
from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.agreement import rmse, spearman
from benchwarden.words import counted, figure, sentence

_ROUNDING = 1e-5
"""Up to this share of a value, a difference is rounding, as from 32-bit floats."""
_ZERO = 1e-12


class ValuesDiffer(Fault):
    """In values only, which `--permissive` can let pass."""


class _RankCorrelation(NamedTuple):
    spearman: float
    x: Numbers
    y: Numbers

    def __str__(self) -> str:
        p = spearman_p(self.x, self.y)
        return f"Spearman {figure(self.spearman)} with p {'< 0.001' if p < 0.001 else f'= {p:.2g}'}"


@dataclass
class _ColumnComparison:
    """One column of both outputs."""

    name: str
    differs: bool = False
    problem: str | None = None
    rmse: float | None = None
    ranks: _RankCorrelation | None = None
    similarity: float | None = None


def agreement(
    first: Sheet,
    second: Sheet,
    columns: Sequence[OutputColumn],
    limits: AgreementLimits,
    between: str,
    fix: str,
) -> CheckResult:
    """Raises Differs beyond the limits. `between` names the two, as in 'Two runs'."""
    at = {name: place for place, name in enumerate(first.names)}
    pairs = []
    for column in columns:
        compare = _numbers if column.is_numeric else _texts
        cells = first.column(at[column.name]), second.column(at[column.name])
        pairs.append(compare(_ColumnComparison(column.name), *cells, limits))
    differing = [pair for pair in pairs if pair.differs]
    if differing and sorted(first.rows) == sorted(second.rows):
        raise Fault(
            f"{between} have the same rows in another order.",
            "Write the rows in the order of the inputs.",
        )
    if wrong := [pair for pair in pairs if pair.problem]:
        others = f", and in {counted(len(wrong) - 1, 'more column')}" * bool(wrong[1:])
        text = f"{between} differ in {quoted(wrong[0].name)} ({wrong[0].problem}){others}."
        raise ValuesDiffer(text, fix)
    if differing and _is_constant(first) != _is_constant(second):
        # Values that lie close together keep within the RMSE, and a constant has no ranks.
        raise ValuesDiffer(f"{between} differ: only one has the same row for every input.", fix)
    if differing:
        text = f"{between} differ in {quoted(differing[0].name)}, though within the limits."
        return warning(f"{text} {_figures(pairs)}", fix)
    return CheckResult(_figures(pairs))


def _is_constant(sheet: Sheet) -> bool:
    return all(row == sheet.rows[0] for row in sheet.rows)


def _numbers(
    pair: _ColumnComparison, first: list[str], second: list[str], limits: AgreementLimits
) -> _ColumnComparison:
    x, y = (np.array([number(cell) for cell in cells]) for cells in (first, second))
    finite = np.isfinite(x) & np.isfinite(y)
    if (odd := ~finite & (x != y) & ~(np.isnan(x) & np.isnan(y))).any():
        return _unequal(pair, first, second, int(odd.argmax()))
    if not finite.any():
        return pair
    x, y = x[finite], y[finite]
    with np.errstate(over="ignore", invalid="ignore"):
        # A value near zero carries the rounding of the larger ones that it came from.
        scale = np.maximum(np.abs(x), min(np.abs(x).max(), 1))
        # Noise around zero changes its sign, which a quantity that is merely small does not.
        is_one_sided = (np.sign(x) * np.sign(y) > 0).all() and len(x) > 2
        pair.differs = bool((np.abs(x - y) > _ROUNDING * scale + _ZERO * (not is_one_sided)).any())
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
    return pair


def _relative_rmse(x: Numbers, y: Numbers) -> float:
    largest = max(np.abs(x).max(), np.abs(y).max())
    x, y = x / largest, y / largest  # so that no square overflows or vanishes
    return rmse(x, y) / max(rmse(x, 0 * x), rmse(y, 0 * y))


def _texts(
    pair: _ColumnComparison, first: list[str], second: list[str], limits: AgreementLimits
) -> _ColumnComparison:
    similarities = [_similarity(a, b) for a, b in zip(first, second, strict=True)]
    pair.similarity = min(similarities)
    pair.differs = pair.similarity < 100
    if pair.similarity < limits.similarity:
        _unequal(pair, first, second, similarities.index(pair.similarity))
        similarity = figure(pair.similarity, limits.similarity)
        pair.problem = f"{pair.problem}; similarity {similarity}, under {limits.similarity:g}"
    return pair


def _unequal(
    pair: _ColumnComparison, first: list[str], second: list[str], row: int
) -> _ColumnComparison:
    pair.differs = True
    pair.problem = f"row {row + 1} is {quoted(first[row])} against {quoted(second[row])}"
    return pair


def _similarity(a: str, b: str) -> float:
    """From 0 to 100. A server may write a null, a truth or a number in its own way."""
    if a == b or (is_null(a) and is_null(b)):
        return 100
    with suppress(ValueError):
        noise = _ROUNDING if "." in a and "." in b else 0
        if math.isclose(number(a), number(b), rel_tol=noise) and not (a + b).isdigit():
            return 100
    return 100 * SequenceMatcher(None, a, b, autojunk=len(a) > 5000).ratio()


def _figures(pairs: list[_ColumnComparison]) -> str:
    """Of the column that agrees least."""
    text = []
    if errors := [pair.rmse for pair in pairs if pair.rmse is not None]:
        text.append(f"RMSE {figure(max(errors))}")
    if ranks := [pair.ranks for pair in pairs if pair.ranks]:
        text.append(str(min(ranks, key=lambda each: each.spearman)))
    if similarities := [pair.similarity for pair in pairs if pair.similarity is not None]:
        text.append(f"string similarity {figure(min(similarities), 100)}")
    return sentence(f"{'; '.join(text) or 'both are empty'}{', at worst' * bool(pairs[1:])}")
