"""An edit of the test that makes the results worse is not green, and other edits cost nothing."""

import pytest
import yaml

X = {"measure": "mean", "column": "x", "better": "lower"}
TEST = {
    "targets": {"a": {"steps": 10}},
    "command": "bash {source}/p.sh {steps} 1 {test}/factor.cfg {sample}",
    "deterministic": True,
    "metrics": {"x": X},
}
PROGRAM = """
    awk -v steps=$1 -v scale=$2 -v n=$4 '!/^#/ && NF {
        print "x y"; print $1 * scale * 100 / steps + (n * 0.618) % 1, 1}' "$3"
"""
WORSE_COMMAND = {"command": TEST["command"].replace(" 1 ", " 5 ")}


def commit(project, keys=None, files=None):
    project.write("p.sh", PROGRAM)
    project.add_test(yaml.dump(TEST | (keys or {})), files={"factor.cfg": "1"} | (files or {}))
    return project.commit()


def compared(project, base):
    project.run("--base", base)
    return project.result()


@pytest.mark.parametrize(
    ("keys", "files", "named"),
    [
        (WORSE_COMMAND, {}, "the command"),
        ({"targets": {"a": {"steps": 2}, "b": {"steps": 1}}}, {}, "the parameters of a"),
        ({"metrics": {"x": X, "y": X | {"column": "y"}}}, {"factor.cfg": "5"}, "factor.cfg"),
    ],
)
def test_a_loss_by_the_edit_is_inconclusive_with_both_values(project, keys, files, named):
    base = commit(project)
    commit(project, keys, files)

    result = compared(project, base)

    assert result["state"] == "inconclusive"
    assert result["reason"].startswith(f"This change edits {named} in the test, and that makes")
    assert "from 10.6 to 50.6" in result["reason"]


@pytest.mark.parametrize("noise", [{}, {"deterministic": False, "samples": 12}])
def test_accept_clears_such_a_loss_up_to_its_size(project, noise):
    base = commit(project, noise)
    commit(project, noise | WORSE_COMMAND)
    assert compared(project, base)["state"] == "inconclusive"

    accept = project.benchwarden("accept", "t", "--reason", "Quicker", "--result", project.out)
    assert accept.returncode == 0, accept.stdout
    assert compared(project, base)["state"] == "accepted"

    commit(project, noise | WORSE_COMMAND, {"factor.cfg": "3"})
    assert compared(project, base)["state"] == "inconclusive"


@pytest.mark.parametrize(
    ("keys", "files", "samples"),
    [
        ({"command": "# Why.\n" + TEST["command"].replace(" 1 ", " \\\n  1 ")}, {}, 2),
        ({}, {"factor.cfg": "# Why.\n\n1\n", "notes.md": "Why."}, 2),
        ({"targets": TEST["targets"] | {"b": {"steps": 1}}}, {"b.pdb": "ATOM"}, 4),
        ({"metrics": {"x": X, "y": X | {"column": "y"}}}, {}, 2),
        ({"targets": {"a": {"steps": 20}}}, {}, 3),
    ],
)
def test_a_harmless_edit_passes_and_only_one_of_the_samples_costs_a_side(
    project, keys, files, samples
):
    base = commit(project)
    commit(project, keys, files)

    result = compared(project, base)

    assert (result["state"], result["comparison"]["spending"]["samples"]) == ("passed", samples)


def test_the_fix_of_a_broken_command_passes(project):
    base = commit(project, {"command": "bash {source}/typo.sh"})
    commit(project)

    assert compared(project, base)["state"] == "passed"


@pytest.mark.parametrize(("factor", "code"), [("5", 4), ("1.0", 0)])
def test_bisect_does_not_overlook_a_loss_by_an_edit(project, factor, code):
    good = commit(project)
    commit(project, files={"factor.cfg": factor})

    ran = project.benchwarden("bisect", "t", "--good", good, "--out", project.out)

    assert (ran.returncode, "edits factor.cfg" in ran.stdout) == (code, bool(code))
