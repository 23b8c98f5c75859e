"""`compare` of 50 targets x 1,000 samples, beside reading both tables with `csv`.

Each measure is timed with no change; with one target worse on the head, for which the permutation
test has to run in full; and with that target worse and the samples paired by their seeds.
Times are CPU times, which other work disturbs less.
"""

import argparse
import csv
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchwarden.science.measures.catalogue import CATALOGUE
from tests.benchmarks.measurement import quickest, timed, verdict

SAMPLES = 1000
RMSD, PAIR, XY = "column: rmsd, better: lower", "x: score, y: rmsd", "x: x, y: y"


def funnel(chance, harm):
    """The harm is that the best scores go to far models."""
    rmsd = chance.gamma(2, 1.5, SAMPLES)
    score = -100 + rmsd + chance.normal(size=SAMPLES)
    if harm:
        rmsd = 3 + 2 * chance.gamma(2, 1.5, SAMPLES) + 8 * np.maximum(-98 - score, 0)
    return {"score": score.round(3), "rmsd": rmsd.round(3)}


def predictions(chance, harm):
    y = chance.normal(0, 2, SAMPLES)
    return {"x": (y + chance.normal(0, 1 + harm, SAMPLES)).round(3), "y": y.round(3)}


def classes(chance, harm):
    columns = predictions(chance, harm)
    return {name: (column > 0).astype(int) for name, column in columns.items()}


def ranking(chance, harm):
    columns = predictions(chance, harm)
    return columns | {"y": (columns["y"] > 0).astype(int)}


def interfaces(chance, harm):
    fnat = chance.uniform(0, 0.25 if harm else 1, SAMPLES)
    return {"fnat": fnat.round(3), "rmsd": chance.gamma(2, 1.5, SAMPLES).round(3)}


def sequences(chance, harm):
    letters = np.array(list("ACDEFGHIKLMNPQRSTVWY"))
    native = np.tile(np.resize(letters, 30), (SAMPLES, 1))
    other = chance.choice(letters[: 10 if harm else 20], native.shape)
    made = np.where(chance.random(native.shape) < (0.3 if harm else 0.4), native, other)
    return {"x": list(map("".join, made)), "y": list(map("".join, native))}


KEYS = {
    funnel: {
        **dict.fromkeys(["pnear", "weighted_rmsd", "discrimination"], ""),
        "energy_gap": "radius: 3",
        **dict.fromkeys(["mean", "median", "min", "max", "sd"], RMSD),
        "quantile": f"{RMSD}, q: 0.9",
        **dict.fromkeys(["fraction", "count"], "column: rmsd, below: 2, better: higher"),
        **dict.fromkeys(["pearson", "spearman", "kendall", "r2"], PAIR),
        "slope": f"{PAIR}, better: higher",
    },
    predictions: dict.fromkeys(["mae", "rmse", "classified"], XY),
    classes: dict.fromkeys(["accuracy", "precision", "recall", "f1"], XY),
    ranking: {"roc_auc": XY},
    interfaces: {"capri": "lrms: rmsd, irms: rmsd"},
    sequences: dict.fromkeys(["sequence_recovery", "kl_divergence", "profile_similarity"], XY),
}
KINDS = {"no change": (False, False), "worse": (True, False), "paired": (True, True)}
TOPS = [
    ("mean", "10"),
    ("count", "5"),
    ("quantile", "50"),
    *((name, "10%") for name in ("mean", "pnear", "spearman", "kendall")),
    ("mean", "50%"),
]


def cases():
    """The name of each case, with the maker of its columns and its metrics."""
    metrics = {
        name: (columns, [f"measure: {name}, {keys}"])
        for columns, of_columns in KEYS.items()
        for name, keys in of_columns.items()
    }
    # An order of convergence is taken from a few steps, not from 1,000 samples.
    found = {name: metrics[name] for name in CATALOGUE if name != "order"}
    for name, size in TOPS:
        found[f"{name}:{size}"] = funnel, [f"measure: {name}, top: {size}, {KEYS[funnel][name]}"]
    for names in ("pnear+fraction+mean", "min+median+pearson"):
        found[names] = funnel, [metrics[name][1][0] for name in names.split("+")]
    return found


def write_table(path, columns, targets, seed, harm, paired):
    """Paired tables have the same seeds, and the same rows for two thirds of them."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        for target in range(targets):
            numbers = np.arange(1, SAMPLES + 1)
            keys = {"target": [f"t{target}"] * SAMPLES, "sample": numbers}
            drawn, shared = (
                columns(np.random.default_rng([each, target]), harm and target == 0)
                for each in (seed, 0)
            )
            if paired:
                keys["seed"] = numbers + target * SAMPLES
                drawn = {name: np.where(numbers % 3, shared[name], drawn[name]) for name in drawn}
            if not target:
                table.writerow([*keys, *drawn])
            table.writerows(zip(*keys.values(), *drawn.values(), strict=True))


def read(tables):
    for table in tables:
        with table.open(newline="") as file:
            list(csv.reader(file))


def measured(test, tables):
    """The CPU seconds of the command and of `csv`, and how the command ended."""
    reading = quickest(lambda: read(tables), time.process_time)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    # Idle threads of the matrix library spin, which would count as work.
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = timed([sys.executable, "-m", "benchwarden", "compare", test, *tables], env=variables)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, reading, command


def main():
    known = cases()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=" ".join(known).replace("%", "%%"))
    parser.add_argument("--targets", type=int, default=50)
    arguments = parser.parse_args()
    met, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        test = Path(folder, "test")
        test.mkdir()
        for name in arguments.cases or known:
            columns, metrics = known[name]
            lines = "".join(f"  m{at}: {{{each}}}\n" for at, each in enumerate(metrics))
            (test / "test.yml").write_text(f"command: unused\nmetrics:\n{lines}")
            for kind, (is_worse, paired) in KINDS.items():
                tables = []
                for seed, harm in ((1, False), (2, is_worse)):
                    tables.append(Path(folder, f"{columns.__name__}-{seed}-{harm}-{paired}.csv"))
                    if not tables[-1].exists():
                        write_table(tables[-1], columns, arguments.targets, seed, harm, paired)
                seconds, reading, command = measured(test, tables)
                label = f"{name}, {kind}, exit {command.returncode}"
                label += f", {seconds:.2f} s over {reading:.3f} s"
                met.append(verdict(label, seconds / reading, 50) and command.returncode == is_worse)
                peaks.append(command.peak_mb)
    return 0 if verdict("MB", max(peaks), 500) and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
