"""A change that deletes a test, or keeps it from running, is inconclusive until it is accepted."""

import shutil

import pytest

from benchwarden.definitions.catalog import DELETES, dropped_tests
from benchwarden.result.store import read_results

TEST = "{deterministic: true, command: 'cat {source}/x', metrics: {x: {measure: mean, column: x}}}"


@pytest.fixture
def lab(project):
    project.write("x", "x\n1\n")
    project.add_test(TEST, name="suite/t")
    project.git("tag", "base", project.commit())

    def states(*arguments):
        shutil.rmtree(project.out, ignore_errors=True)
        project.ran = project.run("--base", "base", *arguments)
        return {each.test: each.state for each in read_results(project.out)}

    project.states = states
    return project


def test_deleting_the_only_test_is_cleared_by_accepting_it_without_a_result(lab):
    lab.git("rm", "-rq", "scientific")
    for words in ([], ["suite"], ["scientific/suite/t"], [lab.root / "scientific"]):
        assert lab.states(*words) == {"suite/t": "inconclusive"}
    assert lab.ran.returncode == 4
    [finding] = lab.result("suite/t")["findings"]
    assert finding["text"] == "This change deletes the test."
    assert finding["command"].startswith("benchwarden accept suite/t ")

    assert lab.benchwarden("accept", "suite/x", "--reason", "Obsolete").returncode == 2
    accepting = [lab.benchwarden("accept", "suite/t", "--reason", "Obsolete") for _ in range(2)]
    assert [each.returncode for each in accepting] == [0, 2]
    lab.commit()

    assert lab.states("--rev", "HEAD") == {"suite/t": "accepted"}
    assert lab.ran.returncode == 0
    assert "Obsolete" in lab.result("suite/t")["reason"]
    assert "no tests here" in lab.run("--base", "HEAD").stdout


@pytest.mark.parametrize("name", ["other", "suite", "suite/t/inner"])
def test_a_renamed_test_is_a_deleted_one_and_a_new_one(lab, name):
    lab.git("rm", "-rq", "scientific")
    lab.add_test(TEST, name=name)

    assert lab.states() == {"suite/t": "inconclusive", name: "passed"}

    lab.benchwarden("accept", "suite/t", "--reason", "Renamed", "--result", lab.out)
    assert lab.states() == {"suite/t": "accepted", name: "passed"}


def test_only_the_tests_that_were_asked_for_count(lab):
    lab.git("mv", "scientific/suite/t", "scientific/other")

    assert lab.states("suite/*") == {"suite/t": "inconclusive"}
    assert lab.states("other") == {"other": "passed"}
    assert "no test matches 'typo'" in lab.run("--base", "base", "suite", "typo").stdout


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ([], None, {"a": DELETES, "b": DELETES}),
        (["a"], None, {"a": DELETES}),
        (["gone"], None, {"a": DELETES, "b": DELETES}),
        ([], ["a"], {"b": "stops running the test on b"}),
        (["a"], ["b"], {"a": "stops running the test on a"}),
        (["a"], [], {}),
        (["gone"], ["a"], {}),
    ],
)
def test_a_test_is_dropped_on_each_platform_that_ran_it(base, head, expected):
    found = dropped_tests({"t": base}, {} if head is None else {"t": head}, ["a", "b"])

    assert {each.platform: each.edit for each in found} == expected
