"""Forty tests of one `sleep 1` each at `-j 8`, beside the same tests one after another.

With a commit as its argument, it compares with that commit's code instead.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measurement import timed, verdict
from tests.support.project import Project

TESTS = 40


def seconds(folder, resources, code=None):
    folder.mkdir()
    project = Project(folder)
    for number in range(TESTS):
        definition = {"command": "sleep 1", "resources": resources}
        project.add_test(json.dumps(definition), name=f"t{number}")
    env = project.env | ({"PYTHONPATH": str(code)} if code else {})
    arguments = [sys.executable, "-m", "benchwarden", "run", "-j", "8", "--out", project.out]
    timing = timed(arguments, cwd=project.root, env=env)
    assert timing.returncode == 0
    return timing.seconds


def main(commit=None):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "runner"])
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
            before = seconds(folder / "before", {}, folder / "runner")
        else:
            before = seconds(folder / "before", {"exclusive": True})
        shared = seconds(folder / "shared", {})
    print(f"{TESTS} tests: {commit or 'one after another'} {before:.1f} s, shared {shared:.1f} s")
    return 0 if verdict("shared, times the other", shared / before, 0.25) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
