"""The set-up time of a first run of a Python package, and of a run after an edit.

It installs numpy, scipy and pandas from the index that pip and uv are set up with, and from
conda-forge. Arguments choose among the tools.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measurement import verdict
from tests.support.conda_packages import SUBDIR
from tests.support.environments import FILES
from tests.support.project import Project
from tests.support.tools import program

PYPROJECT = """
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
    [project]
    name = "lab"
    version = "1"
    requires-python = ">=3.11"
    dependencies = ["numpy", "scipy", "pandas"]
"""
CONDA = """
    channels: [conda-forge, nodefaults]
    dependencies: [python=3.11, numpy, scipy, pandas, pip, pip: [-e .]]
"""
PIXI = f"""
    [workspace]
    channels = ["conda-forge"]
    platforms = ["{SUBDIR}"]
    conda-pypi-map = {{}}
    [dependencies]
    python = "3.11.*"
    numpy = "*"
    scipy = "*"
    pandas = "*"
    [pypi-dependencies]
    lab = {{path = ".", editable = true}}
"""
TEST = "command: python -c 'import lab; print(\"x =\", lab.X)'"


def seconds_of_run(project, x):
    began = time.perf_counter()
    ran = project.run()
    assert ran.returncode == 0 and project.samples()[0]["x"] == x, ran.stdout
    return time.perf_counter() - began


def measure(project, tool):
    project.env["PATH"] += os.pathsep + str(Path(program("uv")).parent)
    project.env["XDG_CACHE_HOME"] = str(project.root.parent / "caches")
    project.write("pyproject.toml", PYPROJECT + ("    [tool.uv]" if tool == "uv" else ""))
    project.env["MAMBA_ROOT_PREFIX"] = str(project.root.parent / "caches/mamba")
    if tool in ("conda", "pixi"):
        project.write(FILES[tool], CONDA if tool == "conda" else PIXI)
    project.write("src/lab/__init__.py", "X = 1")
    project.add_test("command: echo x = 1")
    project.commit()
    # The set-up time is what a run takes beyond one that has nothing to set up.
    bare = min(seconds_of_run(project, "1") for _ in range(2))
    project.write("benchwarden.yml", f"environment: {FILES['uv' if tool == 'pip' else tool]}")
    project.add_test(TEST)
    first = seconds_of_run(project, "1") - bare
    project.write("src/lab/__init__.py", "X = 2")
    code = seconds_of_run(project, "2") - bare
    project.add_test(f"{TEST}\nsamples: 2")
    test = seconds_of_run(project, "2") - bare
    print(f"{tool}: first {first:.1f} s, edited code {code:.1f} s, edited test {test:.1f} s")
    edits = {"the code": code, "the test": test}
    return [
        verdict(f"after editing {n}, times the first", s / first, 0.2) for n, s in edits.items()
    ]


def main():
    met = []
    for tool in sys.argv[1:] or FILES:
        with tempfile.TemporaryDirectory() as name:
            met += measure(Project(Path(name)), tool)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
