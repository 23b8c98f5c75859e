"""Versions of real programs for the simulation, made of the pools in this folder.

Two versions that are given the same random numbers draw the two samples of the same seeds.
"""

import csv
import lzma
from functools import cache
from itertools import cycle, islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import yaml

from tests.support.examples import EXAMPLES
from tests.support.simulation import POOLS, define

_CLASSIFY = """
targets: [breast_cancer, iris, wine]
samples: 20
metrics:
  log_loss: {measure: mean, column: log_loss, better: lower}
  accuracy: {measure: mean, column: accuracy, better: higher}
"""


class Program(NamedTuple):
    test: str
    ranked_by: str
    """The column whose least value orders the samples, for a link between two sides."""
    unjudged: str | None
    is_chaotic: bool = True


PROGRAMS = {
    "search": Program((EXAMPLES / "lj" / "test.yml").read_text("utf-8"), "energy", "hop"),
    "dock": Program((EXAMPLES / "vina" / "test.yml").read_text("utf-8"), "score", None),
    "classify": Program(_CLASSIFY, "log_loss", "iterations", is_chaotic=False),
}


@cache
def _keys(program):
    keys = yaml.safe_load(PROGRAMS[program].test)
    if isinstance(keys["targets"], list):
        keys["targets"] = {name: {} for name in keys["targets"]}
    return {key: keys[key] for key in ("targets", "samples", "columns", "metrics") if key in keys}


def definition(program, samples=None, targets=None, metrics=None):
    """The program's own test. For more `targets`, its own are repeated as `NAME-NUMBER`."""
    keys = {**_keys(program), **({"samples": samples} if samples else {})}
    if metrics:
        keys["metrics"] = yaml.safe_load(metrics)
    if targets:
        repeated = enumerate(islice(cycle(keys["targets"].items()), targets))
        keys["targets"] = {f"{name}-{at}": dict(given) for at, (name, given) in repeated}
    return define(yaml.safe_dump(keys, sort_keys=False))


class _Samples:
    """The samples of one target, from one condition or more, in the order of their seeds."""

    def __init__(self, samples):
        rows = [row for sample in samples for row in sample]
        self.columns = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
        self.lengths = np.array([len(sample) for sample in samples])
        self.starts = np.cumsum(self.lengths) - self.lengths

    def take(self, picked):
        """The columns of these samples, and the position in `picked` of each row's sample."""
        sample = np.repeat(np.arange(len(picked)), self.lengths[picked])
        within = np.arange(len(sample)) - np.searchsorted(sample, sample)
        rows = self.starts[picked][sample] + within
        return {name: column[rows] for name, column in self.columns.items()}, sample


@cache
def _read(program):
    samples, targets = {}, _keys(program)["targets"]
    text = lzma.decompress((POOLS / f"{program}.csv.xz").read_bytes()).decode()
    for row in csv.DictReader(text.splitlines()):
        condition, target = row.pop("condition"), row.pop("target")
        if "published" in targets[target]:
            # The simulation does not work out a test's `columns`.
            row["gap"] = float(row["energy"]) - targets[target]["published"]
        samples.setdefault((condition, target), {}).setdefault(row.pop("sample"), []).append(row)
    return {key: list(of_target.values()) for key, of_target in samples.items()}


def _of(program, condition, target):
    return _read(program)[condition, target.partition("-")[0]]


@cache
def _ranked(program, target):
    column, samples = PROGRAMS[program].ranked_by, _of(program, "healthy", target)
    return _Samples(sorted(samples, key=lambda rows: min(float(row[column]) for row in rows)))


@cache
def _normal_quantiles(count):
    return np.array([NormalDist().inv_cdf(at / count) for at in range(1, count)])


def _healthy(program, normal):
    """The healthy pool. `normal` makes a sample's rank of the two numbers that its seed gives."""

    def draw(target, count, chance):
        samples, numbers = _ranked(program, target), chance.normal(size=(2, count))
        quantiles = _normal_quantiles(len(samples.starts))
        return samples.take(quantiles.searchsorted(normal(target, *numbers, chance)))

    draw.pool = lambda target: _ranked(program, target)
    return draw


def linked(program, correlation=1):
    """The healthy code, whose samples have this correlation with those of `linked(program)`.

    All correlations give the same distribution. With -1, the code uses 1 - u for a random u.
    """
    rest = np.sqrt(1 - correlation**2)
    return _healthy(program, lambda _, shared, own, __: correlation * shared + rest * own)


def partly_redrawn(program, share, targets):
    """Like `linked(program)`, except that a share of these targets' seeds gives another sample."""

    def normal(target, shared, own, chance):
        return np.where(chance.random(len(own)) < share * (target in targets), own, shared)

    return _healthy(program, normal)


def shifted(healthy, column, deviations, targets):
    """On these targets, a column is higher by so many of its standard deviations."""

    def draw(target, count, chance):
        columns, samples = healthy(target, count, chance)
        shift = deviations * healthy.pool(target).columns[column].std() * (target in targets)
        return {**columns, column: columns[column] + shift}, samples

    return draw


def by_seed(program, condition, mixed=False):
    """The healthy code and the condition, on the seeds that both have.

    If they are `mixed`, the two change places for half of the draws. That keeps the real link
    between the samples of a seed, and gives both sides the same distribution.
    """

    def version(own, other):
        @cache
        def samples_of(target):
            both = [_of(program, each, target) for each in (own, other)]
            first, second = (each[: min(map(len, both))] for each in both)
            return _Samples(first + second if mixed else first)

        def draw(target, count, chance):
            samples = samples_of(target)
            return samples.take(chance.integers(len(samples.starts), size=count))

        return draw

    return version("healthy", condition), version(condition, "healthy")
