"""Several tests in the one pool of a run."""

import json

import pytest

from tests.support.processes import lines_of

# Each sample waits until `n` samples have begun, so all of those must run at once.
MEETING = "touch %s/{seed}; until (( $(ls %s | wc -l) >= %d )); do sleep 0.02; done; echo x; echo 1"
NOTING = "echo + >> {0}; sleep 0.5; echo - >> {0}"


def meeting(tmp_path, count):
    (folder := tmp_path / "met").mkdir()
    return {"command": MEETING % (folder, folder, count), "resources": {"time": "1m"}}


def test_tests_that_share_a_build_run_at_once(project, tmp_path):
    project.write("benchwarden.yml", f"build: echo >> {tmp_path}/built")
    definition = json.dumps(meeting(tmp_path, 3))
    for name in "abc":
        project.add_test(definition, name=name)
    assert project.run("-j", 3).returncode == 0
    assert len(lines_of(tmp_path / "built")) == 1


def test_both_sides_of_a_comparison_run_at_once(project, tmp_path):
    definition = meeting(tmp_path, 2)
    definition["command"] = definition["command"].replace("{seed}", "$$") + "; . {source}/code.sh"
    metrics = {"x": {"measure": "mean", "column": "x", "better": "lower"}}
    project.add_test(json.dumps(definition | {"deterministic": True, "metrics": metrics}))
    project.write("code.sh", "true")
    project.commit()
    project.write("code.sh", ":")
    ran = project.run("-j", 2, "--base", "HEAD")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize(
    ("keys", "files"), [({"resources": {"exclusive": True}}, {}), ({}, {"4.plot.sh": "true"})]
)
def test_a_test_that_is_exclusive_or_has_scripts_runs_alone(project, tmp_path, keys, files):
    plain = {"command": NOTING.format(tmp_path / "events")}
    project.add_test(json.dumps(plain), name="a")
    own = {"command": NOTING.format(tmp_path / "events").replace("+", "alone")}
    project.add_test(json.dumps(own | keys), name="b", files=files)
    project.add_test(json.dumps(plain), name="c")
    assert project.run("-j", 4).returncode == 0
    events = lines_of(tmp_path / "events")
    start = events.index("alone")
    assert events[:start].count("+") == events[:start].count("-")
    assert events[start + 1] == "-"


@pytest.mark.parametrize("flags", [(), ("--rev", "HEAD")], ids=["working tree", "snapshot"])
def test_no_build_runs_beside_another_tests_samples(project, tmp_path, flags):
    project.write(".gitignore", "program")
    events = tmp_path / "events"
    for name in "ab":
        command = f"{NOTING.format(events)}; grep -q {name} {{source}}/program"
        build = f"echo {name} > program; echo built >> {events}"
        project.add_test(json.dumps({"build": build, "command": command}), name=name)
    project.commit()
    assert project.run("-j", 4, *flags).returncode == 0
    assert lines_of(events) == ["built", "+", "-"] * 2


def test_a_build_with_other_variables_is_another_build(project):
    project.write(".gitignore", "program")
    project.write("benchwarden.yml", "build: echo $CFLAGS > program")
    for name in "ab":
        keys = {"env": {"CFLAGS": name}, "command": f"sleep 0.2; grep -q {name} {{source}}/program"}
        project.add_test(json.dumps(keys), name=name)
    assert project.run("-j", 2).returncode == 0


def test_the_sides_of_an_exclusive_test_take_turns(project, tmp_path):
    keys = {
        "command": f"{NOTING.format(tmp_path / 'events')}; cat {{source}}/table",
        "deterministic": True,
        "resources": {"exclusive": True},
        "metrics": {"x": {"measure": "mean", "column": "x", "better": "lower"}},
    }
    project.add_test(json.dumps(keys))
    project.write("table", "x\n1\n")
    assert project.run("-j", 2, "--base", project.commit()).returncode == 0
    assert lines_of(tmp_path / "events") == ["+", "-"] * 2


def test_a_file_that_a_running_test_wrote_answers_for_no_later_one(project, tmp_path):
    waiting = "until [ -e %s ]; do sleep 0.02; done"
    commands = {
        "a": f"touch {{source}}/cache {tmp_path}/written; {waiting % (tmp_path / 'read')}",
        "b": waiting % (tmp_path / "written"),
        "c": f"touch {tmp_path}/read; cat {{source}}/cache",
    }
    for name, command in commands.items():
        project.add_test(json.dumps({"command": command, "resources": {"time": "1m"}}), name=name)
    project.run("-j", 2, "--rev", project.commit())
    assert project.result("c")["state"] == "inconclusive"


def test_only_as_many_tests_start_as_have_cpus(project):
    for name in "abc":
        project.add_test("command: sleep 600\nresources: {cpus: 2}", name=name)
    assert project.run("-j", 4, "--max-wait", "2s").returncode == 75
    assert project.result("c")["state"] == "queued"


@pytest.mark.parametrize(
    ("executor", "flag"), [("slurm", " --exclusive"), ("pbs", " -l place=excl"), ("lsf", " -x")]
)
def test_an_exclusive_test_asks_a_cluster_for_a_node_of_its_own(project, executor, flag):
    project.add_test("command: 'true'", name="shares")
    project.add_test("command: 'true'\nresources: {exclusive: true}")
    assert project.run("--dry-run", "--executor", executor).stdout.count(flag) == 1
