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


def test_speed_is_claimed_only_against_a_base_that_ran_beside_the_head(project):
    project.add_test("""
        samples: 4
        command: sleep $(cat {source}/pause); echo x = {sample}
        metrics: {x: {measure: mean, column: x, better: higher}}
    """)
    for pause in ("0.6", "0"):
        project.write("pause", pause)
        project.commit()

    def spending():
        project.run("--base", "HEAD~", "-j", "4")
        return project.result()["comparison"]["spending"], project.result()["reason"]

    (fresh, said), (reused, said_again) = spending(), spending()
    assert fresh["speedup"] > 1
    assert "times faster" in said
    assert "times faster" not in said_again
    assert (reused["reused_samples"], reused["speedup"]) == (4, None)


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
