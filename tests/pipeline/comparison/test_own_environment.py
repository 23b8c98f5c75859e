"""Each commit runs with the build, packages and variables that it declares."""

import pytest

from tests.support.wheels import write_wheel

pytestmark = pytest.mark.slow

METRIC = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"
BUILT = "command: echo x; cat {source}/built\n" + METRIC
BY_VARIABLE = "command: bash {source}/p.sh\n" + METRIC


def commit(project, test, settings="", files=None):
    project.write("p.sh", "echo x; echo ${LEVEL:-1}")
    project.write("benchwarden.yml", settings or "{}")
    project.add_test(test, files=files)
    return project.commit()


def compared(project, base, *more, env=None):
    project.run("--base", base, *more, env=env)
    return project.result()


@pytest.mark.parametrize("in_test", [True, False])
@pytest.mark.parametrize(
    ("test", "setting"), [(BUILT, "build: echo %d > built"), (BY_VARIABLE, "env: {LEVEL: %d}")]
)
def test_a_setting_is_judged_like_code(project, test, setting, in_test):
    base, _ = (
        commit(project, *((test + setting % level,) if in_test else (test, setting % level)))
        for level in (1, 9)
    )

    assert compared(project, base)["reason"].startswith("This change makes the results worse")


def test_each_side_installs_the_pins_of_its_own_included_file(project, tmp_path):
    for version in (1, 9):
        write_wheel(tmp_path / "wheels", "solver", version, f"ERROR = {version}")
    project.write("p.py", "import solver; print('x =', solver.ERROR)")
    listed = f"--no-index\n--find-links {tmp_path / 'wheels'}\n-r pins.txt"
    test = "command: python {source}/p.py\n" + METRIC
    base, _ = (
        commit(project, test, files={"requirements.txt": listed, "pins.txt": f"solver=={version}"})
        for version in (1, 9)
    )

    [change] = compared(project, base)["comparison"]["changes"]

    assert (change["verdict"], change["base"], change["head"]) == ("regressed", 1, 9)


@pytest.mark.parametrize("old", ["build: exit 1", "python: '2.1'"])
def test_an_upgrade_is_not_green_if_the_old_environment_cannot_be_had(project, old):
    base = commit(project, BUILT, old)
    commit(project, BUILT, "build: echo 1 > built")

    result = compared(project, base)

    assert result["state"] == "inconclusive"
    assert result["reason"].startswith("The base cannot be run for comparison.")


def test_a_base_takes_the_settings_that_the_head_only_adds(project):
    base = commit(project, BUILT, "")
    commit(project, BUILT, "build: echo 1 > built")

    result = compared(project, base)

    assert (result["state"], result["comparison"]["heads_environment"]) == ("passed", True)


def test_a_new_test_runs_with_the_settings_of_the_base(project):
    project.write("benchwarden.yml", "build: echo 1 > built")
    base = project.commit()
    commit(project, BUILT, "build: echo 9 > built")

    assert compared(project, base)["state"] == "failed"


@pytest.mark.parametrize(("flags", "on_base"), [((), 0), (("--untrusted",), 1)])
def test_an_untrusted_change_gets_no_variable_through_the_base(project, flags, on_base):
    base = commit(project, BY_VARIABLE, "env: [LEVEL]")
    commit(project, BY_VARIABLE)

    result = compared(project, base, *flags, env={"LEVEL": "0"})

    assert result["comparison"]["changes"][0]["base"] == on_base


def test_bisect_finds_the_commit_that_changed_a_setting(project):
    builds = ["echo 1 > built", "echo 1 >built", "echo 9 > built"]
    commits = [commit(project, BUILT, f"build: {build}") for build in builds]
    project.commit()

    project.benchwarden("bisect", "t", "--good", commits[0], "--out", project.out)

    assert project.result()["bisection"]["culprit"] == commits[2]


def test_bisect_gives_the_heads_build_to_commits_that_have_none(project):
    commits = []
    for level, settings in ((1, ""), (9, ""), (9, "build: cp level built")):
        project.write("level", str(level))
        commits.append(commit(project, BUILT, settings))

    project.benchwarden("bisect", "t", "--good", commits[0], "--out", project.out)

    assert project.result()["bisection"]["culprit"] == commits[1]
