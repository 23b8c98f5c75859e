"""Stories of workflow runs."""

import json
import re
import time

import pytest

from benchwarden.errors import UserError
from tests.support.github.server import READ_ONLY_TOKEN
from tests.support.github.workflow import LABEL
from tests.support.processes import is_alive, kill_with_spawner, lines_of, wait_until
from tests.support.steps import ROLL_UP

TWO_PLATFORMS = "platforms: {big one: {runs_on: [self-hosted, hpc]}, mac: {runs_on: [mac]}, pc: {}}"
sleep = time.sleep


def test_labels_come_from_the_default_branch_whatever_the_pull_request_says(
    workflow, project, github
):
    github.repo.files[".github/benchwarden.yml"] = "labels: {Docking Tests: [docking/*]}"
    project.write("benchwarden.yml", "labels: {docking tests: [t]}")
    workflow.add_test("docking/vina")
    workflow.push(labels=["bug", "docking tests"])

    assert workflow.run("all") == 0
    assert workflow.conclusions == {ROLL_UP: "pending"}
    workflow.steps.publish()

    assert workflow.conclusions == {"benchwarden / docking/vina": "success", ROLL_UP: "success"}
    assert workflow.outputs["state"] == "passed"
    assert workflow.outputs["report-url"].endswith(".html")


def test_without_a_label_nothing_runs_and_broken_settings_block_nobody(workflow, github):
    github.repo.files["benchwarden.yml"] = "tests: scientific\nlables: {}"
    workflow.push(action="opened", labels=[])
    assert workflow.run() is None
    workflow.publish()
    assert workflow.conclusions == {ROLL_UP: "success"}

    workflow.trigger()
    workflow.publish()
    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert "benchwarden.yml of the default branch, line 2" in workflow.roll_up


def test_a_failure_outlasts_other_labels_reruns_and_labelling_again(workflow):
    workflow.add_test(value=0)
    workflow.push()
    assert workflow.run() == 1
    workflow.publish()
    calls = workflow.calls.read_text()

    for labels in ([LABEL, "bug"], ["bug"]):
        workflow.trigger(labels=labels)
        assert workflow.run() is None
        workflow.publish()
        assert workflow.conclusions[ROLL_UP] == "failure"

    workflow.trigger()
    workflow.job["attempt"] = 2
    assert workflow.run() == 1
    assert workflow.calls.read_text() == calls


def test_a_cancelled_job_is_not_green_and_its_rerun_resumes(workflow, tmp_path):
    workflow.add_test("z", before=f"test -e {tmp_path}/go || sleep 600")
    workflow.push()
    steps = workflow.plan("run")
    process = workflow.start(steps)
    finished = steps.results / "t" / "result.json"
    while not (finished.exists() and json.loads(finished.read_text())["state"] == "passed"):
        assert process.poll() is None, process.communicate()
        sleep(0.05)
    process.terminate()
    process.communicate()
    workflow.upload(steps)
    workflow.publish()
    assert workflow.conclusions[ROLL_UP] == "failure"
    assert "z cancelled" in workflow.roll_up

    (tmp_path / "go").touch()
    workflow.job["attempt"] = 2
    workflow.run()
    workflow.publish()

    assert set(workflow.conclusions.values()) == {"success"}
    assert workflow.calls.read_text().split().count("t") == 1


def test_the_clean_up_step_ends_what_a_killed_job_left(workflow, tmp_path):
    workflow.add_test(before=f"echo $$ > {tmp_path}/pid; sleep 600")
    workflow.push()
    steps = workflow.plan("run")
    process = workflow.start(steps)
    wait_until(lambda: lines_of(tmp_path / "pid"))
    [pid] = lines_of(tmp_path / "pid")
    kill_with_spawner(process, pid)
    assert is_alive(pid)

    assert "Cancelled" in workflow.start(steps, "clean-up").communicate()[0]
    wait_until(lambda: not is_alive(pid))


def test_the_clean_up_step_leaves_a_detached_run_alone(workflow, monkeypatch):
    workflow.add_test(before="sleep 600")
    workflow.push()
    monkeypatch.setenv("BENCHWARDEN_INPUT_MAX_WAIT", "1s")

    assert workflow.run() == 75
    assert workflow.start(workflow.steps, "clean-up").communicate()[0] == ""


@pytest.mark.parametrize("uploads", [False, True])
def test_a_job_that_died_is_red(workflow, uploads):
    workflow.push()
    steps = workflow.plan("run")
    if uploads:
        workflow.upload(steps)

    workflow.publish()

    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert workflow.outputs["state"] == "error"


