from tests.support.processes import lines_of, wait_until


def test_a_job_gets_what_platform_and_resources_say_and_no_token(lab):
    lab.set_up(
        queue="short",
        account="lab7",
        options=["--comment='two words'"],
        setup="export SET_UP_IN=${SLURM_JOB_ID:-driver}",
    )
    lab.project.env |= {"GITHUB_TOKEN": "hush", "SBATCH_PARTITION": "high"}
    lab.project.add_test("""
        resources: {cpus: 2, ranks: 2, memory: 400M}
        command: |
          cd $NOTES; scontrol show job $SLURM_JOB_ID > job
          cat /proc/$PPID/environ > environment; env >> environment
          echo rank same; {launcher} bash -c 'echo $SLURM_PROCID $((SET_UP_IN == SLURM_JOB_ID))'
    """)
    lab.run()
    assert sorted((row["rank"], row["same"]) for row in lab.project.samples()) == [
        ("0", "1"),
        ("1", "1"),
    ]
    job = (lab.notes / "job").read_text()
    expected = ["Partition=short", "Account=lab7", "Comment=two words", "NumTasks=2 CPUs/Task=2"]
    expected += ["MinMemoryCPU=100M", "TimeLimit=00:30:00", "Requeue=0"]
    assert [each for each in expected if each not in job] == []
    assert b"hush" not in (lab.notes / "environment").read_bytes()


def test_samples_of_all_tests_are_packed_into_few_jobs_under_the_cap(lab):
    lab.set_up(max_jobs=3)
    # A job that has said that it is done may take a moment to leave the queue.
    count = f"""
        grep -hs job_done "{lab.project.state}"/runs/r/tests/*/journal/worker-* |
            grep -o 'bw-[0-9a-f]*' > "$NOTES/done"
        squeue -h -t pd,r -o %j | grep -cvxFf "$NOTES/done" >> "$NOTES/queued"
    """
    lab.shim("sbatch", f'{count}\nexec $REAL "$@"')
    for name in "tu":
        lab.project.add_test("samples: 300\ncommand: echo job; echo $SLURM_JOB_ID", name=name)
    lab.run()
    rows = lab.project.samples("t") + lab.project.samples("u")
    assert len(rows) == 600
    assert len({row["job"] for row in rows}) <= 12
    assert max(map(int, lines_of(lab.notes / "queued"))) < 3
    assert not list(lab.project.state.glob("runs/r/tests/*/jobs/*"))


def test_a_submit_limit_is_waited_out(lab):
    lab.set_up(samples=3, poll="0.1s")
    lab.shim(
        "sbatch",
        'echo >> "$NOTES/offered"; (( $(wc -l < "$NOTES/offered") > 4 )) && exec $REAL "$@"\n'
        "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1",
    )
    lab.go()
    assert "QOSMaxSubmitJobPerUserLimit" in lab.run()
    lab.assert_whole()


def test_a_job_that_the_scheduler_refuses_is_an_error_with_its_words(lab):
    lab.set_up(queue="nosuch")
    lab.run(code=3)
    assert lab.project.result()["state"] == "error"
    assert "nvalid partition" in lab.project.result()["reason"]


def test_a_job_that_can_never_start_is_an_error_and_not_a_wait(lab):
    lab.set_up(queue="short", max_time="2h", grace="0.1s")
    lab.run(code=3)
    assert "can never start: PartitionTimeLimit" in lab.project.result()["reason"]
    assert not lab.scheduler.jobs("--states=pending,running")


def test_a_faulty_node_is_avoided(lab):
    lab.set_up(setup="[[ -z $SLURM_JOB_ID ]] || { echo no such module; exit 1; }", max_jobs=1)
    lab.run(code=3)
    reason = lab.project.result()["reason"]
    assert "It avoids node1, where the platform's setup failed" in reason
    assert "no such module" in reason


def test_a_large_test_leaves_room_for_the_others(lab):
    lab.set_up(max_jobs=2, job_time="1s")
    lab.project.add_test("samples: 5000\ncommand: sleep 0.5")
    lab.project.add_test("command: touch $NOTES/small", name="u")
    driver = lab.start()
    wait_until((lab.notes / "small").exists)
    driver.terminate()
    lab.end(driver, code=130)


def test_a_sample_that_overruns_time_or_memory_is_named_as_such(lab):
    hog = "{python} -c 'import time; x = b\"x\" * 400_000_000; time.sleep(600)'"
    lab.project.add_test(f"command: |\n  {hog}\nresources: {{memory: 100M}}")
    lab.project.add_test("command: sleep 600\nresources: {time: 1s}", name="u")
    lab.run(code=3)
    assert [lab.project.result(name)["state"] for name in "tu"] == ["script failed"] * 2
    assert "overran its memory limit of 100 MB" in lab.project.result("t")["reason"]
    assert "overran its time limit of 1 s" in lab.project.result("u")["reason"]


def test_a_command_that_always_fails_leaves_no_job_behind(lab):
    lab.project.add_test("samples: 5000\ncommand: exit 1")
    lab.run(code=3)
    assert lab.project.result()["samples"]["failed"] < 1000
    assert not lab.scheduler.jobs("--states=pending,running")
