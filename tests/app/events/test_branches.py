"""Pushes and merge queues."""

import pytest

from benchwarden_app.store.runs import StoredResult, StoredRun
from tests.support.story import ROLL_UP

TRACKED = "branches: {main: {on_push: [lj], bisect: false}, stable: {on_push: ['*']}}"


def test_each_push_to_a_tracked_branch_runs_its_tests_once(story):
    commits = [story.push({"benchwarden.yml": TRACKED})]
    story.finish()
    commits += [story.push(), story.push()]
    story.push(branch="feature")
    story.repo.tell("push", ref="refs/tags/main", after=commits[0], deleted=False)
    story.repo.webhooks *= 2
    story.finish()
    story.finish({"lj": "failed"})
    story.wait(minutes=5)

    assert sorted(job["head"] for job in story.jobs) == sorted(commits)
    assert {(r.branch, r.test) for r in story.rows(StoredResult)} == {("main", "lj")}
    assert story.check(story.jobs[-1]["head"])["conclusion"] == "failure"


@pytest.mark.parametrize("webhooks_arrive", [True, False])
def test_a_merge_group_runs_its_targets_tests_and_is_cancelled_when_it_goes(story, webhooks_arrive):
    story.configure(TRACKED)
    story.finish()
    story.webhooks_arrive = webhooks_arrive

    branch = story.add_to_merge_queue(story.open_pull())
    head = story.repo.branches[branch]
    story.wait(minutes=5)
    [run] = story.waiting
    assert (run.job["head"], run.job["base"]) == (head, story.repo.branches["main"])
    assert (run.job["tests"], story.rows(StoredRun)[-1].kind) == (["lj"], "merge queue")

    story.delete_branch(branch)
    story.wait(minutes=5)
    assert run.conclusion == "cancelled"
    assert story.repo.conclusions(head) == {ROLL_UP: "cancelled"}


def test_a_merge_group_without_tests_is_let_through(story):
    branch = story.add_to_merge_queue(story.open_pull())
    story.settle()

    assert story.repo.conclusions(story.repo.branches[branch]) == {ROLL_UP: "neutral"}
