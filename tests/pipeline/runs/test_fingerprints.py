"""Samples of different inputs are never mixed, and a verdict is never repeated for other ones."""

import json
import os
import re

import pytest

from tests.support.processes import wait_until
from tests.support.project import Project

TEST = """
    samples: 2
    command: echo {seed} >> $HOME/calls; bash {source}/p.sh {data.table}
    env: [MODE, API_TOKEN]
    data: {table: {version: one}}
    metrics: {x: {measure: mean, column: x, better: lower}}
"""
PROGRAM = "echo x; echo $(( $(tool) + $(cat $1/value) + MODE ))\n"


@pytest.fixture
def lab(tmp_path):
    lab = Project(tmp_path)
    lab.home = tmp_path / "home"
    for name in ("bin", "data", "other"):
        (lab.home / name).mkdir(parents=True)
    for name in ("data", "other"):
        (lab.home / name / "value").write_text("0\n")
    install_tool(lab, 1)
    lab.env |= {
        "HOME": str(lab.home),
        "PATH": f"{lab.home}/bin{os.pathsep}{lab.env['PATH']}",
        "MODE": "0",
        "API_TOKEN": "made-up-4f9a1c77",
    }
    lab.add_test(TEST.replace("bash", "tool > /dev/null; bash"), "x\n2\n")
    lab.write("benchwarden.yml", "data: {table: ~/data}\n")
    lab.commit()
    lab.write("p.sh", PROGRAM)
    return lab


def install_tool(lab, value):
    (tool := lab.home / "bin" / "tool").write_text(f"#!/bin/sh\necho {value}\n")
    tool.chmod(0o755)


def calls(lab):
    return len((lab.home / "calls").read_text().split())


CHANGES = {
    "the uncommitted file p.sh": lambda lab: lab.write("p.sh", "echo x; echo 9\n"),
    "the variable MODE": lambda lab: lab.env.update(MODE="9"),
    "the variable LD_LIBRARY_PATH": lambda lab: lab.env.update(LD_LIBRARY_PATH=str(lab.home)),
    "the program tool": lambda lab: install_tool(lab, 9),
    "the data file table/value": lambda lab: (lab.home / "data" / "value").write_text("9\n"),
    "the data file table/more": lambda lab: (lab.home / "data" / "more").touch(),
}


@pytest.mark.parametrize("named", CHANGES)
def test_an_id_is_refused_once_an_input_has_changed(lab, named):
    assert lab.run("--id", "a").returncode == 0
    CHANGES[named](lab)

    ran = lab.run("--id", "a")

    assert ran.returncode == 2
    assert f"These have changed: {named}." in ran.stdout


def test_another_path_to_the_data_is_refused_and_no_sample_is_lost(lab):
    lab.run("--id", "a")

    refused = lab.run("--id", "a", "--data", f"table={lab.home}/other")
    again = lab.run("--id", "a")

    assert "the path of the data table" in refused.stdout
    assert (again.returncode, calls(lab)) == (0, 2)
    assert "This repeats the verdict" in lab.result()["reason"]


def test_a_first_verdict_does_not_say_that_it_repeats(lab):
    lab.run("--id", "a")

    assert "repeats" not in lab.result()["reason"]


def test_a_new_token_a_log_and_a_touch_change_no_input(lab):
    lab.run("--id", "a")
    lab.env["API_TOKEN"] = "made-up-0b3e88d2"
    lab.write("run.log", "passed\n")
    os.utime(lab.home / "data" / "value", (0, 0))

    assert (lab.run("--id", "a").returncode, calls(lab)) == (0, 2)


def leave_under_way(lab):
    lab.write("p.sh", f"[ -e ~/go ] || sleep 600; {PROGRAM}")
    assert lab.run("--id", "a", "--max-wait", "0s").returncode == 75
    (lab.home / "go").touch()


def test_a_run_under_way_goes_on_beside_new_files(lab):
    leave_under_way(lab)
    lab.write("plot.py", "print()\n")
    (lab.home / "data" / "value.index").touch()

    assert (lab.run("--id", "a").returncode, lab.result()["samples"]["done"]) == (0, 2)


