"""Which targets get a plot, since a page has room for only a few."""

from collections.abc import Sequence
from typing import NamedTuple

from benchwarden.report.html.plots.views import View
from benchwarden.report.styles import StatusStyle
from benchwarden.report.values import Assessment, Values
from benchwarden.result.model import MetricInfo

MAX_PLOTS = 24
MAX_VARIANTS = 6
_FIRST_TARGETS = 4
"""So many flagged targets get a plot before a metric in which nothing is flagged does."""


class PanelChoice(NamedTuple):
    view: View
    target: str
    flag: StatusStyle | None
    """The finding for which the target needs a look, if any."""
    metrics: list[MetricInfo]
    """The view's metrics, a flagged one first."""
    variants: list[str]
    rank: int
    """The place of its worst value among all of the test's."""


def candidates(view: View, values: Values, only_flagged: bool = False) -> list[PanelChoice]:
    """The view's worst targets, in order. With `only_flagged`, a flagged variant stands alone."""
    names = {info.name for info in view.metrics}
    by_target: dict[str, list[tuple[int, Assessment]]] = {}
    for rank, each in enumerate(values.worst_first):
        has_room = len(by_target) < MAX_PLOTS or each.target in by_target
        if has_room and each.value and each.metric in names:
            by_target.setdefault(each.target, []).append((rank, each))
    found = []
    for target, ranked in by_target.items():
        rank, worst = ranked[0]
        kept = (e for _, e in ranked if e.is_flagged or not (only_flagged and worst.is_flagged))
        chosen = list(dict.fromkeys(each.variant for each in kept))[:MAX_VARIANTS]
        variants = [variant for variant in values.variants if variant in chosen]
        flag = worst.style if worst.is_flagged else None
        metrics = sorted(view.metrics, key=lambda info: not (flag and info.name == worst.metric))
        found.append(PanelChoice(view, target, flag, metrics, variants, rank))
    return found


def in_order_of_need(by_view: Sequence[Sequence[PanelChoice]]) -> list[PanelChoice]:
    """Each view's worst target and the worst targets of all come first. Then views take turns."""
    turns = [(turn, each) for choices in by_view for turn, each in enumerate(choices)]
    worst_of_target: dict[str, int] = {}
    for _, each in sorted(turns, key=lambda pair: pair[1].rank):
        if each.flag and len(worst_of_target) < _FIRST_TARGETS:
            worst_of_target.setdefault(each.target, each.rank)

    def need(pair: tuple[int, PanelChoice]) -> tuple[bool, bool, int, int]:
        turn, each = pair
        is_first = turn == 0 or worst_of_target.get(each.target) == each.rank
        return not is_first, not each.flag, turn, each.rank

    return [each for _, each in sorted(turns, key=need)]
