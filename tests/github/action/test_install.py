"""The installer, on a tiny package that builds itself without a package index."""

import os
import subprocess
import sys

import pytest
import yaml

from benchwarden.github.action import install
from tests.support.tools import ROOT, program

pytestmark = pytest.mark.slow

BACKEND = """
import zipfile

def build_wheel(folder, *_):
    with zipfile.ZipFile(f"{folder}/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.write("runner/tiny.py", "tiny.py")
        metadata = "Metadata-Version: 2.1\\nName: tiny\\nVersion: 1"
        wheel.writestr("tiny-1.dist-info/METADATA", metadata)
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return "tiny-1-py3-none-any.whl"
"""


@pytest.fixture
def checkout(project):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.write("pyproject.toml", build)
    project.write("backend.py", BACKEND)
    project.write("runner/tiny.py", "print('tiny')")
    return project.root


def start(checkout, cache):
    command = [sys.executable, "-I", install.__file__, checkout, cache]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_jobs_that_start_at_once_end_with_one_installation_which_is_reused(checkout, tmp_path):
    cache = tmp_path / "tool cache"
    jobs = [start(checkout, cache), start(checkout, cache)]

    [python] = {job.communicate()[0].strip() for job in jobs}

    assert subprocess.check_output([python, "-m", "tiny"], text=True) == "tiny\n"
    assert sorted(path.is_symlink() for path in cache.iterdir()) == [False, True]
    again, log = start(checkout, cache).communicate()
    assert (again.strip(), log.split()[0]) == (python, "Reusing")


def test_the_key_follows_the_source_and_not_its_place_or_bytecode(checkout, project, tmp_path):
    key = install.content_key(checkout)
    project.write("runner/__pycache__/tiny.pyc", "")
    moved = checkout.rename(tmp_path / "moved")
    assert install.content_key(moved) == key

    (moved / "runner/tiny.py").write_text("print('changed')")
    assert install.content_key(moved) != key


def test_a_failed_installation_is_explained_and_leaves_nothing(checkout, project, tmp_path):
    project.write("pyproject.toml", "not toml")

    _, log = start(checkout, tmp_path / "cache").communicate()

    assert "benchwarden could not be installed" in log
    assert not list((tmp_path / "cache").iterdir())


def steps():
    return yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


def test_a_runner_without_python_is_told_what_to_do(tmp_path):
    env = {"PATH": os.devnull, "RUNNER_TOOL_CACHE": str(tmp_path)}
    command = [program("bash"), "-eo", "pipefail", "-c", steps()[0]["run"]]

    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 2
    assert "Python 3.11 or later" in done.stdout


def test_the_scripts_of_the_action_pass_shellcheck_and_hold_no_expression():
    scripts = "\n".join(step.get("run", "") for step in steps())

    assert "${{" not in scripts
    # Joined into one script, the later steps look unreachable.
    command = [program("shellcheck"), "--shell=bash", "--severity=warning", "--exclude=SC2093", "-"]
    subprocess.run(command, input=scripts, text=True, check=True)
