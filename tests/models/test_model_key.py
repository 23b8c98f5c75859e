"""`model:` in a test.yml, through the ordinary pipeline."""

import html
import json
import re
import shlex
import shutil

import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.model.request import Level, ModelRequest
from benchwarden.definitions.project import load_project
from benchwarden.definitions.validation.advice import verdict_warnings
from benchwarden.errors import UserError
from tests.support.model_servers import Hub, serving
from tests.support.models import ID, Model
from tests.support.slurm import running_slurm, use_slurm


def test_a_healthy_model_passes_with_its_report_and_measurements(project):
    Model(project.root)
    project.write("benchwarden.yml", "install: [not-for-models]")
    project.add_test("model: {path: ., level: deep}", "target max_peak_memory_mb\nmodel 500")

    ran = project.run("--state", project.state / "chosen")

    assert ran.returncode == 0, ran.stdout
    assert (project.result()["state"], project.result()["warnings"]) == ("passed", [])
    assert project.metrics()["model", "consistency"]["passed"]
    assert project.metrics()["model", "peak_memory_mb"]["cutoff"] == 500
    kept = {file.name for file in (project.out / "t" / "kept").rglob("*.*")}
    assert kept == {f"{ID}-test.{suffix}" for suffix in ("json", "md", "png")}
    page = (project.out / "t" / "index.html").read_text()
    assert re.search(r"(?s)Checks of model.*?<table.*?<td>Peak memory</td>\s*<td>passed", page)
    assert re.search(r'<img[^>]* src="data:image/[^>]*Time and memory of model', page)
    assert list(project.state.glob("chosen/environments/*.ready"))


def test_a_failed_check_fails_the_test_with_its_reason_and_fix(project):
    model = Model(project.root)
    model.state(Status="Redy")
    model.then("rows.pop()")
    project.add_test("model: {path: ., level: shallow}")

    ran = project.run()

    assert (ran.returncode, project.result()["state"]) == (1, "failed")
    assert "model_status failed: Status has 'Redy'" in project.result()["reason"]
    page = html.unescape((project.out / "t" / "index.html").read_text())
    assert "Write 'Ready', if that is meant" in page
    assert "for 3 inputs. Write one row for each input" in page
    row = r"<td>Status</td>\s*<td>failed</td>\s*<td>Status has 'Redy'.*\s*<td>Write 'Ready'"
    assert re.search(row, page.partition("Checks of model")[2])
    assert "Time and memory of" not in page
    assert project.metrics()["model", "consistency"]["passed"] is False


def test_against_a_base_the_reason_still_names_the_check(project):
    model = Model(project.root)
    project.add_test("model: {path: ., level: inspect}")
    base = project.commit()
    assert project.run("--base", base).returncode == 0
    model.remove("LICENSE")
    project.commit()

    ran = project.run("--base", base)

    assert (ran.returncode, project.result()["state"]) == (1, "failed")
    assert "license failed: LICENSE is missing. Add it" in project.result()["reason"]


def test_the_repositorys_own_model_is_run_by_default(project):
    Model(project.root)
    project.add_test("model: {path: .}")
    project.write("model/framework/code/main.py", "syntax error(")

    assert project.run().returncode == 1
    assert "simple_model_run" in project.result()["reason"]


def test_a_broken_download_among_remote_models_is_a_technical_failure(project, model):
    shutil.make_archive(model.folder, "zip", model.folder.parent, ID)
    with serving(Hub(model.folder.parent)) as address:
        project.add_test(f"model: {{ids: [{ID}, eos0gon], source: s3, bucket: '{address}'}}")

        ran = project.run()

    assert (ran.returncode, project.result()["state"]) == (3, "error")
    assert project.metrics()[ID, "metadata"]["passed"]
    (failure,) = project.result()["failed_samples"]
    assert failure["target"] == "eos0gon"
    assert "nothing was tested: the server answered 404" in failure["log"]


def test_a_model_that_is_its_own_test_directory_runs_on_a_cluster(project):
    Model(project.root / "scientific" / "t")
    project.add_test(f"model: {{path: ., id: {ID}, level: shallow, timeout: 90s}}")
    project.commit()
    with running_slurm() as slurm:
        use_slurm(project, slurm)

        ran = project.run("--platform", "hpc")

    assert ran.returncode == 0, ran.stdout
    assert project.result()["environment"]["executor"] == "slurm"
    assert project.metrics()[ID, "routes"]["passed"]


def load(project, text):
    project.add_test(text)
    return load_definition(load_project(project.root), "t", project.root / "scientific" / "t")


def request_of(test):
    words = shlex.split(test.keys.command)
    return ModelRequest.from_json(words[words.index("--request") + 1], {})


def test_a_list_of_ids_is_inspected_without_building_the_project(project):
    project.write("benchwarden.yml", "build: make")

    test = load(project, "model: [eos3b5e, eos4djh]")

    assert list(test.targets) == ["eos3b5e", "eos4djh"]
    assert request_of(test) == ModelRequest(level=Level.INSPECT)
    assert test.keys.build is None


def test_the_keys_reach_the_sample_as_one_request(project):
    test = load(project, "model: {id: a, source: dockerhub, image: 'lab/{id}', timeout: 2m}")

    assert request_of(test) == ModelRequest(
        level=Level.INSPECT, from_image=True, image="lab/{id}", run_limit=120
    )
    assert not list(verdict_warnings(test, load_project(project.root)))


def test_paths_of_any_spelling_reach_the_sample(project):
    folder = 'a="b\\'
    Model(project.root / folder).state(Status="Done")
    hub = {"it's.yml": "vocabularies: {status: [Done]}"}
    keys = {"path": folder, "hub": "it's.yml", "level": "inspect"}
    project.add_test(json.dumps({"model": keys}), files=hub)

    ran = project.run()

    assert ran.returncode == 0, ran.stdout


def test_a_sample_that_version_0_1_planned_still_runs(model, command, tmp_path):
    """Its journals hold the command with flags, and a resumed run starts that command."""
    table = tmp_path / "output.txt"
    model.remove("LICENSE")

    verdict = command("--inspect", "--from_dir", model.folder, "--work", tmp_path, "--table", table)

    assert verdict.exit_code == 0
    assert {
        "group": "files",
        "check": "license",
        "outcome": "failed",
        "value": "-",
        "details": "LICENSE is missing. Add it.",
    } in json.loads(table.read_text())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {level: deep}", "which model"),
        ("model: {path: ., level: deeep}", "'model.level' must be 'inspect'"),
        ("model: {pth: .}", "Did you mean 'path'"),
        ("model: {path: gone}", "no folder 'gone'"),
        ("model: ./mine", "For a folder, use 'path'"),
        ("model: [a, a]", "listed twice"),
        ("model: {path: ., ids: [a, b]}", "for one model"),
        ("model: {path: ., source: s3}", "Keep one"),
        ("model: {id: a, url: 'http://127.0.0.1', source: dockerhub}", "Keep one"),
        ("model: {id: a, hub: hub.yml}", "no file 'hub.yml'"),
        ("model: a\ncommand: ls", "line 2: a test of a model has no use for 'command'"),
    ],
)
def test_a_mistake_in_the_key_is_named(project, text, message):
    with pytest.raises(UserError) as raised:
        load(project, text)

    assert message in str(raised.value)
