"""The other tests make up their results. Here they come from the real command."""

import shutil

import pytest

from benchwarden.result.model import Result
from tests.support.github.workflow import LABEL
from tests.support.project import Project

DEFINITION = """
deterministic: true
command: echo x; cat {source}/value
metrics:
  x: {measure: mean, column: x, better: higher, tolerance: 0.05}
"""


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_that_differs_is_red_until_the_button_accepts_it(story, tmp_path):
    project, name = Project(tmp_path), "benchwarden / lj"
    project.add_test("command: cp {source}/energy e.txt\nfiles: e.txt", name="lj")
    project.write("energy", "E = 1.0\n")
    base = project.commit()
    project.write("energy", "E = 1.5\n")
    project.benchwarden("run", "lj", "--base", base, "--out", project.out)

    pull = story.open_pull(labels=[LABEL])
    story.finish({"lj": Result.model_validate(project.result("lj"))})
    check = story.check(pull.head, name)
    assert check["conclusion"] == "failure" and "changed from 1.0 to 1.5" in check["summary"]

    story.press(pull.head, name, "Accept")
    story.settle()
    check = story.check(pull.head, name)
    assert check["conclusion"] == "neutral" and "write the new references" in check["summary"]


@pytest.mark.slow
def test_a_regression_is_bisected_reported_and_ended_by_an_entry_in_accepted_yml(
    lab, story, tmp_path
):
    project = Project(tmp_path)
    project.add_test(DEFINITION, "target x\n* 0.5", name="lj")
    failure, entries = tmp_path / "failure", project.root / "scientific/lj/accepted.yml"

    def commit(message, files):
        for path, text in files.items():
            project.write(path, text)
        story.push(files, sha=(sha := project.commit(message)))
        story.repo.messages[sha] = message
        return sha

    def run_all():
        story.settle()
        while story.waiting:
            job = story.waiting[0].job
            ends = ["--base", job["base"]] if job["base"] else []
            if job["operation"] == "bisect":
                ends = ["--good", job["base"], "--bad", job["head"]]
            project.benchwarden(
                job["operation"], "lj", "--rev", job["head"], "--out", project.out, *ends
            )
            if project.result("lj")["state"] == "failed":
                shutil.copytree(project.out, failure)
            lab.run_next(Result.model_validate(project.result("lj")))

    settings = {"benchwarden.yml": "branches: {main: {rolling: [lj]}}"}
    commit("Begin", settings | {"value": "0.9", "scientific/lj/observers": "owner@example.org"})
    run_all()
    culprit = [commit(*each) for each in [("Tidy", {}), ("Hurry", {"value": "0.7"}), ("Rest", {})]][
        1
    ]
    run_all()
    project.benchwarden("accept", "lj", "--reason", "Speed", "--result", failure)
    accepted = commit("Accept", {"scientific/lj/accepted.yml": entries.read_text()})
    run_all()

    named = f" was broken by commit {culprit[:7]}: Hurry"
    assert lab.subjects() == [" broke: failed", named, ": the change was accepted"]
    assert (lab.broken, lab.watched.base) == ([], accepted)
    [comment] = lab.mentions
    assert "went from 0.9 to 0.7" in comment
