"""The numbers of samples at which a comparison looks at its data. They are fixed in advance."""

import math

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparison.analysis.behaviour import FEWEST_PAIRS
from benchwarden.pipeline.planners.sampling import is_sampled_by_count

_FIRST_LOOK = 8
_MOST_LOOKS = 5
_LEAST_GROWTH = 1.5
_IDENTICAL_IN_ALL = 120
"""So many identical pairs rule out that more than 3% of all seeds differ."""
_IDENTICAL_SHARE = 0.02


def looks(test: Definition) -> list[int]:
    """The looks up to `samples`."""
    most = test.keys.samples
    first = max(_FIRST_LOOK, round(math.sqrt(most)))
    steps = int(math.log(most / first, _LEAST_GROWTH) + 1e-9) if _is_sequential(test) else 0
    steps = min(steps, _MOST_LOOKS - 1)
    return [*(round(first * (most / first) ** (at / steps)) for at in range(steps)), most]


def looks_for_a_known_loss(test: Definition) -> list[int]:
    """The looks with one more after the first, which often just fails to prove a large loss."""
    first, *later = looks(test)
    return [first, round(math.sqrt(first * later[0])), *later] if later else [first]


def further_looks(test: Definition) -> list[int]:
    """The looks up to `max_samples`, for a change whose harm is still open."""
    samples = test.keys.samples
    most = test.max_samples if _is_sequential(test) else samples
    halfway = [round(math.sqrt(samples * most))] if most >= _LEAST_GROWTH**2 * samples else []
    return [*halfway, most] if most > samples else []


def identity_looks(test: Definition) -> list[int]:
    """The looks that end a comparison of identical pairs. The first finds most differences."""
    if not is_sampled_by_count(test) or test.keys.deterministic or test.numbers_its_cases:
        return []
    if test.judges_a_timing:  # identical rows say nothing about it
        return []
    samples, cells = test.keys.samples, len(test.targets) * len(test.variants)
    enough = max(FEWEST_PAIRS, _IDENTICAL_IN_ALL / cells, _IDENTICAL_SHARE * samples)
    last = min(math.ceil(enough), samples)
    return sorted({min(looks(test)[0], last), last})


def reruns(test: Definition, identical: int | None) -> int:
    """How many of a target's stored samples must repeat, after so many `identical` pairs.

    The head may undo a drift of the base, which only reruns can show. So identical pairs need as
    many reruns, and other pairs enough to meet a drift of 30% of the seeds.
    """
    return identical or max(FEWEST_PAIRS, math.ceil(math.sqrt(test.keys.samples)))


def _is_sequential(test: Definition) -> bool:
    keys = test.keys
    return is_sampled_by_count(test) and keys.resample == "samples" and not keys.deterministic
