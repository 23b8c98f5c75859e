import platform
import venv
import zipfile
from pathlib import Path

import pytest

from benchwarden.execution.environments.build_requirements import can_be_cached
from benchwarden.execution.environments.requirements import PipCall, Requirements, pip_arguments
from tests.support.environments import BACKEND
from tests.support.wheels import write_wheel

pytestmark = pytest.mark.slow

TEST = "command: python -c 'import probe; print(\"v\"); print(probe.VERSION)'"


@pytest.fixture
def index(tmp_path):
    """A package index of our own, with two versions of one package."""
    folder = tmp_path / "index"
    folder.mkdir()
    for version in (1, 2):
        info = f"probe-{version}.dist-info"
        with zipfile.ZipFile(folder / f"probe-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("probe.py", f"VERSION = {version}")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: probe\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}


def test_requirements_make_an_environment_that_is_cached_by_content(project, index):
    script = "import benchwarden, probe\nbenchwarden.current_run().record('a', 'v', probe.VERSION)"
    files = {"requirements.txt": "-r pins.txt", "pins.txt": "probe==1", "4.look.py": script}
    project.add_test(TEST, files=files)
    project.write("elsewhere/probe.py", "VERSION = 0")
    shadow = {"PYTHONPATH": str(project.root / "elsewhere")}
    assert project.run(env=index | shadow).returncode == 0
    assert project.samples()[0]["v"] == "1"
    assert project.metrics()["a", "v"]["value"] == 1
    assert project.result()["environment"]["packages"]["probe"] == "1"

    project.add_test(files={"pins.txt": "probe==2"})
    assert project.run(env=index).returncode == 0
    assert project.samples()[0]["v"] == "2"

    project.add_test(files={"pins.txt": "probe==1"})
    assert project.run(env=index | {"PIP_FIND_LINKS": ""}).returncode == 0
    assert project.samples()[0]["v"] == "1"
    assert not (project.out / "t/logs/environment.log").exists()


PYPROJECT = """
[build-system]
requires = ["builder", "probe==2"]
build-backend = "builder"
[project]
name = "lab"
version = "1"
dependencies = ["probe==1"]
"""
BUILDER = f"""{BACKEND}
import probe
assert probe.VERSION == 2

def get_requires_for_build_editable(config_settings=None):
    return ["helper"]

def build_editable(*arguments, **keys):
    import helper
    return build_wheel(*arguments, **keys)
"""


def test_an_edit_is_built_with_cached_tools_that_the_samples_do_not_see(project, index):
    write_wheel(Path(index["PIP_FIND_LINKS"]), "builder", 1, BUILDER)
    write_wheel(Path(index["PIP_FIND_LINKS"]), "helper", 1, "")
    show = "import lab, probe; print('x,v'); print(lab.X, probe.VERSION, sep=',')"
    project.add_test(f'command: python -c "{show}"\ninstall: [-e .]')
    project.write("pyproject.toml", PYPROJECT)

    for x, env in (("1", index), ("2", index | {"PIP_FIND_LINKS": ""})):
        project.write("src/lab.py", f"X = {x}")
        ran = project.run(env=env)
        assert ran.returncode == 0, ran.stdout
        assert (project.samples()[0]["x"], project.samples()[0]["v"]) == (x, "1")
    assert project.result()["environment"]["packages"].keys().isdisjoint(["builder", "helper"])


@pytest.mark.parametrize(
    ("old", "new", "options", "is_cached"),
    [
        ("", "", ["-e"], True),
        ("", "", ["--no-build-isolation"], False),
        ("probe==1", "core @ {root:uri}/core", [], False),
        ("dependencies = ", 'dynamic = ["dependencies"]\n# ', [], False),
        ("build-backend", "# ", [], False),
    ],
)
def test_pip_builds_by_itself_what_it_may_need_more_for(tmp_path, old, new, options, is_cached):
    (tmp_path / "pyproject.toml").write_text(PYPROJECT.replace(old, new))
    wanted = Requirements([PipCall(tmp_path, [*options, "."])], tmp_path)
    assert can_be_cached(wanted, {}) == is_cached


def test_a_failed_installation_is_shown_and_not_cached(project, index):
    project.add_test(TEST, files={"requirements.txt": "probe==2"})
    assert project.run(env=index | {"PIP_FIND_LINKS": ""}).returncode == 3
    assert project.result()["state"] == "build failed"
    assert "probe==2" in project.result()["failed_step"]["log"]
    assert project.run(env=index).returncode == 0


def test_python_chooses_the_interpreter_by_its_path_or_its_version(project, tmp_path):
    venv.create(tmp_path / "mine", symlinks=True)
    show = "command: echo prefix; python -c 'import sys; print(sys.prefix)'"
    project.add_test(f"{show}\npython: {tmp_path}/mine/bin/python")
    assert project.run().returncode == 0
    assert Path(project.samples()[0]["prefix"]) == tmp_path / "mine"

    series = ".".join(platform.python_version_tuple()[:2])
    project.add_test(f"{show}\npython: {series}")
    assert project.run().returncode == 0
    assert Path(project.samples()[0]["prefix"]).parent == project.state / "environments"
    assert project.result()["environment"]["python"].startswith(f"{series}.")


def test_a_python_that_is_not_there_is_an_error(project):
    project.add_test(f"{TEST}\npython: 3.100")
    assert project.run().returncode == 3
    assert project.result()["state"] == "error"
    assert "Python 3.100" in project.result()["reason"]


@pytest.mark.parametrize(
    ("install", "words"),
    [
        ("-r my pins.txt", "-r|ROOT/my pins.txt"),
        ("-r|a.txt|-cb.txt", "-r|ROOT/a.txt|-c|ROOT/b.txt"),
        ("--requirement='a b.txt' -c {test}/c.txt", "--requirement|ROOT/a b.txt|-c|ROOT/t/c.txt"),
        ("-r https://example.org/r.txt", "-r|https://example.org/r.txt"),
        ("--no-deps -e .[fast]", "--no-deps|-e|ROOT/.[fast]"),
        ("{source}[fast] --no-build-isolation", "ROOT[fast]|--no-build-isolation"),
        ("--extra-index-url https://example.org/a", "--extra-index-url|https://example.org/a"),
        ("--pre a b|lib/core|lib", "--pre|a|b|ROOT/lib/core|lib"),
        ("a[x] >= 1; os_name != 'nt'", "a[x] >= 1; os_name != 'nt'"),
        ("a @ https://example.org/a.whl", "a @ https://example.org/a.whl"),
        ("a @ file://{source}/lib", "a @ file://URL/lib"),
    ],
)
def test_each_entry_of_install_reaches_pip_as_its_words(tmp_path, install, words):
    ((root := tmp_path / "my lab") / "lib/core").mkdir(parents=True)
    words = words.replace("ROOT", str(root)).replace("URL", f"{tmp_path}/my%20lab")
    assert pip_arguments(install.split("|"), root, root / "t") == words.split("|")


def test_a_file_that_install_names_is_from_the_root_and_part_of_the_key(project, index):
    project.add_test(f'{TEST}\ninstall: ["-r my pins.txt"]')
    project.write(".gitignore", "my pins.txt")
    for version in "12":
        project.write("my pins.txt", f"probe=={version}")
        assert project.run(env=index).returncode == 0
        assert project.samples()[0]["v"] == version
