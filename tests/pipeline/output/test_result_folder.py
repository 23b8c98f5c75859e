"""What happens to the files that are in `--out` before a run."""

import json
import resource
import subprocess

import pytest

from tests.stored.archives import every
from tests.stored.project import GOOD, StoredProject
from tests.support.processes import wait_until
from tests.support.project import BIN

KEEPING = """
    command: bash {source}/p.sh {seed} | tee model.pdb
    samples: 3
    keep: ["*.pdb"]
    metrics: {x: {measure: mean, column: x, better: lower}}
"""
results = every("results")


@pytest.fixture
def folder(project):
    """The test's folder in `--out`, after a full run."""
    project.add_test(KEEPING)
    project.write("p.sh", "echo x; echo $1")
    assert project.run("--id", "first").returncode == 0
    return project.out / "t"


def contents(folder):
    files = filter(lambda each: each.is_file(), folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def run_in(folder):
    return json.loads((folder / "result.json").read_bytes())["run"]["id"]


@pytest.mark.parametrize("name", ["t/result.json", "t/trajectory.xtc", "t", "index.html"])
def test_a_users_file_is_named_and_left_alone(project, name):
    project.add_test("command: 'true'")
    file = project.write(f"results/{name}", '{"accuracy": 0.9}')

    ran = project.benchwarden("run", "--out", "results")

    assert ran.returncode == 2
    assert f"results/{name}: benchwarden did not write this" in ran.stdout
    assert contents(project.root / "results") == {name: file.read_bytes()}


def test_a_new_result_leaves_nothing_of_the_old_and_all_of_the_users(project, folder):
    own = {"analysis.ipynb": b"1", "kept/default/default/1-3/view.pse": b"2", "logs/mine.log": b"3"}
    own["plots/for-my-talk.svg"] = b"4"
    (folder / "logs").mkdir()
    for name, content in own.items():
        (folder / name).write_bytes(content)
    project.add_test(KEEPING.replace("samples: 3", "samples: 2"))

    assert project.run("--id", "second").returncode == 0

    assert contents(folder).items() >= own.items()
    assert (run_in(folder), len(list(folder.rglob("*.pdb")))) == ("second", 2)
    assert not (folder / "earlier").exists()


def test_a_file_that_the_user_edited_is_set_aside(project, folder):
    (folder / "samples.csv").write_text("with my notes")

    project.run()

    assert (folder / "set-aside/1/samples.csv").read_text() == "with my notes"
    assert len(project.samples()) == 3


def test_nothing_is_written_through_a_link(project, folder, tmp_path):
    (folder / "kept").rename(elsewhere := tmp_path / "elsewhere")
    (folder / "kept").symlink_to(elsewhere)
    before = contents(elsewhere)

    project.run()

    assert contents(elsewhere) == before
    assert len(list((folder / "kept").rglob("*.pdb"))) == 3


def test_a_debug_run_goes_beside_a_full_result(project, folder):
    before = contents(project.out)

    ran = project.run("--debug", "--id", "try")

    assert contents(project.out).items() >= before.items()
    assert f"Open the page: {project.out / '.debug/index.html'}" in ran.stdout
    assert run_in(project.out / ".debug/t") == "try"
    site = project.benchwarden("site", project.out, "--out", project.root / "site")
    assert "debug" not in site.stdout.replace(str(project.root.parent), "")


def test_a_result_outlasts_failed_runs_until_one_has_a_verdict(project, folder):
    before = contents(folder)
    project.write("p.sh", "exit 1")
    project.run("--id", "second")
    project.run("--id", "third")

    assert run_in(folder) == "third"
    assert [contents(each) for each in (folder / "earlier").iterdir()] == [before]

    project.write("p.sh", "echo x; echo 1")
    project.run()
    assert not (folder / "earlier").exists()


def test_an_earlier_result_does_not_pass_for_a_missing_one(project, folder):
    project.write("p.sh", "exit 1")
    assert project.run().returncode == 3
    (folder / "result.json").unlink()

    ran = project.benchwarden("site", project.out, "--out", "site")

    assert ran.returncode == 2
    assert "t/result.json: it was deleted, or a run was cut off" in ran.stdout
    assert project.run().returncode == 3


def test_a_kept_file_is_not_named_after_a_secret(project):
    project.add_test('command: touch "q?key=$API_TOKEN"\nenv: [API_TOKEN]\nkeep: ["*"]\nsamples: 1')

    project.run(env={"API_TOKEN": "MADEUP-1234"})

    assert [file.name for file in project.out.rglob("q*")] == ["q?key=***API_TOKEN***"]


def test_a_killed_run_neither_loses_the_old_result_nor_shows_it_as_its_own(project, folder):
    before = contents(folder)
    project.write("p.sh", f"touch '{project.root}/began'; sleep 60")
    driver = project.start("run", "--out", project.out, "--id", "second")
    wait_until((project.root / "began").exists)
    driver.kill()
    driver.wait()
    project.benchwarden("cancel", "--id", "second")
    driver.stdout.close()

    assert project.result()["state"] == "queued"
    assert "<error" in (folder / "junit.xml").read_text()
    assert contents(folder / "earlier/1") == before


def test_a_result_that_lists_no_files_is_set_aside_whole(tmp_path, results):
    project, folder = StoredProject(tmp_path).restore(results), results / "plain/search"
    (folder / ".files.json").unlink(missing_ok=True)
    before = contents(folder)
    (folder / "notes.txt").write_text("mine")

    assert (
        project.benchwarden("run", "search", "--rev", GOOD, "--out", folder.parent).returncode == 0
    )

    assert contents(folder / "set-aside/1") == before
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_file_that_is_too_large_is_named(project, folder):
    project.write("p.sh", "echo x; seq 20000")

    ran = subprocess.run(
        [BIN / "benchwarden", "run", "--out", project.out],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )

    assert ran.returncode == 3
    assert f"{folder / 'samples.csv'}: File too large" in ran.stderr
    assert run_in(folder / "earlier/1") == "first"
