"""A program is never compared with itself, and a fair test is left alone."""

import sys

import pytest

from tests.support.wheels import write_wheel

METRIC = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"
SAME = "Both sides would run the same code: "


def compared(project, command, change, keys="", env=None, files=None):
    """`change` writes the code, given the value that it prints."""
    project.add_test(f"command: |\n  {command}\n{METRIC}{keys}", files=files)
    for level in (1, 9):
        change(level)
        project.commit()
    project.run("--base", "HEAD~", env=env)
    return project.result()


def script(path, level):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho x; echo {level}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("command", "keys", "said"),
    [
        ("sim", "build: cp sim made", "nothing in the test leads"),
        ("sim {source}/input", "build: 'true'", "not the commit's own sim"),
        ("bash {test}/wrapper.sh", "", "not the commit's own sim"),
        ("TOOLS/sim {source}/input", "", "not the commit's own sim"),
        ("'CHECKOUT/sim' {source}/input", "", "into your checkout. Write {source}/sim"),
        ("cd 'CHECKOUT' && ./sim {test}/wrapper.sh", "", "into your checkout"),
        ("{source}/link", "", "link is a link to a place outside"),
        ("{source}/link {source}/input", "", "not the commit's own sim"),
    ],
)
def test_a_program_from_outside_the_commit_is_no_pass(project, tmp_path, command, keys, said):
    script(tools := tmp_path / "tools/sim", 1)
    (project.root / "link").symlink_to(tools)
    project.write("input", "")
    command = command.replace("TOOLS", str(tools.parent)).replace("CHECKOUT", str(project.root))
    env = {"PATH": f"{tools.parent}:{project.env['PATH']}"}

    result = compared(
        project,
        command,
        lambda x: script(project.root / "sim", x),
        keys,
        env,
        {"wrapper.sh": "sim"},
    )

    assert result["state"] == "inconclusive"
    assert result["reason"].startswith(SAME)
    assert said in result["reason"]


@pytest.mark.parametrize(
    "command", ["PATH={source}:$PATH sim", "cd {source} && ./sim", "{source}/sim"]
)
def test_the_commits_own_program_is_compared_though_it_is_installed_too(project, tmp_path, command):
    script(tmp_path / "tools/sim", 1)
    env = {"PATH": f"{tmp_path / 'tools'}:{project.env['PATH']}"}

    result = compared(project, command, lambda x: script(project.root / "sim", x), env=env)

    assert result["state"] == "failed"


@pytest.mark.parametrize(("source", "state"), [("sim.c", "inconclusive"), ("plot.c", "passed")])
def test_an_installed_program_does_not_stand_for_its_sources(project, tmp_path, source, state):
    script(tmp_path / "sim", 1)

    result = compared(
        project, f"{tmp_path}/sim {{source}}", lambda level: project.write(source, str(level))
    )

    assert result["state"] == state


def test_inputs_for_an_outside_program_are_compared(project):
    result = compared(project, "cat {source}/input", lambda x: project.write("input", f"x\n{x}"))

    assert result["state"] == "failed"


def test_a_build_does_not_hide_an_edited_program_in_the_test_directory(project):
    program = project.root / "scientific/t/p.sh"

    result = compared(
        project, "sh {test}/p.sh {source}", lambda x: script(program, x), "build: 'true'"
    )

    assert result["state"] == "inconclusive"
    assert "under_test: p.sh" in result["reason"]


@pytest.mark.parametrize(
    ("binary", "inside", "build", "state"),
    [
        ("sim", "", "", "inconclusive"),
        ("solver", "sim.c", "", "inconclusive"),
        ("sim", "", "build: 'true'", "inconclusive"),
        ("sim", "", "build: touch sim", "passed"),
        ("solver", "theirs.c", "", "passed"),
    ],
)
def test_a_committed_binary_must_be_built_again_if_its_source_changed(
    project, binary, inside, build, state
):
    project.write(binary, f"#!/bin/sh\necho x; echo 1; exit\n{'#' * 99}\0{inside}\0").chmod(0o755)

    result = compared(
        project, f"{{source}}/{binary}", lambda x: project.write("sim.c", str(x)), build
    )

    assert (result["state"], "was not built again" in result["reason"]) == (
        state,
        state != "passed",
    )


PRINT = "import pkg; print('x =', pkg.X)"


def package(project, folder):
    return lambda level: project.write(f"{folder}/pkg/__init__.py", f"X = {level}")


@pytest.mark.parametrize(
    ("folder", "command", "is_hidden"),
    [
        ("src", "python {source}/run.py", True),
        ("src", "python -m pkg", True),
        ("src", "pkg-tool", True),
        (".", "python {test}/own.py", True),
        (".", "bash {test}/wrapper.sh {source}", True),
        (".", "python {source}/run.py", False),
        (".", "cd {source} && python -m pkg", False),
        ("src", "PYTHONPATH={source}/src:$PYTHONPATH pkg-tool", False),
        ("src", "python {source}/inserting.py", False),
    ],
)
def test_a_package_must_be_imported_from_the_commit(project, tmp_path, folder, command, is_hidden):
    project.write("run.py", PRINT)
    project.write("inserting.py", f"import sys; sys.path.insert(0, sys.path[0] + '/src'); {PRINT}")
    project.write(f"{folder}/pkg/__main__.py", PRINT)
    (tool := tmp_path / "pkg-tool").write_text(f"#!{sys.executable}\n{PRINT}")
    tool.chmod(0o755)
    # As after an editable install.
    env = {"PYTHONPATH": str(project.root / folder), "PATH": f"{tmp_path}:{project.env['PATH']}"}
    files = {"own.py": PRINT, "wrapper.sh": 'python "$(dirname "$0")/own.py"'}

    result = compared(
        project, f"{command} {{test}}", package(project, folder), env=env, files=files
    )

    assert result["state"] == ("inconclusive" if is_hidden else "failed")
    assert result["reason"].startswith(f"{SAME}the test imports pkg from") == is_hidden


def test_the_released_package_does_not_stand_for_the_commit(project, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", 1, "X = 1")
    files = {"own.py": PRINT, "requirements.txt": f"--no-index\n-f {wheel.parent}\npkg"}

    result = compared(project, "python {test}/own.py", package(project, "src"), files=files)

    assert result["reason"].startswith(f"{SAME}the test imports pkg from")


def test_a_numbered_script_must_import_the_commits_package_too(project):
    project.write("table", "x\n1")
    env, files = {"PYTHONPATH": str(project.root)}, {"2.analyze.py": "import pkg"}

    result = compared(project, "cat {source}/table", package(project, "."), env=env, files=files)

    assert result["reason"].startswith(f"{SAME}the test imports pkg from")


def test_accept_clears_it_and_bisect_does_not_say_no_real_change(project):
    command = f"'{project.root}/sim' {{source}}"
    compared(project, command, lambda level: script(project.root / "sim", level))

    bisected = project.benchwarden("bisect", "t", "--good", "HEAD~")
    project.benchwarden("accept", "t", "--reason", "Known", "--result", project.out)
    project.run("--base", "HEAD~")

    assert (bisected.returncode, "The ends cannot differ" in bisected.stdout) == (4, True)
    assert project.result()["state"] == "accepted"
