"""Who may spend the cluster, and on which commit."""

import pytest

from benchwarden_app.store.repositories import Repository
from tests.support.github.people import People
from tests.support.github.workflow import LABEL
from tests.support.story import FILES, ROLL_UP


def test_the_label_of_someone_without_write_permission_is_removed(story):
    pull = story.open_pull()
    story.label(pull, by="tom")
    story.wait(minutes=5)

    assert not story.jobs
    assert pull.labels == []
    [reply] = story.replies(pull)
    assert "@tom may not start tests" in reply


def test_approving_a_fork_covers_one_commit_and_a_push_asks_again(story):
    pull = story.open_pull(fork=True, labels=[LABEL])
    story.finish()
    approved = pull.head

    story.push_to(pull)
    story.settle()

    assert [(job["head"], job["trusted"]) for job in story.jobs] == [(approved, False)]
    assert pull.labels == []
    assert story.repo.conclusions(pull.head) == {ROLL_UP: "action_required"}
    assert f"/benchwarden run {pull.head}" in story.replies(pull)[-1]

    story.push_to(pull)
    story.settle()
    assert story.repo.conclusions(pull.head) == {ROLL_UP: "action_required"}

    story.label(pull)
    story.finish()
    assert story.check(pull.head)["conclusion"] == "success"


@pytest.mark.parametrize("webhooks_arrive", [True, False])
def test_a_push_right_after_the_label_is_not_run(story, webhooks_arrive):
    story.webhooks_arrive = webhooks_arrive
    pull = story.open_pull(fork=True)
    story.wait(minutes=5)

    story.label(pull)
    story.push_to(pull)
    story.wait(steps=3, minutes=5)

    assert not story.jobs
    assert pull.labels == []


@pytest.mark.parametrize("swapped", [False, True])
def test_without_webhooks_a_label_approves_a_head_that_was_seen_before_and_after(story, swapped):
    story.webhooks_arrive = False
    pull = story.open_pull(fork=True)
    story.wait(minutes=5)
    seen = pull.head

    if swapped:
        story.push_to(pull, {"harmless": "now"})
    story.label(pull)
    if swapped:
        story.push_to(pull, back_to=seen)
    story.wait(steps=3, minutes=5)

    assert [job["head"] for job in story.jobs] == ([] if swapped else [seen])


def test_a_late_webhook_still_approves_and_nothing_is_green_meanwhile(story):
    pull = story.open_pull(fork=True, labels=[LABEL])
    late = story.repo.webhooks.pop()
    story.wait(minutes=1)
    assert not story.repo.check_runs

    story.send(*late)
    story.settle()

    assert [job["head"] for job in story.jobs] == [pull.head]


def test_a_command_for_a_fork_must_name_the_whole_head(story):
    pull = story.open_pull(fork=True)
    read = pull.head
    story.push_to(pull)
    for words in ("", read, pull.head[:7]):
        story.comment(pull, f"/benchwarden run lj {words}")
    story.settle()
    assert not story.jobs
    assert f"/benchwarden run lj {pull.head}" in story.replies(pull)[0]
    assert f"is {pull.head[:7]}, not {read}" in story.replies(pull)[1]

    story.comment(pull, f"/benchwarden run lj {pull.head}")
    story.settle()

    assert [(job["tests"], job["trusted"]) for job in story.jobs] == [(["lj"], False)]


def test_a_stranger_is_refused_once_and_never_obeyed(story):
    pull = story.open_pull(fork=True, labels=[LABEL])
    story.finish({"lj": "failed", "docking/vina": "error"})
    for verb in (f"run {pull.head}", "accept", "cancel"):
        story.comment(pull, f"/benchwarden {verb}", by="eve")
    story.re_run(pull.head, by="eve")
    story.press(pull.head, "benchwarden / lj", "Accept", by="tom")
    story.wait(minutes=2)

    assert len(story.jobs) == 1
    assert story.check(pull.head, "benchwarden / lj")["conclusion"] == "failure"
    _, refusal = story.replies(pull)
    assert "@eve Commands take write permission" in refusal


def test_only_listed_owners_are_served(story, github):
    other = People(github, github.add_repository("rival/lab"))
    other.push(FILES)
    github.app.install(other.repo)
    other.open_pull(labels=[LABEL])
    story.open_pull(labels=[LABEL])
    story.wait(minutes=5)
    assert [each.name for each in story.rows(Repository)] == ["acme/lab"]
    assert not other.repo.workflow_runs

    story.restart(BENCHWARDEN_OWNERS="Rival")
    story.open_pull(labels=[LABEL])
    story.settle()

    assert len(other.repo.workflow_runs) == 1
    assert len(story.repo.check_runs) == 1


def test_a_stranger_cannot_resume_a_cancelled_run_by_closing_and_reopening(story):
    pull = story.open_pull(fork=True, labels=[LABEL])
    story.settle()
    story.comment(pull, "/benchwarden cancel")
    for state in ("closed", "open"):
        story.wait(minutes=2)
        story.set_state(pull, state)
    story.wait(minutes=2)
    assert (len(story.jobs), story.check(pull.head)["conclusion"]) == (1, "cancelled")

    story.re_run(pull.head)
    story.finish()
    assert story.check(pull.head)["conclusion"] == "success"
