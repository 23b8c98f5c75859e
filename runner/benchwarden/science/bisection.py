"""A Bayesian search for the first bad commit, from noisy observations of "good" or "bad".

Commit 0 is the good end. An observation looks bad with one probability before the first bad
commit and with another from it on. Both are estimated as the search goes.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.frame import Numbers

SURE = 0.995

_TRUST_IN_ENDS = 6
"""The prior's weight, in observations. It is low, since the ends also chose the metric."""
_SUSPECTS_SHARE = 0.25
"""The suspects' added prior probability. Some later commit is known to change results too."""

_log_gamma = np.vectorize(math.lgamma)


class Split(NamedTuple):
    """A value beyond which an observation looks bad, and how often it does at either end."""

    threshold: float
    good_rate: float
    bad_rate: float

    @property
    def information(self) -> float:
        """The information in one observation of a commit with even odds, in nats."""
        good, bad = self.good_rate, self.bad_rate
        gain = float(_entropy(np.array([(good + bad) / 2, good, bad])) @ [1, -0.5, -0.5])
        return gain if self.bad_rate > self.good_rate else 0.0


def best_split(good: Numbers, bad: Numbers) -> Split | None:
    """The most informative threshold between the two ends. Higher values are worse."""
    levels = np.unique(np.concatenate([good, bad]))
    splits = (
        Split(float(between), _rate(good > between), _rate(bad > between))
        for between in (levels[1:] + levels[:-1]) / 2
    )
    return max(splits, key=lambda split: split.information, default=None)


class Search:
    def __init__(self, commits: int, split: Split | None):
        """Without a split there is no noise, and one observation settles a commit."""
        self.skipped: set[int] = set()
        self._split = split
        self._tally = np.zeros((commits, 2))
        """How often each commit looked good, and bad."""
        self._log_prior = np.zeros(commits)

    def confine(self, possible: range, suspects: range) -> None:
        """Only the `possible` commits can be the first bad one, and the `suspects` most likely."""
        prior = np.zeros(len(self._tally))
        prior[possible] = (1 - _SUSPECTS_SHARE) / len(possible)
        prior[suspects] += _SUSPECTS_SHARE / len(suspects)
        self._log_prior = np.log(prior, out=np.full(len(prior), -np.inf), where=prior > 0)

    def observe(self, commit: int, good: int, bad: int) -> None:
        self._tally[commit] += good, bad

    def ends_differ(self) -> float:
        """The log odds that the ends differ by half their first gap, against not differing."""
        if not self._split:
            return math.inf
        tally = self._tally[[0, -1]]
        both = (tally[:, 1].sum() + 0.5) / (tally.sum() + 1)
        gap = (self._split.bad_rate - self._split.good_rate) / 2
        rates = np.clip(both + np.array([-gap, gap]) / 2, both / 4, 1 - (1 - both) / 4)
        return float(
            tally[:, 0] @ np.log((1 - rates) / (1 - both)) + tally[:, 1] @ np.log(rates / both)
        )

    def probabilities(self) -> Numbers:
        """For each commit, the probability that it is the first bad one."""
        if self._split:
            logs = _log_beta(self._posteriors(self._split)).sum(axis=0)
        else:
            before, after = _around(self._tally)
            logs = np.where(before[:, 1] + after[:, 0] > 0, -np.inf, 0)
        logs += self._log_prior
        logs[0] = -np.inf
        probabilities: Numbers = np.exp(logs - logs.max())
        return probabilities / float(probabilities.sum())

    def likeliest(self) -> tuple[range, float]:
        """The most probable commit, together with the skipped commits just before it."""
        probabilities, usable = self.probabilities(), self._usable()
        spans = (range(low + 1, high + 1) for low, high in pairwise(usable))
        return max(((span, float(probabilities[span].sum())) for span in spans), key=lambda x: x[1])

    def credible(self) -> tuple[range, float]:
        """The 97.5% credible interval of the first bad commit, with its probability."""
        probabilities = self.probabilities()
        low, high = np.searchsorted(np.cumsum(probabilities), [0.0125, 0.9875])
        span = range(int(low), int(high) + 1)
        return span, float(probabilities[span].sum())

    def next_commit(self) -> int:
        """The commit whose observation has the highest expected information."""
        probabilities = self.probabilities()

        def expected(if_good: Numbers, if_bad: Numbers) -> Numbers:
            """The expectation for each commit, which is good if the first bad one comes later."""
            return float(probabilities @ if_good) + np.cumsum(probabilities * (if_bad - if_good))

        rates = np.array([np.zeros(len(probabilities)), np.ones(len(probabilities))])
        if self._split:
            posteriors = self._posteriors(self._split)
            rates = posteriors[..., 1] / posteriors.sum(axis=2)
        gains = _entropy(expected(*rates)) - expected(*_entropy(rates))
        return max(self._usable(), key=gains.__getitem__)

    def _posteriors(self, split: Split) -> Numbers:
        """Beta posteriors of the two rates, for each choice of the first bad commit."""
        ends = np.array([[1 - rate, rate] for rate in (split.good_rate, split.bad_rate)])
        posteriors: Numbers = np.array(_around(self._tally)) + _TRUST_IN_ENDS * ends[:, None]
        return posteriors + 0.5

    def _usable(self) -> list[int]:
        return [at for at in range(len(self._tally)) if at not in self.skipped]


def _around(tally: Numbers) -> tuple[Numbers, Numbers]:
    """The observations before each commit, and from it on."""
    before = np.cumsum(tally, axis=0) - tally
    return before, tally.sum(axis=0) - before


def _log_beta(pairs: Numbers) -> Numbers:
    logs: Numbers = _log_gamma(pairs).sum(axis=-1) - _log_gamma(pairs.sum(axis=-1))
    return logs


def _rate(looks_bad: NDArray[np.bool_]) -> float:
    return (int(looks_bad.sum()) + 0.5) / (len(looks_bad) + 1)


def _entropy(rates: Numbers) -> Numbers:
    p = np.clip(rates, 1e-15, 1 - 1e-15)
    entropy: Numbers = -p * np.log(p) - (1 - p) * np.log(1 - p)
    return entropy
