"""How often comparisons and bisections are right, and what they cost, beside simpler rules.

    python -m tests.benchmarks.study [--trials N] [--seed N] [ROW...]

Every trial draws fresh samples from the pools or by formula, and goes through the plans that
`run --base` and `bisect` follow. It is seeded, so it gives the same figures every time.
"""

import argparse
import sys
import time

from tests.benchmarks.study.rows import ROWS, study


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument(
        "--seed", type=int, default=0, help="another one gives trials that no code was tuned on"
    )
    parser.add_argument("rows", nargs="*", default=[""], help="the starts of their names")
    arguments = parser.parse_args()
    if not (rows := [row for row in ROWS if row.startswith(tuple(arguments.rows))]):
        parser.error(f"no row starts like that. There are {', '.join(ROWS)}")
    passed = []
    for row in rows:
        began = time.process_time()
        figures = study(row, arguments.trials, arguments.seed)
        seconds = time.process_time() - began
        print(f"{row}: {'; '.join(map(str, figures))} [{seconds:.1f} s of CPU]", flush=True)
        passed += [figure.is_met for figure in figures]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
