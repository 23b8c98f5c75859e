"""A model's image under the real Apptainer, from a registry on loopback."""

import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support import container_engine
from tests.support.model_image import Registry, layer_of
from tests.support.model_servers import serving
from tests.support.models import ID, Model
from tests.support.ordinary_user import as_ordinary_user
from tests.support.processes import wait_until
from tests.support.project import BIN
from tests.support.tools import program

pytestmark = pytest.mark.slow

SEES_NOTHING = """
assert os.environ["LAB_MODE"] == "$(two words)"
assert not {"ftp_proxy", "OTHER"} & os.environ.keys()
assert not Path(os.environ["LAB_FOLDER"]).exists()
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The flags for an image whose model fails if it sees more than it is given."""
    served = Model(tmp_path_factory.mktemp("image"))
    served.then(SEES_NOTHING)
    with serving(Registry(layer_of(served))) as address:
        name = f"{address.removeprefix('http://')}/lab/{{id}}"
        yield ["--from_dockerhub", "--image", name, "--env", "LAB_MODE", "--env", "LAB_FOLDER"]


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Its Docker and Podman do not answer, and its administrator mounts a folder in containers."""
    for name in ("docker", "podman"):
        engines = container_engine.install(tmp_path / "engines", name)
    (tmp_path / "engines/down").touch()
    (home := tmp_path / "home").mkdir()
    (tmp_path / "tmp").mkdir()
    path = os.pathsep.join(map(str, [engines, Path(program("apptainer")).parent, os.defpath]))
    variables = {"PATH": path, "HOME": home, "TMPDIR": tmp_path / "tmp", "APPTAINER_BIND": home}
    variables |= {"LAB_MODE": "$(two words)", "LAB_FOLDER": home, "APPTAINERENV_OTHER": 1}
    variables |= {"ftp_proxy": 1, "APPTAINER_CACHEDIR": tmp_path / "cache"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def servers_in(folder):
    for process in psutil.process_iter(["environ"]):
        variables = process.info["environ"] or {}
        if "APPTAINER_CONTAINER" in variables and variables.get("LAB_FOLDER") == f"{folder}/home":
            yield process


def test_an_image_is_run_and_leaves_nothing(check, image, tmp_path):
    verdict = check(*image, "--surface", "--remove")

    assert (verdict.exit_code, verdict.warned) == (0, []), verdict.screen
    assert verdict.checks["image_size_mb"] > 1
    assert not [*tmp_path.glob("tmp/*"), *filter(Path.is_file, tmp_path.glob("cache/**/*"))]
    wait_until(lambda: not list(servers_in(tmp_path)))


def test_an_ordinary_user_runs_an_image_that_has_its_model_under_root(model, image, tmp_path):
    test = [BIN / "benchwarden", "test-model", "--from_dir", model.folder, "--surface", *image]
    command = [*as_ordinary_user(tmp_path), "sh", "-c", '[ $(id -u) != 0 ] && "$@"', "sh", *test]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    report = json.loads((tmp_path / f"{ID}-test.json").read_text())
    assert report["async_model_run_check"]["async_simple_model_run"] is True


def test_an_untrusted_run_holds_the_image_in_its_sandbox(image, project):
    Model(project.root)
    project.write("benchwarden.yml", "env: [LAB_MODE, LAB_FOLDER]")
    model = {"path": ".", "source": "dockerhub", "engine": "apptainer", "image": image[2]}
    project.add_test(json.dumps({"model": model}))

    ran = project.run("--untrusted")

    assert ran.returncode == 0, ran.stdout
    assert project.metrics()["model", "image_size_mb"]["value"] > 1


def test_a_server_that_apptainer_cannot_start_gives_no_verdict(check, image, tmp_path):
    (hub := tmp_path / "hub.yml").write_text("sources: {serve: no_such_server}")

    verdict = check(*image, "--surface", "--hub", hub)

    assert (verdict.exit_code, "no_such_server" in verdict.screen) == (3, True), verdict.screen
