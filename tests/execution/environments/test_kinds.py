"""What holds for every kind of environment, with the real tools."""

import shutil

import pytest

from tests.support.environments import FILES, METRIC, Lab
from tests.support.slurm import running_slurm, use_slurm

pytestmark = pytest.mark.slow


def x_of(project, *arguments):
    ran = project.run(*arguments)
    assert ran.returncode == 0, ran.stdout
    assert "Warning" not in ran.stdout
    return project.samples()[0]["x"]


@pytest.mark.parametrize("kind", FILES)
def test_an_upgrade_is_judged_and_names_only_its_package(project, kind):
    lab = Lab(project, kind)
    base = lab.declare(1)
    assert x_of(project, "--rev", base) == "1"
    lab.release("other", 2)  # the base's cached environment has the old one
    lab.declare(9)

    ran = project.run("--base", base)

    result = project.result()
    assert result["state"] == "failed", ran.stdout
    assert "The environments differ: solver 1 → 9." in result["reason"]
    assert result["environment"]["packages"].items() >= {("solver", "9"), ("other", "2")}
    assert "solver 1 → 9" in (project.out / "t/index.html").read_text()
    made = lab.environments()
    assert (x_of(project), lab.environments()) == ("9", made)


@pytest.mark.parametrize("kind", ["uv", "pixi"])
def test_a_change_of_only_the_lock_file_is_judged(project, kind):
    lab = Lab(project, kind)
    lab.declare(1, lock=True)
    base = lab.declare(None, lock=True)
    lab.tool(*(["lock", "--upgrade"] if kind == "uv" else ["update", "--no-install"]))
    project.commit()

    project.run("--base", base)

    assert project.result()["state"] == "failed"
    assert project.result()["environment"]["differences"] == [
        {"name": "solver", "base": "1", "head": "9"}
    ]


@pytest.mark.parametrize("kind", ["pip", "uv"])
def test_editing_the_code_installs_only_the_project_and_editing_a_test_nothing(project, kind):
    lab = Lab(project, kind)
    project.write("pyproject.toml", lab.pyproject("solver==1"))
    project.write("benchwarden.yml", "environment: pyproject.toml")
    project.add_test(f"{METRIC}command: solver")  # a dependency's program that imports the project
    lab.declare(1)
    assert x_of(project) == "1"
    made = lab.environments()

    project.add_test(f"{METRIC}command: solver; true", name="t", files={"notes": "new"})
    project.commit()
    assert x_of(project) == "1"
    assert lab.environments() == made

    shutil.rmtree(lab.index)
    lab.index.mkdir()
    project.write("src/lab.py", "X = 2")
    assert x_of(project) == "2"
    [new] = lab.environments() - made
    assert [each.name for each in new.glob("lib/*/site-packages/*-info")] == ["lab-1.dist-info"]


@pytest.mark.parametrize("kind", FILES)
def test_a_replay_installs_the_recorded_versions_or_names_them(project, kind, tmp_path):
    lab = Lab(project, kind)
    lab.declare(None)
    assert x_of(project) == "9"
    shutil.rmtree(project.state / "pins")
    shutil.rmtree(lab.index)
    lab.release("solver", 9, 10)
    lab.release("other", 2)

    said = project.benchwarden("replay", project.out / "t", "--out", tmp_path / "again").stdout

    assert said.partition("What differs:")[2].strip() == (
        "the package other was 1 and is 2: the recorded version could not be installed"
    )


def test_a_replay_of_the_base_installs_the_bases_versions(project, tmp_path):
    lab = Lab(project, "conda")
    project.add_test(f"{METRIC}command: sh {{source}}/run.sh {{seed}}")
    base = lab.declare(None)
    lab.declare(1)
    project.run("--base", base)
    seed = project.samples()[0]["seed"]
    was, project.out = project.out / "t", tmp_path / "again"

    said = project.benchwarden("replay", was, "--base", "--seed", seed, "--out", project.out).stdout

    assert project.samples()[0]["x"] == "9"
    assert "Nothing differs." in said


def test_a_program_from_the_environment_does_not_pass_for_the_changed_code(project):
    lab = Lab(project, "conda")
    project.add_test(f'{METRIC}command: echo "x = $(solver)"')
    base = lab.declare(1)
    project.write("method.jl", "x = 9")
    project.commit()

    project.run("--base", base)

    assert project.result()["state"] == "inconclusive"
    assert "nothing in the test leads to a commit's code" in project.result()["reason"]


