"""All rows of the study, by name."""

import numpy as np

from tests.benchmarks.study import (
    behaviour,
    bisections,
    pairs,
    recorded,
    references,
    series,
    stored_bases,
    timings,
    verdicts,
)

SUBJECTS = (
    verdicts,
    behaviour,
    pairs,
    stored_bases,
    recorded,
    references,
    series,
    bisections,
    timings,
)
ROWS = {name: row for subject in SUBJECTS for name, row in subject.ROWS.items()}


def study(row, trials, seed=0):
    return ROWS[row](trials, np.random.default_rng([*row.encode(), *([seed] if seed else [])]))
