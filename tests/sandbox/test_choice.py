"""Which runs get a sandbox, and what happens where there is none."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from benchwarden.definitions.project import load_project
from benchwarden.errors import PlatformError
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.pipeline.runs.sandbox_rules import sandbox_for
from benchwarden.pipeline.runs.settings import RunSettings


@pytest.mark.parametrize(
    ("default_branch", "settings", "runner", "is_confined"),
    [
        ("", {"untrusted": True}, "self-hosted", True),
        ("", {}, "self-hosted", False),
        ("", {"untrusted": True}, "github-hosted", False),
        ("", {"untrusted": True, "executor": "slurm"}, "github-hosted", True),
        ("sandbox: always", {}, "github-hosted", True),
        ("sandbox: never", {"untrusted": True}, "self-hosted", False),
        ("sandbox: never", {"sandbox": True}, "self-hosted", True),
        ("platforms: {p: {sandbox: always}}", {"platform": "p"}, "self-hosted", True),
    ],
)
def test_the_default_branch_decides(
    project, tmp_path, monkeypatch, default_branch, settings, runner, is_confined
):
    monkeypatch.setenv("RUNNER_ENVIRONMENT", runner)
    project.write("benchwarden.yml", "sandbox: never\nsandbox_network: true\nsandbox_readable: /")
    (trusted := tmp_path / "trusted.yml").write_text(default_branch)
    settings = RunSettings(project.out, workflow="action", **settings)

    sandbox = sandbox_for(load_project(project.root, trusted), settings, project.state)

    assert bool(sandbox) == is_confined
    assert not (sandbox and (sandbox.network or sandbox.shows(trusted)))


def test_the_default_branch_names_the_variables_that_a_stranger_gets(project, tmp_path):
    (trusted := tmp_path / "trusted.yml").write_text("env: [FOR_ALL]")
    project.write("benchwarden.yml", "env: [FOR_ALL, OURS]")
    project.add_test('command: test "$FOR_ALL" && test "$OURS" || exit 1$FOR_ALL')

    project.run("--untrusted", "--settings", trusted, env={"FOR_ALL": "1", "OURS": "1"})

    assert "exit code 11, in a sandbox without OURS" in project.result()["reason"]


def test_a_node_without_a_sandbox_runs_nothing(tmp_path, monkeypatch):
    stored = asdict(Launcher(sandbox=Sandbox(str(tmp_path / "only/on/the/login/node"))))
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(PlatformError, match="install bubblewrap"):
        Launcher.on_this_node(stored)


def test_the_whole_machine_cannot_be_shown(project):
    project.write("benchwarden.yml", "sandbox_readable: [/]")
    project.add_test("command: echo x; echo 1")

    ran = project.run("--sandbox")

    assert (ran.returncode, "cannot show /" in ran.stdout) == (2, True)


@pytest.mark.parametrize("program", [None, "echo 'bwrap: No permissions' >&2; exit 1"])
def test_without_a_sandbox_the_run_is_refused(project, tmp_path, program):
    (tools := tmp_path / "tools").mkdir()
    for name in ("git", "bash"):
        (tools / name).symlink_to(Path(shutil.which(name)))
    if program:
        (tools / "bwrap").write_text(f"#!/bin/sh\n{program}")
        (tools / "bwrap").chmod(0o755)
    project.add_test(f"command: echo > {tmp_path}/ran")

    ran = project.run("--untrusted", env={"PATH": str(tools)})

    assert (ran.returncode, (tmp_path / "ran").exists()) == (3, False)
    assert "install bubblewrap" in " ".join(ran.stdout.split())
