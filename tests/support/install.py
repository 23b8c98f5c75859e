"""Installs this checkout, as it is on disk, in the ways that users install a release."""

import os
import subprocess
import sys

from tests.support.tools import ROOT


def call(*command, cwd=None):
    """Run a command that must succeed, with no way to import the checkout. Return its output."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GITHUB_"))}
    ran = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, f"{command} ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def release(folder):
    """A wheel and a git URL of one snapshot of the checkout's files, committed or not."""
    repository, clone, dist = folder / "benchwarden.git", folder / "clone", folder / "dist"
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    git = ["git", *who, f"--git-dir={repository}", f"--work-tree={ROOT}"]
    call("git", "init", "--quiet", "--bare", repository)
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "commit", "--quiet", "--message", "The checkout", cwd=ROOT)
    call("git", "clone", "--quiet", repository, clone)
    call(sys.executable, "-m", "build", "--wheel", "--outdir", dist, clone)
    (wheel,) = dist.glob("*.whl")
    return wheel, f"git+{repository.as_uri()}"


def install(requirement, venv, *options):
    """Install into a new environment, and return its folder of commands."""
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin" / "python", "-m", "pip", "install", "--quiet", *options, requirement)
    return venv / "bin"
