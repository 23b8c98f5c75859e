"""The commands that the suite leaves out, in a Windows Python under Wine.

Usage: python -m tests.benchmarks.windows [STEP...]
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import yaml

from tests.support.github.server import FakeGitHub
from tests.support.github.workflow import job_variables, pull_request_event
from tests.support.project import Project
from tests.support.tools import ROOT, TOOLS
from tests.support.wine import WINDOWS, running_wine, windows_path
from tests.windows import journey

_PATHS = ("GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "RUNNER_TEMP")
_POWERSHELL = TOOLS / "windows-powershell"


def shown(process, exits=0):
    with process:
        for line in process.stdout:
            print(line, end="", flush=True)
    assert process.returncode == exits, f"it exited with {process.returncode}"


@cache
def install(wine):
    """pip finds the dependencies installed already, in the versions that Wine can run."""
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", wine.folder, ROOT]
    subprocess.run(build, check=True)
    wheel, scripts = next(wine.folder.glob("*.whl")), wine.folder / "venv/Scripts"
    alone = {"PYTHONPATH": ""}
    shown(wine.start("-m", "venv", "--system-site-packages", "venv", env=alone))
    pip = ("-m", "pip", "install", "-q", "--no-index", "--no-compile", wheel.name)
    shown(wine.start(*pip, executable=scripts / "python.exe", env=alone))
    shown(wine.start("--version", executable=scripts / "benchwarden.exe", env=alone))
    return scripts / "python.exe"


def action(wine):
    """The scripts of `action.yml` on a harmful pull request, and then `publish` by itself."""
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    project = Project(wine.folder)
    test = "deterministic: true\ncommand: source {source}/model.sh\n"
    project.add_test(test + "metrics: {x: {measure: mean, column: x, better: lower}}")
    # The action's own installer ends with a junction, which Wine 8 cannot make.
    python = f"Z:{install(wine)}"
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
        env |= {"PYTHON": python, "REPORT_URL": "", "PYTHONPATH": ""}

        def step(name, exits=0):
            [script] = [e["run"] for e in steps if f"benchwarden action {name}" in e.get("run", "")]
            (file := wine.folder / "step.sh").write_text(script)
            arguments = ("--noprofile", "--norc", "-eo", "pipefail", windows_path(file))
            bash = WINDOWS / "Library/usr/bin/bash.exe"
            shown(wine.start(*arguments, executable=bash, cwd=project.root, env=env), exits)
            written = (wine.folder / "job/outputs").read_text()
            return {name: to for name, _, to in re.findall(r"(.+)<<(\w+)\n(.*)\n\2", written)}

        env["FOLDER"] = step("plan")["folder"]
        step("run", exits=1)
        step("clean-up")
        step("collect")
        results = step("pack")["results"]
        step("publish")
        assert set(github.repo.conclusions(head).values()) == {"failure"}
        ran = wine.benchwarden("publish", results, cwd=project.root, env=env)
        assert ran.returncode == 0, ran.stdout


def powershell_folder():
    """It is too large to come with the tools of the suite."""
    if not _POWERSHELL.exists():
        create = ["micromamba", "create", "-qy", "--platform", "win-64", "--prefix", _POWERSHELL]
        env = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
        subprocess.run([*create, "-c", "conda-forge", "powershell=7.5"], env=env, check=True)
    return windows_path(_POWERSHELL / "powershell")


def main():
    own = {"install": install, "action": action}
    steps = sys.argv[1:] or [*own, *(each.__name__ for each in journey.UNDER_WINE)]
    with tempfile.TemporaryDirectory() as name, running_wine(Path(name)) as wine:
        if "powershell" in steps:
            wine.env["WINEPATH"] += f";{powershell_folder()}"
        for step in (each for each in steps if each in own):
            own[step](wine)
            print(f"{step}: right", flush=True)
        if others := [each for each in steps if each not in own]:
            shown(wine.start("-u", windows_path(journey.__file__), *others))


if __name__ == "__main__":
    main()
