import json
import sys

import pytest

from tests.support.examples import EXAMPLES
from tests.support.install import call, install, release

HEAVY = {"github", "jinja2", "markdown_it", "matplotlib", "numpy", "pydantic", "rich", "yaml"}

HELP_THEN_MODULES = """
import atexit, runpy, sys
atexit.register(lambda: print(*sys.modules))
sys.argv = ["benchwarden", "--help"]
runpy.run_module("benchwarden", run_name="__main__")
"""


def files(folder):
    return {
        file.relative_to(folder): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def package(venv):
    (folder,) = venv.glob("lib/*/site-packages/benchwarden")
    return folder


@pytest.mark.slow
def test_the_demo_works_when_installed_from_a_wheel_or_a_git_url(tmp_path):
    from_wheel, from_git, home = tmp_path / "wheel", tmp_path / "git", tmp_path / "my folder"
    wheel, git_url = release(tmp_path)
    commands = install(wheel, from_wheel, "--no-compile")
    install(git_url, from_git, "--no-deps", "--no-compile")
    # The two are the same to the byte, so one demo tests both.
    assert files(package(from_wheel)) == files(package(from_git))
    assert files(package(from_wheel) / "examples") == files(EXAMPLES)
    installed = files(package(from_wheel))
    home.mkdir()

    output = call(commands / "benchwarden", "demo", cwd=home)

    out = home / "benchwarden-demo"
    folders = out / "identical", out, out / "changed"
    results = [json.loads((each / "lj" / "result.json").read_text()) for each in folders]
    same, worse, changed = (each["comparison"] for each in results)
    assert (same["behaviour"], same["verdict"]) == ("identical", "unchanged")
    assert worse["verdict"] == "regressed"
    assert (changed["behaviour"], changed["verdict"]) == ("changed", "unchanged")
    assert not any(each["goalposts"] for each in results)
    assert str(package(from_wheel) / "examples") in output
    assert "makes the results worse" in (out / "comment.md").read_text(encoding="utf-8")
    assert "### Scientific tests" in output
    assert "LJ13" in (out / "index.html").read_text(encoding="utf-8")
    assert "index.html" in output
    assert list(home.iterdir()) == [out]
    assert files(package(from_wheel)) == installed


def test_help_loads_no_heavy_library():
    *lines, modules = call(sys.executable, "-c", HELP_THEN_MODULES).splitlines()

    assert any("demo" in line for line in lines)
    assert "benchwarden.cli.main" in modules.split()
    assert HEAVY.isdisjoint(modules.split())
