"""A user's project on disk, and the `benchwarden` command run in it."""

import csv
import json
import os
import subprocess
import sys
import textwrap
from itertools import count
from pathlib import Path

from tests.support.fork_server import run_forked

BIN = Path(sys.executable).parent
_READ_AT_START = ("PYTHON", "LC_", "LANG", "MPL")
# Seeds come from the run's id and the commit. With both fixed, no verdict is left to chance.
FIXED_DATES = {f"GIT_{role}_DATE": "2026-01-01T00:00Z" for role in ("AUTHOR", "COMMITTER")}
_DRAWING_SEEDS = ("run", "bisect", "calibrate")


class Project:
    def __init__(self, folder):
        self.root = folder / "my lab"
        self.out = folder / "out"
        self.state = folder / "state"
        self.root.mkdir()
        self._ids = (f"run-{number:03}" for number in count(1))
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")} | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "BENCHWARDEN_STATE": str(self.state),
        }
        self.git("init", "--quiet", "--initial-branch=main")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def add_test(self, definition=None, cutoffs=None, name="t", files=None):
        files = {"test.yml": definition, "cutoffs": cutoffs} | (files or {})
        for file, text in files.items():
            if text is not None:
                self.write(f"scientific/{name}/{file}", text)

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command, env = ["git", *who, *arguments], FIXED_DATES | os.environ
        return subprocess.check_output(command, cwd=self.root, env=env, text=True).strip()

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def _with_id(self, arguments):
        words = list(map(str, arguments))
        if words and words[0] in _DRAWING_SEEDS and not any(w.startswith("--id") for w in words):
            state = Path(self.env.get("BENCHWARDEN_STATE", self.state))  # tests may share one
            taken = {run.name for run in state.glob("runs/*")}
            words[1:1] = "--id", next(each for each in self._ids if each not in taken)
        return words

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [BIN / "benchwarden", *self._with_id(arguments)],
            cwd=self.root,
            env=self.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def benchwarden(self, *arguments, env=None):
        """Run the command; `.stdout` holds standard error too."""
        words = self._with_id(arguments)
        if any(name.startswith(_READ_AT_START) for name in env or ()):
            process = self.start(*words, env=env)
            output, code = process.communicate()[0], process.returncode
        else:
            code, output = run_forked(words, self.root, self.env | (env or {}))
        assert "a bug in benchwarden" not in output, output
        return subprocess.CompletedProcess(words, code, output)

    def run(self, *arguments, env=None):
        return self.benchwarden("run", "--out", self.out, *arguments, env=env)

    def result(self, name="t"):
        return json.loads((self.out / name / "result.json").read_text())

    def samples(self, name="t"):
        with (self.out / name / "samples.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def metrics(self, name="t"):
        return {(each["target"], each["metric"]): each for each in self.result(name)["metrics"]}
