"""A comparison of time or memory, whose sides share their jobs."""

from tests.support.processes import lines_of, wait_until

# Sample 3 of the base does what `trouble` says, until the file `go` is there.
TEST = """
    samples: 10
    resources: {memory: 200M}
    command: |
      mb=$(cat {source}/mb)
      [[ $mb-{sample} != 1-3 || -e $NOTES/go ]] || { %s; }
      dd if=/dev/zero of=/dev/null count=1 bs=${mb}M
      echo {sample} $SLURM_JOB_ID $mb >> $NOTES/ran
    metrics: {memory: {measure: mean, column: peak_memory_mb}}
"""


def set_up(lab, trouble):
    lab.set_up(max_jobs=2)
    lab.project.add_test(TEST % trouble)
    for mb in ("1", "60"):
        lab.project.write("mb", mb)
        lab.project.commit()


def jobs_by_sample(lab):
    found = {}
    for number, job, mb in map(str.split, lines_of(lab.notes / "ran")):
        found.setdefault(int(number), []).append((job, mb))
    return found


def test_pairs_stay_in_one_job_across_legs_and_a_lost_job(lab):
    set_up(lab, "echo $SLURM_JOB_ID >> $NOTES/hanging; sleep 600")

    def hangs():
        lab.run("--base", "HEAD~", "--max-wait", "0s", code=75)
        return lines_of(lab.notes / "hanging")

    wait_until(hangs)
    lab.go()
    lab.scheduler("scancel", lab.hanging_job())
    lab.run("--base", "HEAD~", code=1)

    ran = jobs_by_sample(lab)
    assert sorted(map(len, ran.values())) == 10 * [2]
    assert sum(first[1] == "1" for first, _ in ran.values()) == 5
    assert all(first[0] == second[0] for number, (first, second) in ran.items() if number != 3)
    assert 2 < len({first[0] for first, _ in ran.values()}) < 10
    lab.scheduler.wait_until_empty()


def test_a_job_that_runs_out_of_memory_fails_only_the_side_that_was_running(lab):
    set_up(lab, "dd if=/dev/zero bs=400M count=1 | sleep 600")
    lab.run("--base", "HEAD~", code=1)
    assert lab.project.result()["samples"] == {"planned": 10, "done": 10, "failed": 0}
    failures = lab.project.out / "t" / "logs" / "base" / "failed-samples.log"
    assert "memory limit" in failures.read_text()
