import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.support.processes import lines_of, wait_until


def cancel_from_outside(lab, job):
    lab.scheduler("scancel", job)


def take_the_node_down(lab, job):
    lab.scheduler("scontrol", "update", "nodename=node1", "state=down", "reason=test")
    wait_until(lambda: job not in lab.scheduler.jobs())
    # It may have come back by itself.
    with suppress(subprocess.CalledProcessError):
        lab.scheduler("scontrol", "update", "nodename=node1", "state=resume")


def preempt(lab, job):
    lab.scheduler("sbatch", "--wait", "-p", "high", "-n", 8, "-o", "/dev/null", "--wrap", "true")


def reach_the_jobs_time_limit(lab, job):
    lab.scheduler("scontrol", "update", f"job={job}", "EndTime=now+7")


@pytest.mark.parametrize(
    "blow", [cancel_from_outside, take_the_node_down, preempt, reach_the_jobs_time_limit]
)
def test_a_lost_sample_runs_again_with_its_seed_and_checkpoint(lab, blow):
    driver = lab.start()
    blow(lab, lab.hanging_job())
    lab.hanging_job(times=2)
    lab.go()
    lab.end(driver)
    lab.assert_whole()
    assert {line.split()[1] for line in lines_of(lab.notes / "hanging")} == {lab.hung_row()["seed"]}
    assert lab.hung_row()["starts"] == "2"


def test_a_sample_that_is_ended_has_time_for_its_checkpoint_and_does_not_count(lab):
    lab.project.add_test("""
        command: |
          [[ -e {checkpoint}/saved ]] && { echo x; echo resumed; exit; }
          trap 'sleep 1; touch "{checkpoint}/saved"; echo x; echo partial; exit 0' TERM
          echo $SLURM_JOB_ID >> $NOTES/hanging; while :; do sleep 0.1 || :; done
    """)
    driver = lab.start()
    lab.scheduler("scancel", lab.hanging_job())
    lab.end(driver)
    assert [row["x"] for row in lab.project.samples()] == ["resumed"]


def test_a_sample_that_is_lost_too_often_is_an_error_that_can_be_resumed(lab):
    lab.set_up(retries=1)
    driver = lab.start()
    for times in (1, 2):
        lab.scheduler("scancel", lab.hanging_job(times))
    lab.end(driver, code=3)
    assert lab.project.result()["state"] == "error"
    assert "ample 3 of target a was lost 2 times" in lab.project.result()["reason"]
    assert "CANCELLED" in lab.project.result()["reason"]
    lab.scheduler.wait_until_empty()
    lab.go()
    lab.run()
    lab.assert_whole()


def test_a_sample_that_says_its_machine_failed_runs_again_in_another_job(lab):
    lab.project.add_test("""
        samples: 2
        command: |
          if [[ {sample} == 1 ]]; then echo $SLURM_JOB_ID {seed} >> $NOTES/tries; fi
          if [[ {sample} == 1 ]] && mkdir $NOTES/once; then exit 75; fi
          echo x; echo 1
    """)
    assert "runs again with seed" in lab.run()
    jobs, seeds = zip(*map(str.split, lines_of(lab.notes / "tries")), strict=True)
    assert (len(set(jobs)), len(set(seeds))) == (2, 1)
    assert lab.project.result()["samples"] == {"planned": 2, "done": 2, "failed": 0}


def test_the_controller_is_restarted(lab):
    lab.shim("squeue", 'echo >> "$NOTES/asked"; exec $REAL "$@"')
    driver = lab.start()
    lab.hanging_job()
    lab.scheduler.stop_controller()
    try:
        asked = len(lines_of(lab.notes / "asked"))
        wait_until(lambda: len(lines_of(lab.notes / "asked")) > asked + 1)
    finally:
        lab.scheduler.start_controller()
    wait_until(lab.scheduler.jobs)
    lab.go()
    assert "unknown for now" in lab.end(driver)
    lab.assert_whole()
    assert not lab.repeated()


