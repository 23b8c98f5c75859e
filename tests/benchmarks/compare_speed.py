"""`compare` of 50 targets x 1,000 samples x 3 metrics, beside reading both tables with `csv`.

One target is worse on the head, so that the permutation test has to run in full.
With --ranks, it times `spearman` instead, which is known to miss the limit.
"""

import argparse
import csv
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import benchwarden
from tests.benchmarks.measurement import timed, verdict

METRICS = {
    "averages": [
        "{measure: pnear}",
        "{measure: fraction, column: rmsd, below: 2, better: higher}",
        "{measure: mean, column: score, better: lower}",
    ],
    "quantiles": [
        "{measure: min, column: score, better: lower}",
        "{measure: median, column: rmsd, better: lower}",
        "{measure: pearson, x: score, y: rmsd}",
    ],
}
RANKS = {"ranks": ["{measure: spearman, x: score, y: rmsd}", METRICS["averages"][-1]]}


def write_table(path, seed, harm):
    chance = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["target", "sample", "score", "rmsd"])
        for target in range(50):
            rmsd = chance.gamma(2, 1.5, 1000) + harm * (target == 7)
            score = -100 + rmsd + chance.normal(size=1000)
            rows = enumerate(zip(score.round(3), rmsd.round(3), strict=True), 1)
            table.writerows([f"t{target}", sample, *row] for sample, row in rows)


def quickest(work, times=3):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(times))


def read(tables):
    for table in tables:
        with table.open(newline="") as file:
            list(csv.reader(file))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", action="store_true")
    cases = RANKS if parser.parse_args().ranks else METRICS
    met = []
    with tempfile.TemporaryDirectory() as name:
        test, *tables = (Path(name) / each for each in ("test", "base.csv", "head.csv"))
        test.mkdir()
        write_table(tables[0], 1, harm=0)
        write_table(tables[1], 2, harm=1)
        for kind, metrics in cases.items():
            lines = "".join(f"  m{at}: {each}\n" for at, each in enumerate(metrics))
            (test / "test.yml").write_text(f"command: unused\nmetrics:\n{lines}")
            assert benchwarden.compare(test, *tables).verdict == "regressed"
            reading = quickest(lambda: read(tables))
            comparing = quickest(lambda: benchwarden.compare(test, *tables))
            command = timed([sys.executable, "-m", "benchwarden", "compare", test, *tables])
            print(f"{kind}: csv {reading:.3f} s, compare() {comparing:.2f} s, ", end="")
            print(f"the command {command.seconds:.2f} s")
            met.append(verdict("  compare() over csv", comparing / reading, 50))
            met.append(verdict("  the command over csv", command.seconds / reading, 50))
            met.append(verdict("  MB", command.peak_mb, 500))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