def test_unpinned_packages_are_resolved_anew_after_thirty_days(project):
    lab = Lab(project, "conda")
    lab.declare(None)
    assert x_of(project) == "9"
    lab.release("solver", 10)

    for days, version in ((0, "9"), (31, "10")):
        for file in project.state.glob("pins/*/resolved.txt"):
            file.write_text(str(float(file.read_text()) - days * 86400))
        assert x_of(project) == version


def test_builds_and_scripts_run_in_the_activated_environment(project):
    Lab(project, "conda").declare(9)
    script = 'test "$(solver)" = 9'
    test = f"{METRIC}build: solver > built\ncommand: echo x; cat {{source}}/built"
    project.add_test(test, files={"4.check.sh": script})
    project.commit()

    assert x_of(project, "--rev", "HEAD") == "9"


def test_a_job_activates_the_environment(project):
    Lab(project, "conda").declare(9)
    with running_slurm() as slurm:
        use_slurm(project, slurm)
        project.add_test('environment: environment.yml\ncommand: echo "x = $(solver)"')

        assert x_of(project, "--platform", "hpc") == "9"


@pytest.mark.parametrize("state", ["state", "my state"])
def test_pixi_activates_each_commit_with_its_own_code(project, tmp_path, state):
    project.state = tmp_path / state
    project.env["BENCHWARDEN_STATE"] = str(project.state)
    lab = Lab(project, "pixi")
    lab.declare(1)
    with (project.root / "pixi.toml").open("a") as file:
        file.write('[activation]\nscripts = ["on.sh"]\nenv = {CODE = "$PIXI_PROJECT_ROOT/src"}\n')
    project.write("run.sh", 'echo "x = $(cat "$CODE/tens")$ONES"')
    for digit in "12":
        project.write("on.sh", f"export ONES={digit}")
        project.write("src/tens", digit)
        assert x_of(project, "--rev", project.commit()) == digit * 2
    assert x_of(project) == "22"
    assert len(lab.environments()) == 1


@pytest.mark.parametrize("kind", ["uv", "conda", "pixi"])
def test_an_untrusted_head_shares_no_environment_and_no_download(project, tmp_path, kind):
    lab = Lab(project, kind)
    project.write("benchwarden.yml", f"environment: {lab.file}\nsandbox_readable: [{lab.index}]")
    base = lab.declare(9)
    project.write("run.sh", 'echo "x = $(solver)"; true')
    project.commit()

    assert x_of(project, "--untrusted", "--rev", "HEAD", "--base", base) == "9"
    assert len(list(project.state.glob("untrusted/environments/*/"))) == (4 if kind == "uv" else 2)
    assert not list(tmp_path.glob("caches/**/solver-9*"))


@pytest.mark.parametrize(
    ("kind", "tool"), [("uv", "uv"), ("conda", "micromamba"), ("pixi", "pixi")]
)
def test_a_missing_tool_is_an_error_that_says_how_to_get_it(project, tmp_path, kind, tool):
    Lab(project, kind).declare(1)
    (bare := tmp_path / "bare").mkdir()
    for name in ("git", "bash", "env"):
        (bare / name).symlink_to(shutil.which(name))

    project.run(env={"PATH": str(bare), "MAMBA_EXE": "", "CONDA_EXE": ""})

    assert project.result()["state"] == "error"
    assert f"needs {tool}, which is not on PATH. Install it" in project.result()["reason"]


@pytest.mark.parametrize("kind", ["uv", "pixi"])
def test_files_that_git_ignores_stay_as_they_are_and_an_ignored_lock_is_not_used(project, kind):
    lab = Lab(project, kind)
    project.write(".gitignore", f"*.lock\n{lab.file}")
    lab.declare(1, lock=True)
    lab.declare(None)
    if kind == "uv":
        project.write("pyproject.toml", f"{(project.root / lab.file).read_text()}package = false")
    before = {path: path.is_file() and path.read_bytes() for path in project.root.iterdir()}

    assert x_of(project) == "9"
    assert {path: path.is_file() and path.read_bytes() for path in project.root.iterdir()} == before
