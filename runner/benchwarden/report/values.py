"""A result's values, indexed by metric and target, and formatted as table cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from benchwarden.report.behaviour import marked_changes
from benchwarden.report.changes import change_style, worth_showing
from benchwarden.report.margins import Margin, margin_of, nearest_first
from benchwarden.report.styles import StatusStyle, is_flag, style_for, urgency
from benchwarden.report.text import rough
from benchwarden.report.verdicts import ranked_values
from benchwarden.result.comparison import Change
from benchwarden.result.model import DEFAULT_VARIANT, MetricInfo, MetricValue, Result
from benchwarden.result.phrases import beside_reference, noisy_figure, remarks_on
from benchwarden.result.state import Outcome
from benchwarden.science.bounds import SIGN_OF_A_GAIN
from benchwarden.words import figure


class Assessment(NamedTuple):
    """One number of a result, against both its cutoff and its base."""

    metric: str
    variant: str
    target: str
    averaged: bool
    style: StatusStyle
    """That of its change or of its outcome, whichever is worse."""
    change: Change | None
    value: MetricValue | None
    margin: Margin | None

    @property
    def is_flagged(self) -> bool:
        return is_flag(self.style)


class Values:
    def __init__(self, result: Result):
        self.result = result
        self._columns: dict[tuple[str, str], dict[str, MetricValue]] = defaultdict(dict)
        self._worst: dict[str, dict[str, Outcome]] = defaultdict(dict)
        for value in result.metrics:
            outcome, worst = value.outcome, self._worst[value.metric]
            worst[value.target] = min(outcome, worst.get(value.target, outcome))
            self._columns[value.metric, value.variant][value.target] = value

        flagged = (each for each in ranked_values(result) if each.outcome.needs_a_look)
        self._flagged = list(dict.fromkeys((each.metric, each.target) for each in flagged))

        compared = marked_changes(result.comparison) if result.comparison else []
        self.changes = result.bisection.ends if result.bisection else compared
        self._changes = {(c.metric, c.variant, c.target): c for c in self.changes if not c.averaged}

        declared = {info.name: info for info in result.definition.metrics}
        self.metrics = [
            declared.get(name) or MetricInfo(name=name)
            for name in dict.fromkeys([*declared, *self._worst])
            if name in self._worst
        ]
        """The metrics that have values, the headline metric first."""
        seen = dict.fromkeys(variant for _, variant in self._columns)
        ordered = dict.fromkeys([*result.definition.variants, *seen])
        self.variants = [variant for variant in ordered if variant in seen]

    def label(self, variant: str) -> str:
        """The variant's name, or nothing in a test without variants."""
        return "" if self.variants == [DEFAULT_VARIANT] else variant

    def column(self, metric: str, variant: str) -> dict[str, MetricValue]:
        """The values by target."""
        return self._columns.get((metric, variant), {})

    def at(self, metrics: Sequence[MetricInfo], variant: str, target: str) -> Iterator[MetricValue]:
        return filter(None, (self.column(info.name, variant).get(target) for info in metrics))

    def best(self, info: MetricInfo, target: str) -> set[str]:
        """The variants with the best value as it is printed, if another has a worse one."""
        if not SIGN_OF_A_GAIN[info.better] or len(self.variants) < 2:
            return set()
        found = {each: self.column(info.name, each).get(target) for each in self.variants}
        numbers = {name: v.value for name, v in found.items() if v and v.value is not None}
        top = (max if info.better == "higher" else min)(
            numbers, key=numbers.__getitem__, default=""
        )
        printed = {name: cell(v).value.partition(" ± ")[0] for name, v in found.items() if v}
        best = {
            name
            for name in numbers
            if printed[name] == printed[top] or numbers[name] == numbers[top]
        }
        return best if len(best) < len(numbers) else set()

    def change(self, value: MetricValue) -> Change | None:
        return self._changes.get((value.metric, value.variant, value.target))

    @property
    def rest_on_other_samples(self) -> bool:
        """Whether some value differs from the head's number in its change."""
        pairs = ((each, self.change(each)) for each in self.result.metrics if not each.draws)
        return any(change and change.has_other_head(each.value) for each, change in pairs)

    @cached_property
    def worst_first(self) -> list[Assessment]:
        """Every number: those of the findings in their order, then those nearest their cutoffs."""
        changes = {
            (c.metric, c.variant, c.target, c.averaged): c for c in worth_showing(self.changes)
        }
        values = {(v.metric, v.variant, v.target, False): v for v in self.result.metrics}
        places = [each.place for each in self.result.findings if each.place]
        ranks = {
            (p.metric, p.variant, p.target, p.averaged): at
            for at, p in reversed([*enumerate(places)])
        }
        found = []
        for key in values | changes:
            change, value = changes.get(key), values.get(key)
            styles = [change_style(change)] if change else []
            styles += [style_for(value)] if value else []
            margin = margin_of(value) if value else None
            found.append(Assessment(*key, min(styles, key=urgency), change, value, margin))

        def order(each: Assessment) -> tuple[int, bool, int, float]:
            size = max((e.size or 0 for e in (each.change, each.value) if e), default=0)
            return urgency(each.style), each.averaged, ranks.get(each[:4], len(places)), -size

        flagged = sorted((each for each in found if each.is_flagged), key=order)
        return [*flagged, *_narrowest_first(each for each in found if not each.is_flagged)]

    def count_targets(self, metrics: Sequence[MetricInfo]) -> int:
        return len({target for info in metrics for target in self._worst[info.name]})

    def targets(self, metrics: Sequence[MetricInfo]) -> list[tuple[str, Outcome]]:
        """The metrics' targets, each with its worst outcome. The worst come first."""
        worst: dict[str, Outcome] = {}
        for info in metrics:
            for target, outcome in self._worst[info.name].items():
                worst[target] = min(outcome, worst.get(target, outcome))
        names = {info.name for info in metrics}
        first = (target for metric, target in self._flagged if metric in names)
        rest = (each.target for each in self.worst_first if each.value and each.metric in names)
        return [(target, worst[target]) for target in dict.fromkeys([*first, *rest])]


