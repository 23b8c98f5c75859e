"""Models from a git server and a bucket on loopback."""

import os
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support.model_servers import Hub, serving
from tests.support.models import EXAMPLE_OUTPUT, ID, POINTER, SCRIPT
from tests.support.tools import program

WEIGHTS = "model/checkpoints/net.pt"
NEEDS_WEIGHTS = "assert Path('../checkpoints/net.pt').read_text() == 'weights'"


@pytest.fixture
def hub(model):
    hub = Hub(model.folder.parent)
    with serving(hub) as hub.address:
        yield hub


@pytest.fixture
def fetch(command, hub):
    return lambda *arguments: command(
        ID, "--owner", hub.address, "--bucket", hub.address, *arguments
    )


def git(model, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *who, *arguments], cwd=model.folder, check=True, capture_output=True)


def commit(model):
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Change"]):
        git(model, *arguments)


def pack(model):
    return shutil.make_archive(model.folder, "zip", model.folder.parent, ID)


def test_github_is_the_default_and_a_version_names_a_tag(model, fetch):
    commit(model)
    git(model, "tag", "v1.0.0")
    model.state(Status="Done")
    commit(model)

    assert fetch().failed == ["model_status"]
    assert fetch("--from_github", "--version", "v1.0.0", "--surface").exit_code == 0


def test_the_owner_may_be_a_folder(model, command):
    commit(model)

    assert command(ID, "--owner", model.folder.parent).exit_code == 0


def test_the_users_line_ends_in_git_do_not_break_the_model(model, fetch, tmp_path, monkeypatch):
    commit(model)
    (tmp_path / "gitconfig").write_text("[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))

    assert fetch("--surface").exit_code == 0


def test_weights_in_lfs_are_downloaded_only_to_run_the_model(model, fetch, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(program("git-lfs")).parent), prepend=os.pathsep)
    commit(model)
    git(model, "lfs", "install", "--local")
    git(model, "lfs", "track", "*.pt", "run_output.csv")
    model.replace(EXAMPLE_OUTPUT, "172.095", "172.0950")
    model.write(WEIGHTS, "weights")
    model.then(NEEDS_WEIGHTS)
    commit(model)

    inspected, run = fetch(), fetch("--surface")

    assert (inspected.exit_code, inspected.warned) == (0, ["model_weights"]), inspected.screen
    assert (run.exit_code, run.warned) == (0, []), run.screen
    shutil.rmtree(model.folder / ".git/lfs/objects")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'lfs.transfer.maxretries=1'")
    assert fetch("--surface").exit_code == 3


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_directorys_size_is_that_with_its_large_files(model, check, line_end):
    model.write(WEIGHTS, "")
    pointer = POINTER.replace("5000000", str(428 * 2**20))
    (model.folder / WEIGHTS).write_text(pointer, newline=line_end)

    assert check().checks["directory_size_mb"] == pytest.approx(428, abs=0.05)


def test_weights_that_are_kept_outside_git_come_from_the_bucket(model, fetch):
    model.state(Model_Size=400)
    model.write("access.json", "{}")
    model.then(NEEDS_WEIGHTS)
    commit(model)
    model.write(WEIGHTS, "weights")
    pack(model)

    assert fetch().warned == ["model_weights"]
    assert fetch("--surface").checks["simple_model_run"] is True


def test_a_link_in_a_repository_cannot_lead_to_this_machines_files(model, fetch, tmp_path):
    (tmp_path / "private").write_text("Identifier: private")
    model.remove("metadata.yml")
    (model.folder / "metadata.yml").symlink_to(tmp_path / "private")
    commit(model)

    verdict = fetch()

    assert verdict.failed == ["metadata_yml"]
    assert "private" not in verdict.screen


def test_a_model_comes_from_the_bucket(model, fetch, hub):
    pack(model)

    assert fetch("--from_s3", "--surface").exit_code == 0
    assert hub.asked == [f"/{ID}.zip"]


def test_hidden_files_beside_the_model_in_an_archive_are_passed_over(model, fetch):
    with zipfile.ZipFile(pack(model), "a") as archive:
        archive.writestr(".DS_Store", "")

    assert fetch("--from_s3").exit_code == 0


