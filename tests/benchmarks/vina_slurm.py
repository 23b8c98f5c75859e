"""The Vina example on a real Slurm, from a snapshot and in legs of 30 s."""

import sys
import tempfile
import time
from pathlib import Path

from benchwarden.words import counted, duration
from tests.support.examples import copy_example
from tests.support.project import Project
from tests.support.slurm import running_slurm, use_slurm


def main():
    with tempfile.TemporaryDirectory() as name, running_slurm() as slurm:
        project = Project(Path(name))
        copy_example("vina", project.root / "scientific" / "vina")
        use_slurm(project, slurm, max_jobs=2, job_time="1m", poll="5s", grace="10s")
        project.commit()
        began, legs = time.monotonic(), 1
        leg = ("--platform", "hpc", "--rev", "HEAD", "--id", "vina", "--max-wait", "30s")
        while (ran := project.run(*leg)).returncode == 75:
            legs += 1
        slurm.wait_until_empty()
        jobs = len((slurm.folder / "jobcomp.log").read_text().splitlines())
        print(ran.stdout, project.result("vina")["samples"])
        print(
            f"{counted(jobs, 'job')}, {counted(legs, 'leg')}, {duration(time.monotonic() - began)}"
        )
        return ran.returncode


if __name__ == "__main__":
    sys.exit(main())