def _narrowest_first(calm: Iterable[Assessment]) -> list[Assessment]:
    """Metrics take turns, or one with large numbers would have all the narrowest margins."""
    ordered = sorted(calm, key=lambda each: (each.averaged, nearest_first(each.margin)))
    turns: dict[str, Iterator[int]] = defaultdict(count)
    return sorted(ordered, key=lambda e: next(turns[e.metric]) if e.margin else len(ordered))


def tally_values(values: Iterable[MetricValue]) -> list[tuple[StatusStyle, int]]:
    """How many values have each mark, the worst first."""
    ordered = sorted(values, key=lambda each: (each.outcome, not each.failures))
    return list(Counter(map(style_for, ordered)).items())


@dataclass(frozen=True)
class TableCell:
    metric: str
    outcome: Outcome
    style: StatusStyle
    value: str
    cutoff: str
    """The cutoff as text, such as '≥ 0.5'. It is empty if there is none."""
    notes: list[str]
    is_best: bool = False
    """Whether this is its target's best variant. None is if all are equal."""
    margin: str = ""
    """The distance from the cutoff that it met."""
    problem: str | None = None
    """The first of the notes, if that says why there is no value or no verdict."""


def cell(value: MetricValue) -> TableCell:
    # A miss must never round to its cutoff, so each number gets the digits that tell them apart.
    numbers = [value.value, *value.draws, value.at_least, value.at_most, value.cutoff]

    def number(each: float | None) -> str:
        return "no value" if each is None else figure(each, *numbers)

    notes = [value.problem] if value.problem else []
    notes += [f"draw {draw}: {number(each)}" for draw, each in enumerate(value.draws, start=1)]
    notes += [*filter(None, [beside_reference(value)]), *remarks_on(value)]

    if value.at_least is not None and value.at_most is not None:
        cutoff = f"{number(value.at_least)} to {number(value.at_most)}"
    elif value.at_least is not None:
        cutoff = f"≥ {number(value.at_least)}"
    elif value.at_most is not None:
        cutoff = f"≤ {number(value.at_most)}"
    else:
        cutoff = "" if value.cutoff is None else number(value.cutoff)
    shown = "no value" if value.value is None else noisy_figure(value, *numbers)
    margin = value.outcome is Outcome.MET and margin_of(value)
    distance = rough(margin.amount) if margin else ""
    return TableCell(
        value.metric,
        value.outcome,
        style_for(value),
        shown,
        cutoff,
        notes,
        margin=distance,
        problem=value.problem,
    )
