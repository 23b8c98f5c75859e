import os
import platform

import pytest

from benchwarden.github.action import requirements
from tests.support.steps import ROLL_UP
from tests.support.tools import program


def test_an_old_git_is_named_before_it_fails_to_fetch(workflow, tmp_path, monkeypatch):
    workflow.push()
    (git := tmp_path / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *--version) echo git version 2.9.5;; '
        f'*) exec {program("git")} "$@";; esac'
    )
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    assert workflow.run() == 2
    workflow.publish()

    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert "git 2.9.5 is too old. Put git 2.31 or later" in workflow.roll_up


@pytest.mark.parametrize(
    ("library", "warns"), [(("glibc", "2.17"), True), (("glibc", "2.28"), False), (("", ""), False)]
)
def test_only_an_old_glibc_gets_a_warning(monkeypatch, library, warns):
    monkeypatch.setattr(platform, "libc_ver", lambda: library)

    assert bool(requirements.glibc_warning()) == warns
