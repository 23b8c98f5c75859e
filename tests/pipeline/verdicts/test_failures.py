import subprocess

import pytest

from tests.support.processes import lines_of

MEAN = "metrics: {m: {measure: mean, column: x, better: higher}}\n"


def test_a_failed_sample_is_shown_with_a_command_that_replays_it(project):
    project.add_test(
        "targets: [a b]\nsamples: 5\n"
        "command: echo trying {target} {seed} >&2; test {sample} != 3; printf 'x\\n1' > {output}\n"
        + MEAN,
        "m\n1",
    )
    ran = project.run()
    assert ran.returncode == 3
    result = project.result()
    assert result["state"] == "script failed"
    assert result["samples"] == {"planned": 5, "done": 4, "failed": 1}
    assert project.metrics()["a b", "m"]["value"] == 1
    [failure] = result["failed_samples"]
    assert failure["log"] == f"trying a b {failure['seed']}"
    again = subprocess.run(["bash", "-ec", failure["command"]], capture_output=True, text=True)
    assert (again.returncode, again.stderr.strip()) == (1, failure["log"])
    assert failure["command"] in ran.stdout
    assert failure["command"] in (project.out / "t/logs/failed-samples.log").read_text()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program", "command not found"),
        ("false | cat", "exit code 1"),
        ("yes | head -4", "`head` closed the pipe too early"),
        ("kill -SEGV $$", "SIGSEGV"),
        ("echo {output}", "wrote no file"),
        ("'true'", "empty"),
        ("echo x", "no rows"),
        ("echo x; echo nan", "not a finite number"),
        ("echo xs; echo 1", "Did you mean 'xs'?"),
    ],
)
def test_a_sample_without_a_usable_table_has_failed(project, command, said):
    project.add_test(f"command: {command}\n{MEAN}", "m\n0")
    assert project.run().returncode == 3
    assert said in project.result()["reason"]


@pytest.mark.parametrize("ending", ["exit 1", "echo not a table"])
def test_a_command_that_always_fails_stops_the_run_early(project, ending):
    project.add_test(f"samples: 5000\ncommand: echo >> {{source}}/../calls; {ending}\n{MEAN}")
    assert project.run("-j", 2).returncode == 3
    assert "the rest were not run" in project.result()["reason"]
    assert len(lines_of(project.root.parent / "calls")) < 2500


def test_failures_within_the_allowance_never_stop_a_run(project):
    test = f"samples: 40\ncommand: test {{sample}} -gt 20; echo x; echo 1\n{MEAN}"
    project.add_test(f"{test}allowed_failed_samples: 50%", "m\n1")
    assert project.run("-j", 1).returncode == 0
    assert project.result()["samples"] == {"planned": 40, "done": 20, "failed": 20}
    project.add_test(f"{test}allowed_failed_samples: 19")
    assert project.run("-j", 1).returncode == 3


def test_a_target_left_without_samples_is_red_whatever_is_allowed(project):
    project.add_test(
        "targets: [a, b, c]\ncommand: test {target} != c; echo x; echo 1\n"
        f"allowed_failed_samples: 1\nallowed_misses: 1\n{MEAN}",
        "m\n1",
    )
    assert project.run().returncode == 1
    assert "no samples of c" in project.result()["reason"]


def test_the_build_runs_once_for_all_tests_in_the_projects_root(project):
    project.write("benchwarden.yml", "build: echo {cpus} >> built")
    for name in ("t", "u"):
        project.add_test("command: test -f {source}/built", name=name)
    assert project.run("-j", 3).returncode == 0
    assert lines_of(project.root / "built") == ["3"]


def test_a_failed_build_runs_no_sample_and_spares_other_tests(project):
    project.add_test("build: echo undefined symbol; exit 2\ncommand: touch {source}/ran")
    project.add_test("command: 'true'", name="u")
    assert project.run().returncode == 3
    result = project.result()
    assert (result["state"], result["failed_step"]["log"]) == ("build failed", "undefined symbol")
    assert not (project.root / "ran").exists()
    assert project.result("u")["state"] == "passed"


def test_an_own_measure_that_crashes_names_its_line(project):
    own = "def f(columns):\n    return 1 / 0"
    project.add_test(
        "command: echo x; echo 1\nmetrics: {m: {measure: own.py:f}}", files={"own.py": own}
    )
    assert project.run().returncode == 3
    assert "ZeroDivisionError" in project.result()["reason"]
    assert "line 2" in project.result()["reason"]


def test_data_must_be_placed_and_present(project, tmp_path):
    project.add_test("data: {pdb: {version: 2026-10}}\ncommand: test -d {data.pdb}")
    ran = project.run()
    assert (ran.returncode, "--data pdb=PATH" in ran.stdout) == (2, True)
    project.write("benchwarden.yml", f"data: {{pdb: '{tmp_path}/{{version}}'}}")
    assert project.run().returncode == 3
    assert project.result()["state"] == "error"
    (tmp_path / "2026-10").mkdir()
    assert project.run().returncode == 0
    assert project.result()["definition"]["data"] == {"pdb": "2026-10"}


def test_results_never_replace_other_files(project):
    project.add_test("command: 'true'")
    ran = project.benchwarden("run", "--out", "scientific")
    assert (ran.returncode, "did not write this" in ran.stdout) == (2, True)
    assert (project.root / "scientific/t/test.yml").exists()


def test_one_broken_variant_stops_the_run_early(project):
    project.add_test("variants: [old, new]\nsamples: 5000\ncommand: test {variant} = old")
    assert project.run("-j", 2).returncode == 3
    assert "The first samples of new all failed" in project.result()["reason"]


def test_a_plotting_script_does_not_hide_a_mistyped_column(project):
    project.add_test(f"samples: 5000\ncommand: echo xs; echo 1\n{MEAN}", files={"3.plot.sh": "\n"})
    assert project.run("-j", 2).returncode == 3
    assert "the rest were not run" in project.result()["reason"]
