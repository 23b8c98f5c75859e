"""Cutoffs that differ by platform."""

import pytest

from benchwarden.definitions.cutoffs.comments import calibrated_samples
from benchwarden.definitions.validation.omissions import omissions
from benchwarden.errors import UserError

PLATFORMS = "platforms: {single: {env: {E: '1e-6'}}, double: {env: {E: '1e-8'}}}"
TEST = """
targets: [a, b]
command: echo x; echo ${E:-1e-8}
deterministic: true
metrics: {x: {measure: mean, column: x, better: lower}}
"""


@pytest.fixture(autouse=True)
def platforms(project):
    project.write("benchwarden.yml", PLATFORMS)


def cutoffs_on(test, platform):
    limits = test.on_platform(platform).limits()
    found = (limits.of(test.metrics["x"], "default", target, None) for target in test.targets)
    return [each and each.bounds.at_most for each in found]


def test_a_platforms_own_rows_come_before_those_for_all(load):
    test = load(TEST, "target platform x\n* * 1\na * 2\n* single 3\nb double 4")
    assert [cutoffs_on(test, each) for each in (None, "single", "double")] == [
        [2, 1],
        [3, 3],
        [2, 4],
    ]


def test_the_platform_may_be_the_only_key(load):
    test = load(TEST, "Platform;x\r\nsingle;0,5\r\n*;0,25\r\n")
    assert [cutoffs_on(test, each) for each in ("single", "double")] == [[0.5, 0.5], [0.25, 0.25]]


def test_targets_that_are_called_platforms_stay_targets(load):
    assert cutoffs_on(load(TEST, "platform x\na 1\nb 2"), "single") == [1, 2]


def test_a_platform_without_rows_is_refused(load):
    test = load(TEST, "target platform x\n* single 3")
    assert not list(omissions(test, platform="single"))
    [mistake] = omissions(test, platform="double")
    assert "no row covers a and b on double" in str(mistake)
    assert "without --platform" in str(next(omissions(test)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("* singel 1", "Did you mean 'single'?"),
        ("* single 1\n* single 2", "has cutoffs on line 2 too"),
        ("* * 1\nc single 2", "'c' is not a target"),
    ],
)
def test_mistakes_in_any_platforms_rows_are_refused(load, rows, message):
    with pytest.raises(UserError, match=message):
        load(TEST, f"target platform x\n{rows}")


def test_each_platform_has_its_own_number_of_samples(load):
    comments = "# Calibrated for samples: 5\n# [single] Calibrated for samples: 7\n"
    test = load(TEST, comments + "target platform x\n* * 1\n* single 3\n* double 2")
    found = [calibrated_samples(test.on_platform(p).cutoffs) for p in (None, "single", "double")]
    assert found == [5, 7, 5]


def test_calibrate_writes_only_its_own_platforms_rows(project, load):
    project.add_test(TEST, "# From the paper\nmax_x\n0.001  # table 2")
    for platform in ("single", "double", "single"):
        assert project.benchwarden("calibrate", "t", "--platform", platform).returncode == 0
    test = load()
    assert cutoffs_on(test, None) == [0.001, 0.001]
    assert cutoffs_on(test, "single") == pytest.approx([1e-6, 1e-6], rel=1e-3, abs=0)
    assert cutoffs_on(test, "double") == pytest.approx([1e-8, 1e-8], rel=1e-3, abs=0)
    text = test.cutoffs.path.read_text()
    for once in ("# From the paper", "# table 2", "[single] Made by", "[double] Made by"):
        assert text.count(once) == 1


def test_a_platform_can_do_without_the_cutoffs_of_the_others(project):
    project.add_test(TEST, "target platform x\na * 1e-9\nb * 1e-9\n* single -")
    assert project.run("--platform", "single").returncode == 0
    assert project.result()["state"] == "measured"


def test_a_debug_run_needs_no_cutoffs_for_its_platform(project):
    project.add_test(TEST, "target platform x\n* single 3")
    assert project.run("--debug").returncode == 0


def test_a_change_cannot_loosen_its_platforms_cutoffs(project):
    definition = TEST.replace("echo ${E:-1e-8}", "cat {source}/level").replace("lower", "none")
    project.write("level", "1")
    project.add_test(definition, "target platform max_x\n* * 9\n* single 2")
    base = project.commit()
    project.write("level", "3")
    project.add_test(definition, "target platform max_x\n* * 9")
    assert project.run("--base", base, "--platform", "single").returncode == 1
    assert project.metrics()["a", "x"]["cutoff"] == 2
