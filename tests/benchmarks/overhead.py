"""What benchwarden adds to trivial samples, page included, beside `xargs -P2 bash -c`."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measurement import timed, verdict
from tests.support.project import BIN, Project

TARGETS = 10
ROUNDS = 3
COMMAND = r"printf 'score rmsd\n-%s.5 1.%s\n' $((NUMBER % 97)) $((NUMBER % 89))"


def run_xargs(project, samples):
    numbers = project.write("numbers", "".join(f"{n}\n" for n in range(samples)))
    with numbers.open() as stdin:
        arguments = ["xargs", "-P2", "-INUMBER", "bash", "-c", COMMAND]
        timing = timed(arguments, env=project.env, stdin=stdin)
    assert timing.returncode == 0
    return timing


def run_benchwarden(project, samples):
    definition = {
        "targets": [f"t{n}" for n in range(TARGETS)],
        "samples": samples // TARGETS,
        "command": COMMAND.replace("NUMBER", "{seed}"),
        "metrics": {"pnear": {"measure": "pnear", "score": "score", "rmsd": "rmsd"}},
        "resources": {"time": "1m"},
    }
    project.add_test(json.dumps(definition), "target pnear\n* 0.01\n")
    arguments = [BIN / "benchwarden", "run", "-j", "2", "--out", project.out]
    timing = timed(arguments, cwd=project.root, env=project.env)
    assert timing.returncode == 0
    assert project.result()["samples"]["done"] == samples
    return timing


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        # They alternate, so that a busy spell of the machine falls on both.
        rounds = [
            (run_xargs(project, 10_000).seconds, run_benchwarden(project, 10_000).seconds)
            for _ in range(ROUNDS)
        ]
        tiny, large = run_benchwarden(project, 100), run_benchwarden(project, 100_000)
    xargs, small = map(statistics.median, zip(*rounds, strict=True))
    print(f"100 samples, which is mostly the start and the page: {tiny.seconds:.1f} s")
    print(f"10,000 samples, median of {ROUNDS}: xargs {xargs:.1f} s, benchwarden {small:.1f} s")
    print(f"100,000 samples: benchwarden {large.seconds:.1f} s")
    results = [
        verdict("10,000 samples, times xargs", small / xargs, 1.8),
        verdict("100,000 samples, times 10,000", large.seconds / small, 11),
        verdict("100,000 samples, peak MB", large.peak_mb, 400),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
