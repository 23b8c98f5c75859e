"""Downloads and `prepare` with real jobs."""

import json

from tests.support.data_server import data_server
from tests.support.processes import lines_of

TEST = """
    targets: [a, b]
    data: %s
    prepare: |
      echo {target} $SLURM_JOB_ID >> $NOTES/began
      echo $SLURM_JOB_ID >> $NOTES/hanging
      until [[ -e $NOTES/go ]]; do sleep 0.1; done
      cp {data.d} x.csv
    command: cat {prepared}/x.csv
"""


def test_targets_are_prepared_in_jobs_that_outlast_the_driver(lab):
    with data_server() as server:
        lab.project.add_test(TEST % json.dumps({"d": server.offer("a", b"x\n4\n")}))
        driver = lab.start()
        lab.hanging_job()
    driver.kill()
    lab.end(driver, -9)
    lab.go()

    lab.run()

    assert [row["x"] for row in lab.project.samples()] == ["4", "4"]
    began = sorted(line.split() for line in lines_of(lab.notes / "began"))
    assert [(target, job.isdigit()) for target, job in began] == [("a", True), ("b", True)]
