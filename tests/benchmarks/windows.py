"""The commands that the suite leaves out, in a Windows Python under Wine.

Usage: python -m tests.benchmarks.windows [STEP...]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.github.server import FakeGitHub
from tests.support.github.workflow import job_variables, pull_request_event
from tests.support.project import Project
from tests.support.tools import ROOT
from tests.support.wine import running_wine, windows_path
from tests.windows import journey

_PATHS = ("GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "RUNNER_TEMP")


def shown(process, exits=0):
    with process:
        for line in process.stdout:
            print(line, end="", flush=True)
    assert process.returncode == exits, f"it exited with {process.returncode}"


def install(wine):
    """pip finds the dependencies installed already, in the versions that Wine can run."""
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", wine.folder, ROOT]
    subprocess.run(build, check=True)
    wheel, scripts = next(wine.folder.glob("*.whl")), wine.folder / "venv/Scripts"
    alone = {"PYTHONPATH": ""}
    shown(wine.start("-m", "venv", "--system-site-packages", "venv", env=alone))
    pip = ("-m", "pip", "install", "-q", "--no-index", "--no-compile", wheel.name)
    shown(wine.start(*pip, python=scripts / "python.exe", env=alone))
    shown(wine.start("--version", python=scripts / "benchwarden.exe", env=alone))


def action(wine):
    """The steps of `action.yml` on a harmful pull request, and then `publish` by itself."""
    project = Project(wine.folder)
    test = "deterministic: true\ncommand: source {source}/model.sh\n"
    project.add_test(test + "metrics: {x: {measure: mean, column: x, better: lower}}")
    with FakeGitHub() as github:
        commits = []
        for value in (1, 2):
            project.write("model.sh", f"printf 'x\\n{value}\\n'")
            commits.append(project.commit())
            github.repo.push(commits[-1])
        base, head = commits
        env = job_variables(github, wine.folder / "job", pull_request_event(head))
        env |= {name: windows_path(env[name]) for name in _PATHS}
        env |= {"BENCHWARDEN_INPUT_MODE": "all", "BENCHWARDEN_INPUT_BASE": base}

        def call(*arguments, exits=0):
            ran = wine.benchwarden(*arguments, cwd=project.root, env=env)
            print(ran.stdout, flush=True)
            assert ran.returncode == exits
            written = (wine.folder / "job/outputs").read_text()
            return {name: to for name, _, to in re.findall(r"(.+)<<(\w+)\n(.*)\n\2", written)}

        folder = call("action", "plan")["folder"]
        call("action", "run", folder, exits=1)
        call("action", "collect", folder)
        results = call("action", "pack", folder, "")["results"]
        call("action", "publish", folder)
        assert set(github.repo.conclusions(head).values()) == {"failure"}
        call("publish", results)


def main():
    own = {"install": install, "action": action}
    steps = sys.argv[1:] or [*own, *(each for each in journey.STEPS if each != "usage")]
    with tempfile.TemporaryDirectory() as name, running_wine(Path(name)) as wine:
        for step in (each for each in steps if each in own):
            own[step](wine)
            print(f"{step}: right", flush=True)
        if others := [each for each in steps if each not in own]:
            shown(wine.start("-u", windows_path(journey.__file__), *others))


if __name__ == "__main__":
    main()
