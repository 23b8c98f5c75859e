"""Comparisons of two versions of the code that get the same random numbers from a seed."""

import numpy as np

from benchwarden.result.comparison import Spending
from tests.benchmarks.study import Figure, within_error
from tests.support.simulation import Drawn, staged

GREEN = ("unchanged", "improved")


class Trials:
    def __init__(self, test, base, head, trials, chance, stored=False, noise=0):
        """With `noise=None`, the sides of a seed get unrelated random numbers instead."""
        self.comparisons, self._shares = [], []
        for _ in range(trials):
            reused = Drawn(test, base, chance, noise=noise).in_full() if stored else None
            ended, share = staged(test, base, head, chance, reused, noise=noise)
            self.comparisons.append(ended.summary(test, 0.01, Spending()))
            self._shares.append(share)

    @property
    def samples(self):
        """The mean share of both sides in full that ran."""
        return np.mean(self._shares)

    def share(self, *answers):
        """The share of the trials whose verdict or behaviour is one of these."""
        return np.mean([c.verdict in answers or c.behaviour in answers for c in self.comparisons])

    def at_most(self, rate, answer):
        """The figure of an answer that is wrong."""
        limit = within_error(rate, len(self.comparisons))
        return Figure(f"false {answer}", self.share(answer), limit)
