"""Which cutoff applies to which metric."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from benchwarden.definitions.cutoffs.table import CutoffRow, Cutoffs, Side, column_meaning
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.science.bounds import GUARDED, Bounds

WORSE_SIDE: dict[str, Side] = {"higher": "at_least", "lower": "at_most"}


def worse_sides(metric: Metric) -> set[Side]:
    return {WORSE_SIDE[way] for way in GUARDED[metric.better]}


def bare_side(metric: Metric) -> Side | None:
    """The side that a column bounds if it has only the metric's name."""
    return WORSE_SIDE.get(metric.cutoff_direction or metric.better)


class Limit(NamedTuple):
    bounds: Bounds
    line: int | None
    of_base: Bounds | None = None
    """The bounds in the base's version of the test."""


class Limits:
    """A cutoffs file read against a set of metrics, which scripts can add to as they run."""

    def __init__(
        self,
        cutoffs: Cutoffs | None,
        metrics: Mapping[str, Metric],
        judges: Callable[[Metric, str], bool],
        of_base: "Limits | None" = None,
        redefined: Collection[str] = (),
    ):
        """The limits `of_base` apply too, except to the metrics that are `redefined`."""
        self._of_base, self._redefined, self._metrics = of_base, redefined, metrics
        self._judges = judges
        self.unused: list[str] = []
        """Columns that bound no metric."""
        self.columns: dict[str, dict[Side, str]] = {}
        """For each metric with cutoffs, the column for each side."""
        self._cutoffs = cutoffs
        self._bounded: set[str] = set()
        self._bounded_here: set[str] = set()
        if cutoffs:
            for column in cutoffs.columns:
                self._assign(cutoffs, column, metrics)
            for key, row in cutoffs.of_all_platforms():
                for name, columns in self.columns.items():
                    if problem := _row_problem(row, metrics[name], columns):
                        raise UserError(problem, cutoffs.path, row.line)
                    if _sides(row, columns, 0):
                        self._bounded.add(name)
                        self._bounded_here |= {name} if cutoffs.row_for(*key) is row else set()

    def of(
        self, metric: Metric, variant: str, target: str, reference: float | None
    ) -> Limit | None:
        if not self._judges(metric, target):
            return None
        own, base = self._own(metric, variant, target, reference), self._of_base
        if base is None or metric.name in self._redefined:
            return own
        old = base.of(base._metrics.get(metric.name, metric), variant, target, reference)
        if old is None:
            return own
        bounds = old.bounds.and_also(own.bounds) if own else old.bounds
        return Limit(bounds, own.line if own and own.bounds == bounds else None, old.bounds)

    def _own(
        self, metric: Metric, variant: str, target: str, reference: float | None
    ) -> Limit | None:
        if variant == metric.reference_variant:
            return None
        columns = self.columns.get(metric.name)
        row = self._cutoffs.row_for(target, variant) if self._cutoffs and columns else None
        if row and columns and (sides := _sides(row, columns, reference or 0)):
            return Limit(Bounds(**sides), row.line)
        # Without a cutoff in the file, the tolerance around a reference is the cutoff.
        if metric.must_agree:
            tolerance = metric.tolerance_at(variant, target)
            if tolerance or metric.reference_has_error:
                return Limit(
                    Bounds(at_most=tolerance.of(reference or 0) if tolerance else 0.0), None
                )
        return None

    def sides(self, metric: Metric) -> set[Side]:
        """On which sides the cutoffs file has a column for the metric."""
        return set(self.columns.get(metric.name, ()))

    def is_set(self, metric: Metric) -> bool:
        """Whether any row gives the metric a cutoff on this platform."""
        return metric.name in self._bounded_here

    def lacks_row(self, metric: Metric, variant: str, target: str) -> bool:
        """Whether the metric has cutoffs elsewhere, and here neither one nor a `-`."""
        if not self._cutoffs or self._cutoffs.row_for(target, variant):
            return False
        is_due = metric.name in self._bounded and self._judges(metric, target)
        return is_due and not self._own(metric, variant, target, None)

    def _assign(self, cutoffs: Cutoffs, column: str, metrics: Mapping[str, Metric]) -> None:
        name, side = column_meaning(column, metrics)
        if name is None:
            self.unused.append(column)
            return
        if (side := side or bare_side(metrics[name])) is None:
            raise UserError(
                f"is a higher or a lower '{name}' better? Name the column min_{name} or "
                f"max_{name}, or give the metric `better: higher` or `better: lower`.",
                cutoffs.path,
                cutoffs.header_line,
            )
        if (other := self.columns.setdefault(name, {}).setdefault(side, column)) != column:
            problem = f"'{other}' and '{column}' both set the same cutoff. Remove one."
            raise UserError(problem, cutoffs.path, cutoffs.header_line)


def _sides(row: CutoffRow, columns: dict[Side, str], reference: float) -> dict[Side, float]:
    given = {side: row.amounts.get(column) for side, column in columns.items()}
    return {side: amount.of(reference) for side, amount in given.items() if amount}


def _row_problem(row: CutoffRow, metric: Metric, columns: dict[Side, str]) -> str | None:
    for column in columns.values():
        if column in row.texts:
            return (
                f"'{row.texts[column]}' under '{column}' is not a plain number. "
                "Write one such as 1234.5, or - for no cutoff."
            )
        if (amount := row.amounts.get(column)) and amount.percent and not metric.has_reference:
            return f"'{amount}' needs a 'reference' on '{metric.name}'. Or write 0.75 for 75%."
    sides = _sides(row, columns, 1)
    if metric.has_reference and min(sides.values(), default=0) < 0:
        return f"'{metric.name}' is a distance from its reference. Give how far it may be, from 0."
    if not metric.has_reference and len(sides) == 2 and sides["at_least"] > sides["at_most"]:
        return f"the least '{metric.name}' is above the greatest, so nothing can pass. Swap them."
    return None
