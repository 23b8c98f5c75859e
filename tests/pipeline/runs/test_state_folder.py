"""A state folder that holds other people's files, or files that a power cut damaged."""

import os
import shutil
import subprocess

import pytest

from benchwarden.execution.cache import KINDS, Entry
from benchwarden.execution.worker.disk import remove
from tests.support.processes import lines_of
from tests.support.tools import missing

HASH = "0123456789abcdef01234567"


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")


def listing(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def prune(project):
    ran = project.benchwarden("prune", "--older-than", "0s")
    assert ran.returncode == 0, ran.stdout


def test_other_peoples_files_are_neither_removed_nor_changed(project, tmp_path):
    project.add_test("build: touch built\ncommand: 'true'")
    project.commit()
    theirs = [f"{kind}/{name}" for kind in ("runs", *KINDS) for name in ("md-2024", HASH)]
    theirs += [f"untrusted/{name}" for name in theirs]
    for name in theirs:
        plant(project.state / name, "run.json", "ended", "tests/a/log", "source/md.c", "lock")
    (project.state / "runs/empty").mkdir()
    (project.state / f"builds/{HASH}.lock").touch()
    plant(tmp_path, "elsewhere/ended", "elsewhere/tests/data")
    for name in ("runs/link", f"snapshots/{'f' * 24}"):
        (project.state / name).symlink_to(tmp_path / "elsewhere")
    for suffix in ("lock", "ready"):
        (project.state / f"snapshots/{'f' * 24}.{suffix}").touch()
    before = listing(project.state) | listing(tmp_path / "elsewhere")
    for path in before:
        os.utime(path, (0, 0))

    for name in ("md-2024", "empty", "link"):
        ran = project.run("--rev", "HEAD", "--id", name)
        assert (ran.returncode, f"runs/{name}: benchwarden did not" in ran.stdout) == (2, True)
        assert project.benchwarden("cancel", "--id", name).returncode == 2
    assert project.run("--rev", "HEAD").returncode == 0
    prune(project)

    after = listing(project.state) | listing(tmp_path / "elsewhere")
    assert {path: after.get(path) for path in before} == before
    added = {path.suffix or path.name for path in after.keys() - before.keys()}
    assert added == {".lock", "timings", ".json"}


def test_a_users_folder_with_the_name_of_a_cache_is_not_replaced(project):
    project.add_test("command: 'true'")
    theirs = project.state / "snapshots" / project.commit()[:24]
    plant(theirs, "data")
    assert project.run("--rev", "HEAD", "--id", "r").returncode == 0
    prune(project)
    assert [path for path in listing(theirs.parent) if path.suffix != ".lock"] == [
        theirs,
        theirs / "data",
    ]


def test_prune_frees_a_failed_build_and_keeps_a_file_saved_in_a_run(project):
    project.add_test("build: exit 1\ncommand: 'true'")
    project.commit()
    project.run("--rev", "HEAD", "--id", "r")
    plant(project.state, "runs/r/notes.txt")
    prune(project)
    assert [path.name for path in project.state.glob("*/*/*")] == ["notes.txt"]


def test_links_are_removed_and_not_followed(tmp_path):
    plant(tmp_path, "theirs/data", "ours/file")
    (tmp_path / "theirs").chmod(0o755)
    for link in ("ours/link", "link"):
        (tmp_path / link).symlink_to(tmp_path / "theirs")
    remove(tmp_path / "ours")
    remove(tmp_path / "link")
    assert list(listing(tmp_path)) == [tmp_path / "theirs", tmp_path / "theirs/data"]
    assert (tmp_path / "theirs").stat().st_mode & 0o777 == 0o755


def test_a_link_in_the_base_does_not_lead_the_heads_test_outside(project, tmp_path):
    plant(tmp_path, "theirs/t/data")
    (project.root / "scientific").symlink_to(tmp_path / "theirs")
    base = project.commit()
    (project.root / "scientific").unlink()
    metric = "{measure: mean, column: x, better: lower}"
    command = "echo x; ls {source} | wc -l"
    project.add_test(f"command: {command}\ndeterministic: true\nmetrics: {{m: {metric}}}")
    project.commit()
    before = listing(tmp_path / "theirs")
    ran = project.run("--rev", "HEAD", "--base", base)
    assert listing(tmp_path / "theirs") == before
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize("text", ["", '{"format": 1}'])
def test_a_damaged_run_is_named_and_stops_no_prune(project, text):
    project.add_test("command: 'true'")
    for name in "ab":
        project.run("--id", name)
    (file := project.state / "runs/a/run.json").write_text(text)
    ran = project.run("--id", "a")
    assert (ran.returncode, f"{file} is damaged" in ran.stdout) == (3, True)
    prune(project)
    assert not list(project.state.glob("runs/*"))


def test_other_damaged_files_are_made_again(project, tmp_path):
    builds = tmp_path / "builds"
    project.add_test("command: 'true'", name="a")
    project.add_test(f"build: echo >> {builds}; exit 1\ncommand: 'true'")
    project.commit()
    project.run("--rev", "HEAD", "--id", "r")
    # As if the power failed before the test's end was noted.
    (project.state / "runs/r/ended").unlink()
    shutil.rmtree(project.state / "runs/r/tests/t")
    [note] = project.state.glob("runs/r/failed-builds/*")
    note.write_text("")
    [timings] = project.state.glob("timings/*")
    timings.write_text("{}")
    [snapshot] = project.state.glob("snapshots/*/")
    shutil.rmtree(snapshot)

    project.run("--rev", "HEAD", "--id", "r")

    assert [project.result(name)["state"] for name in "at"] == ["passed", "build failed"]
    assert len(lines_of(builds)) == 2


def test_a_cache_is_on_disk_before_it_is_marked_ready(tmp_path, monkeypatch):
    entry, flushed = Entry(tmp_path / HASH), {}
    monkeypatch.setattr(
        os, "fsync", lambda fd: flushed.update({os.fstat(fd).st_ino: entry.is_ready})
    )
    entry.provide(lambda path: plant(path, "a", "b/c"))
    made = [entry.path, *entry.path.rglob("*"), entry.beside("manifest")]
    assert flushed == {path.stat().st_ino: False for path in made}
    assert entry.is_ready


def test_cancel_and_prune_work_on_a_full_disk(project):
    project.state.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", project.state]).returncode:
        missing("the right to mount a small disk")
    try:
        project.add_test("command: 'true'")
        project.run("--id", "r")
        subprocess.run(["cp", "/dev/zero", project.state / "filler"], stderr=subprocess.DEVNULL)
        assert project.benchwarden("cancel", "--id", "r").returncode == 0
        prune(project)
        assert not (project.state / "runs/r").exists()
    finally:
        subprocess.run(["umount", "--lazy", project.state], check=True)
