"""The key `prepare`, from the command line."""

import shutil
import signal

import pytest

from benchwarden.execution.worker.manifest import Manifest
from tests.support.processes import lines_of, wait_until
from tests.support.tools import program

TEST = """
    targets: {a: {size: 1}, b: {size: 2}}
    samples: 2
    deterministic: true
    prepare: |
      echo {target} >> $NOTES/calls
      %s
      echo x > x.csv; echo $(( {size} * $(cat {source}/factor) )) >> {prepared}/x.csv
    command: %s
    metrics: {x: {measure: mean, column: x, better: higher}}
"""


@pytest.fixture
def notes(project, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    project.write("benchwarden.yml", f"env: {{NOTES: '{folder}'}}")
    project.write("factor", "10")
    return folder


def use(project, first="", command="cat {prepared}/x.csv", more=""):
    project.add_test(TEST % (first, command) + f"    {more}\n")
    return project.commit()


def values(project):
    return {target: each["value"] for (target, _), each in project.metrics().items()}


def calls(notes):
    return "".join(sorted(lines_of(notes / "calls")))


def test_targets_are_prepared_side_by_side_and_once_for_each_state_of_the_code(project, notes):
    meet = "touch $NOTES/{target}; until [ -e $NOTES/a -a -e $NOTES/b ]; do sleep 0.02; done"
    use(project, meet, more="prepare_resources: {time: 60s}")
    assert "prepare, for 2 targets" in project.run("--dry-run").stdout
    project.run("-j", 2)
    project.run()
    assert (values(project), calls(notes)) == ({"a": 10, "b": 20}, "ab")

    project.write("factor", "5")
    project.run()
    project.run()
    assert (values(project), calls(notes)) == ({"a": 5, "b": 10}, "aabb")

    for file in project.state.glob("preparations/*/a-*/x.csv"):
        file.unlink()
    assert "again: it lost a-" in project.run().stdout
    assert values(project) == {"a": 5, "b": 10}

    project.benchwarden("prune", "--older-than", "0s")
    assert not list(project.state.glob("preparations/*/"))


@pytest.mark.slow
def test_each_commit_prepares_with_its_own_code(project, notes):
    base = use(project)
    project.write("factor", "5")
    culprit = project.commit()
    project.write("other", "")
    project.commit()
    assert project.run("--base", base).returncode == 1
    assert project.result()["state"] == "failed"

    shutil.rmtree(project.state)
    ran = project.benchwarden("replay", project.out / "t", "--out", notes / "replayed")
    assert ran.returncode == 0, ran.stdout
    ran = project.benchwarden("bisect", "t", "--good", base, "--bad", "HEAD", "--out", project.out)
    assert project.result()["bisection"]["culprit"] == culprit, ran.stdout


def test_an_edit_of_prepare_is_compared_with_the_earlier_one(project, notes):
    base = use(project)
    use(project, "printf 'x\\n0\\n' > x.csv; exit")
    project.run("--base", base)
    assert project.result()["state"] == "inconclusive"
    assert "edits `prepare` in the test, and that makes" in project.result()["reason"]


def test_a_new_target_that_the_base_cannot_prepare_hides_no_edit(project, notes):
    base = use(project, "[ {target} != c ]")
    edited = TEST % ("printf 'x\\n0\\n' > x.csv; exit", "cat {prepared}/x.csv")
    project.add_test(edited.replace("{a: ", "{c: {size: 3}, a: "))
    project.run("--base", base)
    assert "edits `prepare` in the test, and that makes" in project.result()["reason"]


def test_a_calibration_prepares_once(project, notes):
    use(project)
    assert project.benchwarden("calibrate", "t").returncode == 0
    assert calls(notes) == "ab"


def test_both_sides_prepare_with_the_same_seed_and_anew_in_a_full_comparison(project, notes):
    base = use(project, "echo {target} {seed} >> $NOTES/seeds")
    project.write("other.py", "")
    assert project.run("--base", base).returncode == 0
    seeds = lines_of(notes / "seeds")
    assert (len(seeds), len({each.split()[1] for each in seeds})) == (4, 2)

    project.run("--base", base, "--full")
    assert sorted(lines_of(notes / "seeds")) == sorted(seeds * 2)


def test_a_failure_is_shown_and_only_that_target_is_tried_again(project, notes):
    use(project, "[ {target} = a -o -e $NOTES/go ] || { touch half; echo no licence; exit 7; }")
    project.run("-j", 1)
    assert project.result()["state"] == "build failed"
    assert "Preparing b failed" in project.result()["reason"]
    assert "no licence" in project.result()["failed_step"]["log"]

    (notes / "go").touch()
    project.run()
    assert (values(project), calls(notes)) == ({"a": 10, "b": 20}, "abb")
    assert not list(project.state.glob("preparations/*/b-*/half"))


def test_a_target_that_may_crash_may_fail_to_be_prepared(project, notes):
    project.add_test(files={"known": "b"})
    use(project, "[ {target} = a ]", "printf 'x\\n1\\n'", "expected_failures: known")
    assert project.run().returncode == 0
    assert project.result()["samples"] == {"planned": 4, "done": 2, "failed": 2}


def test_a_full_disk_is_an_error_after_which_the_run_goes_on(project, notes):
    use(project, "[ {target} = a -o -e $NOTES/go ] || echo > /dev/full")
    assert project.run("-j", 1).returncode == 3
    assert project.result()["state"] == "error"

    (notes / "go").touch()
    project.run()
    assert (values(project), calls(notes)) == ({"a": 10, "b": 20}, "abb")


@pytest.mark.parametrize(("is_purged", "expected"), [(False, "abb"), (True, "aabb")])
def test_a_killed_run_goes_on_with_the_targets_that_are_left(project, notes, is_purged, expected):
    use(project, "[ {target} = a -o -e $NOTES/go ] || { touch half; sleep 600; }")
    driver = project.start("run", "--id", "r", "-j", 1, "--out", project.out)
    marks = ("preparations/*/b-*/half", "preparations/*.job/1.made")
    wait_until(lambda: all(any(project.state.glob(mark)) for mark in marks))
    wait_until(lambda: Manifest.load(next(project.state.glob(marks[1]))))
    driver.send_signal(signal.SIGKILL)
    driver.communicate()
    if is_purged:
        next(project.state.glob("preparations/*/a-*/x.csv")).unlink()

    (notes / "go").touch()
    project.run("--id", "r")
    assert (values(project), calls(notes)) == ({"a": 10, "b": 20}, expected)
    assert not list(project.state.glob("preparations/*/b-*/half"))


@pytest.mark.parametrize("harm", ["echo 1 >> {prepared}/x.csv", "touch {prepared}/cache"])
def test_samples_cannot_change_the_folder_unnoticed(project, notes, harm):
    use(project, command=f"cat {{prepared}}/x.csv; [ -e $NOTES/fixed ] || {harm}")
    project.run()
    assert project.result()["state"] == "inconclusive"
    assert "{prepared} did not stay as it was" in project.result()["reason"]

    (notes / "fixed").touch()
    assert project.run().returncode == 0
    assert values(project) == {"a": 10, "b": 20}


def test_prepare_must_not_write_into_the_code(project, notes):
    use(project, "echo 1 > {source}/factor")
    project.run()
    assert project.result()["state"] == "build failed"
    assert "factor changed in {source}" in project.result()["reason"]
    assert not list(project.state.glob("preparations/*/"))


def test_it_counts_towards_the_budget_and_the_cost(project, notes):
    # A tenth of a second on 360 CPUs is 0.01 CPU hours.
    use(project, "sleep 0.1", more="prepare_resources: {cpus: 360}")
    limit = project.write(notes / "limit.yml", "max_cpu_hours: 0.015")
    assert project.run("--settings", limit).returncode == 3
    assert "`prepare` has taken" in project.result()["reason"]
    assert project.result()["samples"]["done"] == 0

    assert project.run().returncode == 0
    assert project.result()["cpu_hours"] >= 0.02


def test_in_the_sandbox_only_prepare_writes_the_folder(project, notes):
    program("bwrap")
    project.add_test(f"""
        prepare: |
          test ! -e {notes}; ln -s {notes} hidden; printf 'x\\n1\\n' > x.csv
          if touch {{source}}/new; then exit 1; fi
        command: |
          test ! -L {{prepared}}/hidden; cat {{prepared}}/x.csv
          if touch {{prepared}}/new; then exit 1; fi
    """)
    ran = project.run("--untrusted")
    assert ran.returncode == 0, ran.stdout
    assert not (project.state / "preparations").exists()


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("command: cat {prepared}/a", "Add `prepare`"),
        ("command: cat\nprepare: echo {sample}", "has no {sample}"),
        ("command: cat\nprepare: echo {p}\nvariants: {v: {p: 1}}", "has no {p}"),
        ("command: cat\nprepare: echo {p}\ntargets: {a: {p: 1}, b: {}}", "'b' has none"),
        ("command: cat\nprepare: cat {data.pdb}", "Declare it"),
        ("command: cat\nprepare_resources: {cpus: 2}", "needs a `prepare`"),
    ],
)
def test_a_mistake_is_named(project, definition, message):
    project.add_test(definition)
    ran = project.benchwarden("check")
    assert (ran.returncode, message in ran.stdout) == (2, True), ran.stdout
