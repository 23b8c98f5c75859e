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
    assert differ_clearly({"cell": base}, {"cell": head}) == is_clear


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
        return project.result()["comparison"]["spending"]

    fresh, reused = spending(), spending()
    assert fresh["speedup"] > 1
    assert (reused["reused_samples"], reused["speedup"]) == (4, None)
