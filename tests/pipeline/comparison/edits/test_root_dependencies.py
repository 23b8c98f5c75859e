"""A change of the project's dependencies is not green for a test that runs without them."""

import pytest

from benchwarden.pipeline.comparison.edits.root_dependencies import root_dependencies
from tests.support.environments import METRIC, Lab

PROJECT = '[project]\nname = "lab"\nversion = "1"\ndependencies = ["NumPy >= 1", "scipy"]\n'
LOCK = '[[package]]\nname = "lab"\nversion = "1"\nsource = {editable = "."}\n'
LOCK += '[[package]]\nname = "numpy"\nversion = "1.26"\n'
CONDA = "name: lab\nchannels: [a, b]\ndependencies: [numpy=1, scipy, {pip: [six==1]}]\n"
PIXI = '[workspace]\nversion = "1"\n[tasks]\na = "true"\n[dependencies]\nnumpy = "==1"\n'
EXTRAS = f'{PROJECT}[project.optional-dependencies]\nfast = ["numba==1"]\ndocs = ["sphinx==5"]\n'
DYNAMIC = '[tool.setuptools.dynamic]\ndependencies = {file = ["requirements/main.txt"]}\n'
CFG = """
[metadata]
version = 7
[options]
install_requires =
    numpy==1
    scipy
[options.extras_require]
fast = numba==3
docs = sphinx==5
"""
SETUP = """
raise SystemExit("this must never run")
with open("README.txt") as file:
    about = file.read() + "text 6"
needed = ["numpy==1", "scipy"]
if sys.platform == "linux":
    needed.append("mpi4py==2")
keys = {"version": "7", "long_description": about}
keys["extras_require"] = {"fast": ["numba==3"], "docs": ["sphinx==5"]}
setup(install_requires=needed, **keys)
"""
READING = """
def listed(name):
    return open(os.path.join("requirements", name)).read().splitlines()
setup(**{"install_requires": listed("main.txt")})
"""


def test_an_upgrade_is_inconclusive_until_the_project_names_an_environment(project):
    project.add_test(f"{METRIC}command: cat {{source}}/x")
    project.write("x", "x = 1")
    project.write("requirements.txt", "numpy==1")
    base = project.commit()
    project.write("requirements.txt", "numpy==2")

    project.run("--base", base)
    assert project.result()["state"] == "inconclusive"
    assert "Put `environment: requirements.txt` into" in project.result()["reason"]

    project.write("benchwarden.yml", "environment: none")
    assert project.run("--base", base).returncode == 0


@pytest.mark.slow
def test_a_change_that_first_names_the_file_is_judged_against_that_file_as_it_was(project):
    lab = Lab(project, "conda")
    project.write("benchwarden.yml", "{}")
    base = lab.declare(1)
    project.write("benchwarden.yml", "environment: environment.yml")
    lab.declare(9)

    project.run("--base", base)

    assert project.result()["state"] == "failed"
    assert "solver 1 → 9" in project.result()["reason"]


@pytest.mark.slow
def test_a_base_without_the_file_takes_the_heads(project):
    lab = Lab(project, "conda")
    project.write("benchwarden.yml", "{}")
    base = project.commit()
    project.write("benchwarden.yml", "environment: environment.yml")
    lab.declare(9)

    assert project.run("--base", base).returncode == 0
    assert project.result()["comparison"]["heads_environment"]


@pytest.mark.parametrize(
    ("file", "text", "old", "new", "counts"),
    [
        ("requirements.txt", "a==1\nb\n", "a==1\nb", "# why\nB\na == 1  # old", False),
        ("requirements.txt", "a==1\nb\n", "1", "2", True),
        ("requirements.txt", "a==1\n", "==1", "==1\nb", True),
        ("pyproject.toml", PROJECT, '"1"', '"2"', False),
        ("pyproject.toml", PROJECT, "NumPy >= 1", "numpy>=1", False),
        ("pyproject.toml", PROJECT, '"]\n', '"]\n[tool.ruff]\nline-length = 9\n', False),
        ("pyproject.toml", PROJECT, ">= 1", ">= 2", True),
        *(("pyproject.toml", EXTRAS, f"=={n}", "==9", n == 1) for n in (1, 5)),
        *(("setup.cfg", CFG, n, "9", n in "13") for n in "1357"),
        ("setup.cfg", CFG, "numpy==1\n    scipy", "scipy # why\n    NumPy == 1", False),
        *(("setup.py", SETUP, n, "9", n in "123") for n in "123567"),
        ("setup.py", SETUP, '"numpy==1", "scipy"', "'scipy',  # why\n 'numpy == 1'", False),
        ("uv.lock", LOCK, '"1"', '"2"', False),
        ("uv.lock", LOCK, "1.26", "2.0", True),
        ("environment.yml", CONDA, "lab", "other # name", False),
        ("environment.yml", CONDA, "numpy=1, scipy", "scipy, numpy =1", False),
        ("environment.yml", CONDA, "a, b", "b, a", True),
        ("environment.yml", CONDA, "six==1", "six==2", True),
        ("pixi.toml", PIXI, '"1"\n[tasks]\na', '"2"\n[tasks]\nb', False),
        ("pixi.toml", PIXI, "==1", "==2", True),
        ("image.def", "Bootstrap: docker\nFrom: a:1\n", ":1", ":2", True),
        ("exports.def", "EXPORTS\nf1\n", "1", "2", False),
    ],
)
def test_only_an_edit_of_the_dependencies_counts(tmp_path, file, text, old, new, counts):
    def declared(content):
        (tmp_path / file).write_text(content)
        return root_dependencies(tmp_path)

    (tmp_path / "pyproject.toml").write_text(PROJECT)
    assert old in text
    assert (declared(text) != declared(text.replace(old, new))) == counts


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", DYNAMIC),
        ("setup.cfg", "[options]\ninstall_requires = file: requirements/main.txt\n"),
        ("setup.py", READING),
    ],
)
def test_a_list_that_a_packaging_file_names_is_followed(tmp_path, file, text):
    def declared(content):
        (tmp_path / "requirements/main.txt").write_text(content)
        return root_dependencies(tmp_path)

    (tmp_path / "requirements").mkdir()
    (tmp_path / file).write_text(text)
    assert declared("numpy==1") == declared("# why\nnumpy == 1") != declared("numpy==2")


def test_an_upgrade_in_setup_py_is_inconclusive(project):
    project.add_test(f"{METRIC}command: cat {{source}}/x")
    project.write("x", "x = 1")
    project.write("setup.py", SETUP)
    base = project.commit()
    project.write("setup.py", SETUP.replace("numpy==1", "numpy==2"))

    project.run("--base", base)

    assert project.result()["state"] == "inconclusive"
    assert "Put `install: [.]`" in project.result()["reason"]


@pytest.mark.parametrize("text", ["[", "package = 3", "package = [1, {source = 2}]", "tool = 1"])
def test_a_malformed_file_is_left_to_its_tool(tmp_path, text):
    for name in ("uv.lock", "pixi.toml", "pixi.lock", "environment.yml", "requirements.txt"):
        (tmp_path / name).write_text(text)
    for name in ("setup.py", "setup.cfg"):
        (tmp_path / name).write_text(text)
    (tmp_path / "pyproject.toml").write_text(f"{PROJECT}[tool.uv]\nworkspace.members = ['/a', 1]")

    assert "pyproject.toml" in root_dependencies(tmp_path)
