"""Tells a run that ended before the rows of `where` from one that merely has no such row."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchwarden.errors import UserError
from benchwarden.pipeline.records.rows import Rows
from benchwarden.science.expressions import Expression
from benchwarden.science.frame import Numbers


def count_early_ends(
    condition: Expression, kept: Sequence[Rows], dropped: Sequence[Rows], selected: Rows
) -> int:
    """How many dropped samples stopped before a clock, such as the time, met the condition.

    `kept` and `dropped` have all the rows of the samples with and without a row that meets it.
    `selected` has some rows that do.
    """
    samples = [*kept, *dropped]
    clocks = [name for name in condition.names if _is_clock(name, samples)]
    if not clocks:
        return 0

    def column(sample: Rows, name: str) -> Numbers:
        # The other columns get values that meet the condition, so that only a clock can fail it.
        if name in clocks:
            return sample.numbers(name)
        return np.full(len(sample), selected.numbers(name)[0])

    longest = max(map(len, kept))
    shorter = (sample for sample in dropped if len(sample) < longest)
    return sum(not (condition.evaluate(partial(column, each)) != 0).any() for each in shorter)


def _is_clock(name: str, samples: Sequence[Rows]) -> bool:
    """Whether all samples go through the same values, or rise from one start by adaptive steps."""
    try:
        columns = [sample.numbers(name) for sample in samples]
    except UserError:
        return False
    longest = max(columns, key=len)
    # A program that stops may print one more row, between two of its usual steps.
    regular = (column[:-1] if len(column) > 1 else column for column in columns)
    if len(np.unique(longest)) < 3:  # a flag
        return False
    return all(np.array_equal(each, longest[: len(each)]) for each in regular) or all(
        (each[:1] == longest[0]).all() and (np.diff(each) > 0).all() for each in columns
    )
