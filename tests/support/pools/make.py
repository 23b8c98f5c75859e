"""Remake the pools whose conditions share their seeds. It takes about 20 minutes of one core.

    pip install vina==1.2.7 scikit-learn
    python -m tests.support.pools.make [POOL...]

A condition is the program with one line edited. Its samples have the seeds 1, 2, 3 and so on, and
all that it printed. The searches are chaotic, so another processor may give other samples.
"""

import csv
import io
import lzma
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tests.support.examples import EXAMPLES, REGRESSIONS

HERE = Path(__file__).parent


class Condition(NamedTuple):
    seeds: int
    old: str = ""
    new: str = ""


class Pool(NamedTuple):
    program: Path
    arguments: tuple[str, ...]
    targets: tuple[str, ...]
    conditions: dict[str, Condition]


POOLS = {
    "search": Pool(
        EXAMPLES / "lj" / "search.py",
        ("{test}/minima/{target}.xyz",),
        ("LJ11", "LJ13", "LJ19"),
        {
            "healthy": Condition(550),
            "rounding": Condition(130, "1 / (r2 * r2 * r2)", "r2 ** -3"),
            "metropolis_sign": Condition(550, "trial_energy - energy <", "energy - trial_energy <"),
        },
    ),
    "dock": Pool(
        EXAMPLES / "vina" / "dock.py",
        ("{test}/complexes/{target}", "--scoring", "vina", "--out", "{output}"),
        ("1ia1", "1of6", "1s3v", "1uou"),
        {
            "healthy": Condition(30),
            "rounding": Condition(30, "-0.587439", "-0.58743900001"),
            "hbond_sign": Condition(30, *REGRESSIONS["vina"][1:]),
        },
    ),
    "classify": Pool(
        HERE / "classify.py",
        ("{target}",),
        ("breast_cancer", "iris", "wine"),
        {
            "healthy": Condition(2000),
            "rounding": Condition(2000, "np.float64", "np.float32"),
            "penalty": Condition(2000, "PENALTY = 1.0", "PENALTY = 0.95"),
        },
    ),
}


def edited_main(program, condition):
    code = program.read_text(encoding="utf-8")
    assert not condition.old or code.count(condition.old) == 1, condition
    names = {"__name__": program.stem}
    exec(compile(code.replace(condition.old, condition.new), program, "exec"), names)
    return names["main"]


def sample(main, pool, target, seed):
    """The rows of one call. It runs in this process, since a start costs more than a sample."""
    with tempfile.NamedTemporaryFile("r") as output, redirect_stdout(io.StringIO()) as printed:
        fields = {"test": pool.program.parent, "target": target, "output": output.name}
        arguments = [each.format(**fields) for each in pool.arguments]
        with patch("sys.argv", [pool.program.name, *arguments, "--seed", str(seed)]):
            main()
        return list(csv.DictReader((output.read() or printed.getvalue()).splitlines()))


def rows_of(pool):
    for name, condition in pool.conditions.items():
        main = edited_main(pool.program, condition)
        for target in pool.targets:
            for seed in range(1, condition.seeds + 1):
                for row in sample(main, pool, target, seed):
                    yield {"condition": name, "target": target, "sample": seed, **row}


def make(name):
    rows = list(rows_of(POOLS[name]))
    with lzma.open(HERE / f"{name}.csv.xz", "wt", newline="") as file:
        table = csv.DictWriter(file, rows[0], lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    for each in sys.argv[1:] or POOLS:
        make(each)