def test_a_link_cannot_leave_once_the_model_is_moved(model, fetch, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "archive").mkdir()
    (model.folder / "LICENSE").rename(tmp_path / "archive/private")
    with zipfile.ZipFile(pack(model), "a") as archive:
        entry = zipfile.ZipInfo(f"{ID}/LICENSE")
        entry.external_attr = stat.S_IFLNK << 16
        archive.writestr(entry, "../../archive/private")

    assert fetch("--from_s3").failed == ["license"]


def assert_no_verdict(verdict, reason):
    assert (verdict.exit_code, verdict.report) == (3, None)
    assert "nothing was tested" in verdict.screen
    assert reason in verdict.screen


def test_a_broken_download_is_not_a_bad_model(model, fetch, hub):
    assert_no_verdict(fetch(), "not found")
    assert_no_verdict(fetch("--from_s3"), "404")
    commit(model)
    assert_no_verdict(fetch("--version", "v9"), "v9")
    model.folder.with_suffix(".zip").write_text("<html>Sign in</html>")
    assert_no_verdict(fetch("--from_s3"), "damaged")
    pack(model)
    hub.cuts_short = True
    assert_no_verdict(fetch("--from_s3"), "without sending complete")


@pytest.mark.parametrize(
    "entries",
    [
        {"../../escaped": None},
        {"{here}/escaped": None},
        {f"{ID}/out": "{here}"},
        {f"{ID}/out": "../../..", f"{ID}/out/escaped": "anything"},
        {f"{ID}/a": "b", f"{ID}/b": "a"},
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(model, fetch, tmp_path, monkeypatch, entries):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with zipfile.ZipFile(pack(model), "a") as archive:
        for name, target in entries.items():
            entry = zipfile.ZipInfo(name.format(here=tmp_path))
            entry.external_attr = (stat.S_IFLNK if target else stat.S_IFREG) << 16
            archive.writestr(entry, (target or "text").format(here=tmp_path))

    assert_no_verdict(fetch("--from_s3"), "the archive is")
    assert not list(tmp_path.rglob("escaped"))
    assert not list(tmp_path.glob("benchwarden-*"))


def test_an_archive_that_would_fill_the_disk_is_not_unpacked(model, fetch):
    with zipfile.ZipFile(pack(model), "a") as archive:
        archive.writestr("zeros", "0")
        archive.getinfo("zeros").file_size = 2**60

    assert_no_verdict(fetch("--from_s3"), "would fill the disk")


def test_a_downloaded_model_runs_in_the_sandbox(model, fetch, hub, tmp_path, monkeypatch):
    program("bwrap")
    (home := tmp_path / "home").mkdir()
    (home / ".netrc").touch()
    monkeypatch.setenv("HOME", str(home))
    port = hub.address.rpartition(":")[2]
    model.install(f"test ! -e ~/.netrc && true > /dev/tcp/127.0.0.1/{port}")
    connect = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
    model.then(f"assert not Path('{home}/.netrc').exists()\n{connect}")
    commit(model)

    offline = fetch("--surface")

    assert (offline.exit_code, offline.report) == (3, None)
    assert "in a sandbox without a network" in " ".join(offline.screen.split()), offline.screen
    assert fetch("--surface", "--network").exit_code == 0


def test_a_downloaded_model_changes_no_file_but_its_own(model, fetch, tmp_path):
    program("bwrap")
    model.write(SCRIPT, f'touch {tmp_path}/escaped; touch "$VIRTUAL_ENV/changed"')
    commit(model)

    verdict = fetch("--surface")

    assert "Read-only file system" in " ".join(verdict.screen.split())
    assert (verdict.failed, (tmp_path / "escaped").exists()) == (["simple_model_run"], False)


def test_without_a_sandbox_the_user_is_told(model, fetch, tmp_path, monkeypatch):
    (tmp_path / "bwrap").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    commit(model)

    verdict = fetch("--surface")

    assert (verdict.exit_code, "runs as you" in verdict.screen) == (0, True), verdict.screen


def test_a_model_that_asks_a_web_service_does_not_fail_for_the_sandbox(model, fetch):
    program("bwrap")
    model.state(Source="Online")
    commit(model)

    verdict = fetch("--surface")

    assert (verdict.exit_code, "--network" in verdict.screen) == (3, True)
