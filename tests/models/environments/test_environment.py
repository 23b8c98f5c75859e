import shutil
import socket
import zipfile
from pathlib import Path

import pytest

from tests.support.models import SCRIPT
from tests.support.tools import missing, program

pytestmark = pytest.mark.slow


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only package that pip can find is probe 1."""
    with zipfile.ZipFile(tmp_path / "probe-1-py3-none-any.whl", "w") as wheel:
        files = {"METADATA": "Metadata-Version: 2.1\nName: probe\nVersion: 1", "RECORD": ""}
        for name, text in (files | {"WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true"}).items():
            wheel.writestr(f"probe-1.dist-info/{name}", text)
        wheel.writestr("probe.py", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def test_an_environment_is_built_once_and_keeps_what_its_commands_add(model, check, index):
    model.install(["pip", "probe", "1"], "echo 1 > model/framework/weights", "sudo apt-get update")
    model.then("import probe; assert Path('weights').exists()")

    first, second = check("--surface", "-v"), check("--surface", "--remove")

    assert (first.exit_code, first.warned) == (0, ["model_setup"]), first.screen
    assert "$ pip install probe==1" in first.screen
    assert "Left out: apt-get update" in first.screen
    assert first.checks["environment_size_mb"] > 1
    assert second.exit_code == 0
    assert "Building" not in second.screen
    assert not (model.folder / "model/framework/weights").exists()


def test_a_command_may_name_the_models_files_by_a_wildcard(model, check, index, tmp_path):
    (model.folder / "dist").mkdir()
    shutil.move(next(tmp_path.glob("*.whl")), model.folder / "dist")
    model.install("pip install dist/*.whl")
    model.then("import probe")

    assert check("--surface", "--remove").exit_code == 0


@pytest.mark.parametrize("flag", ["--remove", "--clean"])
def test_remove_takes_the_environment_away(check, tmp_path, flag):
    check("--surface", "--state", tmp_path / "own", flag)

    assert [path.suffix for path in tmp_path.glob("own/environments/*")] == [".lock"]


def test_a_change_to_a_file_that_a_command_reads_builds_it_anew(model, check):
    model.install("bash prepare.sh")
    model.write("prepare.sh", "true")
    assert check("--surface").exit_code == 0

    model.write("prepare.sh", "false")

    # It need not get far to show that it does not take the old one.
    assert "Building its environment" in check("--surface", "--setup_timeout", "0.01s").screen


def test_the_model_cannot_import_what_it_does_not_declare(model, check, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(pytest.__file__).parents[1]))
    model.then("import pytest")

    assert "Add the package to the model's dependencies" in check("--surface").screen


def test_a_package_that_does_not_exist_is_the_models_fault(model, check, index):
    model.install(["pip", "probe", "2"])

    verdict = check("--surface")

    assert verdict.failed == ["model_setup"]
    assert "probe==2" in verdict.screen
    assert verdict.checks["simple_model_run"] is False


def test_an_index_that_cannot_be_reached_is_not(model, check, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "http://{}:{}".format(*closed.getsockname())
        model.install(["pip", "probe", "1", "--isolated", "--retries=1", "--index-url", address])

        verdict = check("--surface")

    assert (verdict.exit_code, verdict.report) == (3, None)
    assert "has no verdict" in verdict.screen


def test_building_has_a_time_limit(model, check):
    model.install("sleep 600")

    assert "raise --setup_timeout" in check("--surface", "--setup_timeout", "1s").screen


def test_a_script_with_windows_line_ends_is_told_so(model, check):
    (model.folder / SCRIPT).write_bytes(b"python $1/code/main.py $2 $3\r\n")

    assert "with LF line ends" in check("--surface").screen


@pytest.fixture
def without_conda(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("CONDA_EXE", "MAMBA_EXE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("line", ["bash -c 'conda install a=1'", "cd model && bash prepare.sh"])
def test_a_hidden_call_of_conda_is_not_left_to_the_users_own(model, check, without_conda, line):
    model.install(line)
    model.write("model/prepare.sh", "conda install a=1")

    assert "needs conda packages" in check("--surface").screen


def test_without_conda_or_its_python_the_model_has_no_verdict(model, check, without_conda):
    model.install(python="3.99")

    verdict = check("--surface")

    assert (verdict.exit_code, verdict.report) == (3, None)
    assert "needs Python 3.99, which is absent. Put micromamba" in verdict.screen


def test_conda_gives_another_python_and_its_packages(model, check, monkeypatch):
    monkeypatch.setenv("MAMBA_EXE", program("micromamba"))
    second = "conda create -n second && conda install -n second zstd=1.5.7 && conda clean -a"
    model.install(["conda", "six", "1.16.0", "default"], second, python="3.10")
    activate = 'source "$CONDA_PREFIX_1/etc/profile.d/conda.sh"; conda activate second'
    model.write(SCRIPT, f"set -e; {activate}; which zstd | grep second; python code/main.py $2 $3")
    model.then("import six; assert (six.__version__, sys.version[:4]) == ('1.16.0', '3.10')")

    verdict = check("--surface", "--remove")

    if "Check the network" in verdict.screen:
        missing("a way to reach conda-forge")
    assert verdict.exit_code == 0, verdict.screen
