"""What schedulers do to jobs. HTCondor and Grid Engine are real, and PBS and LSF are stand-ins."""

import psutil
import pytest

from tests.support.processes import is_alive, lines_of, wait_until

pytestmark = pytest.mark.slow
BESIDE_SLURM = ["htcondor", "sge", "pbs", "lsf"]
# Sample 12 is in a packed job. It hangs until it has saved a checkpoint twice.
HANGING = """
    samples: 13
    resources: {cpus: 2, memory: 300M}
    command: |
      echo {sample} >> $NOTES/began; touch {checkpoint}/saves
      if [[ {sample} == 12 && $(wc -l < {checkpoint}/saves) != 2 ]]; then
        trap 'echo >> "{checkpoint}/saves"; echo job saves; echo partial 0; exit' TERM
        echo $$ >> $NOTES/hanging; while :; do sleep 0.1 || :; done
      fi
      echo job saves; echo $BENCHWARDEN_RUN $(wc -l < {checkpoint}/saves)
"""


@pytest.mark.parametrize("scheduler", BESIDE_SLURM, indirect=True)
def test_an_evicted_or_removed_job_hands_back_only_what_it_had_not_finished(lab, scheduler):
    lab.set_up(max_jobs=1, account="lab7")
    lab.project.add_test(HANGING)
    driver = lab.start()
    for times, blow in enumerate([scheduler.evict, lambda job: scheduler.remove([job])], 1):
        wait_until(lambda: len(lines_of(lab.notes / "hanging")) == times, 180)  # noqa: B023
        wait_until(lambda: not any(map(is_alive, lines_of(lab.notes / "hanging")[:-1])))
        wait_until(lambda: len(scheduler.jobs()) == 1)
        blow(*scheduler.jobs())
    lab.end(driver)
    rows = lab.project.samples()
    assert [row["saves"] for row in rows] == [*"0" * 11, "2", "0"]
    assert len({row["job"] for row in rows[1:11]}) == 1
    assert sorted(map(int, lines_of(lab.notes / "began"))) == [*range(1, 13), 12, 12, 13]
    assert not any(map(is_alive, lines_of(lab.notes / "hanging")))
    scheduler.wait_until_empty()


@pytest.mark.parametrize("scheduler", BESIDE_SLURM, indirect=True)
def test_a_held_job_is_waited_for_across_legs_and_not_replaced(lab, scheduler):
    lab.set_up(options=[scheduler.hold_option], grace="0.001s")
    lab.project.add_test("command: echo x; echo 1")
    lab.run("--max-wait", "0s", code=75)
    [job] = scheduler.jobs()
    for _ in range(2):
        assert "jobs are waiting: held" in lab.run("--max-wait", "0s", code=75)
    assert scheduler.jobs() == [job]
    scheduler.release(job)
    scheduler.wait_until_empty()
    lab.run("--max-wait", "2m")


@pytest.mark.parametrize("scheduler", BESIDE_SLURM, indirect=True)
def test_a_sample_that_hangs_until_the_jobs_limit_uses_up_the_budget(lab, scheduler):
    lab.set_up(options=[scheduler.limit_to(2)], max_cpu_hours=0.1, retries=20, grace="3s")
    lab.project.add_test("command: echo $$ >> $NOTES/hanging; exec sleep 600")
    lab.run(code=3)
    assert "over its max_cpu_hours" in lab.project.result()["reason"]
    scheduler.wait_until_empty()
    wait_until(lambda: not any(map(is_alive, lines_of(lab.notes / "hanging"))))


@pytest.mark.parametrize("scheduler", ["sge"], indirect=True)
def test_a_sample_ends_with_a_job_that_is_killed_without_notice(lab):
    """Grid Engine's SIGKILL misses samples, and a job that is just starting misses its notice."""
    lab.set_up(retries=0)
    lab.project.add_test("samples: 1\ncommand: echo $$ >> $NOTES/hanging; exec sleep 600")
    driver = lab.start()
    sample = int(lab.hanging_job())
    _spawner, job, *_ = psutil.Process(sample).parents()
    job.kill()
    lab.end(driver, code=3)
    wait_until(lambda: not is_alive(sample))


@pytest.mark.parametrize(
    ("scheduler", "option", "said"),
    [
        ("htcondor", "input=/no/such/file", "HELD: Error from slot"),
        ("sge", "-i /no/such/file", "Eqw: can't open"),
    ],
    indirect=["scheduler"],
)
def test_a_job_that_stays_in_the_queue_as_failed_is_removed_and_explained(
    lab, scheduler, option, said
):
    lab.set_up(options=[option], retries=0)
    lab.project.add_test("command: echo x; echo 1")
    lab.run(code=3)
    assert said in lab.project.result()["reason"]
    assert "/no/such/file" in lab.project.result()["reason"]
    assert lab.project.result()["reason"].endswith("run `benchwarden run t --platform hpc`.")
    scheduler.wait_until_empty()


@pytest.mark.parametrize(
    ("scheduler", "said"),
    [("htcondor", "No machines matched"), ("sge", "no suitable queues")],
    indirect=["scheduler"],
)
def test_a_job_that_no_node_fits_is_explained_in_the_schedulers_words(lab, scheduler, said):
    lab.set_up(grace="0.001s")
    lab.project.add_test("command: echo x; echo 1\nresources: {cpus: 640}")
    lab.run("--max-wait", "0s", code=75)
    assert said in lab.run("--max-wait", "0s", code=75)


@pytest.mark.parametrize("scheduler", ["pbs", "lsf"], indirect=True)
def test_a_job_that_is_killed_for_its_memory_fails_its_sample(lab, scheduler):
    lab.project.add_test("command: touch $NOTES/began; sleep 600\nresources: {memory: 1G}")
    driver = lab.start()
    wait_until((lab.notes / "began").exists)
    scheduler.end(*scheduler.jobs(), "memory")
    lab.end(driver, code=3)
    assert "overran its memory limit of 1,024 MB" in lab.project.result()["reason"]


@pytest.mark.parametrize("scheduler", ["pbs"], indirect=True)
def test_pbs_at_a_site_that_refuses_select_and_has_a_short_queue(lab, scheduler):
    (scheduler.folder / "refuses-select").touch()
    lab.set_up(queue="short", request={"cpus": "-l ncpus={total_cpus}"})
    lab.project.add_test("command: echo x; echo 1\nresources: {cpus: 2, memory: 1G}")
    lab.run()


@pytest.mark.parametrize("scheduler", ["pbs"], indirect=True)
def test_a_pbs_job_that_can_never_run_is_an_error(lab, scheduler):
    lab.set_up(grace="0.01s")
    lab.project.add_test("command: echo x; echo 1\nresources: {cpus: 64}")
    lab.run(code=3)
    assert "Insufficient amount of resource: ncpus (R: 64 A: 8" in lab.project.result()["reason"]
    scheduler.wait_until_empty()


@pytest.mark.parametrize("scheduler", ["htcondor"], indirect=True)
def test_htcondor_gets_a_sites_attribute_a_whole_node_and_a_low_priority(lab, scheduler):
    lab.set_up(account="lab7", options=["'+JobFlavour=\"short\"'", "-a 'rank = Mips'"])
    lab.project.add_test("command: cp $_CONDOR_JOB_AD $NOTES/ad\nresources: {exclusive: true}")
    lab.run("--low-priority")
    expected = ['JobFlavour = "short"', "Rank = Mips", "CpusProvisioned = 8", "JobPrio = -1000"]
    assert {*expected, 'AcctGroup = "lab7"'} - set(lines_of(lab.notes / "ad")) == set()
