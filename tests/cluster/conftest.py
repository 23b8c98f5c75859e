import shutil
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.support.batch_stand_ins import Lsf, Pbs
from tests.support.htcondor import running_htcondor
from tests.support.processes import lines_of, wait_until
from tests.support.sge import running_sge
from tests.support.slurm import running_slurm

# Sample 3 of `a` hangs until the file `go` is there, and counts its starts in its checkpoint.
TEST = """
    targets: [a, b]
    samples: %d
    command: |
      echo {seed} >> $NOTES/began; echo >> {checkpoint}/starts
      if [[ {target}{sample} == a3 && ! -e $NOTES/go ]]; then
        echo $SLURM_JOB_ID {seed} >> $NOTES/hanging
        until [[ -e $NOTES/go ]]; do sleep 0.1; done
      fi
      sleep %s; echo got starts; echo {seed} $(wc -l < {checkpoint}/starts)
"""


@pytest.fixture(scope="session")
def slurm():
    with running_slurm() as started:
        yield started


@pytest.fixture(scope="package")
def htcondor():
    with running_htcondor() as started:
        yield started


@pytest.fixture(scope="package")
def sge():
    with running_sge() as started:
        yield started


@contextmanager
def scheduler_for(request, name, folder):
    """A real scheduler or a stand-in, whose queue is emptied afterwards."""
    stand_in = {"pbs": Pbs, "lsf": Lsf}.get(name)
    found = stand_in(folder / name) if stand_in else request.getfixturevalue(name)
    yield found
    found.clear()


@pytest.fixture
def scheduler(request, tmp_path):
    """Slurm, unless the test names another as this fixture's parameter."""
    with scheduler_for(request, getattr(request, "param", "slurm"), tmp_path) as found:
        yield found


@pytest.fixture
def lab(project, scheduler, tmp_path):
    lab = Lab(project, scheduler, tmp_path)
    yield lab
    for process in lab.drivers:
        process.kill()
        process.communicate()


class Lab:
    """A project on the cluster, and the moves of the stories told about it."""

    def __init__(self, project, scheduler, folder):
        self.project, self.scheduler = project, scheduler
        self.notes = folder / "notes"
        self.shims = folder / "shims"
        self.drivers = []
        self.notes.mkdir()
        self.shims.mkdir()
        project.state = folder / "shared state"
        project.env["BENCHWARDEN_STATE"] = str(project.state)
        self.set_up()

    def set_up(self, samples=8, seconds=0, **platform):
        self.planned = 2 * samples
        self.project.add_test(TEST % (samples, seconds))
        self.scheduler.serve(self.project, env={"NOTES": str(self.notes)}, **platform)
        self.project.env["PATH"] = f"{self.shims}:{self.project.env['PATH']}"

    def start(self, *more):
        arguments = ("run", "--out", self.project.out, "--platform", "hpc", "--id", "r", *more)
        self.drivers.append(self.project.start(*arguments))
        return self.drivers[-1]

    def end(self, driver, code=0):
        output, _ = driver.communicate(timeout=240)
        assert driver.returncode == code, output
        self.drivers.remove(driver)
        return output

    def run(self, *more, code=0):
        ran = self.project.run("--platform", "hpc", "--id", "r", *more)
        assert ran.returncode == code, ran.stdout
        return ran.stdout

    def hanging_job(self, times=1):
        wait_until(lambda: len(lines_of(self.notes / "hanging")) >= times)
        return lines_of(self.notes / "hanging")[times - 1].split()[0]

    def go(self):
        (self.notes / "go").touch()

    def shim(self, name, script):
        """Put a script in front of one of the scheduler's commands; it calls that as $REAL."""
        real = shutil.which(name, path=self.scheduler.env.get("PATH"))
        text = f'#!/bin/bash\nREAL={real} NOTES="{self.notes}"\n{script}\n'
        (self.shims / name).write_text(text)
        (self.shims / name).chmod(0o755)

    def assert_whole(self):
        """Every planned sample is there exactly once, and the queue is empty."""
        rows = self.project.samples()
        counts = {"planned": self.planned, "done": self.planned, "failed": 0}
        assert self.project.result()["samples"] == counts
        assert len({(row["target"], row["sample"]) for row in rows}) == len(rows) == self.planned
        assert all(row["got"] == row["seed"] for row in rows)
        self.scheduler.wait_until_empty()

    def repeated(self):
        """The seeds that were started more than once."""
        return {seed for seed, n in Counter(lines_of(self.notes / "began")).items() if n > 1}

    def hung_row(self):
        return next(r for r in self.project.samples() if (r["target"], r["sample"]) == ("a", "3"))
