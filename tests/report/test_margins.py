import pytest

from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import comment
from benchwarden.report.margins import margin_of, nearest, nearest_by_metric
from tests.support.pages import RUN, report, result, value


@pytest.mark.parametrize(
    ("number", "fields", "words"),
    [
        (0.8, {"at_least": 0.6}, "0.2 (25%) from its cutoff of 0.6"),
        (-44, {"at_most": -40}, "4 (9.1%) from its cutoff of -40"),
        (3, {"at_least": 0}, "3 (100%) from its cutoff of 0"),
        (101.5, {"at_least": 100, "at_most": 102}, "0.5 (50%) from its cutoff of 102"),
        (0.5, {"at_least": 0.5}, "exactly its cutoff of 0.5"),
        (0.8, {"cutoff": 0.6, "outcome": "met"}, "0.2 (25%) from its cutoff of 0.6"),
        (
            0.8,
            {"at_most": 1, "standard_error": 0.03, "reference_error": 0.04},
            "0.2 (20%, or 4.0 standard errors) from its cutoff of 1",
        ),
    ],
)
def test_a_margin_is_measured_from_the_nearer_cutoff(number, fields, words):
    assert margin_of(value("a", number, **fields)).text.endswith(f", which is {words}")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"at_least": 1},
        {"at_least": 2, "outcome": "not_needed"},
        {"at_least": 0.5, "outcome": "undecided"},
        {"at_least": 1.1, "outcome": "excused"},
    ],
)
def test_a_check_that_is_exact_or_was_not_met_is_never_the_nearest(fields):
    assert nearest([value("a", 1, **fields)]) is None


def test_a_value_within_noise_is_nearer_than_a_large_number_that_is_safe():
    values = [
        value("safe", -44.3, "energy", at_most=-44.2, standard_error=0.001),
        value("safer", -44.9, "energy", at_most=-44.2),
        value("shaky", 0.6, "hits", at_least=0.5, standard_error=0.1),
    ]
    assert [each.of.target for each in nearest_by_metric(values)] == ["shaky", "safe"]


def test_a_green_comment_names_the_narrowest_margin_of_all_its_tests():
    tests = [result([value("a", n, at_least=0.5)], test=f"t{n}") for n in (0.9, 0.51, 0.7)]
    posted = comment(CommitOutcome(RUN.head, tuple(map(Report, tests))))
    assert "**t0.51:** All is well.\n\n**Nearest its cutoff:** pnear of a is 0.51," in posted


def test_a_red_result_has_no_nearest_value(tmp_path):
    values = [value("a", 0.51, at_least=0.5), value("b", 0.1, at_least=0.5)]
    assert "Nearest" not in report(tmp_path, result(values, state="failed")).text
    assert "Nearest" not in (tmp_path / "out/summary.md").read_text(encoding="utf-8")
