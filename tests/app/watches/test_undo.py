"""Accepting a result other than the latest failure, and undoing an acceptance."""

import pytest

from benchwarden_app.events.buttons import accept_results
from benchwarden_app.scheduling.manual_runs import queue_tests
from benchwarden_app.store.runs import StoredResult
from benchwarden_app.watches.undo import undo_acceptance
from tests.support.github.workflow import LABEL

WORSE, MISSES, HEALTHY = ({"code/lj": value} for value in ("0.7", "0.3", "0.9"))
CHECK = "benchwarden / lj"


def change(lab, make, number):
    with lab.story.app.database.session() as session:
        make(lab.story.work(session), session.get_one(StoredResult, number))
        session.commit()
    lab.story.settle()


def accept(lab, number):
    change(lab, lambda work, stored: accept_results(work, [stored], "ada", work.now), number)


def undo(lab, number):
    change(lab, lambda work, stored: undo_acceptance(work, stored, "grace"), number)


def by_hand(lab, revision, base):
    """Compare two commits, and return the result's id."""
    with lab.story.app.database.session() as session:
        [run] = queue_tests(lab.story.work(session), "ada", revision, base, "lj")
        session.commit()
        number = run.results[0].id
    lab.run_all()
    return number


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_an_undo_brings_back_the_breakage_its_culprit_and_the_old_base(lab, story):
    good, culprit = lab.watch(), lab.push(WORSE)
    [before] = lab.broken
    accept(lab, before.result_id)
    head = lab.push()
    lab.mail()

    undo(lab, before.result_id)

    assert [(each.id, each.culprit) for each in lab.broken] == [(before.id, culprit)]
    [told] = lab.mail()
    assert "grace undid the acceptance" in told.get_content()
    lab.run_all()
    assert (story.jobs[-1]["base"], story.jobs[-1]["head"], lab.mail()) == (good, head, [])
    lab.push(HEALTHY)
    assert not lab.broken


@pytest.mark.parametrize("is_fixed", [False, True])
def test_an_undo_takes_back_what_was_excused_unless_the_test_has_been_fixed(lab, story, is_fixed):
    lab.watch("on_push: [lj], bisect: false")
    commits = [lab.push(MISSES)]
    accept(lab, number := lab.broken[0].result_id)
    commits.append(lab.push())
    if is_fixed:
        lab.push(HEALTHY)

    undo(lab, number)

    assert [story.check(each, CHECK)["conclusion"] for each in commits] == ["failure"] * 2
    assert (bool(lab.broken), lab.watched.acceptances) == (not is_fixed, [])


def test_undoing_a_merged_pull_requests_acceptance_finds_it_as_the_culprit(lab, story):
    lab.watch()
    pull = story.open_pull(WORSE, labels=[LABEL])
    lab.run_all()
    accept(lab, number := story.rows(StoredResult)[-1].id)
    merged = story.merge(pull)
    lab.push()
    assert not lab.broken

    undo(lab, number)
    lab.run_all()

    assert [each.culprit for each in lab.broken] == [merged]


def test_undoing_an_acceptance_that_did_nothing_breaks_nothing(lab, story):
    lab.watch("rolling: [lj], bisect: false")
    lab.push(WORSE)
    old = lab.broken[0].result_id
    fixed = lab.push(HEALTHY)

    accept(lab, old)
    undo(lab, old)

    assert (lab.broken, lab.watched.base, story.waiting) == ([], fixed, [])


def test_a_comparison_by_hand_accepts_only_the_loss_that_it_measured(lab, story):
    lab.watch("rolling: [lj], bisect: false")
    first, _ = lab.push({"code/lj": "0.75"}), lab.push({"code/lj": "0.6"})

    accept(lab, by_hand(lab, "main", first))

    assert lab.broken


def test_a_loss_against_another_branch_excuses_no_later_commit(lab, story):
    lab.watch("rolling: [lj], bisect: false")
    story.push({"code/lj": "1.5"}, "better")
    slightly = lab.push({"code/lj": "0.75"})
    lab.push({"code/lj": "0.55"})

    accept(lab, by_hand(lab, slightly, "better"))
    lab.run_all()

    assert [each.good for each in lab.broken] == [slightly]


def test_accepting_a_pull_request_by_hand_clears_its_check_until_that_is_undone(lab, story):
    pull = story.open_pull(WORSE, labels=[LABEL])
    lab.run_all()

    accept(lab, number := by_hand(lab, "#1", "main"))
    assert story.check(pull.head, CHECK)["conclusion"] == "neutral"

    undo(lab, number)
    assert story.check(pull.head)["conclusion"] == "failure"
