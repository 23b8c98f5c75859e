"""An acceptance that the App makes, applied to its own result and to later ones."""

from datetime import date

import pytest

from benchwarden.report.junit import junit
from benchwarden.report.markdown import summary
from benchwarden.result.acceptance_coverage import covers
from benchwarden.result.acceptance_rules import acceptance_of, with_accepted
from benchwarden.result.model import SampleCounts
from tests.support.pages import change, comparison, definition_edits, result, value


def lost(head, *others, values=(), stopped_early=False, **fields):
    changes = [change("a", 0.9, head, "regressed", unnoticed=None), *others]
    compared = comparison(*changes, verdict="regressed", stopped_early=stopped_early)
    return result(values, state="failed", comparison=compared, **fields)


def entry_of(made):
    return acceptance_of(made, "New force field", date(2026, 1, 1), by="grace")


OPEN = change("b", 0.9, 0.85, "inconclusive", unnoticed=None)
RED = {
    "a loss": lost(0.5),
    "an early stop": lost(0.5, OPEN, stopped_early=True),
    "no base": result([value("a", 0.1, at_least=0.5, cutoff=0.5)], state="failed"),
    "no value": result([value("a", None, at_least=0.5, cutoff=0.5)], state="failed"),
    "a script": result(state="failed", script_failures=["Unphysical."]),
    "a crash": result(state="failed", reason="1 target newly failed."),
    "an edit": result(
        state="inconclusive", goalposts=definition_edits(unjudged=["drops the target b"])
    ),
}


@pytest.mark.parametrize("red", RED.values(), ids=RED)
def test_a_person_can_accept_any_red_result_and_nothing_of_it_stays_red(red):
    accepted = with_accepted(red, [entry_of(red)])

    assert accepted.state == "accepted"
    assert accepted.reason.startswith("New force field. This is accepted: ")
    assert not any(word in summary(accepted) for word in ("✗", "regressed", "unchanged", "better"))
    assert 'failures="0" errors="0"' in junit(accepted)


@pytest.mark.parametrize("name", RED)
def test_a_failure_without_a_size_is_not_accepted_for_later_runs(name):
    is_sized = name not in ("no value", "a script", "a crash")
    assert covers(RED[name], [entry_of(RED[name])]) == is_sized


@pytest.mark.parametrize(
    ("later", "is_covered"),
    [
        (lost(0.35), True),
        (lost(0.2), False),
        (lost(0.5, change("b", 0.9, 0.5, "regressed")), False),
        (lost(0.5, OPEN), False),
        (lost(0.5, OPEN, stopped_early=True), True),
        (lost(0.5, values=[value("c", 0.1, at_least=0.5, cutoff=0.5)]), False),
        (lost(0.5, samples=SampleCounts(planned=9, done=8, failed=1)), False),
    ],
)
def test_a_later_run_is_covered_only_in_what_is_named_and_up_to_its_size(later, is_covered):
    assert covers(later, [entry_of(lost(0.5))]) == is_covered


def test_an_entry_counts_once_and_only_against_a_base_that_lacks_it():
    entry = entry_of(lost(0.5))

    assert not covers(lost(0.5), [], earlier=[entry])
    assert not covers(lost(0.1, accepted=[entry]), [entry])


@pytest.mark.parametrize(("beyond", "is_covered"), [(1e-13, True), (1e-10, False)])
def test_an_exact_loss_has_only_the_room_for_rounding_that_a_run_gives_it(beyond, is_covered):
    def exact(head):
        loss = change("a", 0.9, head, "regressed", unnoticed=None)
        loss = loss.model_copy(update={"interval": None, "tolerance": None})
        return result(state="failed", comparison=comparison(loss, verdict="regressed"))

    assert covers(exact(0.5 - beyond), [entry_of(exact(0.5))]) == is_covered
