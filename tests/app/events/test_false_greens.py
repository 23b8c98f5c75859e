"""Ways in which a commit could seem to have passed, or could never pass."""

import json

import pytest

from tests.support.github import runners
from tests.support.github.workflow import LABEL
from tests.support.story import CLUSTER, ROLL_UP

UNREADABLE = {"scientific/lj/test.yml": "command: ["}


def stacked_on_another(story, states=None, **how):
    """A pull request whose tests have run against the branch `first`."""
    first = story.push({"slow": "now"}, branch="first")
    pull = story.open_pull(**how)
    pull.base, pull.head = "first", story.repo.commit(first)
    story.label(pull)
    story.finish(states)
    return pull


def retarget(story, pull, branch):
    pull.base = branch
    story.repo.change_pull(pull, "edited", pull.author)
    story.settle()


def test_a_new_target_has_the_tests_compared_with_it(story):
    pull = stacked_on_another(story)

    retarget(story, pull, "main")
    assert story.check(pull.head)["conclusion"] is None
    story.finish({"lj": "failed"})
    story.wait(minutes=5)

    assert [job["base"] for job in story.jobs] == [
        story.repo.branches[b] for b in ("first", "main")
    ]
    assert story.check(pull.head)["conclusion"] == "failure"


def test_a_target_that_has_the_base_keeps_the_verdict(story):
    pull = stacked_on_another(story)
    story.repo.branches["main"] = story.repo.branches["first"]
    story.push()

    retarget(story, pull, "main")

    assert (len(story.jobs), story.check(pull.head)["conclusion"]) == (1, "success")


def test_a_forks_new_target_blocks_the_merge_until_a_maintainer_asks(story):
    pull = stacked_on_another(story, fork=True)

    retarget(story, pull, "main")
    command = f"/benchwarden run docking/vina lj {pull.head}"
    assert (len(story.jobs), story.check(pull.head)["conclusion"]) == (1, "failure")
    assert command in story.check(pull.head)["summary"]

    story.comment(pull, command)
    story.finish()
    assert story.check(pull.head)["conclusion"] == "success"
    assert story.check(pull.head)["title"] == "2 tests passed"


def test_a_pass_against_a_new_target_hides_no_failure(story):
    pull = stacked_on_another(story, {"lj": "failed"})

    retarget(story, pull, "main")
    story.finish()

    assert story.check(pull.head, "benchwarden / lj")["conclusion"] == "failure"


@pytest.mark.parametrize("push_comes_first", [False, True])
def test_a_fork_that_was_approved_by_command_must_be_approved_again(story, push_comes_first):
    pull = story.open_pull(fork=True)
    story.comment(pull, f"/benchwarden run {pull.head}")
    if not push_comes_first:
        story.finish({"lj": "failed"})

    story.push_to(pull)
    story.settle()

    assert story.repo.conclusions(pull.head) == {ROLL_UP: "action_required"}


def test_a_command_that_could_not_be_obeyed_blocks_the_merge_until_one_is(story):
    story.configure(CLUSTER)
    pull = story.open_pull(UNREADABLE)
    story.comment(pull, "/benchwarden run")
    story.wait(minutes=5)
    assert story.check(pull.head)["conclusion"] == "failure"
    assert "test.yml" in story.check(pull.head)["title"]

    story.comment(pull, "/benchwarden run docking")
    story.finish()
    assert story.check(pull.head)["conclusion"] == "success"


def test_another_pull_request_of_the_same_commit_clears_no_mistake(story):
    story.configure(CLUSTER)
    pull = story.open_pull(UNREADABLE, labels=[LABEL])
    story.settle()

    story.open_pull(fork=True).head = pull.head
    story.settle()

    assert story.check(pull.head)["conclusion"] == "failure"


def test_what_a_closed_pull_request_left_unfinished_does_not_block_its_successor(story):
    closed = story.open_pull(labels=[LABEL])
    story.settle()
    story.set_state(closed, "closed")
    story.settle()

    pull = story.open_pull()
    pull.head = closed.head
    story.label(pull)
    story.finish()

    assert set(story.repo.conclusions(pull.head).values()) == {"success"}


@pytest.mark.parametrize("labelled", [True, False])
def test_a_database_that_has_lost_a_failure_does_not_turn_it_green(story, tmp_path, labelled):
    pull = story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed"})
    if not labelled:
        story.unlabel(pull)
        story.settle()

    story.restart(DATABASE_URL=f"sqlite:///{tmp_path}/restored.db")
    story.wait(2, minutes=6)
    if labelled:
        story.finish()

    conclusions = story.repo.conclusions(pull.head)
    assert conclusions["benchwarden / lj"] == conclusions[ROLL_UP] == "failure"
    assert story.check(pull.head)["title"] == "Not passed on this commit: lj"


def test_a_failure_that_ends_as_the_label_is_removed_is_kept(story):
    pull = story.open_pull(labels=[LABEL])
    story.settle()

    runners.finish(story.waiting[0], {"lj": "failed"})
    story.unlabel(pull)
    story.repo.webhooks.reverse()
    story.settle()
    assert story.check(pull.head, "benchwarden / lj")["conclusion"] == "failure"

    story.label(pull)
    story.wait(minutes=2)
    assert (len(story.jobs), story.check(pull.head)["conclusion"]) == (1, "failure")


@pytest.mark.parametrize("base", [None, "c" * 40])
def test_a_result_without_the_base_that_was_asked_for_is_refused(story, base):
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    [run] = story.waiting
    files = runners.files_of(run)

    told = json.dumps(run.job["base"]), json.dumps(base)
    runners.deliver(run, {name: text.replace(*told) for name, text in files.items()})
    story.settle()

    assert story.check(pull.head)["conclusion"] == "failure"
    assert "was not compared with" in story.check(pull.head)["summary"]