@pytest.mark.parametrize("submit", ['$REAL "$@" < $script', '(sleep 1; $REAL "$@" < $script) &'])
def test_sbatch_reports_an_error_though_the_job_is_accepted(lab, submit):
    lab.set_up(samples=3, grace="30s")
    lab.shim(
        "sbatch",
        f'script=$(mktemp -p "$NOTES"); cat > $script; {{ {submit}\n}} &> /dev/null\n'
        "echo 'Socket timed out on send/recv operation' >&2; exit 1",
    )
    lab.go()
    lab.run()
    lab.assert_whole()
    assert not lab.repeated()


def test_squeue_fails_for_a_while(lab):
    lab.shim("squeue", '[[ -e $NOTES/broken ]] && echo >> "$NOTES/failed" && exit 1; $REAL "$@"')
    driver = lab.start()
    lab.hanging_job()
    (lab.notes / "broken").touch()
    wait_until(lambda: len(lines_of(lab.notes / "failed")) >= 10)
    (lab.notes / "broken").unlink()
    lab.go()
    lab.end(driver)
    lab.assert_whole()
    assert not lab.repeated()


def test_the_last_line_of_each_journal_file_is_torn(lab):
    lab.set_up(samples=3)
    lab.go()
    lab.run("--max-wait", "0s", code=75)
    lab.scheduler.wait_until_empty()
    journal = lab.project.state / "runs/r/tests/t/journal"
    workers = sorted(journal.glob("worker-*"))
    for file in [*journal.glob("driver-*"), *journal.glob("scheduler-*")]:
        file.write_bytes(file.read_bytes() + b'{"kind":"batch","ori')
    *before, sample, _ = workers[0].read_bytes().splitlines(keepends=True)
    workers[0].write_bytes(b"".join(before) + sample[:-9])
    lab.run()
    lab.assert_whole()
    assert len(lab.repeated()) == 1


def test_files_that_arrive_late_get_a_grace_period(lab):
    lab.set_up(samples=3, grace="2m")
    lab.shim("squeue", 'echo >> "$NOTES/asked"; exec $REAL "$@"')
    lab.go()
    lab.run("--max-wait", "0s", code=75)
    lab.scheduler.wait_until_empty()
    late = next((lab.project.state / "runs/r/tests/t/journal").glob("worker-*"))
    hidden = late.rename(lab.notes / "late")
    driver = lab.start()
    wait_until(lambda: len(lines_of(lab.notes / "asked")) >= 6)
    hidden.rename(late)
    lab.end(driver)
    lab.assert_whole()
    assert not lab.repeated()


@pytest.mark.parametrize("how", [["--rev", "HEAD"], []])
def test_the_checkout_is_deleted_mid_run(lab, how):
    lab.set_up(max_jobs=1)
    test = lab.project.root / "scientific/t/test.yml"
    test.write_text(test.read_text().replace("echo got starts", "cat {source}/header"))
    # With a metric, so that the plotting library too is first loaded without a checkout.
    test.write_text(test.read_text() + "metrics: {m: {measure: mean, column: got}}\n")
    lab.project.write("header", "got starts\n")
    lab.project.commit()
    driver = lab.start(*how)
    lab.hanging_job()
    shutil.rmtree(lab.project.root)
    lab.go()
    lab.end(driver)
    lab.assert_whole()


def test_a_full_disk_is_a_clear_error_and_the_run_goes_on_afterwards(lab):
    state = lab.project.state
    state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", state], check=True)
    try:
        lab.set_up(max_jobs=1)
        driver = lab.start()
        lab.hanging_job()
        subprocess.run(["cp", "/dev/zero", state / "filler"], stderr=subprocess.DEVNULL)
        assert "No space left on device. Free some space" in lab.end(driver, code=3)
        assert lab.project.result()["state"] == "error"
        lab.scheduler.wait_until_empty()
        (state / "filler").unlink()
        lab.go()
        lab.run()
        lab.assert_whole()
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)
