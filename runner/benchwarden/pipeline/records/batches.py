"""Disjoint batches of the first draw's samples, on which the scripts run again.

A script records one value per commit. Its scatter over the batches estimates its noise.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.pipeline.records.cell_rows import Sample, finished_samples
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.records.requests import RecordValue
from benchwarden.result.store import read_stored, write_whole
from benchwarden.science.resampling.batches import (
    FEWEST_BATCHES,
    MOST_BATCHES,
    batch_counts,
    is_degenerate,
)
from benchwarden.words import counted, without_addresses

Number = tuple[str, Cell]
"""A recorded number's metric and cell."""

_MOST_NUMBERS = 50_000
"""The limit on recorded numbers, since each is held in memory for every batch."""
_IF_NO_NOISE = "or `deterministic: true` if there is no noise"
_FILE = "batches.json"
_Values = Annotated[list[FiniteFloat], Field(min_length=FEWEST_BATCHES, max_length=MOST_BATCHES)]


class Batches(NamedTuple):
    """The values of one recorded number on the batches of one commit."""

    values: Mapping[int, list[float]]
    """Keyed by batch size. It has only the sizes at which every batch gave a number."""
    problem: str | None = None
    """Why a size is missing, and how to fix that."""


class RunOnBatch(NamedTuple):
    scripts: list[Script]
    size: int
    position: int
    samples: list[Sample]


