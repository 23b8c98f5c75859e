"""A purge of scratch space while jobs wait in the queue."""

import subprocess
from contextlib import suppress

import pytest

from tests.cluster.stand_in import StandIn


@pytest.mark.parametrize("lost", ["builds/*/built", "workers/*/start.sh", "runs/r/source/value"])
def test_the_next_leg_makes_what_was_lost_and_runs_the_samples_again(project, tmp_path, lost):
    site = StandIn(project, tmp_path / "site")
    build, file = ("build: cp value built\n", "built") if "built" in lost else ("", "value")
    project.add_test(f"{build}command: echo x; cat {{source}}/{file}")
    project.write("value", "1")
    assert site.leg().returncode == 75
    next(project.state.glob(lost)).unlink()
    with suppress(subprocess.CalledProcessError):
        site.run_jobs()
    for job in site.folder.glob("*.job"):
        job.unlink()

    said = ""
    for _ in range(5):
        said += (leg := site.leg()).stdout
        if leg.returncode != 75:
            break
        site.run_jobs()

    assert leg.returncode == 0, said
    assert said.count("again: it lost") == 1
