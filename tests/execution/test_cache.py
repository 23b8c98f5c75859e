"""Entries that a purge of scratch space, or anything else, has damaged."""

import os
import shutil

import pytest

from benchwarden.execution.cache import Cache, Checks
from benchwarden.execution.worker.manifest import Manifest
from tests.support.processes import lines_of

KEY = "a" * 24
BUILT = "build: cp value built\ncommand: echo x; cat {source}/built"


def make(path):
    (path / "lib").mkdir(parents=True)
    (path / "lib" / "a").write_text("1")


def leg(state, run="r", kind="builds", ends=True):
    said, folder = [], state / "runs" / run
    path = Cache(state, folder, Checks(said.append)).entry(kind, KEY).provide(make)
    if ends:
        (folder / "ended").touch()
    assert (path / "lib" / "a").read_text() == "1"
    return path, said


def remove_every_file(folder):
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        file.unlink()


@pytest.mark.parametrize(
    ("harm", "why"),
    [
        (lambda path: (path / "lib/a").unlink(), "it lost lib/a"),
        (shutil.rmtree, "it lost lib"),
        (lambda path: (path / "lib/a").write_text("22"), "lib/a changed"),
        (lambda path: os.utime(path / "lib/a", (1, 1)), "lib/a changed"),
        (lambda path: (path / "out").touch(), "it gained out"),
        (lambda path: path.with_suffix(".ready").unlink(), "its marker is missing"),
        (lambda path: path.with_suffix(".manifest").unlink(), "the list of its files is missing"),
        (lambda path: remove_every_file(path.parent), "the list of its files is missing"),
    ],
)
def test_a_damaged_entry_is_made_again_once(tmp_path, harm, why):
    path, said = leg(tmp_path)
    assert not said
    harm(path)
    _, [said] = leg(tmp_path, "second")
    assert "making the build" in said
    assert why in said
    assert not leg(tmp_path, "third")[1]


def test_an_environment_may_gain_files_but_not_move(tmp_path):
    path, _ = leg(tmp_path / "old", kind="environments")
    (path / "downloaded").touch()
    assert leg(tmp_path / "old", kind="environments") == (path, [])
    (tmp_path / "old").rename(tmp_path / "new")
    assert "another place" in leg(tmp_path / "new", kind="environments")[1][0]


def test_an_entry_is_not_replaced_under_a_live_run(tmp_path):
    path, _ = leg(tmp_path, "live", ends=False)
    path.with_suffix(".manifest").unlink()
    (path / "in-use").touch()
    other, said = leg(tmp_path)
    assert (other != path, len(said)) == (True, 1)
    assert leg(tmp_path, "live") == (other, [])
    assert (path / "in-use").exists()
    assert leg(tmp_path, "later")[0] == path


def test_a_leg_goes_through_an_entry_once(tmp_path, monkeypatch):
    leg(tmp_path)
    listed, listing = [], Manifest.of
    monkeypatch.setattr(Manifest, "of", lambda tree: listed.append(tree) or listing(tree))
    cache = Cache(tmp_path, tmp_path / "runs" / "next")
    for _ in range(3):
        cache.entry("builds", KEY).provide(make)
    assert len(listed) == 1


def test_a_purged_snapshot_and_build_are_made_again(project):
    project.add_test(BUILT)
    project.write("value", "1")
    project.commit()
    project.run("--rev", "HEAD")
    for pattern in ("builds/*/built", "snapshots/*/.git/HEAD"):
        next(project.state.glob(pattern)).unlink()
    ran = project.run("--rev", "HEAD")
    assert ran.returncode == 0
    assert "again: it lost built" in ran.stdout
    assert "again: it lost .git/HEAD" in ran.stdout


def test_a_build_script_runs_again_only_if_its_output_is_lost(project, tmp_path):
    script = f'echo >> {tmp_path}/calls; echo 5 > "$BENCHWARDEN_SOURCE/built"'
    project.add_test("command: echo x; cat {source}/built", files={"0.compile.sh": script})
    project.commit()
    assert project.run("--rev", "HEAD", "--id", "r", "--max-wait", "0s").returncode == 75
    (project.state / "runs/r/tests/t/source/built").unlink()
    assert project.run("--rev", "HEAD", "--id", "r").returncode == 0
    assert (project.samples()[0]["x"], len(lines_of(tmp_path / "calls"))) == ("5", 2)


def test_samples_that_a_purge_fails_are_not_blamed_on_the_code(project, tmp_path):
    purge = f"mkdir {tmp_path}/once && rm {project.state}/builds/*/built"
    project.add_test(BUILT.replace("echo x", f"{purge}; echo x"))
    project.write("value", "1")
    project.commit()
    project.run("--rev", "HEAD", "--id", "r")
    assert project.result()["state"] == "error"
    assert "it lost built" in project.result()["reason"]
    # As if the samples had failed in the queue, after their leg had ended.
    (project.state / "runs/r/ended").unlink()
    assert project.run("--rev", "HEAD", "--id", "r").returncode == 0
