"""Events after which a check could stay pending or cancelled, with nothing to clear it."""

import pytest

from tests.support.github import runners
from tests.support.github.workflow import LABEL
from tests.support.story import CLUSTER

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_a_late_cancel_leaves_the_next_commit_alone_until_it_is_repeated(story):
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    story.comment(pull, "/benchwarden cancel")
    story.push_to(pull)
    story.wait(minutes=5)

    assert story.check(pull.head)["status"] == "in_progress"
    assert f"has moved on to commit {pull.head[:7]}" in story.replies(pull)[-1]

    story.comment(pull, "/benchwarden cancel")
    story.settle()

    assert story.check(pull.head)["conclusion"] == "cancelled"


@pytest.mark.parametrize("closed", [0, 1])
@pytest.mark.parametrize(("state", "conclusion"), [("passed", "success"), ("failed", "failure")])
def test_closing_one_of_two_pull_requests_of_a_commit_leaves_the_others_verdict(
    story, closed, state, conclusion
):
    pulls = story.open_pull(labels=[LABEL]), story.open_pull()
    story.settle()
    pulls[1].head = pulls[0].head
    story.label(pulls[1])
    story.settle()

    story.set_state(pulls[closed], "closed")
    story.wait(minutes=5)
    story.finish({"lj": state})

    assert story.check(pulls[0].head)["conclusion"] == conclusion


def test_re_run_finishes_the_tests_that_a_closed_pull_request_left_on_anothers_commit(story):
    closed = story.open_pull(labels=[LABEL])
    story.settle()
    story.set_state(closed, "closed")
    story.open_pull().head = closed.head
    story.wait(minutes=5)
    assert story.check(closed.head)["conclusion"] == "cancelled"

    story.re_run(closed.head)
    story.wait(minutes=5)
    story.finish()

    assert story.check(closed.head)["conclusion"] == "success"


def test_a_closed_forks_wait_for_approval_does_not_stay_on_anothers_commit(story):
    own, fork = story.open_pull(labels=[LABEL]), story.open_pull(fork=True)
    fork.head = own.head
    story.comment(fork, "/benchwarden run")
    story.finish()
    story.wait(2, minutes=5)
    assert story.check(own.head)["conclusion"] == "action_required"

    story.set_state(fork, "closed")
    story.settle()

    assert story.check(own.head)["conclusion"] == "success"


@pytest.mark.slow
def test_a_verdict_is_posted_after_github_has_refused_posts_for_more_than_a_day(story):
    story.restart(BENCHWARDEN_REPAIR_EVERY="7d")
    pull = story.open_pull(labels=[LABEL])
    story.wait(minutes=5)
    story.github.fail("P.* .*/check-runs", status=403, message="Not accessible", times=10**6)
    story.finish({"lj": "failed"})
    story.wait(110, minutes=15)

    story.github.faults.clear()
    story.wait(minutes=15)

    assert story.check(pull.head)["conclusion"] == "failure"


def test_results_that_cannot_be_downloaded_free_the_slot_and_a_re_run_resumes(story):
    story.configure(CLUSTER)
    first, second = (story.open_pull(labels=[LABEL]) for _ in range(2))
    story.github.fail("GET /signed/", status=500, times=10**6)
    story.finish()
    story.wait(2, hours=1)
    assert story.check(first.head)["status"] == "in_progress"

    story.wait(hours=2)

    assert "could not be downloaded" in story.check(first.head, "benchwarden / lj (hpc)")["summary"]
    assert [run.job["head"] for run in story.waiting] == [second.head]

    story.github.faults.clear()
    runners.finish(*story.waiting)
    story.re_run(first.head)
    story.finish()
    assert story.check(first.head)["conclusion"] == "success"
