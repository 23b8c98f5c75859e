"""The Vina example through the action under act: green when healthy, red when harmed.

Too slow for every change. Run it with `.venv/bin/python -m tests.benchmarks.vina_action`.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchwarden.words import duration
from tests.support.act import label_healthy_then_harmful
from tests.support.github.server import FakeGitHub
from tests.support.project import Project

CHECKS = ("benchwarden / vina", "Scientific tests")


def main(folder):
    began = time.monotonic()
    with FakeGitHub() as github:
        runs = label_healthy_then_harmful("vina", Project(folder), github, folder)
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
