import subprocess

import pytest

from benchwarden.execution.cache import Cache
from benchwarden.execution.cluster.job_files import ship_worker
from tests.support.processes import is_alive, kill_with_spawner, lines_of, wait_until
from tests.support.project import Project
from tests.support.tools import program

SHOW = "command: echo x; cat {source}/%s"


def test_rev_runs_the_commit_whatever_the_checkout_holds(project):
    project.add_test(SHOW % "value")
    project.write("value", "1")
    project.write(".gitattributes", "value export-ignore")
    first = project.commit()
    project.write("value", "2")
    project.add_test("broken: [")
    project.commit()
    project.write("value", "3")
    assert project.run("--rev", "HEAD~1", "scientific/t").returncode == 0
    assert [(row["commit"], row["x"]) for row in project.samples()] == [(first, "1")]
    assert project.result()["run"]["dirty"] is False
    assert project.result()["definition"]["path"] == "scientific/t"
    assert project.git("status", "--porcelain") == "M value"
    assert project.run("--rev", "HEAD").stdout.startswith("error: scientific/t/test.yml, line")
    assert "knows no commit 'nosuch'" in project.run("--rev", "nosuch").stdout


def test_a_snapshot_has_its_submodules_and_lfs_files(project, tmp_path):
    program("git-lfs")
    (tmp_path / "inner").mkdir()
    inner = Project(tmp_path / "inner")
    inner.write("value", "7\n")
    inner.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.root, "inputs")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.write("weights.bin", "8\n")
    project.add_test(SHOW % "inputs/value {source}/weights.bin")
    project.commit()
    assert project.git("show", "HEAD:weights.bin").startswith("version https://git-lfs")

    refused = project.run("--rev", "HEAD", env={"GIT_LFS_SKIP_SMUDGE": "1"})
    assert (refused.returncode, "no content for weights.bin" in refused.stdout) == (3, True)
    assert project.run("--rev", "HEAD").returncode == 0
    assert [row["x"] for row in project.samples()] == ["7", "8"]

    project.commit()
    project.git("submodule", "deinit", "-q", "inputs")
    assert "git submodule update" in project.run("--rev", "HEAD").stdout


def test_runs_that_start_at_once_share_one_build_of_each_commit(project, tmp_path):
    builds = tmp_path / "builds"
    build = f"git rev-parse HEAD >> {builds}; sleep 1; cp value built"
    project.add_test(f"build: {build}\n{SHOW % 'built'}")
    commits = []
    for value in "12":
        project.write("value", value)
        commits.append(project.commit())
    runs = [
        project.start("run", "--rev", commits[n % 2], "--out", tmp_path / str(n)) for n in range(3)
    ]
    for n, run in enumerate(runs):
        output, _ = run.communicate()
        assert run.returncode == 0, output
        assert lines_of(tmp_path / f"{n}/t/samples.csv")[1].endswith(f",{n % 2 + 1}")
    assert sorted(lines_of(builds)) == sorted(commits)


def test_other_compiler_flags_are_another_build(project):
    project.add_test(f"build: echo $CFLAGS > built\n{SHOW % 'built'}")
    project.commit()
    for flags in ("O0", "O3"):
        assert project.run("--rev", "HEAD", env={"CFLAGS": flags}).returncode == 0
        assert project.samples()[0]["x"] == flags


@pytest.mark.parametrize("how", [["--rev", "HEAD"], []])
def test_tests_that_share_a_build_share_its_failure(project, tmp_path, how):
    project.write("benchwarden.yml", f"build: echo >> {tmp_path}/builds; exit 2")
    for name in "tu":
        project.add_test("command: 'true'", name=name)
    project.commit()
    for attempt in (1, 2):
        assert project.run("--id", "r", *how).returncode == 3
        assert {project.result(name)["state"] for name in "tu"} == {"build failed"}
        assert len(lines_of(tmp_path / "builds")) == attempt


def test_a_compile_script_has_a_tree_of_its_own_that_outlasts_the_leg(project):
    compile_script = 'echo 5 > "$BENCHWARDEN_SOURCE/built"'
    project.add_test(SHOW % "built", files={"0.compile.sh": compile_script})
    project.commit()
    assert project.run("--rev", "HEAD", "--id", "r", "--max-wait", "0s").returncode == 75
    assert project.run("--rev", "HEAD", "--id", "r").returncode == 0
    assert project.samples()[0]["x"] == "5"
    assert not list(project.state.glob("snapshots/*/built"))


def test_prune_frees_what_is_old_and_keeps_a_live_runs(project, tmp_path):
    pids = tmp_path / "pids"
    project.add_test("build: touch built\ncommand: 'true'")
    project.commit()
    project.run("--rev", "HEAD", "--id", "ended")
    project.add_test(f"build: touch built\ncommand: echo $$ >> {pids}; sleep 600")
    live = project.commit()
    driver = project.start("run", "--rev", "HEAD", "--id", "live", "--out", project.out)
    wait_until(lambda: lines_of(pids))

    def left(*options):
        assert project.benchwarden("prune", *options).returncode == 0
        return [len(list(project.state.glob(f"{k}/*/"))) for k in ("runs", "snapshots", "builds")]

    assert left() == left("--older-than", "0s", "--dry-run") == [2, 2, 2]
    assert left("--older-than", "0s") == [1, 1, 1]
    assert (project.state / "snapshots" / live[:24]).is_dir()

    kill_with_spawner(driver, lines_of(pids)[0])
    assert left("--older-than", "0s") == [1, 1, 1]
    assert is_alive(lines_of(pids)[0])
    assert project.benchwarden("cancel", "--id", "live").returncode == 0
    wait_until(lambda: not is_alive(lines_of(pids)[0]))
    assert left("--older-than", "0s") == [0, 0, 0]


def test_the_shipped_worker_needs_only_the_standard_library(tmp_path):
    _, start, python = ship_worker(Cache(tmp_path, tmp_path / "run"))
    code = "import benchwarden.execution.worker.job as job; print(job.__file__)"
    folder = start.removesuffix("/start.sh")
    assert subprocess.check_output([python, "-Ssc", code], cwd=folder, text=True).startswith(folder)
