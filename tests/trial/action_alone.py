"""A lab without the App gets a pull request from a member, and one from a fork.

`make trial` begins with this. By itself, it is `.venv/bin/python -m tests.trial.action_alone`.
"""

import re
import shutil
import tempfile
import time
from pathlib import Path

from benchwarden.words import duration
from tests.support.act import ActionLab
from tests.support.github.server import FakeGitHub
from tests.support.project import Project
from tests.support.steps import ROLL_UP, SIZE
from tests.support.tools import ROOT

CHECK = "benchwarden / t"


class ActionTrial:
    def __init__(self, github, folder):
        self.project, self.repo, self._began = Project(folder), github.repo, time.monotonic()
        self.path_file = folder / "path"
        # The sandbox of a fork's run hides that file's folder.
        spy = f"command: (echo $PATH >'{self.path_file}') 2>/dev/null || true;"
        self.project.add_test(SIZE.replace("command:", spy), "target size\none 5\n")
        self.project.write("size", "10\n")
        self.lab = ActionLab(self.project, github, folder)

    def open_and_label(self):
        lab = self.lab
        log = lab.act.test(lab.open(lambda: self.project.write("README", "A remark.\n")))
        self._expect("success", "A member opens a pull request", log)

        log += lab.act.test(run := lab.label())
        self._expect("pending", "It is labelled", log)
        log += lab.act.publish(run)
        self._expect("success", "Its tests have run", log)

        assert self.repo.conclusions(run.head_sha)[CHECK] == "success"
        assert "t passed" in lab.pull.comments[0]["body"]
        assert log.count("Installing benchwarden in") == 1
        # benchwarden's own Python may come last, for runners that have none, but must hide nothing.
        assert not re.search("tool_cache/benchwarden[^:]*:", self.path_file.read_text())

    def propose_from_a_fork(self):
        lab = self.lab
        run = lab.open(lambda: self.project.write("size", "2\n"), fork=True)
        self._expect("success", "A fork proposes a harmful change", lab.act.publish(run))

        run = lab.label()
        self._expect("pending", "A maintainer labels it", lab.act.publish(run))
        self._expect("failure", "Its tests have run", lab.execute(run))
        assert self.repo.conclusions(run.head_sha)[CHECK] == "failure"

        run = lab.push(lambda: self.project.write("size", "10\n"))
        self._expect("pending", "The fork pushes a fix", lab.execute(run))
        assert not self.repo.checks(run.head_sha)

        lab.people.unlabel(lab.pull)
        self._expect("success", "The maintainer labels it again", lab.execute(lab.label()))
        [comment] = lab.pull.comments
        assert "t passed" in comment["body"]

    def _expect(self, state, event, log):
        head = self.lab.pull.head
        assert self.repo.required(head, ROLL_UP) == state, f"{self.repo.statuses}\n{log}"
        said = self.repo.newest_statuses(head)[ROLL_UP]["description"]
        taken = duration(time.monotonic() - self._began)
        print(f"{taken:>12}  {event}. The required status is {state}: {said}", flush=True)


def tell(out):
    """The logs of the workflow runs are left in `out`."""
    with tempfile.TemporaryDirectory(prefix="benchwarden-trial-") as name, FakeGitHub() as github:
        try:
            trial = ActionTrial(github, Path(name))
            trial.open_and_label()
            trial.propose_from_a_fork()
        finally:
            out.mkdir(exist_ok=True)
            for log in Path(name).glob("*.log"):
                shutil.copy(log, out / f"action-{log.name}")


if __name__ == "__main__":
    tell(ROOT / "benchwarden-trial")
    print("The action's part of the trial has passed.")
