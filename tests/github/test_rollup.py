import pytest

from benchwarden.github.checks import allows_merging, check_of
from benchwarden.github.outcome import Outcome, Report
from benchwarden.github.rollup import comment, roll_up
from benchwarden.result.state import State
from tests.support.github.results import HEAD, miss, result


def outcome(*results, **rest):
    return Outcome(HEAD, tuple(map(Report, results)), **rest)


@pytest.mark.parametrize("state", State)
def test_only_passed_and_measured_tests_allow_a_merge(state):
    check = roll_up(outcome(result("a"), result("b", state), result("c", "measured")))

    assert allows_merging(check.conclusion) == (state in ("passed", "measured"))
    assert check.conclusion not in ("success", None)


def test_a_debug_run_is_grey_but_never_satisfies_the_roll_up():
    debug = result(state="measured", debug=True)

    assert check_of(Report(debug)).conclusion == "neutral"
    assert roll_up(outcome(result("vina"), debug)).conclusion == "action_required"


def test_an_unfinished_test_says_how_to_go_on():
    assert "Re-run the job to continue" in roll_up(outcome(result(state="running"))).summary


def test_the_comment_is_short_and_starts_with_the_failure():
    text = comment(outcome(*(result(f"t{n}") for n in range(200)), result("z", "failed")))

    assert "z failed, 200 tests passed" in text
    assert text.index("| z |") < text.index("| t0 |")
    assert len(text.splitlines()) < 25


def test_targets_that_share_a_line_share_one_annotation():
    misses = [miss(f"T{n}", line=3) for n in range(1000)] + [miss(line=2, excused=True)]

    shared, excused = check_of(Report(result(state="failed", metrics=misses))).annotations

    assert (shared["start_line"], shared["annotation_level"]) == (3, "failure")
    assert shared["message"].endswith("The report has 980 more.")
    assert (excused["start_line"], excused["annotation_level"]) == (2, "warning")
