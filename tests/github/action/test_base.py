"""What the action compares a pull request with, and what its comment then says."""

import json

import pytest

from tests.support.models import Model
from tests.support.steps import ROLL_UP, SIZE


@pytest.fixture
def commits(workflow, project, github):
    """A pull request that makes things smaller, of a branch that has moved on since."""
    project.add_test(SIZE, "target size\none 5\n")
    project.write("size", "10\n")
    fork_point = github.repo.commit(sha=project.commit())
    github.repo.branches["main"] = github.repo.commit(fork_point)
    project.write("size", "8\n")
    project.add_test(cutoffs="target size\none 4\n")
    workflow.push()
    return fork_point, github.repo.commit(fork_point, sha=workflow.commit)


def test_a_pull_request_is_compared_with_its_merge_base_and_the_comment_leads_with_the_answer(
    workflow, github, commits
):
    assert workflow.run(base="") == 1
    result = json.loads((workflow.steps.results / "t" / "result.json").read_text())
    workflow.publish()

    assert (result["run"]["base"], result["run"]["head"]) == commits
    assert result["comparison"]["verdict"] == "regressed"
    [comment] = github.repo.pulls[7].comments
    _, answer, *_ = comment["body"].split("\n\n")
    assert answer.replace("\\", "").replace("\u2060", "") == f"❌ **t:** {result['reason']}"
    assert "t: The test was edited: this change alters its cutoffs" in comment["body"]


@pytest.mark.parametrize("base", ["none", "0" * 40, "HEAD"])
def test_without_a_base_the_cutoffs_decide(workflow, commits, base):
    assert workflow.run(base=base) == 0
    assert json.loads((workflow.steps.results / "t/result.json").read_text())["run"]["base"] is None


def test_a_base_that_cannot_be_found_is_red_rather_than_left_out(workflow, github, commits):
    github.repo.branches["main"] = github.repo.commit()

    assert workflow.run(base="") == 2
    workflow.publish()

    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert "no history in common with main" in workflow.roll_up


def test_a_model_test_goes_through_the_action_against_its_base(workflow, project):
    model = Model(project.root / "model")
    project.add_test("model: {path: model, level: inspect}", name="m")
    base = project.commit()
    model.state(Status="Redy")
    workflow.push()

    assert workflow.run(tests="m", base=base) == 1, workflow.log
    workflow.publish(tests="m")

    assert workflow.conclusions == {"benchwarden / m": "failure", ROLL_UP: "failure"}
    assert "Redy" in workflow.roll_up
