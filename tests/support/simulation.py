"""Samples drawn from pools or by formula, in place of real runs, for the product's own plans.

pools/lj.csv holds basin-hopping searches of Lennard-Jones clusters, and pools/docking.csv Vina runs
on four complexes of the PoseBusters set. Each `condition` is one version of the code: `bh` and
`vina` are the healthy ones.
"""

import csv
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.pipeline.bisection.candidates import REPEAT
from benchwarden.pipeline.bisection.chosen_samples import ChosenSamples, SeededSample, SeedIndex
from benchwarden.pipeline.bisection.plan import Bisector
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.reuse.check import to_check
from benchwarden.pipeline.comparison.stages import CannotRun, SideNames, StagedComparison
from benchwarden.pipeline.records.batches import Batches
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import BisectedCommit
from benchwarden.result.state import State
from benchwarden.science.frame import Arrays
from benchwarden.science.resampling.batches import batch_counts, is_degenerate
from benchwarden.science.resampling.units import Units

POOLS = Path(__file__).with_name("pools")

LJ = """
targets: [LJ11, LJ13, LJ19]
samples: 100
metrics:
  pnear: {measure: pnear, lambda: 0.03, kT: 0.8 TOLERANCE}
  hit_rate: {measure: fraction, column: gap, below: 0.001, better: higher TOLERANCE}
"""
DOCKING = """
targets: [1ia1, 1of6, 1s3v, 1uou]
samples: 40
metrics:
  pnear: {measure: pnear, lambda: 2, kT: 0.62 TOLERANCE}
  hit_rate:
    {measure: fraction, column: rmsd, below: 2, top: 1, per: sample, better: higher TOLERANCE}
"""


def synthetic(targets=4, samples=40):
    """A test of one column, `x`, where higher is better."""
    return f"""
targets: [{", ".join(f"t{n}" for n in range(targets))}]
samples: {samples}
metrics:
  mean: {{measure: mean, column: x, better: higher TOLERANCE}}
  median: {{measure: median, column: x, better: higher TOLERANCE}}
  best: {{measure: max, column: x, better: higher}}
"""


def unchanging(samples):
    """A test as `new` writes it, of one column, `x`."""
    return f"""
targets: [t0, t1, t2, t3]
samples: {samples}
metrics:
  mean: {{measure: mean, column: x, better: same}}
"""


def hit_rate(samples):
    return unchanging(samples).replace("same", "higher")


@cache
def define(text, tolerance=None):
    text = text.replace(" TOLERANCE", f", tolerance: {tolerance}" if tolerance else "")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test.yml").write_text(f"command: unused\n{text}")
        if "measure" not in text:
            (folder / "2.analyze.py").write_text("")
        return load_definition(load_project(folder), "study", folder)


