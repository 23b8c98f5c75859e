"""State folders of every format that there has been."""

import json
import re
import time

import pytest

from tests.stored.archives import every
from tests.stored.project import BAD, CULPRIT, GOOD, SAMPLES, StoredProject, error_of

state = every("state")


@pytest.fixture
def project(tmp_path, state):
    project = StoredProject(tmp_path).restore(state)
    project.env["BENCHWARDEN_STATE"] = str(state / "state")
    return project


def done_before(state, id):
    return set(json.loads((state / "done.json").read_text())[id])


def test_an_interrupted_run_goes_on_to_its_verdict_and_repeats_nothing(project, state):
    ran = project.run("--rev", GOOD, "--id", "plain")

    assert ran.returncode == 0, ran.stdout
    done, calls, rows = done_before(state, "plain"), project.take_calls(), project.samples("search")
    assert "script" in done
    assert sorted([*done, *calls]) == sorted(["script", *(row["seed"] for row in rows)])
    assert len(rows) == 4 * SAMPLES
    assert [each["value"] for each in project.result("counted")["metrics"]] == [42]
    for each in project.result("search")["metrics"]:
        own = (r for r in rows if (r["variant"], r["target"]) == (each["variant"], each["target"]))
        assert each["value"] == pytest.approx(
            error_of((int(r["seed"]) for r in own), each["variant"])
        )


def test_an_interrupted_comparison_does_too(project, state):
    ran = project.run("search", "--rev", BAD, "--base", GOOD, "--id", "comparison")

    assert ran.returncode == 1, ran.stdout
    assert project.result("search")["comparison"]["verdict"] == "regressed"
    done = done_before(state, "comparison")
    assert done < {row["seed"] for row in project.samples("search")}
    assert done.isdisjoint(project.take_calls())


def test_a_run_that_has_ended_gives_its_verdict_again(project):
    assert project.run("search", "--rev", GOOD, "--id", "ended").returncode == 0
    assert project.result("search")["samples"]["done"] == 4 * SAMPLES
    assert project.take_calls() == []


def test_a_stored_run_does_not_go_on_with_another_commit(project):
    ran = project.run("--rev", BAD, "--id", "plain")

    assert ran.returncode == 2
    assert "These have changed: the commit." in ran.stdout


def test_a_stored_base_is_reused(project, state):
    for journal in state.glob("state/bases/*/journal.jsonl"):  # as if it was stored today
        journal.write_text(
            re.sub(r'"reused": [\d.]+', f'"reused": {time.time()}', journal.read_text())
        )

    ran = project.run("search", "--rev", CULPRIT, "--base", GOOD)

    assert ran.returncode == 1, ran.stdout
    # Only a loss against reused samples is checked again.
    assert project.result("search")["comparison"]["recheck"] == "confirmed"


def test_stored_timings_give_the_cost(project):
    ran = project.run("search", "--rev", CULPRIT, "--dry-run")

    assert re.search(r"cost: about \S+ CPU hours, going by the last run", ran.stdout)


def test_prune_and_cancel_tell_which_runs_are_over(project, state):
    project.benchwarden("cancel", "--id", "comparison")
    project.benchwarden("prune", "--older-than", "0s")

    assert [run.name for run in state.glob("state/runs/*")] == ["plain"]


def test_a_newer_format_is_refused_and_left_alone(project, state):
    (file := state / "state/runs/ended/run.json").write_text('{"format": 1000}')

    ran = project.run("search", "--rev", GOOD, "--id", "ended")
    project.benchwarden("prune", "--older-than", "0s")

    assert ran.returncode == 3
    assert f"a newer benchwarden wrote {file}. Upgrade this one." in ran.stdout
    assert file.exists()
