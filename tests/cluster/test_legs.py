import signal

import pytest

from benchwarden.pipeline.runs.cancel import cancel_jobs
from benchwarden.pipeline.runs.folder import RunFolder
from tests.support.processes import lines_of, wait_until


def test_a_leg_detaches_and_the_next_finds_its_jobs(lab):
    lab.set_up(samples=3)
    lab.run("--max-wait", "0s", code=75)
    job = lab.hanging_job()
    wait_until(lambda: lab.scheduler.jobs() == [job])
    assert "5 of 6 samples have run" in lab.run("--max-wait", "0s", code=75)
    assert lab.project.result()["state"] == "running"
    assert lab.scheduler.jobs() == [job]

    pruned = lab.project.benchwarden("prune", "--older-than", "0s")
    assert "in 0 folders" in pruned.stdout
    lab.go()
    lab.run()
    lab.assert_whole()
    assert not lab.repeated()


def test_the_jobs_of_one_test_can_be_cancelled_for_it_to_start_over(lab, monkeypatch):
    lab.set_up(samples=3)
    lab.run("--max-wait", "0s", code=75)
    old = lab.hanging_job()
    folder = RunFolder(lab.project.state / "runs" / "r")
    for name, value in lab.project.env.items():
        monkeypatch.setenv(name, value)

    cancel_jobs(folder, within=folder.of_test("another"))
    assert old in lab.scheduler.jobs("--states=pending,running")
    cancel_jobs(folder, within=folder.of_test("t"))
    assert not lab.scheduler.jobs("--states=pending,running")


def test_a_lost_job_is_given_up_though_every_leg_is_shorter_than_the_grace_period(lab):
    lab.set_up(samples=3)
    lab.run("--max-wait", "0s", code=75)
    lab.scheduler("scancel", lab.hanging_job())
    lab.scheduler.wait_until_empty()
    lab.go()
    wait_until(lambda: lab.start("--max-wait", "0s").wait() == 0)
    lab.assert_whole()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_jobs_and_no_sample_counts_as_failed(lab, number):
    lab.set_up(retries=0)
    driver = lab.start()
    lab.hanging_job()
    driver.send_signal(number)
    lab.end(driver, code=130)
    assert not lab.scheduler.jobs("--states=pending,running")
    assert lab.project.result()["state"] == "cancelled"
    lab.go()
    lab.run()
    lab.assert_whole()


@pytest.mark.parametrize("killed", [True, False])
def test_cancel_ends_the_runs_jobs_and_no_others(lab, killed):
    other = lab.scheduler("sbatch", "--parsable", "-o", "/dev/null", "--wrap", "sleep 600")
    driver = lab.start()
    lab.hanging_job()
    if killed:
        driver.kill()
        lab.shim("squeue", 'sleep 2.5; exec $REAL "$@"')
    # It would hide the jobs from squeue.
    ran = lab.project.benchwarden("cancel", "--id", "r", env={"SQUEUE_PARTITION": "high"})
    assert ran.returncode == 0, ran.stdout
    lab.end(driver, code=-signal.SIGKILL if killed else 130)
    assert lab.scheduler.jobs("--states=pending,running") == [other]


def test_a_dropped_connection_cancels_nothing(lab):
    driver = lab.start()
    job = lab.hanging_job()
    driver.send_signal(signal.SIGHUP)
    lab.end(driver, code=75)
    assert job in lab.scheduler.jobs("--states=running")


def test_a_cancellation_that_is_not_confirmed_is_an_error(lab):
    lab.run("--max-wait", "0s", code=75)
    lab.shim("scancel", "exit 1")
    lab.hanging_job()
    ran = lab.project.benchwarden("cancel", "--id", "r")
    assert (ran.returncode, "jobs may be left" in ran.stdout) == (3, True)


def test_a_build_job_outlasts_legs_and_serves_later_runs(lab):
    lab.set_up(build_job={"cpus": 3})
    build = (
        "echo $SLURM_JOB_ID {cpus} >> $NOTES/built; "
        "until [[ -e $NOTES/go ]]; do sleep 0.1; done; touch program"
    )
    lab.project.add_test(f"build: {build}\ncommand: test -e {{source}}/program")
    lab.project.commit()
    lab.run("--rev", "HEAD", "--max-wait", "0s", code=75)
    wait_until(lambda: lines_of(lab.notes / "built"))
    assert lines_of(lab.notes / "built") == [f"{lab.scheduler.jobs()[0]} 3"]
    lab.go()
    lab.run("--rev", "HEAD")
    lab.run("--rev", "HEAD", "--id", "another")
    assert len(lines_of(lab.notes / "built")) == 1
    assert not (lab.project.root / "program").exists()


def test_a_build_job_that_fails_shows_its_log(lab):
    lab.set_up(build_job={"cpus": 1})
    lab.project.add_test("build: echo undefined symbol; exit 2\ncommand: 'true'")
    lab.run(code=3)
    result = lab.project.result()
    assert (result["state"], result["failed_step"]["log"]) == ("build failed", "undefined symbol")


def test_a_build_job_masks_its_secrets_whatever_the_next_leg_has(lab):
    lab.set_up(build_job={"cpus": 1})
    build = (
        "echo refused $LAB_TOKEN; echo $PIP_INDEX_URL >&2; "
        "until [[ -e $NOTES/go ]]; do sleep 0.1; done; exit 2"
    )
    lab.project.add_test(f"build: {build}\ncommand: 'true'\nenv: [LAB_TOKEN]")
    lab.project.env["LAB_TOKEN"] = "MADEUP-token"
    lab.project.env["PIP_INDEX_URL"] = "https://me:MADEUP-pip@index.example.org"
    lab.run("--max-wait", "0s", code=75)
    del lab.project.env["PIP_INDEX_URL"]
    lab.go()
    lab.run(code=3)

    masked = "refused ***LAB_TOKEN***\nhttps://***PIP_INDEX_URL***@index.example.org"
    assert lab.project.result()["failed_step"]["log"] == masked
    out = lab.project.out
    assert masked in next(out.rglob("build.log")).read_text()
    assert not [file for file in out.rglob("*.*") if b"MADEUP" in file.read_bytes()]
