"""Samples that only just rule out a loss pass on the first try, but not on a later one."""

import numpy as np
import pytest

from benchwarden.result.comparison import Spending
from tests.support.simulation import Drawn, define, staged

TEST = """
targets: [t]
samples: {}
max_samples: {}
metrics:
  mean: {{measure: mean, column: x, better: higher TOLERANCE}}
"""


def repeating(*x, y=0):
    def draw(_, count, __):
        return {"x": np.resize(x, count), "y": y + np.arange(count) % 2}, np.arange(count)

    return draw


BASE, HEAD = repeating(-1.0, 1), repeating(-1.0, -1, 1, 1, y=10)


def compared(samples, most, tolerance=None, stored=None):
    test, chance = define(TEST.format(samples, most), tolerance), np.random.default_rng(0)
    reused = Drawn(test, stored, chance).in_full() if stored else None
    ended, _ = staged(test, BASE, HEAD, chance, reused)
    return ended, ended.summary(test, 0.01, Spending())


@pytest.mark.parametrize(("room", "verdict"), [(1.1, "inconclusive"), (1.5, "unchanged")])
def test_new_seeds_need_more_evidence_to_overrule_a_loss_against_a_stored_base(room, verdict):
    tolerance = room * compared(8, 8)[1].changes[0].unnoticed
    assert compared(8, 8, tolerance)[1].verdict == "unchanged"
    ended, found = compared(8, 8, tolerance, stored=repeating(9.0, 11))
    assert (ended.base, found.verdict) == ("fresh-base", verdict)


@pytest.mark.parametrize(("room", "verdict"), [(1.1, "inconclusive"), (1.4, "unchanged")])
def test_samples_beyond_the_plan_need_more_evidence(room, verdict):
    tolerance = room * compared(16, 16)[1].changes[0].unnoticed
    assert compared(16, 16, tolerance)[1].verdict == "unchanged"
    _, found = compared(8, 16, tolerance)
    assert (found.looks, found.verdict) == ([8, 16], verdict)