class Batching:
    def __init__(self, journal: JournalState):
        self._journal, test = journal, journal.test
        records = () if test.keys.deterministic else journal.requests(RecordValue, draw=1)
        self._recorded = {
            (record.metric, Cell.of(record)): (origin.stage, record.value)
            for origin, record in records
        }
        self._planned = journal.first_draw() if self._recorded else Counter()
        self._samples: dict[Cell, list[Sample]] = {cell: [] for cell in self._planned}
        if self._recorded:
            for sample in finished_samples(journal):
                if sample.key.draw == 1:
                    self._samples[Cell.of(sample.key)].append(sample)
        self._unsplit = {c: len(s) for c, s in self._samples.items() if 0 < len(s) < FEWEST_BATCHES}
        """The cells with too few samples to split. Every batch gets all their samples."""
        self._split = [c for c, samples in self._samples.items() if len(samples) >= FEWEST_BATCHES]
        fewest = min((self._planned[cell] for cell in self._split), default=0)
        self._counts = batch_counts(fewest)
        self._sizes = {size: n for size in self._counts if (n := self._full_batches(size))}
        """How many batches there are of each size, the smallest first."""
        self._stages = {journal.planned[s.key].origin for of in self._samples.values() for s in of}
        self._scripts = [script for script in test.scripts if self.stages_before(script)]

    def stages_before(self, script: Script) -> set[Origin]:
        """The stages whose samples the script sees."""
        later = {each.name for each in self._journal.test.scripts if each.order >= script.order}
        stages = self._stages if script.number >= Stage.SUBMIT else ()
        return {origin for origin in stages if origin.stage not in later}

    def next_run(self) -> RunOnBatch | None:
        """The next batch to run. A larger size is tried only where the smaller ones failed."""
        for scripts, numbers in self._passes():
            for size, count in self._sizes.items():
                done = len(self._journal.script_batches.get(self._key(scripts[-1].name, size), ()))
                found = {number: self._values(number, size) for number in numbers}
                if done < count and any(len(values) == done for values in found.values()):
                    return RunOnBatch(scripts, size, done, list(self._batch(size, done)))
                numbers = [
                    number
                    for number, values in found.items()
                    if len(values) < count or is_degenerate(self._recorded[number][1], values)
                ]
        return None

    def of_each(self) -> dict[Number, Batches]:
        return {number: self._batches_of(number) for number in self._recorded}

    def _batches_of(self, number: Number) -> Batches:
        if problem := self._problem(number):
            return Batches({}, problem)
        values, script = {}, self._recorded[number][0]
        for size, count in self._sizes.items():
            runs = self._journal.script_batches.get(self._key(script, size), [])
            if len(found := self._values(number, size)) == count:
                values[size] = found
            elif len(runs) > len(found):
                failure = runs[len(found)].problem or f"{script} records no such number"
                problem = (
                    f"on a batch of {counted(size, 'sample')}, {failure}. Make the scripts work on "
                    "any part of the samples, read from `rows` and `kept`, or raise `samples`"
                )
        return Batches(values, problem)

    def _problem(self, number: Number) -> str | None:
        (_, cell), script = number, self._recorded[number][0]
        if all(each.name != script for each in self._scripts):
            return f"{script} has no samples behind it. Give it some by `command`, {_IF_NO_NOISE}"
        if len(self._recorded) > _MOST_NUMBERS:
            return f"the scripts record over {_MOST_NUMBERS:,} numbers. Split the test"
        # A name that has no samples of its own may be made from those of any target.
        few = [self._unsplit.get(cell, 0)] if cell in self._samples else self._unsplit.values()
        if count := min(few, default=0):
            too_few = f"{counted(count, 'sample')} cannot be split into batches"
            return f"{too_few}. `samples: 6` would do, {_IF_NO_NOISE}"
        return None if self._sizes else "too many samples failed to form batches"

    def _passes(self) -> Iterator[tuple[list[Script], list[Number]]]:
        """Closing scripts get a separate pass, since they may delete files that others read."""
        for closing in (False, True):
            own = {s.name for s in self._scripts if (s.number >= Stage.FINALIZE) == closing}
            numbers = {
                number: script
                for number, (script, value) in self._recorded.items()
                if script in own and math.isfinite(value) and not self._problem(number)
            }
            if numbers and all(Origin(name, 1) in self._journal.scripts for name in own):
                recorders = set(numbers.values())
                last = max(at for at, s in enumerate(self._scripts) if s.name in recorders)
                yield self._scripts[: last + 1], list(numbers)

    def _key(self, script: str, size: int) -> tuple[bool, int]:
        return any(s.name == script and s.number >= Stage.FINALIZE for s in self._scripts), size

    def _values(self, number: Number, size: int) -> list[float]:
        """The number's values, up to the first batch that gave none."""
        script, values = self._recorded[number][0], []
        for run in self._journal.script_batches.get(self._key(script, size), ()):
            if (value := run.values.get((script, *number))) is None:
                break
            values.append(value)
        return values

    def _per_batch(self, cell: Cell, size: int) -> int:
        """The cell's samples per batch. It uses the plan, so failures do not change the size."""
        return self._planned[cell] // self._counts[size]

    def _full_batches(self, size: int) -> int:
        filled = (len(self._samples[cell]) // self._per_batch(cell, size) for cell in self._split)
        count = min(self._counts[size], *filled)
        return count if count >= FEWEST_BATCHES else 0

    def _batch(self, size: int, index: int) -> Iterator[Sample]:
        """Samples are assigned round-robin, so that each batch gets some from each command."""
        count = self._sizes[size]
        for cell, samples in self._samples.items():
            is_split = len(samples) >= FEWEST_BATCHES
            yield from samples[index::count][: self._per_batch(cell, size)] if is_split else samples


class _StoredBatches(BaseModel):
    format: Literal[1] = 1
    numbers: list[tuple[str, Cell, dict[PositiveInt, _Values], str | None]]


def write_batches(folder: Path, journal: JournalState) -> None:
    """Store the batches in a protocol capture, so that `compare` can use them later."""
    numbers = [
        (*number, dict(values), problem and without_addresses(problem))
        for number, (values, problem) in Batching(journal).of_each().items()
    ]
    if numbers:
        write_whole(folder / _FILE, _StoredBatches(numbers=numbers).model_dump_json())


def read_batches(folder: Path) -> dict[Number, Batches]:
    if not (folder / _FILE).is_file():
        return {}
    stored = read_stored(_StoredBatches, folder / _FILE, "a table of batches")
    return {(metric, cell): Batches(values, why) for metric, cell, values, why in stored.numbers}
