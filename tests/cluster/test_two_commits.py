"""A comparison and a bisection have jobs of several commits in the queue."""

from tests.support.processes import wait_until

TEST = """
    samples: 6
    command: |
      until [[ -e $NOTES/go ]]; do sleep 0.1; done
      echo x; echo $(($(cat {source}/level) + {sample} % 3))
    metrics: {m: {measure: mean, column: x, better: higher}}
"""


def two_commits(lab):
    lab.project.add_test(TEST)
    for level in ("20", "10"):
        lab.project.write("level", level)
        lab.project.commit()


def test_both_sides_wait_in_the_queue_together_and_a_later_leg_judges_them(lab):
    record = """
        awk -F, 'END {print "record\ta\tlast\t" $7 "\t\thigher"}' \\
            "$BENCHWARDEN_SAMPLES" >>"$BENCHWARDEN_REQUESTS"
    """
    lab.project.add_test(files={"2.analyze.sh": record})
    two_commits(lab)
    run = ("--platform", "hpc", "--base", "HEAD~", "--id", "x")
    assert lab.project.run(*run, "--max-wait", "0s").returncode == 75
    assert len(list(lab.project.state.glob("runs/x/tests/t/**/jobs"))) == 2
    (lab.notes / "go").touch()
    assert lab.project.run(*run).returncode == 1
    assert lab.project.result()["comparison"]["spending"]["samples"] == 12
    changes = lab.project.result()["comparison"]["changes"]
    assert {each["metric"]: each["verdict"] for each in changes}["last"] == "regressed"


def test_a_bisection_gives_way_and_cancelling_it_ends_the_jobs_of_every_commit(lab):
    two_commits(lab)
    ends = ("--good", "HEAD~", "--bad", "HEAD", "--low-priority", "--out", lab.project.out)
    leg = ("--platform", "hpc", "--id", "x", "--max-wait", "0s")
    assert lab.project.benchwarden("bisect", "t", *ends, *leg).returncode == 75
    assert set(lab.scheduler("squeue", "-h", "-o", "%y").split()) == {"1000"}
    assert lab.project.benchwarden("cancel", "--id", "x", "--platform", "hpc").returncode == 0
    wait_until(lambda: not lab.scheduler.jobs())


def test_jobs_that_ended_between_legs_leave_room_for_those_of_the_next_commit(lab):
    lab.set_up(max_jobs=2)
    lab.go()
    lab.project.add_test(f"{TEST}    targets: [a, b]")
    for level in ("20", "10", "10"):
        lab.project.write("level", level)
        lab.project.commit()
    ends = ("--good", "HEAD~2", "--bad", "HEAD", "--out", lab.project.out)
    leg = ("bisect", "t", *ends, "--platform", "hpc", "--id", "x", "--max-wait", "0.01s")

    for _ in range(15):
        if lab.project.benchwarden(*leg).returncode != 75:
            break
        lab.scheduler.wait_until_empty()

    assert lab.project.result()["bisection"]["culprit"] == lab.project.git("rev-parse", "HEAD~")