def test_a_run_under_way_is_refused_if_a_variable_changed(lab):
    leave_under_way(lab)

    assert "the variable MODE" in lab.run("--id", "a", env={"MODE": "9"}).stdout


def test_a_test_of_which_nothing_worked_starts_over_once_it_is_fixed(lab):
    assert lab.run("--id", "a", "--data", f"table={lab.home}/typo").returncode == 3

    assert lab.run("--id", "a").returncode == 0
    assert "started over" in lab.result()["reason"]


def test_an_index_and_a_log_that_samples_put_beside_the_data_are_no_edit(lab):
    (lab.home / "data" / "access.log").touch()
    lab.write("p.sh", "echo x; echo 1; date +%N | tee -a $1/access.log > $1/value.index\n")

    assert lab.run("--id", "a").returncode == 0
    assert (lab.run("--id", "a").returncode, calls(lab)) == (0, 2)


def test_a_file_that_an_earlier_leg_put_beside_the_data_may_go_on_changing(lab):
    lab.write("p.sh", "date +%N > $1/value.index; [ -e ~/go ] || sleep 600; echo x; echo 1\n")
    driver = lab.start("run", "--id", "a", "--out", lab.out)
    wait_until((lab.home / "data" / "value.index").exists)
    driver.terminate()
    driver.communicate()
    (lab.home / "go").touch()

    assert lab.run("--id", "a").returncode == 0


def test_what_a_build_makes_is_no_edit(lab):
    lab.write("benchwarden.yml", "data: {table: ~/data}\nbuild: date +%N > built.h\n")
    lab.write("built.h", "old\n")
    lab.run("--id", "a")

    assert (lab.run("--id", "a").returncode, calls(lab)) == (0, 2)


@pytest.mark.parametrize(
    ("change", "named"),
    [("echo 1 > $1/value", "the data file table/value"), ("echo >> ~/bin/tool", "program tool")],
)
def test_an_input_that_changes_during_the_run_leaves_no_verdict(lab, change, named):
    lab.write("p.sh", f"echo x; echo 1; {change}\n")

    lab.run("-j", 1)

    assert lab.result()["state"] == "inconclusive"
    assert named in lab.result()["reason"]


def test_a_base_is_stored_for_its_own_inputs_only(lab):
    lab.add_test(TEST.replace("samples: 2", "deterministic: true"))
    lab.commit()
    (lab.home / "data" / "value").write_text("11\n")
    lab.run("--rev", "HEAD")
    (lab.home / "data" / "value").write_text("7\n")
    (lab.root / "scientific/t/cutoffs").unlink()
    lab.write("p.sh", PROGRAM.replace("MODE", "2"))

    lab.run("--base", "HEAD")

    [change] = lab.result()["comparison"]["changes"]
    assert (change["base"], change["head"], change["verdict"]) == (8, 10, "regressed")
    assert not lab.result()["comparison"]["spending"]["reused_samples"]


def test_replay_names_each_input_that_differs_and_shows_no_value(lab, tmp_path):
    lab.commit()
    lab.run(env={"MODE": "90210"})
    install_tool(lab, 0)
    (lab.home / "data" / "patient-17").touch()

    said = lab.benchwarden("replay", lab.out / "t", "--out", tmp_path / "again").stdout

    lines = [line.strip() for line in said.partition("What differs:\n")[2].splitlines()]
    assert lines[:3] == [
        "the content of the data table differs",
        "the program tool differs",
        "the variable MODE differs",
    ]
    assert any(line.endswith("not recorded: the variable API_TOKEN") for line in lines)
    for folder in (lab.out, tmp_path / "again"):
        capture = (folder / "t/protocol/capture.json").read_text()
        variables = json.loads(capture)["fingerprint"]["parts"]["variables"]
        assert variables["the variable API_TOKEN"] == "a secret"
        assert not re.search(r"\b90210\b|made-up|patient|home", capture)  # a hash may hold digits
