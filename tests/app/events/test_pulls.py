"""From a label to a verdict."""

import pytest

from benchwarden_app.store.runs import StoredFile, StoredResult
from tests.support.github.results import miss
from tests.support.github.workflow import LABEL
from tests.support.story import ROLL_UP

LJ, VINA = "benchwarden / lj", "benchwarden / docking/vina"
TWO_LABELS = "labels: {Quick: [lj], docking: [docking], everything: ['*']}"


def test_a_label_runs_the_head_against_the_merge_base_and_reports(story):
    fork_point = story.repo.branches["main"]
    pull = story.open_pull(labels=[LABEL])
    story.push({"README.md": "main has moved on"})
    story.settle()

    [job] = story.jobs
    assert (job["operation"], job["head"], job["base"]) == ("run", pull.head, fork_point)
    assert (job["tests"], job["trusted"]) == (["docking/vina", "lj"], True)
    assert story.check(pull.head)["status"] == "in_progress"
    assert not story.replies(pull)

    run = story.finish({"lj": "failed"}, metrics=[miss()], cpu_hours=1.5)

    conclusions = {LJ: "failure", VINA: "success", ROLL_UP: "failure"}
    assert story.repo.conclusions(pull.head) == conclusions
    assert len(story.repo.check_runs) == 3
    assert story.check(pull.head, LJ)["annotations"]
    [summary] = story.replies(pull)
    assert "lj failed" in summary
    assert f"{run.url}/artifacts/" in summary
    assert [(r.test, r.head, r.cpu_hours) for r in story.rows(StoredResult)] == [
        ("docking/vina", pull.head, 1.5),
        ("lj", pull.head, 1.5),
    ]
    assert story.rows(StoredFile)[1].content == b"<h1>The page of lj</h1>"


def test_without_a_label_the_roll_up_says_that_nothing_was_asked_for(story):
    pull = story.open_pull(labels=["bug"])
    story.settle()

    assert story.repo.conclusions(pull.head) == {ROLL_UP: "neutral"}
    assert not story.jobs
    assert not story.replies(pull)

    story.label(pull)
    story.settle()
    assert story.repo.conclusions(pull.head) == {ROLL_UP: None}


def test_a_push_cancels_the_old_run_and_queues_a_new_one(story):
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    old, [old_run] = pull.head, story.waiting

    story.push_to(pull)
    story.finish()

    assert old_run.conclusion == "cancelled"
    assert story.repo.conclusions(old) == {ROLL_UP: "cancelled"}
    assert set(story.repo.conclusions(pull.head).values()) == {"success"}
    assert [job["head"] for job in story.jobs] == [old, pull.head]


@pytest.mark.parametrize("how", ["unlabel", "close"])
def test_removing_the_label_or_closing_cancels_and_undoing_that_resumes(story, how):
    pull = story.open_pull(labels=[LABEL])
    story.settle()

    story.unlabel(pull) if how == "unlabel" else story.set_state(pull, "closed")
    story.settle()
    assert not story.waiting
    assert story.repo.conclusions(pull.head) == {ROLL_UP: "cancelled"}

    story.label(pull) if how == "unlabel" else story.set_state(pull, "open")
    story.wait(minutes=1)
    story.finish()
    assert story.check(pull.head)["conclusion"] == "success"
    first, second = story.jobs
    assert (second["id"], second["leg"]) == (first["id"], 2)


def test_the_summary_does_not_say_running_once_the_pull_request_is_closed(story):
    pull = story.open_pull(labels=[LABEL])
    story.finish()
    story.push_to(pull)
    story.settle()
    assert "Running" in story.replies(pull)[0]

    story.set_state(pull, "closed")
    story.settle()

    assert "2 tests cancelled" in story.replies(pull)[0]


def test_a_second_label_adds_only_the_tests_that_are_missing(story):
    story.configure(TWO_LABELS)
    pull = story.open_pull(labels=["quick"])
    story.settle()
    story.label(pull, "everything")
    story.unlabel(pull, "quick")

    story.finish()
    assert story.check(pull.head)["conclusion"] is None
    story.finish()

    assert [job["tests"] for job in story.jobs] == [["lj"], ["docking/vina"]]
    assert story.check(pull.head)["title"] == "2 tests passed"


