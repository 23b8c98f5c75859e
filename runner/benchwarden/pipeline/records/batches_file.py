"""The recorded numbers' values on batches, in a protocol capture, for `compare` to judge by."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from benchwarden.pipeline.records.batches import Batches, Batching, Number
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.result.store import read_stored
from benchwarden.science.resampling.batches import FEWEST_BATCHES, MOST_BATCHES
from benchwarden.words import without_addresses

_FILE = "batches.json"

_Values = Annotated[list[FiniteFloat], Field(min_length=FEWEST_BATCHES, max_length=MOST_BATCHES)]


class _Stored(BaseModel):
    format: Literal[1] = 1
    numbers: list[tuple[str, Cell, dict[PositiveInt, _Values], str | None]]


def write_batches(folder: Path, journal: JournalState) -> None:
    numbers = [
        (*number, dict(values), problem and without_addresses(problem))
        for number, (values, problem) in Batching(journal).of_each().items()
    ]
    if numbers:
        (folder / _FILE).write_text(_Stored(numbers=numbers).model_dump_json(), encoding="utf-8")


def read_batches(folder: Path) -> dict[Number, Batches]:
    if not (folder / _FILE).is_file():
        return {}
    stored = read_stored(_Stored, folder / _FILE, "a table of batches")
    return {(metric, cell): Batches(values, why) for metric, cell, values, why in stored.numbers}
