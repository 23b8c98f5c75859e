"""Runs a project's workflow with the real action, under act and against the fake GitHub."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from benchwarden.github.templates import WORKFLOW_FILE
from tests.support.examples import copy_example, plant_regression
from tests.support.github.server import TOKEN
from tests.support.github.workflow import pull_request_event, run_variables
from tests.support.tools import ROOT, program

ACTION = f"acme/benchwarden@{'a1' * 20}"
_STAND_INS = Path(__file__).parent / "actions"


class Act:
    def __init__(self, project, github, folder, variables=None):
        """`variables` are added to the runner's environment."""
        self.project, self.github, self.folder = project, github, folder
        self.variables = variables or {}
        self.program = program("act")
        self.action = folder / "action"
        self.runs = 0
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "runner", self.action / "runner", ignore=junk)
        shutil.copytree(ROOT / "app", self.action / "app", ignore=junk)
        for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, self.action)

    def pull_request(self, event):
        """Run the workflows for an event; `.stdout` holds standard error too."""
        self.runs += 1
        return self._run("pull_request", event, self.runs)

    def take(self, run):
        """Execute a workflow run that was dispatched to the fake GitHub."""
        event = {"inputs": run.inputs}
        ran = self._run("workflow_dispatch", event, run.id, lambda: bool(run.conclusion))
        with self.github.lock:
            if not run.conclusion:
                run.end("failure" if ran.returncode else "success")
        return ran.stdout

    def _run(self, name, event, number, is_cancelled=lambda: False):
        log = self.folder / f"workflow-run-{number}.log"
        with log.open("w") as output, self._start(name, event, number, output) as act:
            while act.poll() is None and not is_cancelled():
                time.sleep(0.1)
            act.send_signal(signal.SIGINT)
        return subprocess.CompletedProcess(act.args, act.returncode, log.read_text())

    def _start(self, name, event, number, output):
        (self.folder / "event.json").write_text(json.dumps(event))
        variables = run_variables(self.github, run=number) | {
            "STAND_IN_ORIGIN": self.project.root,
            "STAND_IN_ARTIFACTS": _STAND_INS / "artifacts.py",
            "BENCHWARDEN_STATE": self.project.state,
        }
        command = [
            *(self.program, name, "--eventpath", self.folder / "event.json"),
            *("-P", "ubuntu-latest=-self-hosted", "-P", "self-hosted=-self-hosted"),
            *("--action-offline-mode", "--action-cache-path", self.folder / "cache"),
            *("--no-cache-server", "--container-daemon-socket", "-", "--no-skip-checkout"),
            *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
            *("--secret", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={used}={path}" for used, path in self._actions().items()),
        ]
        env = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "RUNNER_"))}
        env |= self.variables | {"ACT_DISABLE_VERSION_CHECK": "1"}
        return subprocess.Popen(
            command,
            cwd=self.project.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def _actions(self):
        """A local folder for every action in use, so that act has nothing to fetch."""
        files = [self.action / "action.yml", *self.project.root.glob(".github/workflows/*")]
        used = {use for file in files for use in re.findall(r"uses: (\S+)", file.read_text())}
        stand_ins = {use: _STAND_INS / re.split("[/@]", use)[1] for use in used - {ACTION}}
        assert all(folder.is_dir() for folder in stand_ins.values()), stand_ins
        return stand_ins | {ACTION: self.action}


def label_healthy_then_harmful(example, project, github, folder):
    """Label a pull request that holds an example, then one with its planted regression.

    Cutoffs alone judge them. Returns the commit and act's log of each.
    """
    test = copy_example(example, project.root / "scientific" / example)
    project.benchwarden("init", "--action", ACTION)
    workflow = project.root / WORKFLOW_FILE
    workflow.write_text(re.sub(r"( +)mode: run\n", r"\g<0>\1base: none\n", workflow.read_text()))
    github.repo.files["benchwarden.yml"] = (project.root / "benchwarden.yml").read_text()
    act = Act(project, github, folder)

    def label():
        github.repo.push(commit := project.commit())
        project.commit("Stands for GitHub's merge commit, which must not be tested")
        return commit, act.pull_request(pull_request_event(commit)).stdout

    healthy = label()
    plant_regression(example, test)
    return healthy, label()
