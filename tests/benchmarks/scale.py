"""The two largest recipes, with planted failures: time, memory and the page as they grow."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.measurement import timed, verdict
from tests.docs.recipes.cookbook import entries_recipe, rows_recipe
from tests.support.project import BIN, Project

GROWTH_LIMIT = 11
"""How many times as long ten times the size may take."""
MEMORY_LIMIT_MB = 1000
PAGE_LIMIT_MB = 5


def plant_in_entries(project, size, action):
    """Plant failures in the last entries, which an unsorted page would hide."""
    planted = [f"entry{size - n}" for n in (2, 1, 0)]
    cases = f"entry107) echo missing_atoms; echo 0; exit ;; {'|'.join(planted)}) {action} ;;"
    entries_recipe(project, size).edit("load.sh", "entry7 |", f"{cases} entry7 |")
    return planted


def plant_crashes(project, size):
    return plant_in_entries(project, size, 'echo "$1: broken chain" >&2; exit 1')


def plant_misses(project, size):
    return plant_in_entries(project, size, "echo missing_atoms; echo 9; exit")


def plant_lost_row(project, size):
    """The miss brings a second draw, so twice the rows are read."""
    recipe = rows_recipe(project, size)
    recipe.edit("screen.py", "range(options.molecules)", "range(1, options.molecules)")
    return ["scored"]


class Case(NamedTuple):
    test: str
    size: int
    unit: str
    plant: Callable
    """Sets the project up, and returns the names that fail."""
    names: str
    """A pattern for all names of that kind, failing or not."""


CASES = [
    Case("loads", 200_000, "targets", plant_crashes, r"entry\d+"),
    Case("complete", 200_000, "targets with a cutoff", plant_misses, r"entry\d+"),
    Case("screen", 800_000, "rows", plant_lost_row, r"scored|rmse"),
]


def failures(result):
    crashed = [each["target"] for each in result["failed_samples"] if not each["expected"]]
    missed = [each for each in result["metrics"] if each["passed"] is False]
    return crashed + [m["metric"] if m["target"] == "default" else m["target"] for m in missed]


def names_in_order(page, pattern):
    """The names in the order in which the page shows them."""
    text = re.sub(r"(?s)<head>.*?</head>|<[^>]*>", " ", page.read_text(encoding="utf-8"))
    return list(dict.fromkeys(re.findall(rf"\b(?:{pattern})\b", text)))


def holds(label, truth):
    print(f"{label}: {'ok' if truth else 'MISSED'}", flush=True)
    return truth


def measure(case, size, parent):
    """Return the wall time, and whether each target for a single run was met."""
    folder = Path(tempfile.mkdtemp(prefix=f"{case.test}-{size}-", dir=parent))
    project = Project(folder)
    planted = case.plant(project, size)
    command = [BIN / "benchwarden", "run", case.test, "-j", "2", "--out", project.out]
    timing = timed(command, cwd=project.root, env=project.env)
    print(f"{size:,} {case.unit}: {timing.seconds:.1f} s", flush=True)
    if timing.returncode != 1:
        sys.exit(f"The run should have failed with exit code 1, not {timing.returncode}.")
    pages = [project.out / "index.html", project.out / case.test / "index.html"]
    first = [set(names_in_order(page, case.names)[: len(planted)]) for page in pages]
    return timing.seconds, [
        verdict("  peak memory, MB", timing.peak_mb, MEMORY_LIMIT_MB),
        verdict("  page, MB", max(page.stat().st_size for page in pages) / 1e6, PAGE_LIMIT_MB),
        holds("  just the planted failures", failures(project.result(case.test)) == planted),
        holds("  they come first on the page", all(names == set(planted) for names in first)),
    ]


def meets_targets(case, size, folder):
    small_seconds, small_met = measure(case, size // 10, folder)
    seconds, met = measure(case, size, folder)
    linear = verdict("  wall time over that of a tenth", seconds / small_seconds, GROWTH_LIMIT)
    return all([*small_met, *met, linear])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenth", action="store_true", help="a hundredth and a tenth of the size")
    parser.add_argument("--only", choices=[case.test for case in CASES], help="one of the tests")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the results in here")
    options = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        met = [
            meets_targets(case, case.size // 10 if options.tenth else case.size, folder)
            for case in CASES
            if options.only in (None, case.test)
        ]
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