def test_a_failure_outlasts_removing_the_label_and_adding_it_again(story):
    pull = story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed"})

    for act in (story.unlabel, story.label):
        act(pull)
        story.wait(minutes=2)
        assert story.check(pull.head)["conclusion"] == "failure"
    assert len(story.jobs) == 1


def test_a_new_regression_gets_a_comment_of_its_own_and_an_old_one_does_not(story):
    pull = story.open_pull(labels=[LABEL])
    story.finish()
    for _ in range(2):
        story.push_to(pull)
        story.finish({"lj": "failed"}, reason="The hit rate fell from 0.9 to 0.2.")

    summary, alert = story.replies(pull)
    assert pull.head[:7] in summary
    assert "@ada Newly failing" in alert
    assert "The hit rate fell from 0.9 to 0.2." in alert


def test_with_comments_on_failure_only_red_notifies_and_a_fix_turns_the_comment_green(story):
    story.configure("comment: on_failure")
    pull = story.open_pull(labels=[LABEL])
    story.finish()
    assert not story.replies(pull)

    for states, said in (({"lj": "failed"}, "lj failed"), ({}, "2 tests passed")):
        story.push_to(pull)
        story.finish(states)
        [comment] = story.replies(pull)
        assert said in comment

    story.configure("comment: never")
    story.push_to(pull)
    story.finish({"lj": "failed"})
    [comment] = story.replies(pull)
    assert "lj failed" in comment
    other = story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed"})
    assert not story.replies(other)


def test_broken_settings_give_a_check_that_names_the_line_until_they_are_fixed(story):
    broken = story.push({"benchwarden.yml": "tests: scientific\nlables: {}"})
    labelled, plain = story.open_pull({"benchwarden.yml": None}, labels=[LABEL]), story.open_pull()
    story.settle()

    for commit in (broken, labelled.head):
        assert story.check(commit)["conclusion"] == "failure"
        assert "default branch, line 2: unknown key 'lables'" in story.check(commit)["title"]
    assert story.check(plain.head)["conclusion"] == "neutral"

    story.push({"benchwarden.yml": None})
    story.wait(minutes=5)
    story.finish()
    assert story.check(labelled.head)["conclusion"] == "success"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"benchwarden.yml": "\n\ntests: ["}, "benchwarden.yml, line"),
        ({"benchwarden.yml": "tests: elsewhere"}, "no test matches 'elsewhere'"),
    ],
)
def test_a_head_whose_tests_cannot_be_found_is_red_and_runs_nothing(story, changes, message):
    story.configure("labels: {scientific tests: [lj, elsewhere]}")
    pull = story.open_pull(changes, labels=[LABEL])
    story.settle()

    assert story.check(pull.head)["conclusion"] == "failure"
    assert message in story.check(pull.head)["title"]
    assert not story.jobs


def test_tests_come_from_the_head_and_a_deleted_one_gets_a_result(story):
    many = {f"scientific/lj/{n // 100}/{n}.xyz": "" for n in range(400)}
    changes = {"scientific/docking/vina/test.yml": None, "scientific/new/1.submit.py": ""}
    ignored = {"scientific/.old/test.yml": "", "scientific/lj/inner/test.yml": ""}
    pull = story.open_pull(many | changes | ignored, labels=[LABEL])

    story.finish({"docking/vina": "inconclusive"})

    assert story.jobs[0]["tests"] == ["docking/vina", "lj", "new"]
    assert story.check(pull.head)["conclusion"] == "action_required"


def test_a_test_is_also_ordered_on_a_platform_that_the_change_takes_it_off(story):
    story.configure("platforms: {hpc: {runs_on: [hpc]}, mac: {runs_on: [mac]}}")
    story.push({"scientific/docking/vina/test.yml": "platforms: [hpc]"})
    changes = {
        "scientific/lj/test.yml": "platforms: [hpc]",
        "scientific/docking/vina/test.yml": None,
        "scientific/docking/vina/accepted.yml": "",
    }
    story.open_pull(changes, labels=[LABEL])
    story.settle()

    ordered = {job["platform"]: job["tests"] for job in story.jobs}
    assert ordered == {"hpc": ["docking/vina", "lj"], "mac": ["lj"]}
