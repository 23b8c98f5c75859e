"""The Vina example through the action under act: green when healthy, red when harmed.

Too slow for every change. Run it with `.venv/bin/python -m tests.benchmarks.vina_action`.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from benchwarden.github.templates import WORKFLOW_FILE
from benchwarden.words import duration
from tests.support.act import ActionLab
from tests.support.examples import copy_example, plant_regression
from tests.support.github.server import FakeGitHub
from tests.support.project import Project

CHECKS = ("benchwarden / vina", "Scientific tests")


def label_healthy_then_harmful(project, github, folder):
    """Cutoffs alone judge them. Yields the commit and act's log of each."""
    test = copy_example("vina", project.root / "scientific/vina")
    lab, file = ActionLab(project, github, folder), project.root / WORKFLOW_FILE
    lab.open(
        lambda: file.write_text(
            re.sub(r"( +)mode: run\n", r"\g<0>\1base: none\n", file.read_text())
        )
    )
    yield lab.pull.head, lab.execute(lab.label())
    run = lab.push(lambda: plant_regression("vina", test))
    yield lab.pull.head, lab.execute(run)


def main(folder):
    began = time.monotonic()
    with FakeGitHub() as github:
        runs = list(label_healthy_then_harmful(Project(folder), github, folder))
    for (commit, log), expected in zip(runs, ("success", "failure"), strict=True):
        if (found := github.repo.conclusions(commit)) != dict.fromkeys(CHECKS, expected):
            sys.exit(f"{log}\nExpected {expected}, but the checks are {found}.")
        check = github.repo.checks(commit)[CHECKS[0]]
        print(f"{expected}: {check['output']['summary']}")
    if not check["annotations"]:
        sys.exit("The red check names no missed cutoff.")
    for note in check["annotations"]:
        print(f"{note['path']}, line {note['start_line']}: {note['message']}")
    print(f"Both pull request runs took {duration(time.monotonic() - began)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
