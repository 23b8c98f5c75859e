"""`compare` of 50 targets x 1,000 samples, beside reading both tables with `csv`.

Each measure is timed with no change, and with one target worse on the head, for which the
permutation test has to run in full. Times are CPU times, so that other work disturbs them less.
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
from tests.benchmarks.measurement import timed, verdict

SAMPLES = 1000
RMSD, PAIR, XY = "column: rmsd, better: lower", "x: score, y: rmsd", "x: x, y: y"


def funnel(chance, harm):
    """The harm is that the best scores go to far models."""
    rmsd = chance.gamma(2, 1.5, SAMPLES)
    score = -100 + rmsd + chance.normal(size=SAMPLES)
    if harm:
        rmsd = 3 * chance.gamma(2, 1.5, SAMPLES) + 3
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
    return {"fnat": chance.uniform(0, 0.25 if harm else 1, SAMPLES).round(3)} | {
        "rmsd": chance.gamma(2, 1.5, SAMPLES).round(3)
    }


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
    classes: {"accuracy": XY},
    ranking: {"roc_auc": XY},
    interfaces: {"capri": "lrms: rmsd, irms: rmsd"},
    sequences: dict.fromkeys(["sequence_recovery", "kl_divergence", "profile_similarity"], XY),
}
TOPS = [
    ("mean", "1"),
    ("count", "5"),
    ("median", "10"),
    *((name, "10%") for name in ("mean", "median", "pnear", "spearman", "kendall")),
    ("mean", "50%"),
]


def cases():
    """The name of each case, with the maker of its columns and its metrics."""
    metrics = {
        name: (columns, [f"measure: {name}, {keys}"])
        for columns, of_columns in KEYS.items()
        for name, keys in of_columns.items()
    }
    found = {name: metrics[name] for name in CATALOGUE}
    for name, size in TOPS:
        found[f"{name}:{size}"] = funnel, [f"measure: {name}, top: {size}, {KEYS[funnel][name]}"]
    for names in ("pnear+fraction+mean", "min+median+pearson"):
        found[names] = funnel, [metrics[name][1][0] for name in names.split("+")]
    return found


def write_table(path, columns, targets, seed, harm):
    chance = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        for target in range(targets):
            drawn = columns(chance, harm and target == 0)
            if not target:
                table.writerow(["target", "sample", *drawn])
            rows = enumerate(zip(*drawn.values(), strict=True), 1)
            table.writerows([f"t{target}", sample, *row] for sample, row in rows)


def reading_seconds(tables):
    began = time.process_time()
    for table in tables:
        with table.open(newline="") as file:
            list(csv.reader(file))
    return time.process_time() - began


def measured(test, tables):
    """The command's time over that of `csv`, and how it ended."""
    reading = min(reading_seconds(tables) for _ in range(3))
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
            base, *heads = (Path(folder, f"{columns.__name__}{at}.csv") for at in range(3))
            for seed, path in enumerate([base, *heads], 1):
                if not path.exists():
                    write_table(path, columns, arguments.targets, seed, harm=seed == 3)
            for is_worse, head in enumerate(heads):
                seconds, reading, command = measured(test, [base, head])
                label = f"{name}, {'worse' if is_worse else 'no change'}, exit {command.returncode}"
                label += f", {seconds:.2f} s over {reading:.3f} s"
                met.append(verdict(label, seconds / reading, 50) and command.returncode == is_worse)
                peaks.append(command.peak_mb)
    return 0 if verdict("MB", max(peaks), 500) and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