def test_a_mistake_in_a_definition_is_a_red_check_with_the_message(workflow, project):
    project.add_test("targets: [a]\ncommand: echo\nsampels: 3\n")
    workflow.push()

    assert workflow.run() == 2
    workflow.publish()

    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert re.search(r"\nscientific/t/test.yml, line 3: .*sampels", workflow.roll_up)


def test_a_label_whose_pattern_matches_nothing_is_red(workflow, github):
    github.repo.files["benchwarden.yml"] = "labels: {scientific tests: [t, dokcing/*]}"
    workflow.push()

    workflow.run()
    workflow.publish()

    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert "no test matches 'dokcing/*'" in workflow.roll_up


def test_a_checkout_of_another_commit_is_refused(workflow, project):
    workflow.push()
    project.commit("GitHub's merge commit")

    assert workflow.run() == 2
    assert "github.event.pull_request.head.sha" in workflow.log
    assert not workflow.calls.exists()


def test_every_platform_with_runners_must_deliver(workflow, github):
    github.repo.files["benchwarden.yml"] = TWO_PLATFORMS
    workflow.push()
    workflow.plan()
    assert json.loads(workflow.outputs["platforms"]) == [
        {"platform": "big one", "runs-on": ["self-hosted", "hpc"]},
        {"platform": "mac", "runs-on": ["mac"]},
    ]

    workflow.run(platform="big one")
    workflow.publish()
    assert workflow.conclusions == {"benchwarden / t (big one)": "success", ROLL_UP: "failure"}
    assert "runs the tests on mac" in workflow.roll_up

    workflow.run(platform="mac")
    workflow.publish()
    assert list(workflow.conclusions.values()) == ["success"] * 3


def test_a_test_runs_only_on_the_platforms_that_it_names(workflow, project, github):
    github.repo.files["benchwarden.yml"] = TWO_PLATFORMS
    file = project.root / "scientific" / "t" / "test.yml"
    file.write_text(f"{file.read_text().rstrip()}\nplatforms: [mac]\n")
    workflow.push()

    assert [workflow.run(platform=name) for name in ("big one", "mac")] == [0, 0]
    workflow.publish()
    assert workflow.conclusions == {"benchwarden / t (mac)": "success", ROLL_UP: "success"}

    file.write_text(file.read_text().replace("[mac]", "[gpu]"))
    workflow.push()
    assert [workflow.run(platform=name) for name in ("big one", "mac")] == [2, 2]
    workflow.publish()
    assert workflow.conclusions == {ROLL_UP: "failure"}
    assert "runs only on gpu" in workflow.roll_up


def test_a_job_that_ran_fewer_tests_than_the_label_asks_for_is_red(workflow):
    workflow.add_test("other")
    workflow.push()

    workflow.run(tests="t")
    workflow.publish()

    assert workflow.conclusions == {"benchwarden / t": "success", ROLL_UP: "failure"}
    assert "No job ran other" in workflow.roll_up


def test_a_fork_runs_untrusted_and_its_job_fails_in_place_of_the_roll_up(workflow):
    workflow.job["token"] = READ_ONLY_TOKEN
    workflow.add_test(before=f'test $BENCHWARDEN_SANDBOX -a ! -e "{workflow.project.root}/.git"')
    workflow.push(fork=True)

    assert workflow.run(debug="true") == 0
    assert not workflow.calls.exists()
    result = json.loads((workflow.steps.results / "t" / "result.json").read_text())
    assert result["run"]["trusted"] is False

    assert workflow.publish() is False
    assert "A debug run judges nothing" in (workflow.folder / "summary.md").read_text()


def test_a_forks_link_gets_no_file_of_the_runners_quoted(workflow, project, tmp_path):
    (tmp_path / "token").write_text("MADEUP")
    (project.root / "benchwarden.yml").unlink(missing_ok=True)
    (project.root / "benchwarden.yml").symlink_to(tmp_path / "token")
    workflow.push(fork=True)

    assert workflow.run() == 2
    assert "MADEUP" not in workflow.log


@pytest.mark.parametrize(
    ("mode", "action", "message"),
    [("all", "labeled", "mode 'all'"), ("run", "synchronize", "has not been approved")],
)
def test_a_fork_runs_neither_beside_a_token_nor_after_a_new_push(workflow, mode, action, message):
    workflow.push(fork=True, action=action)

    assert workflow.run(mode) == 2
    assert message in workflow.log
    assert not workflow.calls.exists()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"mode": "publsh"}, "'publish'"),
        ({"mode": "publish-run"}, "workflow_run"),
        ({"retention_days": "0"}, "number of days"),
        ({"debug": "yes"}, "true"),
        ({"tests": "'a"}, "quote"),
    ],
)
def test_a_mistaken_input_is_named(workflow, inputs, message):
    workflow.push()
    with pytest.raises(UserError, match=message):
        workflow.plan(**inputs)
