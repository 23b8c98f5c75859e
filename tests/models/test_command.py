import json
import subprocess
import sys

import pytest

from tests.support.models import ID

WITHOUT_THE_EXTRA = """
import atexit, runpy, sys
sys.modules.update(h5py=None, httpx=None)
atexit.register(lambda: print(*(name for name in ["numpy"] if name in sys.modules)))
runpy.run_module("benchwarden", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "which model?"),
        (["../up"], "'../up' is not an id"),
        ([ID, "--from_s3", "--from_github"], "--from_github and --from_s3 each say"),
        ([ID, "--from_dir", "nowhere"], "nowhere: there is no such folder"),
        ([ID, "--url", "localhost:80"], "is not an address"),
        ([ID, "--from_s3", "--version", "v1"], "Leave out --version"),
        ([ID, "--version=--all"], "is not a version"),
        ([ID, "--env", "A=1"], "--env takes only a name"),
        ([ID, "--timeout", "5"], "a time with its unit"),
        ([ID, "--timeout", "0s"], "more than zero"),
        ([ID, "--deep", "--inputs", "none.csv"], "none.csv: there is no such file"),
        ([ID, "--report_path", f"{__file__}/below"], "Use another --report_path"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(command, arguments, message):
    verdict = command(*arguments)

    assert verdict.exit_code == 2
    assert message in verdict.screen


def test_the_report_path_may_name_the_file(check, tmp_path):
    check("--report_path", tmp_path / "new" / "mine.json")

    assert json.loads((tmp_path / "new" / "mine.json").read_text())["metadata_checks"]["model_id"]


def test_a_models_text_reaches_the_screen_as_text(model, check):
    model.state(Status="[red]\x1b[2J##[error]")

    assert "'[red]## [error]'" in check().screen


def test_inspecting_a_folder_needs_no_extra_and_no_heavy_library(model, tmp_path):
    def run(level):
        arguments = ["test-model", "--from_dir", model.folder, level]
        command = [sys.executable, "-c", WITHOUT_THE_EXTRA, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    inspected, shallow = run("--inspect"), run("--shallow")

    assert inspected.stdout.endswith(f"The report: {ID}-test.json\n\n")
    assert shallow.returncode == 2
    assert "needs h5py. Install benchwarden with its extra 'models'" in shallow.stderr


def test_the_report_does_not_land_in_the_models_folder_unasked(model, tmp_path):
    before = model.files()
    arguments = ["test-model", "--from_dir", ".", "--state", tmp_path]

    ran = subprocess.run(
        [sys.executable, "-m", "benchwarden", *arguments],
        cwd=model.folder,
        capture_output=True,
        text=True,
    )

    report = tmp_path / "model-reports" / f"{ID}-test.json"
    assert f"The report: {report}" in ran.stdout
    assert report.exists()
    assert model.files() == before


def test_an_environment_in_the_models_folder_is_no_part_of_it(model, check):
    model.write("env/conda-meta/history", "x" * 2**20)

    assert check().checks["directory_size_mb"] < 1
