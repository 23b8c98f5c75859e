"""Accepting a change with nothing but the pull request and its downloaded artifact."""

import re
import shlex
import shutil
from collections import Counter

import pytest

from benchwarden.execution.worker.content_store import CONTENTS
from benchwarden.result.store import read_results
from tests.support.actions import artifacts
from tests.support.github.server import READ_ONLY_TOKEN
from tests.support.github.workflow import LABEL
from tests.support.processes import lines_of
from tests.support.steps import ROLL_UP, SIZE

TWO_PLATFORMS = "platforms: {hpc: {runs_on: [hpc]}, mac: {runs_on: [mac]}}"


def compare(workflow, base, **inputs):
    """Run and publish. Returns the state and the reason of the test `t`."""
    workflow.run(base=base, **inputs)
    workflow.passes = workflow.publish()
    [result] = read_results(workflow.steps.results / "t")
    return f"{result.state}: {result.reason}"


def accept_as_told(workflow, told):
    """Unpack the artifact in the checkout, and type the command that the text gives."""
    project = workflow.project
    assert "with the results artifact unpacked in your checkout" in told
    [command] = re.findall(r"`benchwarden (accept .*?)`", told)
    artifacts.download("benchwarden-results-*", project.root)
    ran = project.benchwarden(*shlex.split(command.replace("WHY", "New force field")))
    assert ran.returncode == 0, ran.stdout
    shutil.rmtree(project.root / "results")
    (project.root / "benchwarden-job.json").unlink()


def test_a_deleted_test_blocks_the_merge_until_it_is_accepted(workflow, project):
    base = project.commit()
    project.git("rm", "-rq", "scientific")
    workflow.push()

    told = compare(workflow, base)
    assert workflow.conclusions == {"benchwarden / t": "action_required", ROLL_UP: "failure"}

    accept_as_told(workflow, told)
    workflow.push(action="synchronize")
    compare(workflow, base)
    assert workflow.conclusions == {"benchwarden / t": "neutral", ROLL_UP: "success"}


def test_taking_a_test_off_a_platform_blocks_the_merge(workflow, project, github):
    github.repo.files["benchwarden.yml"] = TWO_PLATFORMS
    base, file = project.commit(), project.root / "scientific/t/test.yml"
    file.write_text(f"{file.read_text().rstrip()}\nplatforms: [mac]\n")
    workflow.push()

    told = compare(workflow, base, platform="hpc")

    assert workflow.conclusions["benchwarden / t (hpc)"] == "action_required"
    assert "stops running the test on hpc" in told
    assert not workflow.calls.exists()
    accept_as_told(workflow, told)
    workflow.push()
    assert compare(workflow, base, platform="hpc").startswith("accepted")


def test_a_file_that_differs_is_red_until_it_is_accepted_from_the_artifact(workflow, project):
    project.add_test('command: cp {source}/energy "E:1.txt"\nfiles: "*.txt"')
    (project.root / "scientific/t/cutoffs").unlink()
    reference = project.write("scientific/t/references/E:1.txt", "E = 1.0\n")
    project.write("energy", "E = 1.0\n")
    base = project.commit()
    project.write("energy", "E = 1.5\n")
    workflow.push()

    told = compare(workflow, base)
    assert workflow.conclusions == {"benchwarden / t": "failure", ROLL_UP: "failure"}
    check = workflow.github.repo.checks(workflow.commit)["benchwarden / t"]
    assert "changed from 1.0 to 1.5" in check["output"]["summary"]

    for stored in list(project.root.parent.rglob(CONTENTS)):  # the author has another machine
        shutil.rmtree(stored)
    accept_as_told(workflow, told)
    assert reference.read_text() == "E = 1.5\n"
    workflow.push(action="synchronize")
    assert compare(workflow, base).startswith("accepted")
    assert workflow.conclusions == {"benchwarden / t": "neutral", ROLL_UP: "success"}


@pytest.mark.parametrize("fork", [False, True])
def test_the_commit_that_accepts_a_loss_only_checks_a_few_kept_samples(workflow, project, fork):
    project.env["RUNNER_ENVIRONMENT"] = "github-hosted"  # a sandbox would hide the list of calls
    program = f"""
        echo "$1" >>'{workflow.calls}'
        awk -v n="$2" '{{print "x"; print $1 + (n * 0.618) % 1}}' "$(dirname "$0")/level-$1"
    """
    project.write("program.sh", program)
    project.add_test(
        """
        targets: [a, b]
        samples: 24
        command: bash {source}/program.sh {target} {sample}
        metrics: {x: {measure: mean, column: x, better: higher}}
        """
    )
    (project.root / "scientific/t/cutoffs").unlink()
    other = SIZE.replace("printf", f"echo other >>'{workflow.calls}'; printf")
    project.add_test(other, name="other")
    project.write("size", "1\n")
    for target in "ab":
        project.write(f"level-{target}", "5\n")
    base = project.commit()
    project.write("level-a", "2\n")
    workflow.job |= {"token": READ_ONLY_TOKEN} if fork else {}
    workflow.push(fork=fork)

    [label] = re.findall(r"add the label '(.*?)'", compare(workflow, base))
    workflow.trigger(fork=fork, labels=[LABEL, label])
    accept_as_told(workflow, compare(workflow, base))
    calls = len(lines_of(workflow.calls))
    event = {"labels": [label, LABEL], "action": "labeled" if fork else "synchronize"}
    workflow.push(fork=fork, **event)

    assert compare(workflow, base).startswith("accepted")
    # On each side, 5 of a target's 24 samples run again, and the other test's only one.
    assert Counter(lines_of(workflow.calls)[calls:]) == {"a": 10, "b": 10, "other": 2}
    assert workflow.passes
    assert set(workflow.conclusions.values()) == (set() if fork else {"neutral", "success"})
