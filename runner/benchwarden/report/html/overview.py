"""The page's overview: all targets by all metrics on one screen, the worst target first."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from benchwarden.report.changes import change_row, target_name
from benchwarden.report.margins import nearest_first
from benchwarden.report.styles import WITHIN_NOISE, StatusStyle, is_flag, urgency
from benchwarden.report.text import difference
from benchwarden.report.values import Assessment, Values
from benchwarden.result.model import DEFAULT_VARIANT
from benchwarden.result.phrases import missed, movement, subject
from benchwarden.words import figure

MAX_COLUMNS = 16
MIN_CELLS = 6
"""Fewer values are read at a glance without an overview."""
MAX_BLOCK_ROWS, _USUAL_BLOCK_ROWS = 20, 8
_PAGE_WIDTH, _NAME_WIDTH, _CELL_WIDTH = 1150, 130, 70
"""In pixels, for a laptop's screen."""
_NAME_LETTERS = 22


@dataclass(frozen=True)
class OverviewCell:
    style: StatusStyle
    text: str
    title: str
    """The whole statement, which shows when the pointer rests on the cell."""
    nearness: int | None = None
    """From 0 for the metric's widest margin to 100 for none."""
    is_narrowest: bool = False

    @property
    def is_marked(self) -> bool:
        return is_flag(self.style) or self.style is WITHIN_NOISE


@dataclass(frozen=True)
class OverviewGrid:
    is_compared: bool
    """Whether the cells hold changes. If not, they hold margins."""
    metrics: dict[str, list[str]]
    """The labels of each metric's variants."""
    blocks: list[list[tuple[str, list[OverviewCell | None]]]]
    """Tables that stand side by side. A row is a target's name and its cells."""
    left_out: int
    """The number of values that have no cell."""
    left_out_flagged: int

    @property
    def columns(self) -> int:
        return sum(map(len, self.metrics.values()))

    @property
    def name_length(self) -> int:
        return min(_NAME_LETTERS, max(len(name) for block in self.blocks for name, _ in block))

    @property
    def legend(self) -> list[tuple[StatusStyle, bool]]:
        """The styles of the cells, the worst first, and whether each is marked."""
        cells = (each for block in self.blocks for _, row in block for each in row if each)
        used = {each.style: each.is_marked for each in cells}
        marked = [style for style in used if used[style]]
        # Cells without a mark look alike, so they share an entry.
        plain = [style for style in used if not used[style]]
        label = ", ".join(dict.fromkeys(style.label for style in plain))
        shared = [(replace(style, label=label), False) for style in plain[:1]]
        return [*((style, True) for style in sorted(marked, key=urgency)), *shared]


def overview_grid(values: Values) -> OverviewGrid | None:
    is_compared = any(each.change for each in values.worst_first)
    found = [e for e in values.worst_first if e.change or e.margin or e.is_flagged]
    targets = list(dict.fromkeys((each.target, each.averaged) for each in found))
    if (
        len(found) < MIN_CELLS
        or len(targets) < 2
        or not (is_compared or any(e.margin for e in found))
    ):
        return None
    worst_columns = list(dict.fromkeys((each.metric, each.variant) for each in found))[:MAX_COLUMNS]
    columns = _in_declared_order(worst_columns, values)
    across = max(1, _PAGE_WIDTH // (_NAME_WIDTH + _CELL_WIDTH * len(columns)))
    shown = sorted(targets[: across * MAX_BLOCK_ROWS], key=lambda target: target[1])
    names = {target for target, _ in shown}
    by_place = {(e.metric, e.variant, e.target, e.averaged): e for e in found if e.target in names}
    widest: dict[str, float] = defaultdict(float)
    for each in found:
        widest[each.metric] = max(widest[each.metric], each.margin.share if each.margin else 0)
    margins = [each.margin for each in found if each.margin]
    narrowest = (
        min(margins, key=nearest_first) if margins and all(e.is_met for e in margins) else None
    )

    def cell(each: Assessment | None) -> OverviewCell | None:
        if not each:
            return None
        if is_compared:
            return _change_cell(each)
        return _margin_cell(each, widest[each.metric], each.margin is narrowest)

    rows = [
        (target_name(*target), [cell(by_place.get((*column, *target))) for column in columns])
        for target in shown
    ]
    height = math.ceil(len(rows) / min(across, max(1, len(rows) // _USUAL_BLOCK_ROWS)))
    is_named = any(variant != DEFAULT_VARIANT for _, variant in columns)
    metrics: dict[str, list[str]] = defaultdict(list)
    for metric, variant in columns:
        metrics[metric].append(variant if is_named else "")
    blocks = [rows[start : start + height] for start in range(0, len(rows), height)]
    visible = [by_place[key] for t in shown for c in columns if (key := (*c, *t)) in by_place]
    flagged = sum(each.is_flagged for each in found) - sum(each.is_flagged for each in visible)
    return OverviewGrid(is_compared, dict(metrics), blocks, len(found) - len(visible), flagged)


def _in_declared_order(columns: list[tuple[str, str]], values: Values) -> list[tuple[str, str]]:
    metrics = dict.fromkeys([*(info.name for info in values.metrics), *(m for m, _ in columns)])
    variants = dict.fromkeys([*values.variants, *(variant for _, variant in columns)])
    return [(m, v) for m in metrics for v in variants if (m, v) in columns]


def _change_cell(each: Assessment) -> OverviewCell:
    if not (change := each.change) or change.base is None or change.head is None:
        return OverviewCell(each.style, "", _title(each))
    moved = float(f"{difference(change.base, change.head):.2g}")
    row = change_row(change)
    title = f"{movement(change)}: {row.with_interval}, {each.style.label}"
    return OverviewCell(each.style, f"{'+' if moved > 0 else ''}{figure(moved)}", title)


def _margin_cell(each: Assessment, widest: float, is_narrowest: bool) -> OverviewCell:
    if not (margin := each.margin):
        return OverviewCell(each.style, "", _title(each))
    if not margin.is_met:
        return OverviewCell(each.style, f"by {margin.in_percent}", _title(each))
    style = WITHIN_NOISE if margin.is_within_noise and not each.is_flagged else each.style
    nearness = round(100 * (1 - margin.share / widest) ** 2) if widest else 100
    return OverviewCell(style, margin.in_percent, margin.text, nearness, is_narrowest)


def _title(each: Assessment) -> str:
    if each.value and each.value.passed is False:
        return missed([each.value])
    about = each.change or each.value
    return f"{subject(about)}: {each.style.label}" if about else ""
