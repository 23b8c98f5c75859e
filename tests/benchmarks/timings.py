"""How often a 10% rise in `cpu_seconds` is caught with 20 pairs, and the same code is red.

    python -m tests.benchmarks.timings [TRIALS]

The processes are real, and have this machine's noise. The study has the simulated rows.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.study import Figure, within_error
from tests.support.project import Project

TEST = """
    samples: 20
    command: awk -v n=$(cat {source}/steps) 'BEGIN { for (i = 0; i < n; i++) x += sin(i) }'
    metrics: {cpu: {measure: mean, column: cpu_seconds}}
"""
STEPS = 4_000_000


def real(rise, trials):
    """The share of red runs, and the standard deviation of a pair's ratio."""
    red, ratios = 0, []
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.add_test(TEST)
        for steps in (STEPS, round(STEPS * (1 + rise))):
            project.write("steps", str(steps))
            head = project.commit()
        for _ in range(trials):
            project.run("--base", "HEAD~", "-j", "1")
            red += project.result()["comparison"]["verdict"] == "regressed"
            times = {
                (r["commit"] == head, r["sample"]): r["cpu_seconds"] for r in project.samples()
            }
            ratios += [float(t) / float(times[False, n]) for (own, n), t in times.items() if own]
    return red / trials, np.std(np.log(ratios))


def main(trials=20):
    (caught, scatter), (alarms, _) = (real(rise, trials) for rise in (0.1, 0))
    least = 1 - within_error(0.1, trials) if scatter <= 0.1 else 0
    figures = [
        Figure("scatter of a pair's ratio", scatter),
        Figure("caught", caught, at_least=least),
        Figure("false alarms", alarms, within_error(0.01, trials)),
    ]
    print("; ".join(map(str, figures)))
    return 0 if all(each.is_met for each in figures) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
