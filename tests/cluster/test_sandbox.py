"""Untrusted samples and builds in real jobs."""

import pytest

from tests.support.processes import lines_of, wait_until
from tests.support.slurm import use_slurm
from tests.support.tools import program

# It writes its checkpoint only when it is asked to end, and takes a moment over that.
CHECKPOINT = """
    command: |
      save() { sleep 1 || :; touch {checkpoint}/saved; exit 1; }; trap save TERM
      if [ ! -e {work}/job ]; then
        echo $SLURM_JOB_ID > {work}/job; while :; do sleep 0.1 || :; done
      fi
      test -e {checkpoint}/saved; echo x; echo 1
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    return program("bwrap")


def test_a_job_confines_builds_and_samples_and_keeps_the_scheduler_from_them(lab):
    project, settings = lab.project, lab.scheduler.env["SLURM_CONF"]
    # Even with the network and Slurm's settings, it lacks the socket that vouches for a user.
    allowed = {"sandbox_network": True, "sandbox_readable": [settings], "env": ["SLURM_CONF"]}
    use_slurm(project, lab.scheduler, build_job={"cpus": 1}, **allowed)
    confined = f"test $SLURM_JOB_ID -a ! -e {lab.notes}"
    submit = "if timeout 3 sbatch --hold --wrap true >&2; then exit 1; fi"
    command = f"{confined}; test -e {{source}}/built; {submit}; echo x; echo 1"
    project.add_test(f"build: {confined}; touch built\ncommand: {command}")

    lab.run("--untrusted")

    assert project.result()["samples"]["done"] == 1
    lab.scheduler.wait_until_empty()


def test_a_sample_writes_its_checkpoint_when_its_job_is_ended(lab):
    lab.project.add_test(CHECKPOINT)
    driver = lab.start("--untrusted")
    note = lab.project.state / "untrusted/runs/r/tests/t/work/job"
    wait_until(lambda: lines_of(note))

    lab.scheduler("scancel", *lines_of(note))

    lab.end(driver)


def test_all_ranks_share_a_node_and_start_without_the_scheduler(lab):
    lab.project.add_test("command: '{launcher} solver'\nresources: {ranks: 2, cpus: 3}")

    plan = lab.run("--untrusted", "--dry-run")

    assert "mpiexec -n 2 solver" in plan
    assert "--ntasks=1 --cpus-per-task=6" in plan
