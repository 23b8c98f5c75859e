"""200 trivial samples on each real scheduler, packed and as one job each."""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measurement import timed, verdict
from tests.support.htcondor import running_htcondor
from tests.support.project import BIN, Project
from tests.support.sge import running_sge
from tests.support.slurm import running_slurm

SAMPLES = 200
SCHEDULERS = {"slurm": running_slurm, "htcondor": running_htcondor, "sge": running_sge}


def run(scheduler, **settings):
    """The seconds of a whole `benchwarden run`, and its number of jobs."""
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name))
        project.add_test(f"samples: {SAMPLES}\ncommand: echo job; echo $BENCHWARDEN_RUN")
        scheduler.serve(project, poll="30s", grace="2m", **settings)
        arguments = [BIN / "benchwarden", "run", "--platform", "hpc", "--out", project.out]
        timing = timed(arguments, cwd=project.root, env=project.env)
        assert (timing.returncode, len(project.samples())) == (0, SAMPLES)
        scheduler.wait_until_empty()
        return timing.seconds, len({row["job"] for row in project.samples()})


def compare(name):
    with SCHEDULERS[name](cpus=os.cpu_count()) as scheduler:
        packed, jobs = run(scheduler)
        # No sample fits into a job beside another, and no job has to wait for room in the queue.
        single, each = run(scheduler, job_time="0.001s", max_jobs=SAMPLES)
    assert each == SAMPLES
    times = f"{packed:.1f} s in {jobs} jobs, and {single:.1f} s in {each}"
    print(f"{name}: {times}, which is {single / packed:.1f} times as long")
    return verdict("time as a share of one job each", packed / single, 1 / 20)


if __name__ == "__main__":
    sys.exit(not all([compare(name) for name in sys.argv[1:] or SCHEDULERS]))  # noqa: C419
