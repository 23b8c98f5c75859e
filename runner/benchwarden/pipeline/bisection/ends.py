"""Comparing the two ends of a bisection.

Whoever bisects has seen a loss. A run that found it may have been lucky to, so ends that look
suspicious get more samples than a run has.
"""

from collections.abc import Callable, Generator

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparison.analysis.interim_analysis import Look
from benchwarden.pipeline.comparison.stages import Lab, Names, Staged, Wanted, compare_in_stages
from benchwarden.pipeline.planners.sampling import is_sampled_by_count

Affords = Callable[[int], bool]
"""Whether the limits allow so many samples on each end."""

_MORE_SAMPLES = {2: 0.7, 4: 0.25}
"""Multiples of the test's samples, each with the p-value below which the ends get that many."""


def compare_ends(
    test: Definition, lab: Lab, rate: float, names: Names, affords: Affords
) -> Generator[Wanted, None, Staged]:
    ended = yield from compare_in_stages(test, lab, rate, names)
    can_grow = is_sampled_by_count(test) and not test.keys.deterministic
    for times, suspicious in _MORE_SAMPLES.items() if can_grow else ():
        samples = times * test.keys.samples
        fits = affords(samples * len(ended.counts))
        if not (fits and _is_open(ended.look) and ended.look.least_chance < suspicious):
            break
        larger = test.with_samples(samples)
        ended = yield from compare_in_stages(larger, lab, rate, names, full=True)
    return ended


def _is_open(look: Look) -> bool:
    """Whether a loss that matters is neither found nor ruled out by the tolerances."""
    judged = (at for at, each in enumerate(look.questions) if each.sign and not each.is_extra)
    return not look.possible_losses and not all(look.rules_out(at, wary=False) for at in judged)
