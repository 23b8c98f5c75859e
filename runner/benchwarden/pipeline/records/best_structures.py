"""Which samples' structures are worth keeping: each that beats all earlier samples of its cell.

That leaves the best of any first n samples, so a comparison can show both sides at the same n,
whatever the size of a stored base. Of n samples, about ln(n) + 0.6 are kept.
"""

import math
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.structures import StructureKeys
from benchwarden.errors import UserError
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.file_patterns import matches
from benchwarden.pipeline.records.rows import ONE_ROW, Part, Rows
from benchwarden.pipeline.records.sample_output import SampleOutcome
from benchwarden.words import listing


class ScoredStructure(NamedTuple):
    key: SampleKey
    seed: int
    held: str | None
    """The name of the folder in which the worker left the file."""
    score: float | None = None
    row: int = 0
    rows: int = 1
    name: str = ""
    checksum: str = ""
    problem: str | None = None
    """Why the sample has no score or no file."""

    @property
    def place(self) -> tuple[int, int]:
        return self.key.draw, self.key.number


class RunningBest:
    """What it keeps does not depend on the order in which the samples end."""

    def __init__(self, test: Definition):
        self._test = test
        self._by_cell: dict[tuple[str, str], list[ScoredStructure]] = {}
        self.kept: dict[str, ScoredStructure] = {}
        self.beaten: set[str] = set()
        """Both go by the name of the worker's folder."""

    def add(self, key: SampleKey, record: Record, outcome: SampleOutcome, counts: bool) -> None:
        """`counts` is false for a sample that failed, or that had an outcome already."""
        keys, held = self._test.keys.structures, record["structures"].get("held")
        if not (keys and counts):
            self.beaten |= {held} if held else set()
            return
        cell = self._by_cell.setdefault((key.variant, key.target), [])
        leaders: list[ScoredStructure] = []
        new = self._scored(keys, key, record, outcome)
        for each in sorted([*cell, new], key=lambda each: each.place):
            if not leaders or self._rank(each) < self._rank(leaders[-1]):
                leaders.append(each)
                self.kept |= {each.held: each} if each.held else {}
            elif each.held:
                self.kept.pop(each.held, None)
                self.beaten.add(each.held)
        cell[:] = leaders

    def best(self, cell: tuple[str, str], last: tuple[int, int]) -> ScoredStructure | None:
        """The best up to the sample of that draw and number."""
        return next((e for e in reversed(self._by_cell.get(cell, [])) if e.place <= last), None)

    def _rank(self, structure: ScoredStructure) -> float:
        keys = self._test.keys.structures
        if structure.score is None or not keys:
            return math.inf
        return -structure.score if keys.better == "higher" else structure.score

    def _scored(
        self, keys: StructureKeys, key: SampleKey, record: Record, outcome: SampleOutcome
    ) -> ScoredStructure:
        written, table = record["structures"], outcome.table or ONE_ROW
        part = Part(table, key, record["seed"], self._test.parameters(key.variant, key.target))
        found = ScoredStructure(key, record["seed"], written.get("held"), rows=len(table))
        if keys.score:
            try:
                scores = Rows([part], self._test.derived).numbers(keys.score)
            except UserError as error:
                return found._replace(problem=f"`score` cannot be read: {error.problem}")
            row = int(scores.argmax() if keys.better == "higher" else scores.argmin())
            found = found._replace(score=float(scores[row]), row=row)
        if problem := written.get("problem"):
            return found._replace(problem=problem)
        # The worker kept the file of every row, if a column names it.
        pattern = keys.file_pattern(lambda n: part.text(n)[found.row] if part.has(n) else None)
        match [name for name in written["files"] if matches(pattern, name)]:
            case [name]:
                return found._replace(name=name, checksum=written["files"][name])
            case []:
                return found._replace(problem=f"the best-scoring sample wrote no file {pattern}")
            case names:
                problem = f"{listing(names, limit=3)} all match {pattern}"
                fix = "Name the file by a column of its row, as in {description}.pdb"
                return found._replace(problem=f"{problem}. {fix}")
