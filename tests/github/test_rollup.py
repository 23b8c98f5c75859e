import pytest

from benchwarden.github.checks import allows_merging, check_of
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import comment, roll_up
from benchwarden.result.comparison import DefinitionEdits, Edit
from benchwarden.result.state import State
from tests.support.github.results import HEAD, miss, result


def outcome(*results, **rest):
    return CommitOutcome(HEAD, tuple(map(Report, results)), **rest)


@pytest.mark.parametrize("state", State)
def test_only_passed_accepted_and_measured_tests_allow_a_merge(state):
    check = roll_up(outcome(result("a"), result("b", state), result("c", "measured")))

    assert allows_merging(check.conclusion) == (state in ("passed", "accepted", "measured"))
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
    misses = [miss(f"T{n}", line=3) for n in range(1000)] + [miss(line=2, outcome="excused")]

    shared, excused = check_of(Report(result(state="failed", metrics=misses))).annotations

    assert (shared["start_line"], shared["annotation_level"]) == (3, "failure")
    assert shared["message"].endswith("The report has 980 more.")
    assert (excused["start_line"], excused["annotation_level"]) == (2, "warning")


def test_the_comment_leads_with_the_gravest_reason_unless_something_else_decides():
    def lead(*results, **rest):
        return comment(outcome(*results, **rest)).split("\n\n")[1]

    worse = result("z", "failed", reason="The hit rate of LJ13 fell from 0.9 to 0.2.")

    assert lead(result(), worse) == "❌ **z:** The hit rate of LJ13 fell from 0.9 to 0.2."
    assert lead(result()) == "✅ **lj:** The test is passed."
    for other in ("problems", "earlier_failures", "awaited"):
        assert lead(result(), **{other: ("vina",)}).startswith("### Scientific tests: ")


def test_the_comment_names_every_edited_or_new_test_with_edited_ones_first():
    edited = DefinitionEdits(
        edits=[Edit(path="cutoffs", kind="cutoffs", diff="")], overruled=["the cutoffs"]
    )
    new = [result(f"new{n}", goalposts=DefinitionEdits(is_new=True)) for n in range(4)]

    text = comment(outcome(*new, *(result("z", platform=p, goalposts=edited) for p in "ab")))

    assert text.count("z: The test was edited") == 1
    assert text.index("still applies to the cutoffs") < text.index("new0: This test is new")
    assert "also edits or adds:** new2 and new3" in text
