import json
import subprocess

import pytest
import yaml

from benchwarden.definitions.project import load_project
from benchwarden.github.templates import PUBLISH_FILE, WORKFLOW_FILE
from tests.support.act import ACTION
from tests.support.project import BIN
from tests.support.tools import program

COMMIT = "c" * 40
FROM_GIT = {"vcs_info": {"vcs": "git", "commit_id": COMMIT}}


def init_as_installed_from(project, origin):
    project.write("site/benchwarden-1.dist-info/METADATA", "Name: benchwarden\nVersion: 1\n")
    project.write("site/benchwarden-1.dist-info/direct_url.json", json.dumps(origin))
    return project.benchwarden("init", env={"PYTHONPATH": "site"})


@pytest.mark.parametrize("arguments", [[], ["--action", ACTION], ["--app", "--action", ACTION]])
def test_the_workflow_passes_actionlint_and_zizmor(project, arguments):
    project.benchwarden("init", *arguments)
    files = list(project.root.glob(".github/workflows/*"))
    assert len(files) == (1 if "--app" in arguments else 2)

    for linter in (
        [program("actionlint"), "-shellcheck", program("shellcheck")],
        [BIN / "zizmor", "--offline", "--no-progress", "--strict-collection"],
    ):
        done = subprocess.run([*linter, *files], cwd=project.root, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("arguments", [[], ["--app"]])
def test_the_job_that_runs_code_can_only_read_and_the_settings_load(project, arguments):
    project.benchwarden("init", *arguments)

    texts = (file.read_text() for file in project.root.glob(".github/workflows/*"))
    jobs = {name: job for text in texts for name, job in yaml.safe_load(text)["jobs"].items()}
    assert [name for name, job in jobs.items() if "checkout" in str(job)] == ["run"]
    assert jobs["run"]["permissions"] == {"contents": "read"}
    assert load_project(project.root).labels == {"scientific tests": ["*"]}


@pytest.mark.parametrize("file", [WORKFLOW_FILE, PUBLISH_FILE])
def test_an_edited_workflow_is_replaced_only_by_force_and_settings_never(project, file):
    settings = project.write("benchwarden.yml", "tests: mine\n")
    workflow = project.write(file, "# mine\n")

    refused = project.benchwarden("init")
    assert (refused.returncode, workflow.read_text()) == (2, "# mine\n")
    assert "--force" in refused.stdout

    project.benchwarden("init", "--force")
    assert "jobs:" in workflow.read_text()
    assert settings.read_text() == "tests: mine\n"


def test_a_move_to_the_app_says_that_the_second_workflow_can_go(project):
    project.benchwarden("init")

    assert f"Delete {PUBLISH_FILE}" in project.benchwarden("init", "--app", "--force").stdout


def test_a_reference_without_a_version_is_refused(project):
    done = project.benchwarden("init", "--action", "acme/benchwarden")

    assert done.returncode == 2
    assert not (project.root / "benchwarden.yml").exists()


@pytest.mark.parametrize(
    ("origin", "uses"),
    [
        ({"url": "https://github.com/acme/bw.git"} | FROM_GIT, f"acme/bw@{COMMIT}"),
        ({"url": "ssh://git@github.com/acme/bw"} | FROM_GIT, f"acme/bw@{COMMIT}"),
        ({"url": "https://github.com/acme/bw/archive/refs/tags/v1.2.zip"}, "acme/bw@v1.2"),
        ({"url": "https://github.com.example/acme/bw"} | FROM_GIT, "# EDIT"),
        ({"url": "file:///home/me/bw"}, "# EDIT"),
    ],
)
def test_the_action_is_the_one_that_was_installed_or_is_left_to_edit(project, origin, uses):
    done = init_as_installed_from(project, origin)

    assert (project.root / WORKFLOW_FILE).read_text().count(uses) == 2
    assert ("cannot run yet" in done.stdout) == (uses == "# EDIT")


def test_a_clone_names_its_origin_once_that_has_the_commit(project):
    project.git("remote", "add", "origin", "git@github.com:acme/bw.git")
    commit, clone = project.commit(), {"url": project.root.as_uri()}
    assert "cannot run yet" in init_as_installed_from(project, clone).stdout

    project.git("update-ref", "refs/remotes/origin/main", commit)
    init_as_installed_from(project, clone)

    assert (project.root / WORKFLOW_FILE).read_text().count(f"acme/bw@{commit}") == 2


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"environment.yml": "dependencies: [a]", "requirements.txt": "a"}, "environment.yml"),
        ({"pyproject.toml": 'project = {dependencies = ["a"]}'}, "pyproject.toml"),
        ({"pyproject.toml": "[tool.ruff]"}, None),
    ],
)
def test_the_settings_name_the_file_that_declares_the_dependencies(project, files, named):
    for name, text in files.items():
        project.write(name, text)

    project.benchwarden("init")

    assert load_project(project.root).settings.environment == named
