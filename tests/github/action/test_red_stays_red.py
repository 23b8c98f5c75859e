"""Ways to get another draw, or to keep a green that no longer holds."""

import csv
import shutil

import pytest

from tests.support.github.workflow import LABEL
from tests.support.steps import ROLL_UP, SIZE

CHECK = "benchwarden / t"
TWO_LABELS = "labels: {quick: [t], scientific tests: ['*']}"


def seeds(workflow):
    with (workflow.steps.results / "t" / "samples.csv").open() as file:
        return [row["seed"] for row in csv.DictReader(file)]


def test_a_runner_that_keeps_nothing_draws_the_same_seeds_whatever_the_label(
    workflow, project, github
):
    github.repo.files["benchwarden.yml"] = TWO_LABELS
    workflow.add_test("other")
    workflow.push(labels=["quick"])
    workflow.run()
    first = seeds(workflow)

    shutil.rmtree(project.state)
    workflow.trigger(labels=["quick", LABEL])
    workflow.run()
    assert seeds(workflow) == first

    workflow.push()
    workflow.run()
    assert seeds(workflow) != first


def test_another_label_does_not_replace_a_failure(workflow, project, github, tmp_path):
    github.repo.files["benchwarden.yml"] = TWO_LABELS
    workflow.add_test(before=f"test -e {tmp_path}/lucky || {{ echo x; echo 0; exit; }}")
    workflow.push(labels=["quick"])
    assert workflow.run() == 1
    workflow.publish()

    (tmp_path / "lucky").touch()
    workflow.trigger(labels=["quick", LABEL])
    assert workflow.run() == 0
    workflow.publish()

    assert workflow.conclusions == {CHECK: "failure", ROLL_UP: "failure"}


@pytest.fixture
def stacked(workflow, project, github):
    """A green pull request into the branch `first`, whose last commit `main` does not have."""
    repo = github.repo
    project.add_test(SIZE, "target size\none 5\n")
    project.write("size", "10\n")
    repo.branches["main"] = repo.commit(sha=project.commit())
    repo.branches["first"] = repo.commit(repo.branches["main"], sha=project.commit("First"))
    repo.pulls[7].base = "first"
    workflow.push(target="first")
    repo.commit(repo.branches["first"], sha=workflow.commit)
    assert workflow.run(base="") == 0
    workflow.publish()
    assert workflow.conclusions == {CHECK: "success", ROLL_UP: "success"}
    repo.pulls[7].base = "main"


@pytest.mark.usefixtures("stacked")
def test_a_new_target_takes_the_green_away_until_the_tests_are_compared_with_it(workflow):
    for event in ({"action": "edited", "retargeted": True}, {"action": "reopened"}):
        workflow.trigger(labels=[], **event)
        workflow.publish()
        assert workflow.conclusions == {CHECK: "action_required", ROLL_UP: "failure"}

    workflow.trigger(action="edited", retargeted=True)
    assert workflow.run(base="") == 0
    workflow.publish()
    assert workflow.conclusions == {CHECK: "success", ROLL_UP: "success"}


@pytest.mark.usefixtures("stacked")
def test_a_run_that_began_before_the_target_changed_is_not_green(workflow):
    workflow.publish()

    assert workflow.conclusions == {CHECK: "action_required", ROLL_UP: "failure"}
    assert "a commit that main does not have" in workflow.roll_up


@pytest.mark.usefixtures("stacked")
def test_a_new_title_and_a_target_that_has_the_base_change_nothing(workflow, github):
    github.repo.branches["main"] = github.repo.branches["first"]

    workflow.trigger(action="edited")
    assert workflow.run(base="") is None
    workflow.trigger(action="edited", retargeted=True, labels=[])
    workflow.publish()

    assert workflow.conclusions == {CHECK: "success", ROLL_UP: "success"}
