"""Runs a project's workflow with the real action, under act and against the fake GitHub."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from benchwarden.github.action.install import content_key
from benchwarden.github.templates import PUBLISH_FILE
from tests.support.github.people import MAINTAINER, People
from tests.support.github.server import READ_ONLY_TOKEN, TOKEN
from tests.support.github.workflow import (
    LABEL,
    job_token,
    run_variables,
    start_run,
    workflow_run_event,
)
from tests.support.project import BIN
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
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "runner", self.action / "runner", ignore=junk)
        shutil.copytree(ROOT / "app", self.action / "app", ignore=junk)
        for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, self.action)

    def skip_installation(self):
        """Put the tests' own environment where the action keeps its installation."""
        cache = self.folder / "cache/tool_cache/benchwarden"
        cache.mkdir(parents=True)
        (cache / content_key(self.action)).symlink_to(BIN.parent)
        self.variables = self.variables | {"PATH": self.project.env["PATH"]}

    def test(self, run):
        """Execute and end a pull request's run of the first workflow. Return the log."""
        token = READ_ONLY_TOKEN if run.pull.fork else TOKEN
        ran = self._run("pull_request", run.payload, run.id, token=token)
        run.end("failure" if ran.returncode else "success")
        return ran.stdout

    def publish(self, run):
        """Execute the second workflow for a run as it is now. Return the log."""
        token = job_token(self.github, (self.project.root / PUBLISH_FILE).read_text(), "publish")
        number = next(self.github.repo.ids)
        ran = self._run("workflow_run", workflow_run_event(run), number, token=token)
        assert not ran.returncode, ran.stdout
        return ran.stdout

    def take(self, run):
        """Execute a workflow run that was dispatched to the fake GitHub."""
        event = {"inputs": run.inputs}
        ran = self._run("workflow_dispatch", event, run.id, lambda: bool(run.conclusion))
        with self.github.lock:
            if not run.conclusion:
                run.end("failure" if ran.returncode else "success")
        return ran.stdout

    def _run(self, name, event, number, is_cancelled=lambda: False, token=TOKEN):
        log = self.folder / f"workflow-run-{number}.log"
        with log.open("w") as output, self._start(name, event, number, token, output) as act:
            while act.poll() is None and not is_cancelled():
                time.sleep(0.1)
            act.send_signal(signal.SIGINT)
        return subprocess.CompletedProcess(act.args, act.returncode, log.read_text())

    def _start(self, name, event, number, token, output):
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
            *("--secret", f"GITHUB_TOKEN={token}"),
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
        used = {use for file in files for use in re.findall(r"\buses: (\S+)", file.read_text())}
        stand_ins = {use: _STAND_INS / re.split("[/@]", use)[1] for use in used - {ACTION}}
        assert all(folder.is_dir() for folder in stand_ins.values()), stand_ins
        return stand_ins | {ACTION: self.action}


class ActionLab:
    """A project that has adopted the action. What people do there returns its workflow run."""

    def __init__(self, project, github, folder):
        self.project, self.github, self.repo = project, github, github.repo
        self.people = People(github, github.repo)
        assert not project.benchwarden("init", "--action", ACTION).returncode
        self.people.push(sha=project.commit(), changes=self._files())
        self.act = Act(project, github, folder)

    def open(self, change, fork=False):
        """Propose what `change` does to the files of the default branch."""
        self.project.git("switch", "--quiet", "--detach", self.repo.branches["main"])
        self.pull = self.people.open_pull(fork=fork, **self._commit(change))
        return start_run(self.github, self.pull, "opened", self.pull.author)

    def push(self, change):
        self.project.git("switch", "--quiet", "--detach", self.pull.head)
        self.pull.head = self.repo.commit(self.pull.head, **self._commit(change))
        return start_run(self.github, self.pull, "synchronize", self.pull.author)

    def label(self, by=MAINTAINER):
        self.people.label(self.pull, LABEL, by)
        return start_run(self.github, self.pull, "labeled", by, LABEL)

    def execute(self, run):
        """Both workflows in turn. Return their logs."""
        return self.act.test(run) + self.act.publish(run)

    def _commit(self, change):
        change()
        commit = {"sha": self.project.commit(), "changes": self._files()}
        self.project.commit("Stands for GitHub's merge commit, which must not be tested")
        return commit

    def _files(self):
        paths = self.project.git("ls-files", "*.yml").splitlines()
        return {path: (self.project.root / path).read_text() for path in paths}
