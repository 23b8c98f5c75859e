"""Picks samples of a side by their seeds."""

from typing import NamedTuple

import numpy as np

from benchwarden.definitions.metrics import Metric
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.resampling.units import Units


class SeededSample(NamedTuple):
    cell: Cell
    seed: int


def by_cell(samples: list[SeededSample]) -> dict[Cell, list[int]]:
    seeds: dict[Cell, list[int]] = {}
    for cell, seed in samples:
        seeds.setdefault(cell, []).append(seed)
    return seeds


class SeedIndex:
    """A side whose samples can be looked up by seed. It reads each metric's rows only once."""

    def __init__(self, side: Side):
        self.side = side
        self._units: dict[tuple[str, str | None, Cell], Units | None] = {}
        self.numbers = {
            SeededSample(cell, seed): number
            for cell, seeds in side.seeds.items()
            for at, (number, seed) in enumerate(seeds.items())
            if not (cell in side.failed and side.failed[cell][at])
        }

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        if (key := (metric.name, metric.group, cell)) not in self._units:
            self._units[key] = self.side.units(metric, cell)
        return self._units[key]

    def has(self, sample: SeededSample) -> bool:
        """Whether the sample ran and did not fail."""
        return sample in self.numbers


class ChosenSamples(Side):
    """Some samples of a side, in the given order."""

    def __init__(self, whole: SeedIndex, samples: list[SeededSample]):
        self._whole, side = whole, whole.side
        self.targets, self.metrics = side.targets, side.metrics
        self.printed_units = side.printed_units
        self.seeds = {
            cell: {whole.numbers[SeededSample(cell, seed)]: seed for seed in seeds}
            for cell, seeds in by_cell(samples).items()
        }

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        if cell not in self.seeds or not (units := self._whole.units(metric, cell)):
            return None
        places = {number: at for at, number in enumerate(units.sample_numbers().tolist())}
        found = [places[number] for number in self.seeds[cell] if number in places]
        return units.chosen(np.array(found)) if found else None
