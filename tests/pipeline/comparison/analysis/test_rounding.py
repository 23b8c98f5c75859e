"""The last printed digit, and tolerances with a relative and an absolute part."""

import pytest

from benchwarden.definitions.values import parse_tolerance
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.edits.base_rules import under_base_rules
from benchwarden.science.printed_digits import is_rounding
from tests.support.simulation import define

SAME = "{measure: mean, column: x, better: same}"


def exact(project, metrics, more="deterministic: true"):
    project.add_test(f"command: cat {{source}}/out\n{more}\nmetrics: {metrics}")


def changed(project, before, after):
    project.write("out", before)
    base = project.commit()
    project.write("out", after)
    project.run("--base", base)
    return project.result()


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("-76.02676543", "-76.02676544", True),
        ("-76.0267654", "-76.02676541", True),
        ("9.99999", "10.0000", True),
        ("1.23456E-21", "1.23457E-21", True),
        ("-76.02676543", "-76.02676545", False),
        ("-76.0267654", "-76.02676549", False),
        ("1.2345", "1.2346", False),
        ("0.000001", "0.000002", False),
        ("1234567", "1234568", False),
    ],
)
def test_one_in_the_last_of_six_digits_is_rounding(one, other, expected):
    assert is_rounding(float(one), float(other), one, other) is expected


def test_rounding_carries_over_to_what_is_made_of_the_column(project):
    metrics = f"""
      x: {SAME}
      gap: {{measure: max, column: difference}}
      error: {{measure: rmse, x: x, y: y}}
      known: {{measure: min, column: x, reference: -76.02676543, tolerance: 1e-10}}
      all: {{measure: mean, column: gap, over: targets, better: same}}"""
    exact(project, metrics, "deterministic: true\ncolumns: {difference: x - y}")

    result = changed(project, "x y\n-76.02676543 -76.0267\n", "x y\n-76.02676544 -76.0267\n")

    assert (result["state"], result["comparison"]["verdict"]) == ("passed", "unchanged")


def test_a_constant_of_a_noisy_test_may_round_too(project):
    exact(project, f"{{x: {SAME}}}", "samples: 12")

    assert changed(project, "x\n1.23456\n", "x\n1.23457\n")["state"] == "passed"


def test_a_row_that_really_moved_is_red_and_a_tiny_red_names_its_tolerance(project):
    exact(project, f"{{x: {SAME}}}")

    result = changed(project, "x\n1.0000001\n2.0000001\n", "x\n1.0000001\n2.0000003\n")

    assert result["state"] == "failed"
    assert "`tolerance: 1e-06` on x allows it" in result["reason"]


def test_a_tolerance_of_zero_allows_no_rounding(project):
    exact(project, "{x: {measure: mean, column: x, better: same, tolerance: 0}}")

    assert changed(project, "x\n1.23456\n", "x\n1.23457\n")["state"] == "failed"


def test_calibrated_cutoffs_leave_room_for_the_last_digit_of_an_average(project):
    exact(project, f"{{x: {SAME}}}")
    project.write("out", "x\n1.23456\n1.23457\n")
    project.benchwarden("calibrate", "t")
    project.write("out", "x\n1.23457\n1.23458\n")

    assert project.run().returncode == 0


def with_tolerance(tolerance, deterministic=True):
    metric = "{measure: mean, column: x, better: same TOLERANCE}"
    return define(f"deterministic: {deterministic}\nmetrics: {{x: {metric}}}", tolerance)


@pytest.mark.parametrize("relative", ["1%", "0.01"])
def test_both_parts_of_a_tolerance_add_up_and_are_read_back_from_a_result(relative):
    metric = with_tolerance(f"{{relative: {relative}, absolute: 0.5}}").metrics["x"]

    assert (metric.tolerance.of(-200), metric.tolerance.of(0)) == (2.5, 0.5)
    assert parse_tolerance(metric.info().tolerance) == metric.tolerance


@pytest.mark.parametrize(
    "tolerance", ["{rtol: 1%}", "{absolute: 1%}", "{relative: 5}", "{absolute: -1}", "{relative: }"]
)
def test_a_mistyped_tolerance_is_refused(tolerance):
    with pytest.raises(UserError, match="tolerance"):
        with_tolerance(tolerance)


@pytest.mark.parametrize(
    ("old", "new", "deterministic", "applies"),
    [
        ("1", "0.1", False, "0.1"),
        ("{relative: 2%, absolute: 1}", "1%", True, "1%"),
        ("1", None, True, None),
        ("1", "2", True, "1"),
        ("1", "0.1%", True, "1"),
        ("1", None, False, "1"),
        ("1", "0", False, "1"),
    ],
)
def test_the_heads_tolerance_applies_only_if_surely_tighter(old, new, deterministic, applies):
    judged = under_base_rules(*(with_tolerance(each, deterministic) for each in (new, old)))

    assert judged.metrics["x"].info().tolerance == applies
