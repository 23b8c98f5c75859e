import json
import os

from benchwarden.execution.environments.interpreters import search_python
from benchwarden.execution.worker.launcher import Launcher


def test_pyenv_gives_a_version_that_is_not_active(tmp_path):
    for version in ("3.98.1", "3.98.2"):
        (python := tmp_path / f".pyenv/versions/{version}/bin/python").parent.mkdir(parents=True)
        python.write_text(f"#!/bin/sh\necho '{json.dumps([version, '', '', []])}'")
        python.chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": os.defpath}

    assert search_python("3.98.1", env, Launcher()).version == "3.98.1"


def test_a_python_without_the_needed_modules_is_passed_over():
    env = {"PATH": os.defpath}

    assert search_python("3", env, Launcher(), ["json"])
    assert search_python("3", env, Launcher(), ["no_such_module"]) is None
