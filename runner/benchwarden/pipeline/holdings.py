"""The rows that a test holds, by cell: those of its samples and those that scripts added."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.scripts import Stage
from benchwarden.errors import UserError
from benchwarden.execution.worker import SampleKey
from benchwarden.pipeline.intake import serves
from benchwarden.pipeline.ledger import Cell, Ledger
from benchwarden.pipeline.requests import AddRows
from benchwarden.pipeline.rows import Part
from benchwarden.tables.table import Table, table_of


class Sample(NamedTuple):
    key: SampleKey
    seed: int | None
    table: Table | None


def finished_samples(ledger: Ledger) -> Iterator[Sample]:
    """Those that succeeded, in the order in which they were planned."""
    for key, planned in ledger.planned.items():
        if (outcome := ledger.outcomes.get(key)) and not outcome.problem:
            yield Sample(key, planned.seed, outcome.table)


def added_samples(ledger: Ledger, commit: str = "") -> Iterator[Sample]:
    """Without a `sample` column, the rows of one request are one sample."""
    calls: Counter[tuple[Cell, int]] = Counter()
    for origin, request in ledger.requests(AddRows):
        cell = Cell(str(request.variant), str(request.target))
        if ledger.draw_of(cell, origin.draw) != origin.draw:
            continue
        calls[cell, origin.draw] += 1
        by_sample: dict[int, list[dict[str, Any]]] = {}
        for row in request.rows:
            by_sample.setdefault(row.get("sample", calls[cell, origin.draw]), []).append(row)
        for number, rows in by_sample.items():
            own = [{n: v for n, v in row.items() if n not in ("sample", "seed")} for row in rows]
            table = table_of(own, f"the rows that {origin.stage} added")
            yield Sample(SampleKey(commit, *cell, origin.draw, number), rows[0].get("seed"), table)


def of_draw(samples: Iterable[Sample], ledger: Ledger, draw: int) -> Iterator[Sample]:
    """In the second draw, cells that were not drawn again keep their first."""
    for sample in samples:
        if sample.key.draw == ledger.draw_of(Cell(sample.key.variant, sample.key.target), draw):
            yield sample


class Holdings:
    def __init__(self, test: Definition, ledger: Ledger, draw: int):
        self._test = test
        self._sampled = _by_cell(of_draw(finished_samples(ledger), ledger, draw))
        self._added = _by_cell(of_draw(added_samples(ledger), ledger, draw))
        planned = (Cell(key.variant, key.target) for key in ledger.planned)
        self._cells = dict.fromkeys([*planned, *self._added])
        self.any_added = bool(self._added)
        self.targets = self._targets()
        """Of each variant: the declared ones and any that scripts brought in."""

    def has_rows(self, cell: Cell) -> bool:
        return cell in self._sampled or cell in self._added

    def should_have_rows(self, cell: Cell) -> bool:
        return cell in self._cells and not self.failed_as_expected(cell)

    def failed_as_expected(self, cell: Cell) -> bool:
        return cell.target in self._test.expected_failures and not self.has_rows(cell)

    def parts(self, metric: Metric, cell: Cell) -> list[Part]:
        """Added rows join the samples' own, or stand in for them where a script analyses."""
        sampled, added = self._sampled.get(cell, []), self._added.get(cell, [])
        if serving := [p for p in self._parts(added) if serves(p, metric, self._test)]:
            samples_serve = any(serves(p, metric, self._test) for p in self._parts(sampled))
            if self._test.replaces(Stage.ANALYZE) or not samples_serve:
                return serving
        for sample in sampled:
            if sample.table is None:
                raise UserError(f"sample {sample.key.number} printed no readable table.")
        return self._parts(sampled or added) + serving

    def _parts(self, samples: list[Sample]) -> list[Part]:
        return [
            Part(table, key, seed, self._test.parameters(key.variant, key.target))
            for key, seed, table in samples
            if table is not None
        ]

    def _targets(self) -> dict[str, list[str]]:
        test = self._test
        declared = test.variants if test.keys.variants or not self._cells else ()
        found = {variant: dict.fromkeys(test.targets) for variant in declared}
        for variant, target in self._cells:
            if variant not in found:
                found[variant] = dict.fromkeys(test.targets)
            found[variant][target] = None
        return {
            variant: [each for each in targets if not self.failed_as_expected(Cell(variant, each))]
            for variant, targets in found.items()
        }


def _by_cell(samples: Iterable[Sample]) -> dict[Cell, list[Sample]]:
    by_cell: dict[Cell, list[Sample]] = {}
    for sample in samples:
        by_cell.setdefault(Cell(sample.key.variant, sample.key.target), []).append(sample)
    return by_cell
