"""benchwarden in a real Windows Python. `tests.benchmarks.windows` runs the other commands."""

import json

import pytest

from tests.support.processes import lines_of, wait_until
from tests.support.wine import running_wine, windows_path

pytestmark = pytest.mark.slow

PATIENCE = 600
"""Each of Wine's system calls waits for another process, so a busy machine slows it manyfold."""

_STARTS_COMMANDS = r"""
import json, os, stat, sys, tempfile
from pathlib import Path
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.system import shell
from benchwarden.execution.worker.variables import Variables

env = Variables.allowed({}, None).resolve()
found = []
for command in json.loads(Path("commands.json").read_bytes()):
    try:
        ran = Launcher().capture(shell(command.replace("PYTHON", Path(sys.executable).as_posix()), env), env)
        found.append([ran.returncode, ran.stdout.decode()])
    except OSError as error:
        found.append(error.strerror)
print(json.dumps(found))
"""  # noqa: E501

_SLEEPS_WITH_A_DETACHED_CHILD = """
import pathlib, subprocess, sys, time
if sys.argv[1] != "child":
    subprocess.Popen([sys.executable, __file__, "child"], creationflags=subprocess.DETACHED_PROCESS)
time.sleep(3600)
"""


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    with running_wine(tmp_path_factory.mktemp("wine")) as running:
        # It loads while the first tests wait for processes of their own.
        running.load_benchwarden()
        yield running


def run(wine, project, *arguments):
    ran = wine.benchwarden("run", *arguments, "--out", windows_path(project.out), cwd=project.root)
    return ran.returncode, ran.stdout


def test_commands_reach_bash_and_programs_unchanged(wine, tmp_path):
    text = r"""a  b \ \\ \" " * ? {x,y} $HOME %PATH% ^ é→ C:\dir\ """
    arguments = f"/C=C/ '{text}'"
    echo = "PYTHON -c 'import sys; sys.stdout.write(\"|\".join(sys.argv[1:]))'"
    commands = [f"printf '%s|' {arguments}", f"{echo} {arguments}", "exit 7", f": {'x' * 9000}"]
    (tmp_path / "commands.json").write_text(json.dumps(commands))

    ran = wine.python("-c", _STARTS_COMMANDS, cwd=tmp_path)

    in_bash, in_python, failed, too_long = json.loads(ran.stdout)
    assert in_bash == [0, f"/C=C/|{text}|"]
    assert in_python == [0, f"/C=C/|{text}"]
    assert failed == [7, ""]
    assert "Move it into a script" in too_long


def test_a_killed_run_leaves_no_process_and_goes_on(wine, project, tmp_path):
    calls, gate = tmp_path / "calls", tmp_path / "gate"
    program = f"""
        import os, sys, time
        with open(r"{windows_path(calls)}", "a") as calls:
            print(sys.argv[1], file=calls)
        while sys.argv[1] == "2" and not os.path.exists(r"{windows_path(gate)}"):
            time.sleep(0.1)
        print("x", sys.argv[1], sep="\\n")
    """
    test = """
        samples: 3
        command: "{python} {test}/gated.py {sample}"
        metrics: {x: {measure: mean, column: x, better: lower}}
    """
    project.add_test(test, "target x\n* 3", files={"gated.py": program})
    project.commit()
    arguments = ("--id", "killed", "--jobs", "1")
    command = ("-m", "benchwarden", "run", *arguments, "--out", windows_path(project.out))
    with wine.start(*command, cwd=project.root) as first:
        try:
            wait_until(lambda: "2" in lines_of(calls), PATIENCE)
        finally:
            first.kill()
    wait_until(lambda: not wine.processes("gated.py"), PATIENCE)
    gate.touch()

    code, printed = run(wine, project, *arguments)

    assert code == 0, printed
    assert lines_of(calls) == ["1", "2", "2", "3"]
    assert [row["x"] for row in project.samples()] == ["1", "2", "3"]


def test_a_harmful_commit_fails_whatever_the_targets_are_called(wine, project):
    targets = ["CO", "Co", "nul", "a:b?", "α."]
    project.add_test(
        f"""
        targets: {json.dumps(targets)}
        command: . {{source}}/code.sh; echo {{target}} > name.txt; echo error; echo $error
        deterministic: true
        keep: name.txt
        metrics:
          error: {{measure: "own.py:worst", better: lower}}
        """,
        files={"own.py": "def worst(rows):\n    return max(rows['error'])\n"},
    )
    project.write("code.sh", "error=1\n")
    project.commit()
    project.write("code.sh", "error=2\n")
    project.commit()

    code, printed = run(wine, project, "--base", "HEAD~")

    assert (code, project.result()["state"]) == (1, "failed"), printed
    assert {each["verdict"] for each in project.result()["comparison"]["changes"]} >= {"regressed"}
    assert sorted(row["target"] for row in project.samples()) == sorted(targets * 2)
    kept = (project.out / "t" / "kept").rglob("name.txt")
    assert sorted(file.read_text().strip() for file in kept) == sorted(targets)


def test_ending_a_command_ends_its_detached_children_and_their_memory_counts(wine, tmp_path):
    (tmp_path / "sleeper.py").write_text(
        f"held = b'x' * 60_000_000\n{_SLEEPS_WITH_A_DETACHED_CHILD}"
    )
    driver = """
import os, sys, tempfile, time
from benchwarden.execution.worker.system import ProcessTree
from benchwarden.execution.worker.watchdog import Watchdog
log = tempfile.TemporaryFile()
tree = ProcessTree([sys.executable, "sleep" + "er.py", "parent"], ".", os.environ, log, log)
ending, was_ended = Watchdog().wait(tree, None, memory=110_000_000)
print(was_ended, ending.peak_bytes, flush=True)
sys.stdin.read()
"""
    with wine.start("-c", driver, cwd=tmp_path) as process:
        was_ended, peak = process.stdout.readline().split()
        wait_until(lambda: not wine.processes("sleeper.py"), PATIENCE)

    assert was_ended == "True"
    assert 110e6 < int(peak) < 200e6


def test_a_time_out_leaves_no_process(wine, project):
    test = """
        command: "{python} {test}/overdue.py parent"
        resources: {time: 5s}
        metrics: {x: {measure: mean, column: x, better: lower}}
    """
    project.add_test(test, "target x\n* 3", files={"overdue.py": _SLEEPS_WITH_A_DETACHED_CHILD})
    project.commit()

    code, printed = run(wine, project)

    assert code != 0
    assert "overran its time limit of 5 s" in printed
    wait_until(lambda: not wine.processes("overdue.py"), PATIENCE)


def test_what_cannot_work_is_refused_before_any_sample(wine, project):
    project.add_test("command: echo > {source}/ran")
    project.commit()

    for what, arguments in {
        "the sandbox, which this run needs,": ("run", "--untrusted"),
        "the executor slurm": ("run", "--executor", "slurm"),
        "testing a model": ("test-model", "eos3b5e", "--from_dir", "."),
    }.items():
        ran = wine.benchwarden(*arguments, cwd=project.root)

        assert f"error: {what} does not work on Windows" in ran.stdout
        assert ran.returncode == 3
    assert not (project.root / "ran").exists()
