"""Chooses the ends' seeds on which identical rows tell whether a commit has their loss."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.chosen_samples import (
    ChosenSamples,
    SeededSample,
    SeedIndex,
    by_cell,
)
from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour
from benchwarden.pipeline.comparison.analysis.hypotheses import value_of
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.sides import PRINTED
from benchwarden.pipeline.records.journal_state import Cell

_FEWEST_SEEDS = 6
_MOST_RANKED = 2000
_MOST_OF_THE_LOSS = 0.75
_BY_CHANCE = 0.001
"""The probability with which a good commit may give the bad end's rows, or the reverse."""


@dataclass(frozen=True)
class ProvenLoss:
    """A loss between the two ends, which shared their seeds."""

    test: Definition
    hypothesis: Hypothesis
    good: SeedIndex
    bad: SeedIndex

    def decisive_samples(self) -> tuple[list[SeededSample], int]:
        """The samples that clear a commit, if any, and how many of them show that it has the loss.

        The first one differs between the ends.
        """
        cells = set(self.hypothesis.cells)
        shared = [each for each in self.bad.numbers if each.cell in cells and self.good.has(each)]
        differing = self._differing(self.good, self.bad, shared)
        losses = {each: self._loss_on([each]) for each in differing[:_MOST_RANKED]}
        ranked = _worst_first(shared, set(differing), losses)
        if not (differing and self._loss_on(ranked) > 0):
            return [], 0
        if any(map(math.isnan, losses.values())):
            return ranked, len(ranked)
        fewest = max(_FEWEST_SEEDS, len(cells), self._beyond_chance(ranked))
        # The bad end's worst seeds are mostly the culprit's, unless a later commit reshuffled them.
        worse = sum(each > 0 for each in losses.values())
        to_clear, to_blame = (
            max(fewest, _to_meet_the_culprit([*losses.values()], seeds))
            for seeds in (len(shared) * len(losses) / len(differing), max(worse, 1))
        )
        return ranked[:to_clear], to_blame

    def are_identical(self, old: SeedIndex, new: SeedIndex, samples: list[SeededSample]) -> bool:
        """The value counts too, since the metric may read timings or ignored columns."""
        values = [self._value(each, samples) for each in (old, new)]
        is_equal = np.array_equal(values[:1], values[1:], equal_nan=True)
        return is_equal and not self._differing(old, new, samples)

    def _differing(
        self, old: SeedIndex, new: SeedIndex, samples: list[SeededSample]
    ) -> list[SeededSample]:
        found = Behaviour(self.test, ChosenSamples(old, samples), ChosenSamples(new, samples), 0)
        return [SeededSample(Cell(e.variant, e.target), e.seed or 0) for e in found.differences]

    def _beyond_chance(self, samples: Sequence[SeededSample]) -> int:
        """How many of the samples it takes, since outcomes such as hit and miss often coincide."""
        ends = [self._outcomes(each) for each in (self.good, self.bad)]
        counts = [Counter((s.cell, outcome) for s, outcome in each.items()) for each in ends]
        totals, chances = Counter(each.cell for each in samples), np.ones(2)
        # The first sample chose the commits that are confirmed, so it proves nothing.
        for taken, sample in enumerate(samples[1:], 2):
            alike = [counts[1 - at][sample.cell, ends[at].get(sample, ())] for at in (0, 1)]
            chances *= (np.array(alike) + 1) / (totals[sample.cell] + 2)
            if chances.max() <= _BY_CHANCE:
                return taken
        return len(samples)

    def _outcomes(self, end: SeedIndex) -> dict[SeededSample, tuple[object, ...]]:
        """What each sample printed in the columns that the metric is known to read."""
        found: dict[SeededSample, tuple[object, ...]] = {}
        names = self.hypothesis.metric.inputs(self.test.derived)
        for cell in self.hypothesis.cells:
            if units := end.units(PRINTED, cell):
                columns = [units.split(units.text(n)) for n in names if n in units.names()]
                for number, *cells in zip(units.sample_numbers().tolist(), *columns, strict=True):
                    seed = end.side.seeds[cell].get(number, 0)
                    found[SeededSample(cell, seed)] = tuple(map(tuple, cells))
        return found

    def _loss_on(self, samples: list[SeededSample]) -> float:
        good, bad = (self._value(each, samples) for each in (self.good, self.bad))
        return self.hypothesis.sign * (good - bad)

    def _value(self, of: SeedIndex, samples: list[SeededSample]) -> float:
        targets = dict.fromkeys(cell.target for cell in by_cell(samples))
        about = replace(self.hypothesis, members=list(targets))
        return value_of(self.test, about, ChosenSamples(of, samples))


def _to_meet_the_culprit(losses: list[float], seeds: float) -> int:
    """How many seeds surely include one that the culprit changed, though others changed more.

    It changed at least as many as it takes of the largest losses to make up most of the loss.
    """
    largest = np.cumsum(sorted(losses, reverse=True))
    changed = int(np.argmax(largest >= _MOST_OF_THE_LOSS * largest[-1])) + 1
    return 1 + math.ceil(math.log(_BY_CHANCE) / math.log1p(-changed / (seeds + 1)))


def _worst_first(
    samples: list[SeededSample],
    differing: Collection[SeededSample],
    losses: dict[SeededSample, float],
) -> list[SeededSample]:
    """The targets take turns, since their losses may have different scales."""
    seen, turns = Counter[Cell](), {}
    by_loss = sorted(samples, key=lambda s: (s not in differing, -np.nan_to_num(losses.get(s, 0))))
    for sample in by_loss:
        seen[sample.cell] += 1
        turns[sample] = seen[sample.cell]
    return sorted(by_loss, key=turns.__getitem__)
