"""What comes of a bisection's answer."""

import pytest

from benchwarden.result.model import Bisection
from benchwarden.result.state import State
from benchwarden_app.store.watches import Breakage

WORSE = {"code/lj": "0.7"}


@pytest.fixture
def suspects(lab, story):
    """Three commits, whose bisection waits for a runner."""
    lab.watch()
    commits = [story.push(), story.merge(story.open_pull(WORSE)), story.push()]
    lab.run_next()
    lab.mail()
    return commits


def test_a_range_is_reported_as_a_range_and_nobody_is_blamed(lab, story, suspects):
    lab.run_next(bisection=Bisection(answer="range", candidates=suspects[:2], probability=0.99))

    [told] = lab.mail()
    assert told["Subject"].endswith("was broken by one of several commits")
    assert f"among 2 commits, from {suspects[0][:10]} to {suspects[1][:10]}" in told.get_content()
    assert not story.replies(story.repo.pulls[1])
    assert (lab.broken[0].answer, lab.broken[0].culprit) == ("range", None)


@pytest.mark.parametrize("culprit", ["the good end", "f" * 40, "../../issues"])
def test_a_culprit_from_outside_the_range_is_ignored(lab, story, suspects, culprit):
    culprit = lab.broken[0].good if culprit == "the good end" else culprit
    lab.run_next(bisection=Bisection(answer="culprit", culprit=culprit))

    assert lab.subjects() == [" is red, and bisecting is undecided"]
    assert not lab.mentions


def test_a_bisection_that_the_platform_broke_off_is_resumed(lab, story, suspects):
    first = lab.run_next("error")
    assert not story.waiting

    lab.wait(minutes=61)

    assert (story.jobs[-1]["id"], lab.broken[0].culprit) == (first["id"], suspects[1])
    assert len(lab.mail()) == 1


def test_a_comment_is_posted_once_though_github_fails_after_taking_it(lab, story, suspects):
    story.github.fail("POST .*/issues/1/comments", after_effect=True)
    lab.run_next()
    story.restart()
    lab.wait(minutes=1)

    assert len(story.replies(story.repo.pulls[1])) == 1


def test_a_bisection_is_cancelled_when_the_test_recovers(lab, story):
    lab.watch(more="platforms: {hpc: {runs_on: [hpc], slots: 3}}")
    story.push(WORSE)
    lab.run_next()
    story.push({"code/lj": None})
    story.settle()
    search, rolling = story.waiting

    lab.finish(rolling)

    assert search.conclusion == "cancelled"
    assert len(lab.mail()) == 2


def test_no_real_change_is_reported_as_that_and_the_test_is_red_until_it_passes(lab, story):
    lab.watch()
    story.push(WORSE)
    lab.run_next()
    story.repo.trees[story.repo.branches["main"]].pop("code/lj")
    lab.run_next()

    told = lab.mail()[-1]
    assert told["Subject"].endswith("is red, but bisecting found no real change")
    assert "That leaves open a loss" in told.get_content()
    assert [each.cause for each in lab.broken] == ["stochastic"]

    lab.run_all()
    assert lab.subjects() == [" has recovered"]


def test_a_regression_that_outlasts_no_real_change_is_bisected_once_more(lab, story, suspects):
    for _ in range(2):
        assert lab.run_next(bisection=Bisection(answer="no real change"))["operation"] == "bisect"
        assert lab.run_next()["operation"] == "run"

    assert not story.waiting
    assert [each.cause for each in story.rows(Breakage)] == ["scientific"]


def test_an_undecided_bisection_says_what_it_knows(lab, suspects):
    undecided = Bisection(answer="undecided", candidates=suspects, probability=0.9)
    lab.run_next(state=State.INCONCLUSIVE, bisection=undecided)

    assert "undecided. The first bad commit is among 3 commits" in lab.mail()[0].get_content()


def test_a_culprit_of_several_tests_gets_one_comment(lab, story):
    lab.watch("rolling: ['*']")
    story.merge(pull := story.open_pull(WORSE | {"code/docking/vina": "broken"}))
    lab.run_all()

    [comment] = story.replies(pull)
    assert "broke docking/vina on main and lj on main" in comment
    assert "The search was for the first build failure" in comment


def test_a_culprit_without_a_pull_request_gets_a_comment_on_the_commit(lab, story):
    lab.watch()
    culprit = lab.push(WORSE)

    [comment] = story.repo.commit_comments[culprit]
    assert "@ada Bisecting found" in comment["body"]
