import json

import pytest

from benchwarden.pipeline.comparison.cost import differ_clearly

STEADY = [1.0, 1.1, 1.0, 1.2, 1.1, 1.0, 1.1, 1.0]


@pytest.mark.parametrize(
    ("base", "head", "is_clear"),
    [
        (STEADY, [each / 2 for each in STEADY], True),
        (STEADY, [each * 2 for each in STEADY], True),
        (STEADY, [each * 1.1 for each in STEADY], False),
        ([*STEADY, 9.0], STEADY, False),
        ([1.0, 3.0] * 4, STEADY, False),
        ([0.02] * 8, [0.01] * 8, False),
        ([2.0, 2.0], [1.0, 1.0], False),
    ],
)
def test_times_differ_only_beyond_their_noise(base, head, is_clear):
    assert differ_clearly({"cell": base}, {"cell": head}, 0.05) == is_clear


@pytest.mark.parametrize(("last", "is_clear"), [(2.0, True), (1.0, False)])
def test_single_samples_differ_only_if_those_of_every_target_do(last, is_clear):
    base, head = {target: [1.0] for target in "abcd"}, {target: [9.0] for target in "abc"}
    assert differ_clearly(base, head | {"d": [last]}, 0.05) == is_clear


def set_times(project, seconds_by_side):
    """In the journals of the run x, so that nothing depends on the machine's speed."""
    for side, seconds in seconds_by_side.items():
        for journal in (project.state / "runs/x/tests/t" / side).glob("journal/*.jsonl"):
            records = map(json.loads, journal.read_text().splitlines())
            timed = (r | {"seconds": seconds} if r["kind"] == "sample" else r for r in records)
            journal.write_text("".join(f"{json.dumps(record)}\n" for record in timed))


def test_speed_is_claimed_against_a_base_that_ran_beside_the_head(project):
    project.add_test("""
        samples: 4
        command: echo x = $(({sample} + $(cat {source}/x)))
        metrics: {x: {measure: mean, column: x, better: higher}}
    """)
    for x in ("0", "00"):
        project.write("x", x)
        project.commit()
    project.run("--base", "HEAD~", "--id", "x")

    set_times(project, {".": 10, "lanes/base": 1000})
    project.run("--base", "HEAD~", "--id", "x")

    spending = project.result()["comparison"]["spending"]
    assert (spending["reused_samples"], spending["speedup"]) == (0, 100)
    assert "100 times faster" in project.result()["reason"]


def test_a_clear_rise_in_memory_is_shown_though_no_metric_judges_it(project):
    project.add_test("""
        deterministic: true
        command: python -Sc "b'x' * $(cat {source}/mb) * 2**20"; echo x = 1
        metrics: {x: {measure: mean, column: x, better: higher}}
    """)
    for mb in ("1", "300"):
        project.write("mb", mb)
        project.commit()
    ran = project.run("--base", "HEAD~")
    assert ran.returncode == 0
    assert "times more memory" in project.result()["reason"]
    for shown in (ran.stdout, (project.out / "t" / "index.html").read_text()):
        assert "Peak memory" in shown


@pytest.mark.parametrize(("today", "is_shown"), [(1000, True), (0, False)])
def test_the_time_of_a_stored_base_counts_if_its_reruns_agree(project, today, is_shown):
    project.add_test("""
        targets: [a, b]
        samples: 4
        command: echo x = $(({seed} % 100 + $(cat {source}/x)))
        metrics: {x: {measure: mean, column: x, better: higher}}
    """)
    for x in "01":
        project.write("x", x)
        project.commit()
    project.run("--rev", "HEAD~")
    project.run("--base", "HEAD~", "--id", "x")

    set_times(project, {".": 10, "lanes/base": 1000, "lanes/rerun-base": today})
    project.run("--base", "HEAD~", "--id", "x")
    spending = project.result()["comparison"]["spending"]
    assert (spending["reused_samples"], spending["speedup"]) == (8, 100 if is_shown else None)
    assert ("100 times faster" in project.result()["reason"]) is is_shown