@cache
def _pool(name):
    samples = {}
    with (POOLS / f"{name}.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            key = row.pop("condition"), row.pop("target")
            samples.setdefault(key, {}).setdefault(row.pop("sample"), []).append(row)
    return {key: _packed(list(of_target.values())) for key, of_target in samples.items()}


def _packed(samples):
    rows = [row for sample in samples for row in sample]
    lengths = np.array([len(sample) for sample in samples])
    columns = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
    return columns, np.cumsum(lengths) - lengths, lengths


def from_pool(name, condition, odds=None):
    """A version of the code. `odds` may weigh a target's samples, given their columns."""
    healthy = {"lj": "bh", "docking": "vina"}[name]

    def draw(target, count, chance):
        pool = _pool(name)
        columns, starts, lengths = pool.get((condition, target)) or pool[healthy, target]
        picked = chance.choice(len(starts), count, p=odds(target, columns) if odds else None)
        sample = np.repeat(np.arange(count), lengths[picked])
        rows = starts[picked][sample] + np.arange(len(sample)) - np.searchsorted(sample, sample)
        return {name: column[rows] for name, column in columns.items()}, sample

    return draw


def lj_with_fewer_hits(on, loss):
    """The healthy search, except that its hit rate on one target is lower by exactly `loss`."""

    def odds(target, columns):
        hits = columns["gap"] < 0.001
        rate = hits.mean() - loss * (target == on)
        return np.where(hits, rate / hits.sum(), (1 - rate) / (~hits).sum())

    return from_pool("lj", "bh", odds)


def by_formula(values):
    """`values(target, count, chance)` gives the column `x`, with one row a sample."""
    return lambda target, count, chance: ({"x": values(target, count, chance)}, np.arange(count))


def normal_around(mean, **shifts):
    """Normally distributed samples. `shifts` move single targets."""
    return by_formula(lambda t, count, chance: chance.normal(mean + shifts.get(t, 0), size=count))


def hits(**gains):
    """Half of the samples give 1 and the others 0. `gains` change single targets."""
    return by_formula(lambda t, n, chance: 1.0 * (chance.random(n) < 0.5 + gains.get(t, 0)))


def with_rows(mean, **means):
    """Normal noise in a number of rows that scatters around `mean`, or around a target's own."""

    def draw(target, count, chance):
        sample = np.repeat(np.arange(count), 1 + chance.poisson(means.get(target, mean) - 1, count))
        return {"x": chance.normal(size=len(sample))}, sample

    return draw


NORMAL = by_formula(lambda _, count, chance: chance.normal(size=count))
HEAVY_TAILED = by_formula(lambda _, count, chance: -chance.lognormal(0, 1.5, count))
TIED = by_formula(lambda _, count, chance: chance.choice([0.0, 1, 2], count, p=[0.1, 0.2, 0.7]))


class Drawn:
    """One commit's samples, of which more are drawn as they are asked for.

    Two of them that have the same `seeds` and the same `noise` give their code the same random
    numbers. With another `noise` they still share their seeds, as after a chaotic change.
    """

    def __init__(self, test, code, chance, at_once=None, noise=None):
        self.test, self.reused = test, 0
        self.seeds = int(chance.integers(2**30))
        self._noise = int(chance.integers(2**30)) if noise is None else noise
        self._code, self._at_once = code, at_once or test.keys.samples
        self._rows, self._units = {}, {}

    def in_full(self):
        """A side with all of its samples, as if an earlier run had measured it."""
        self.reused = self.test.keys.samples
        return self

    @property
    def has_begun(self):
        return bool(self._rows or self.reused)

    def units(self, cell, count):
        while cell not in self._units or self._units[cell].count < count:
            drawn = self._rows.setdefault(cell, [])
            stream = [self.seeds, self._noise, len(drawn), *cell.target.encode()]
            drawn.append(self._code(cell.target, self._at_once, np.random.default_rng(stream)))
            tables, samples = zip(*drawn, strict=True)
            columns = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
            numbers = np.concatenate([each + at * self._at_once for at, each in enumerate(samples)])
            self._units[cell] = Units.of(Arrays(columns), numbers)
        return self._units[cell].first(count)

    def side(self, counts=None):
        cells = [Cell("default", target) for target in self.test.targets]
        counts = counts or dict.fromkeys(cells, self.test.keys.samples)
        return _Side(self, {cell: max(count, self.reused) for cell, count in counts.items()})


class _Side(Side):
    def __init__(self, drawn, counts):
        self._drawn, self._counts = drawn, counts
        self.targets = {"default": list(drawn.test.targets)}
        self.metrics = drawn.test.metrics
        firsts = {t: (drawn.seeds * 1000 + at) * 10**6 for at, t in enumerate(drawn.test.targets)}
        self.seeds = {
            cell: dict(enumerate(range(firsts[cell.target], firsts[cell.target] + count)))
            for cell, count in counts.items()
        }

    def units(self, metric, cell):
        return self._drawn.units(cell, self._counts[cell]) if self._counts.get(cell) else None


class Recording(Side):
    """A side whose script records `statistic` of each target's column `x`, as the metric `r`."""

    def __init__(self, test, code, statistic, chance):
        self.targets, self.metrics = {"default": list(test.targets)}, test.metrics
        self.recorded, self.batches = {"r": {}}, {}
        for cell in (Cell("default", target) for target in test.targets):
            x = code(cell.target, test.keys.samples, chance)[0]["x"]
            whole = self.recorded["r"][cell] = statistic(x, chance)
            values = {}
            for size, count in batch_counts(len(x)).items():
                values[size] = [statistic(x[at::count][:size], chance) for at in range(count)]
                if not is_degenerate(whole, values[size]):
                    break
            self.batches["r", cell] = Batches(values)

    def units(self, metric, cell):
        return None


class Simulation:
    """Stands in for the cluster, and counts what it is asked to run."""

    def __init__(self, commit_of, today=None):
        """`today` gives what the seeds of reused samples give now, if that is not the same."""
        self._new_commit, self._today = commit_of, today
        self._commits, self._held, self._others = {}, {}, 0

    @property
    def samples(self):
        return sum(self._held.values()) + self._others

    def commit(self, name):
        if name not in self._commits:
            self._commits[name] = self._new_commit(name)
        return self._commits[name]

    def run(self, wanted):
        for name, counts in wanted.items():
            for cell, count in counts.items():
                fresh = count - self.commit(name).reused
                self._held[name, cell] = max(self._held.get((name, cell), 0), fresh)
        yield 0

    def analysing(self):
        return nullcontext()

    def run_within_budget(self, wanted):
        yield from self.run(wanted)
        return True

    def side(self, name, counts):
        return self.commit(name).side(counts)

    def share_seeds(self, base, head):
        first, second = sorted(map(self.commit, (base, head)), key=lambda each: not each.has_begun)
        if not second.has_begun:
            second.seeds = first.seeds

    def set_aside(self, base, head):
        del self._commits[head]
        self._others += sum(self._held.pop(key) for key in list(self._held) if key[0] == head)

    def reuses(self, name):
        return bool(self.commit(name).reused)

    def holds(self, name, count):
        holds, ran = recheck(self.commit(name), self._today or self.commit(name), count)
        self._others += ran
        yield 0
        return holds


def carry_out(plan):
    try:
        while True:
            next(plan)
    except StopIteration as end:
        return end.value


def recheck(stored, today, count=None):
    """Whether the stored samples that are run again come out the same, and how many ran."""
    test, ran = stored.test, 0
    of_rows = (metric for metric in test.metrics.values() if metric.over != "targets")
    columns = sorted({name for metric in of_rows for name in metric.columns})
    today.seeds = stored.seeds

    def sums(drawn, cell):
        units = drawn.units(cell, stored.reused)
        return [*zip(*(np.bincount(units.unit, units.numbers(c)) for c in columns), strict=True)]

    for cell in (Cell("default", target) for target in test.targets):
        before, now = sums(stored, cell), sums(today, cell)
        for at in to_check(sorted(range(len(before)), key=before.__getitem__), count):
            ran += 1
            if before[at] != now[at]:
                return False, ran
    return True, ran


def staged(test, base, head, chance, reused=None, rate=0.01, today=None, noise=None):
    """A run with a base: the comparison, and the share of both sides in full that it ran.

    With a `noise`, both sides get the same random numbers from a seed. Without, they get others.
    """

    def commit_of(name):
        if name == "base" and reused:
            return reused
        return Drawn(test, head if name == "head" else base, chance, noise=noise)

    lab = Simulation(commit_of, today)
    ended = carry_out(StagedComparison(test, lab, rate, SideNames()).run())
    return ended, lab.samples / (2 * test.keys.samples * len(test.targets))


def verdict_of(ended, rate=0.01):
    return summarise(ended.look, rate, ended.cleared).verdict


class _History(Simulation):
    """Commits that are named by their numbers."""

    def __init__(self, commit_of, broken):
        super().__init__(lambda name: commit_of(int(name.partition(REPEAT)[0])))
        self._broken, self._replayed, self._apart = broken, {}, set()

    def keep_seeds_apart(self, good, bad):
        self._apart.add((good, bad))

    def share_seeds(self, base, head):
        if (base, head) not in self._apart:
            super().share_seeds(base, head)

    def replay_seeds(self, name, end, seeds):
        self.commit(name).seeds, self._replayed[name] = self.commit(end).seeds, seeds

    def side(self, name, counts):
        if int(name.partition(REPEAT)[0]) in self._broken:
            raise CannotRun(name, Verdict(State.BUILD_FAILED, "It does not build."))
        if name not in self._replayed:
            return super().side(name, counts)
        seeds = self._replayed[name]
        whole = super().side(
            name, {cell: 1 + max(s % 10**6 for s in seeds[cell]) for cell in counts}
        )
        samples = [SeededSample(cell, s) for cell, n in counts.items() for s in seeds[cell][:n]]
        return ChosenSamples(SeedIndex(whole), samples)


def bisected(test, versions, chance, commits=64, broken=(), repeats=True):
    """A bisection of so many commits after the good one: its report, and the samples it ran.

    `versions` has the code from each commit on, by its number. A seed gives each version other
    random numbers, unless it comes as a pair of the code and its `noise`.
    """

    def commit_of(number):
        since = max(each for each in versions if each <= number)
        code, noise = each if isinstance(each := versions[since], tuple) else (each, since)
        return Drawn(test, code, chance, noise=noise if repeats else None)

    lab = _History(commit_of, broken)
    bisector = Bisector(test, [BisectedCommit(sha=str(n)) for n in range(commits + 1)], lab, 0.01)
    carry_out(bisector.plan())
    return bisector.report(), lab.samples
