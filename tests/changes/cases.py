"""A change to a small repository, and how it is tried through the command line.

A step is one of these:

- a dict of files to write, where `~/` is a home folder outside the repository;
- a line that calls `benchwarden`, which must exit with 0, or as its comment `# exits N` says;
- any other line of bash;
- a function of the project.
"""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.fork_server import run_forked
from tests.support.project import FIXED_DATES, Project
from tests.support.tools import program

_CALL = re.compile(r"((?:\w+=\S+ )*)benchwarden (.*?)(?: +# exits (\d+))?")
_GIT = FIXED_DATES | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "a", "EMAIL": "a@example.org"}.items()
}


@dataclass(frozen=True)
class Case:
    name: str
    base: list
    """The steps that make the branch `main`."""
    change: list
    """The steps that make the branch `topic` from it."""
    state: str
    """The test's state, the answer of `compare` or `bisect`, or `refused` for exit code 2."""
    says: str = ""
    """A pattern that the reason must hold."""
    run: str = "benchwarden run --base main --id pr"
    committed: bool = True
    """If not, the change stays in the working tree."""
    needs: str = "bash"


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name.replace(" ", "_"))


class Repository(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.home = folder / "home"
        self.home.mkdir()
        self.env |= _GIT | {
            "HOME": str(self.home),
            "CHECKOUT": str(self.root),
            "PATH": f"{self.home / 'bin'}{os.pathsep}{self.env['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.home),
        }
        self.write(".git/info/exclude", "benchwarden-*/\n")

    def check(self, case):
        """Make the change, assert what the case expects, and return the exit code."""
        program(case.needs)
        commit = "git add --all; git commit --quiet --allow-empty --message Change"
        for step in [*case.base, commit, "git switch --quiet --create topic", *case.change]:
            self._take(step)
        if case.committed:
            self._take(commit)
        done = self._call(case.run)
        state, reason = self._answer(done)
        assert state == case.state, done.stdout
        assert re.search(case.says, reason), reason
        return done.returncode

    def _take(self, step):
        if callable(step):
            step(self)
        elif isinstance(step, dict):
            for name, text in step.items():
                path = self.home / name[2:] if name.startswith("~/") else name
                file = self.write(path, text.replace("$CHECKOUT", str(self.root)) + "\n")
                if text.startswith("#!"):
                    file.chmod(0o755)
        elif call := _CALL.fullmatch(step):
            done = self._call(step)
            assert done.returncode == int(call[3] or 0), f"{step}\n{done.stdout}"
        else:
            subprocess.run(["bash", "-ec", step], cwd=self.root, env=self.env, check=True)

    def _call(self, line):
        variables, words = (
            [
                word.replace("~", str(self.home)).replace("$CHECKOUT", str(self.root))
                for word in shlex.split(part)
            ]
            for part in _CALL.fullmatch(line).group(1, 2)
        )
        env = self.env | dict(word.split("=", 1) for word in variables)
        code, output = run_forked(words, self.root, env)
        assert "a bug in benchwarden" not in output, output
        return subprocess.CompletedProcess(words, code, output)

    def _answer(self, done):
        if done.returncode == 2:
            return "refused", " ".join(done.stdout.split())
        if done.args[0] == "compare":
            comparison = json.loads(done.stdout)
            return comparison["verdict"], comparison["reason"]
        folder = {"run": "results"}.get(done.args[0], done.args[0])
        result = json.loads(Path(self.root, f"benchwarden-{folder}/t/result.json").read_text())
        if done.args[0] == "bisect":
            return result["bisection"]["answer"], result["reason"]
        return result["state"], result["reason"]
