import json
import signal
import subprocess
import sys

import pytest

from benchwarden.result.state import State
from tests.support.processes import is_alive, lines_of, wait_until

# Samples after the third hang until the file `go` is there.
HANGING = """
    samples: 6
    command: |
      echo {sample} >> $(dirname {source})/calls
      if (( {sample} > 3 )) && [[ ! -e $(dirname {source})/go ]]
      then echo $$ >> $(dirname {source})/pids; sleep 600; fi
      echo x; echo {sample}
"""


def start_hanging(project):
    project.add_test(HANGING, files={"0.compile.sh": 'echo >> "$BENCHWARDEN_SOURCE/../compiled"'})
    project.add_test("command: 'true'", name="u")
    process = project.start("run", "--out", project.out, "--id", "r", "-j", 1)
    wait_until(lambda: lines_of(project.root.parent / "pids"))
    return process


@pytest.mark.parametrize("step", ["build", "command"])
def test_what_a_killed_run_was_running_ends_with_it(project, tmp_path, step):
    pids = tmp_path / "pids"
    hang = f"sh -c 'echo $$ >> {pids}; exec sleep 600'"
    script = f"({hang} &); (env -i setsid {hang} &); setsid {hang} & exec {hang}"
    project.add_test(json.dumps({"command": "true", "samples": 1} | {step: script}))
    driver = project.start("run", "--out", project.out)
    wait_until(lambda: len(lines_of(pids)) == 4)
    driver.kill()
    driver.communicate()
    wait_until(lambda: not any(map(is_alive, lines_of(pids))))


def run_interrupted(project, interrupt, writer, *options):
    """The signal comes when `writer` is called for the second time. The first shows "queued"."""
    project.write(
        "../interrupted.py",
        f"""
        import itertools, signal, sys
        from benchwarden.cli.main import main
        from benchwarden.pipeline.output import result_folder

        def interrupting(*arguments, real=result_folder.{writer}, calls=itertools.count(1)):
            if next(calls) == 2:
                signal.raise_signal(signal.{interrupt})
            return real(*arguments)

        result_folder.{writer} = interrupting
        sys.exit(main())
        """,
    )
    command = [sys.executable, "../interrupted.py", "run", "--out", project.out, *options]
    ran = subprocess.run(command, cwd=project.root, env=project.env, check=False)
    return ran.returncode, project.result()["state"]


@pytest.mark.parametrize(
    ("interrupt", "writer"),
    [("SIGTERM", "write_report"), ("SIGHUP", "write_report"), ("SIGTERM", "write_run_page")],
)
def test_an_interrupt_while_a_verdict_is_written_does_not_replace_it(project, interrupt, writer):
    metrics = {"x": {"measure": "mean", "column": "x", "better": "higher"}}
    keys = {"command": "echo x; echo 1", "targets": ["a"], "deterministic": True}
    project.add_test(json.dumps(keys | {"metrics": metrics}), "target x\na 2\n")
    assert run_interrupted(project, interrupt, writer, "--id", "r") == (1, "failed")
    assert [row["x"] for row in project.samples()] == ["1"]
    assert "Queued" not in (project.out / "index.html").read_text()
    assert (project.state / "runs/r/ended").exists()


def test_a_hang_up_while_a_leg_ends_cancels_nothing(project):
    project.add_test("command: sleep 600")
    assert run_interrupted(project, "SIGHUP", "write_report", "--max-wait", "0s") == (75, "running")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_run_leaves_nothing_running_and_goes_on_where_it_stopped(project, number):
    process = start_hanging(project)
    assert project.result("u")["state"] == "queued"
    assert project.run("--id", "r").returncode == 75
    process.send_signal(number)
    output, _ = process.communicate()
    assert process.returncode == 130, output
    assert [project.result(name)["state"] for name in "tu"] == ["cancelled"] * 2
    assert project.result()["samples"] == {"planned": 6, "done": 3, "failed": 0}
    wait_until(lambda: not is_alive(lines_of(project.root.parent / "pids")[0]))

    project.write("../go", "")
    assert project.run("--id", "r", "-j", 1).returncode == 0
    assert [row["x"] for row in project.samples()] == list("123456")
    assert lines_of(project.root.parent / "calls") == list("1234456")
    assert len(lines_of(project.root.parent / "compiled")) == 1


def test_a_leg_that_runs_out_of_time_reports_running(project):
    project.add_test(HANGING)
    assert project.run("--id", "r", "--max-wait", "1s").returncode == 75
    assert project.result()["state"] == "running"
    project.write("../go", "")
    assert project.run("--id", "r").returncode == 0
    assert project.result()["samples"] == {"planned": 6, "done": 6, "failed": 0}


