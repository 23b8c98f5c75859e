"""Comments, Re-run and Accept."""

import pytest

from benchwarden_app.store.runs import StoredResult
from tests.support.github.workflow import LABEL
from tests.support.story import ROLL_UP

LJ, VINA = "benchwarden / lj", "benchwarden / docking/vina"


def test_commands_are_obeyed_once_and_in_order_whatever_the_order_of_their_webhooks(story):
    pull = story.open_pull()
    for command in ("run lj", "cancel", f"run docking, {pull.head[:8]}\r\nThanks!"):
        story.comment(pull, f"/benchwarden {command}")
    story.comment(pull, "Should we /benchwarden cancel this?")
    story.repo.webhooks.reverse()
    story.wait(minutes=5)
    story.finish()

    assert [job["tests"] for job in story.jobs] == [["docking/vina"]]
    assert story.repo.conclusions(pull.head) == {VINA: "success", ROLL_UP: "cancelled"}


def test_cancel_holds_although_the_label_stays_and_run_resumes(story):
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    story.comment(pull, "/benchwarden cancel")
    story.wait(minutes=5)
    assert not story.waiting
    assert "grace cancelled the run" in story.check(pull.head)["summary"]

    story.comment(pull, "/benchwarden run")
    story.finish()

    assert story.check(pull.head)["conclusion"] == "success"
    assert len({job["id"] for job in story.jobs}) == 1


def test_a_mistaken_command_gets_an_answer_with_the_fix(story):
    pull = story.open_pull()
    answers = {
        "rnu": "Did you mean 'run'?",
        "": "Choose from run, cancel and accept.",
        "run ljj": "Did you mean 'lj'?",
        "run 'lj": "A quote is not closed",
        "cancel lj": "takes no arguments",
        "accept": "no failed or inconclusive test",
        "run @everyone": "@\u2060everyone",
    }
    for command in answers:
        story.comment(pull, f"/benchwarden {command}")
    story.settle()

    for reply, expected in zip(story.replies(pull), answers.values(), strict=True):
        assert expected in reply
    assert not story.jobs


@pytest.mark.parametrize("check", [None, VINA])
def test_re_run_resumes_a_technical_failure_and_cannot_draw_a_scientific_one_again(story, check):
    pull = story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed", "docking/vina": "error"})

    story.re_run(pull.head, check)
    story.wait(minutes=1)
    assert story.check(pull.head)["status"] == "in_progress"
    story.finish()

    first, second = story.jobs
    assert second == first | {"leg": 2}
    conclusions = {LJ: "failure", VINA: "success", ROLL_UP: "failure"}
    assert story.repo.conclusions(pull.head) == conclusions

    story.re_run(pull.head, LJ)
    story.wait(minutes=1)
    assert len(story.jobs) == 2
    assert "keeps its verdict for lj" in story.replies(pull)[-1]


def accepted_result(story):
    with story.app.database.session() as session:
        return session.query(StoredResult).filter_by(state="accepted").one().result


@pytest.mark.parametrize("how", ["button", "comment"])
def test_accepting_is_recorded_with_a_name_and_covers_one_commit(story, how):
    pull = story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed"})
    assert "actions" not in story.check(pull.head, VINA)

    if how == "button":
        story.press(pull.head, LJ, "Accept")
    else:
        story.comment(pull, "/benchwarden accept lj --reason It's new, and right")
    story.settle()

    assert story.repo.conclusions(pull.head) == {LJ: "neutral", VINA: "success", ROLL_UP: "neutral"}
    assert story.check(pull.head, LJ)["title"].startswith("Accepted by grace")
    assert "lj accepted by grace" in story.replies(pull)[0]
    accepted = story.rows(StoredResult)[1]
    assert (accepted.state, accepted.accepted_by) == ("accepted", "grace")
    [entry] = accepted_result(story).accepted
    why = "The change is intended" if how == "button" else "It's new, and right"
    assert (entry.by, entry.reason) == ("grace", why)
    assert why in story.replies(pull)[0]

    story.push_to(pull)
    story.finish({"lj": "failed"})
    assert story.check(pull.head)["conclusion"] == "failure"
