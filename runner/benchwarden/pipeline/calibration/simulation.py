"""Simulates many runs of healthy code from the few real ones."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwarden.science.calibration import RUNS
from benchwarden.science.frame import Numbers
from benchwarden.science.measures.measure import Measure
from benchwarden.science.resampling.statistic import Choices, Statistic, Summed, statistic
from benchwarden.science.resampling.units import Units

Times = NDArray[np.uint8]
Range = tuple[float, float]

UNBOUNDED = (-np.inf, np.inf)
_CELLS_AT_ONCE = 4_000_000
_MOST_EFFECTS = 2000
_TAIL = 5
"""The number of extreme samples from which the tail of the distribution is estimated."""


class Pool(NamedTuple):
    """One target's samples."""

    units: Units
    tried: int
    """The count includes failed samples, so that simulated runs lose the same share."""


def range_of(measure: Measure | None) -> Range:
    return measure.possible() if measure else UNBOUNDED


def from_samples(
    measure: Measure, pools: Sequence[Pool], size: int, replicates: int, rng: np.random.Generator
) -> tuple[Numbers, Range]:
    """Simulate runs of `size` samples from each pool. Also return the measure's possible range."""
    units = _joined([pool.units for pool in pools])
    of = statistic(measure, units)
    times = [_drawn(pool.tried, size, replicates)[: pool.units.count] for pool in pools]
    step = max(1, _CELLS_AT_ONCE // units.count)
    pieces = (
        np.vstack([each[:, at : at + step] for each in times])
        for at in range(0, replicates * RUNS, step)
    )
    values = np.concatenate([of(Choices(piece)) for piece in pieces])
    if not len(defined := np.flatnonzero(~np.isnan(values))):
        return values, UNBOUNDED
    middle = defined[np.argsort(values[defined])[len(defined) // 2]]
    effects = _effects(of, np.concatenate([each[:, middle] for each in times]))
    possible, whole_sample = range_of(measure), None
    if isinstance(of, Summed) and of.sums.is_share and "kT" not in measure.options:
        is_count = measure.name == "count"
        whole_sample = of.rows / units.count if is_count else 1 / (size * len(pools))
        possible = possible if is_count else (0, 1)
    runs = pools[0].tried / size
    return np.clip(
        values + _tail_moves(effects, runs, replicates, rng, whole_sample), *possible
    ), possible


def from_whole_runs(
    seen: Numbers, replicates: int, rng: np.random.Generator, whole_sample: float | None
) -> Numbers:
    """Simulate normal runs from the posterior predictive distribution of the observed ones."""
    known = seen[~np.isnan(seen)]
    freedom = len(known) - 1
    spread = known.std(ddof=1) * np.sqrt(freedom / rng.chisquare(freedom, (replicates, 1)))
    noise = rng.normal(size=(replicates, RUNS)) + rng.normal(0, len(known) ** -0.5, (replicates, 1))
    values: Numbers = (known.mean() + spread * noise).ravel()
    values += _tail_moves(
        known, len(known), replicates, rng, None if np.ptp(known) else whole_sample
    )
    values[np.isnan(rng.choice(seen, len(values)))] = np.nan
    return values


@lru_cache(maxsize=2)
def _drawn(pool: int, size: int, replicates: int) -> Times:
    """A Bayesian bootstrap: how often each sample is in each run. All targets can share it."""
    rng = np.random.default_rng([pool, size])
    times = np.empty((pool, replicates * RUNS), np.uint8)
    for start in range(0, replicates * RUNS, RUNS):
        weights = rng.dirichlet(np.ones(pool))
        times[:, start : start + RUNS] = rng.multinomial(size, weights, RUNS).T
    return times


def _joined(parts: Sequence[Units]) -> Units:
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(each.count for each in parts[:-1])])
    return Units.join(parts, [each.unit + at for each, at in zip(parts, starts, strict=True)])


def _effects(of: Statistic, run: Times) -> Numbers:
    """The value of a run with each sample in turn added to it."""
    added = np.arange(0, len(run), -(-len(run) // _MOST_EFFECTS))
    found = []
    for some in np.array_split(added, -(-len(run) * len(added) // _CELLS_AT_ONCE)):
        times = np.repeat(run[:, None], len(some), axis=1)
        times[some, np.arange(len(some))] += 1
        found.append(of(Choices(times)))
    effects = np.concatenate(found)
    return effects[~np.isnan(effects)]


def _tail_moves(
    effects: Numbers,
    runs: float,
    replicates: int,
    rng: np.random.Generator,
    whole_sample: float | None,
) -> Numbers:
    """How far each run is moved by samples more extreme than any that was observed.

    After r runs, about one further run in r holds such a sample. Without this, the worst value seen
    would count as the worst possible. A fraction cannot move by more than `whole_sample`, and is
    assumed to move by that much if it never moved at all.
    """
    moves = np.zeros((replicates, RUNS))
    if (tail := min(_TAIL, len(effects) - 1)) < 1:
        return moves.ravel()
    for sign in (-1, 1):
        extreme = np.sort(sign * (effects - effects.mean()))[-tail - 1 :]
        count = rng.poisson(rng.exponential(1 / runs, (replicates, 1)), moves.shape)
        scale = (extreme - extreme[0]).sum() / rng.gamma(tail, size=(replicates, 1))
        move = count * extreme[-1] + scale * rng.gamma(count)
        if whole_sample:
            most = count * whole_sample
            move = np.minimum(move, most) if np.ptp(effects) else most
        moves += sign * move
    return moves.ravel()