@pytest.mark.parametrize("key", ["command", "build"])
def test_a_later_leg_does_not_retry_a_crash_but_a_new_attempt_does(project, key):
    once = "test -e $(dirname {source})/crashed || { touch $(dirname {source})/crashed; exit 139; }"
    project.add_test(json.dumps({"command": "true", key: once}), name="a")
    project.add_test(HANGING)
    driver = project.start("run", "--out", project.out, "--id", "r", "-j", 1)
    wait_until(lambda: lines_of(project.root.parent / "pids"))
    driver.send_signal(signal.SIGHUP)
    output, _ = driver.communicate()
    assert driver.returncode == 75, output
    reason = project.result("a")["reason"]

    project.write("../go", "")
    assert project.run("--id", "r").returncode == 3
    assert project.result("a")["reason"] == reason
    assert project.run("--id", "r").returncode == 0


@pytest.mark.parametrize("how", ["signal", "while it runs", "between legs", "after its end"])
def test_a_cancel_does_not_retry_a_crash(project, how):
    once = "test -e $(dirname {source})/crashed || { touch $(dirname {source})/crashed; exit 139; }"
    project.add_test(json.dumps({"command": once}), name="a")
    project.add_test(HANGING)
    if how == "after its end":
        project.write("../go", "")
        assert project.run("--id", "r").returncode == 3
    else:
        driver = project.start("run", "--out", project.out, "--id", "r", "-j", 1)
        wait_until(lambda: lines_of(project.root.parent / "pids"))
        if how == "while it runs":
            project.benchwarden("cancel", "--id", "r")
        else:
            driver.send_signal(signal.SIGINT if how == "signal" else signal.SIGHUP)
        driver.communicate()
    if how in ("between legs", "after its end"):
        assert project.benchwarden("cancel", "--id", "r").returncode == 0
    listed = project.benchwarden("prune", "--older-than", "0s", "--dry-run").stdout
    assert str(project.state / "runs" / "r") in listed

    project.write("../go", "")
    assert project.run("--id", "r").returncode == 3
    assert [project.result(name)["state"] for name in "at"] == ["script failed", "passed"]
    assert project.run("--id", "r").returncode == 0


def test_a_platform_that_changes_its_executor_is_no_fault_of_the_commit(project, tmp_path):
    project.add_test("command: 'true'")
    settings = tmp_path / "benchwarden.yml"
    how = ("--id", "r", "--platform", "hpc", "--settings", settings)
    settings.write_text("platforms: {hpc: {executor: local}}")
    assert project.run(*how).returncode == 0

    settings.write_text("platforms: {hpc: {executor: slurm}}")
    ran = project.run(*how)

    assert ran.returncode == State.ERROR.exit_code
    assert "began with the executor local, and its platform now has slurm" in ran.stdout
    assert project.run(*how, "--executor", "local").returncode == 0


def test_samples_are_planned_again_if_their_record_was_cut_short(project):
    project.add_test("samples: 3\ncommand: echo got; echo {seed}")
    project.run("--id", "r")
    [plan] = project.state.glob("runs/r/tests/t/journal/driver-*")
    plan.write_bytes(plan.read_bytes()[:-5])
    for _ in range(2):
        assert project.run("--id", "r").returncode == 0
        assert [row["got"] == row["seed"] for row in project.samples()] == [True] * 3


def test_a_run_outlives_whoever_reads_its_output(project):
    project.add_test("command: 'true'")
    driver = project.start("run", "--out", project.out)
    driver.stdout.close()
    assert driver.wait() == 0
    assert project.result()["state"] == "passed"


def test_a_scientific_failure_is_not_rerun_until_green(project):
    test = "command: echo x; cat {source}/../luck\nmetrics: {m: {measure: mean, column: x}}"
    project.add_test(test, "min_m\n1")
    for value in ("0", "1"):
        project.write("../luck", value)
        assert project.run("--id", "r").returncode == 1


def test_after_a_technical_failure_the_failed_samples_run_again_with_their_seeds(project):
    project.add_test(
        "samples: 3\ncommand: echo {seed} >> $(dirname {source})/calls; "
        "test {sample} != 2 -o -e $(dirname {source})/up"
    )
    assert project.run("--id", "r", "-j", 1).returncode == 3
    project.write("../up", "")
    assert project.run("--id", "r").returncode == 0
    calls = lines_of(project.root.parent / "calls")
    assert calls[3:] == [calls[1]]
    assert project.result()["warnings"] == ["1 sample failed in an earlier attempt and ran again."]


@pytest.mark.parametrize(
    ("path", "said"), [("scientific/t/test.yml", "t/test.yml"), ("code.txt", "not committed")]
)
def test_a_run_refuses_to_resume_with_other_options(project, path, said):
    project.add_test("command: 'true'")
    project.write("code.txt", "")
    project.commit()
    assert project.run("--id", "r").returncode == 0
    project.write(path, "command: 'false'")
    ran = project.run("--id", "r")
    assert (ran.returncode, said in ran.stdout) == (2, True)


def test_untrusted_runs_are_kept_apart(project):
    project.add_test("command: echo >> {work}/calls")
    project.run("--id", "r", "--untrusted")
    assert project.result()["run"]["trusted"] is False
    project.run("--id", "r")
    assert len(list(project.state.rglob("calls"))) == 2
