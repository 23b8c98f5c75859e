"""2,000 trivial samples on a real Slurm, beside one array element for each."""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measurement import timed, verdict
from tests.support.project import BIN, Project
from tests.support.slurm import running_slurm

SAMPLES = 2000
COMMAND = "echo x; echo 1"


def as_array(slurm, folder):
    began = time.perf_counter()
    # Slurm's default limit for an array is 1,001 elements.
    for _ in range(SAMPLES // 1000):
        slurm("sbatch", "--array=1-1000", "--output", folder / "%A-%a.out", "--wrap", COMMAND)
    while slurm.jobs():
        time.sleep(1)
    assert sum(path.read_text() == "x\n1\n" for path in folder.glob("*.out")) == SAMPLES
    return time.perf_counter() - began


def packed(slurm, project):
    """The seconds that benchwarden takes with a platform's default settings."""
    project.add_test(f"samples: {SAMPLES}\ncommand: {COMMAND}")
    arguments = [BIN / "benchwarden", "run", "--executor", "slurm", "--out", project.out]
    timing = timed(arguments, cwd=project.root, env=project.env | slurm.env)
    assert (timing.returncode, len(project.samples())) == (0, SAMPLES)
    return timing.seconds


def main():
    with tempfile.TemporaryDirectory() as name, running_slurm() as slurm:
        ours = packed(slurm, Project(Path(name)))
        array = as_array(slurm, Path(name))
    print(f"benchwarden {ours:.1f} s, array {array:.1f} s: {array / ours:.1f} times as fast")
    return 0 if verdict("time as a share of the array's", ours / array, 0.1) else 1


if __name__ == "__main__":
    sys.exit(main())
