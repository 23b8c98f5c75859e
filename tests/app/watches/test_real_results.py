"""The other tests make up their results. Here they come from the real command."""

import shutil

import pytest

from benchwarden.result.model import Result
from tests.support.project import Project

DEFINITION = """
deterministic: true
command: echo x; cat {source}/value
metrics:
  x: {measure: mean, column: x, better: higher, tolerance: 0.05}
"""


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
