"""The input `job`: what the App asks for, and what it gets back."""

import json

import pytest

from benchwarden.errors import UserError
from benchwarden.github.action import artifact
from benchwarden.github.action.artifact import JobRecord
from benchwarden.github.job_request import JobRequest
from tests.support.processes import is_alive, lines_of, wait_until
from tests.support.steps import SIZE


def job_input(workflow, operation="run", **fields):
    """Make the job a dispatched one, and return its input."""
    workflow.event, workflow.job["name"] = {}, "workflow_dispatch"
    usual = {"id": "pr7-1", "leg": 1, "head": workflow.commit, "tests": ["t"], "trusted": True}
    return JobRequest(operation=operation, **usual | fields).model_dump_json()


def extract(workflow):
    folder = workflow.steps.folder / "extract"
    files = {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}
    results = artifact.results_in(folder / artifact.RESULTS)
    return JobRecord.load(folder), results, files


def test_a_failure_is_handed_to_the_app_and_does_not_fail_the_job(workflow, monkeypatch):
    workflow.add_test(value=0, before="test $BENCHWARDEN_SANDBOX")
    workflow.push()
    monkeypatch.setattr(artifact, "EXTRACT_FILE_BYTES", 5000)

    assert workflow.run("all", job=job_input(workflow, trusted=False)) == 0

    _, [result], files = extract(workflow)
    assert (result.state, result.run.id, result.run.trusted) == ("failed", "pr7-1", False)
    assert files == {artifact.JOB_FILE, "results/t/result.json", "results/t/samples.csv"}
    assert not workflow.conclusions
    assert workflow.outputs["days"] == "30"


def test_a_leg_that_runs_out_of_time_reports_running_and_passes(workflow):
    workflow.add_test(before="sleep 600")
    workflow.push()

    assert workflow.run(job=job_input(workflow, max_wait=1)) == 0

    assert [result.state for result in extract(workflow)[1]] == ["running"]
    assert workflow.outputs["days"] == "3"
    assert workflow.start(workflow.steps, "clean-up").communicate()[0] == ""


def test_a_test_whose_inputs_changed_starts_over_under_the_same_id(workflow, project):
    project.add_test(
        SIZE.replace("cat {source}/size", "echo $SIZE\n    env: [SIZE]"),
        "target size\none 5\n",
        "u",
    )
    workflow.push()

    def leg(size):
        project.env["SIZE"] = size
        workflow.job["run"] += 1
        workflow.run(job=job_input(workflow, tests=["t", "u"]))
        return {result.test: result for result in extract(workflow)[1]}

    assert leg("9")["u"].state == "passed"
    results = leg("1")

    assert results["u"].state == "failed"
    assert "started over, since these had changed: the variable SIZE." in results["u"].reason
    assert "This repeats the verdict" in results["t"].reason
    assert lines_of(workflow.calls) == ["t"]


def test_inputs_that_change_with_every_leg_end_the_run(workflow, project):
    workflow.add_test(before="sleep 600")
    workflow.push()

    for leg in range(1, 5):
        project.env["LD_LIBRARY_PATH"] = f"/opt/runner-{leg % 2}"
        workflow.job["run"] += 1
        workflow.run(job=job_input(workflow, leg=leg, max_wait=1))

    job = extract(workflow)[0]
    assert "keep changing between its legs: the variable LD_LIBRARY_PATH" in job.problem
    assert job.cause == "platform"


def test_a_bisection_that_was_preempted_goes_on_and_hands_over_the_culprit(
    workflow, project, tmp_path
):
    waiting = f"command: test -e '{tmp_path}/go' || sleep 600; "
    project.add_test(SIZE.replace("command: ", waiting), "target size\none 5\n")
    commits = []
    for size in (9, 9, 1, 1):
        project.write("size", f"{size}\n")
        commits.append(project.commit())
    workflow.push()

    search = {"base": commits[0], "low_priority": True}
    assert workflow.run(job=job_input(workflow, "bisect", max_wait=3, **search)) == 0
    assert [(r.state, r.run.head) for r in extract(workflow)[1]] == [("running", workflow.commit)]
    cancel = workflow.start(workflow.plan(job=job_input(workflow, "cancel", leg=2)), "cancel")
    assert "nothing of it is left" in cancel.communicate()[0]
    (tmp_path / "go").touch()
    workflow.job["run"] += 1

    assert workflow.run(job=job_input(workflow, "bisect", leg=3, **search)) == 0

    job, [result], _ = extract(workflow)
    assert (job.problem, result.bisection.culprit) == (None, commits[2])
    assert (result.test, result.run.id, result.run.head) == ("t", "pr7-1", workflow.commit)


@pytest.mark.parametrize(
    ("fields", "problem", "cause"),
    [
        ({"tests": ["nosuch"]}, "no test matches", "commit"),
        ({"platform": "gone"}, "no platform", "workflow"),
    ],
)
def test_the_app_learns_whose_mistake_stopped_the_job(workflow, fields, problem, cause):
    workflow.push()

    assert workflow.run(job=job_input(workflow, **fields)) == 0

    job, results, _ = extract(workflow)
    assert (problem in job.problem, job.cause, results) == (True, cause, [])


def test_a_second_driver_says_so_and_cancel_ends_the_first_whatever_is_checked_out(
    workflow, project, tmp_path
):
    workflow.add_test(before=f"echo $$ > {tmp_path}/pid; sleep 600")
    workflow.push()
    first = workflow.start(workflow.plan(job=job_input(workflow)))
    wait_until(lambda: lines_of(tmp_path / "pid"))

    assert workflow.run(job=job_input(workflow, leg=2)) == 0
    assert extract(workflow)[0].cause == "already running"

    project.write("benchwarden.yml", "broken: [")
    for name in ("pr7-1", "never-began"):
        steps = workflow.plan(job=job_input(workflow, "cancel", leg=3, id=name))
        assert (workflow.outputs["cancel"], workflow.outputs["run"]) == ("true", "false")
        cancel = workflow.start(steps, "cancel")
        assert "nothing of it is left" in cancel.communicate()[0]
    first.communicate()
    assert first.returncode == 130
    assert not is_alive(*lines_of(tmp_path / "pid"))


def test_cancel_fails_rather_than_confirm_what_it_could_not_look_for(workflow, github):
    github.repo.files["benchwarden.yml"] = "platforms: ["
    workflow.push()

    cancel = workflow.start(workflow.plan(job=job_input(workflow, "cancel")), "cancel")

    assert "benchwarden.yml of the default branch" in cancel.communicate()[0]
    assert cancel.returncode == 2


def test_a_request_of_a_newer_version_is_refused_with_the_fix(workflow):
    workflow.push()
    newer = json.loads(job_input(workflow)) | {"version": 2}

    with pytest.raises(UserError, match=r"version.*init --app --force"):
        workflow.plan(job=json.dumps(newer))


@pytest.mark.parametrize(("in_background", "state"), [(True, "script failed"), (False, "passed")])
def test_a_rolling_run_that_had_ended_as_it_was_preempted_does_not_retry_a_crash(
    workflow, tmp_path, in_background, state
):
    workflow.add_test(before=f"test -e {tmp_path}/lucky || exit 1")
    workflow.push()
    workflow.run(job=job_input(workflow, low_priority=in_background))
    (tmp_path / "lucky").touch()
    workflow.job["run"] += 1

    workflow.run(job=job_input(workflow, low_priority=in_background, leg=2))

    assert [result.state for result in extract(workflow)[1]] == [state]
