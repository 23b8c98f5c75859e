"""From a signed webhook, through the real workflow and action, to the final check and comment."""

import pytest

from benchwarden_app.store.runs import StoredFile
from tests.support.act import ACTION, Act
from tests.support.examples import copy_example, plant_regression
from tests.support.github.workflow import LABEL
from tests.support.models import Model
from tests.support.story import ROLL_UP

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)]


def files_of(project):
    """The files as changes to the story's repository, whose own tests they replace."""
    files = {path: (project.root / path).read_text() for path in project.git("ls-files").split()}
    return dict.fromkeys(["scientific/docking/vina/test.yml", "scientific/lj/test.yml"]) | files


def label_a_change(story, project, tmp_path, change):
    """Returns the base, the pull request and act's log."""
    project.benchwarden("init", "--app", "--action", ACTION)
    base = story.push(sha=project.commit(), changes=files_of(project))
    change()
    pull = story.open_pull(sha=project.commit(), changes=files_of(project))
    project.commit("Stands for the default branch, whose workflow is dispatched")

    story.label(pull, LABEL)
    story.settle()
    log = Act(project, story.github, tmp_path).take(*story.waiting)
    story.settle()
    return base, pull, log


def test_a_label_on_a_harmful_change_ends_as_red_checks_and_a_comment(story, project, tmp_path):
    """One story for a benchmark and a model, since the action's installation is slow."""
    test = copy_example("lj", project.root / "scientific" / "lj")
    model = Model(project.root / "model")
    project.add_test("model: {path: model, level: inspect}", name="m")

    def harm():
        plant_regression("lj", test)
        model.state(Status="Redy")

    base, pull, log = label_a_change(story, project, tmp_path, harm)

    conclusions = dict.fromkeys(["benchwarden / lj", "benchwarden / m", ROLL_UP], "failure")
    assert story.repo.conclusions(pull.head) == conclusions, log
    assert [(run.job["base"], run.conclusion) for run in story.repo.workflow_runs] == [
        (base, "success")
    ]
    check = story.check(pull.head, "benchwarden / lj")
    assert check["title"].startswith("Failed: "), log
    assert "Against the base" in check["summary"]
    assert "Redy" in story.check(pull.head, "benchwarden / m")["summary"]
    [comment] = story.replies(pull)
    assert "❌ **lj:** " in comment.split("\n\n")[1]
    stored = story.rows(StoredFile)
    assert any(b"LJ13" in file.content for file in stored if file.name == "index.html")
    assert any(base.encode() in file.content for file in stored if file.name == "samples.csv")
