"""The workflows that `init` writes, job by job and in any order, with made-up results."""

from datetime import timedelta

from benchwarden.github import templates
from benchwarden.github.action.artifact import RESULTS, JobRecord
from benchwarden.github.action.steps import ActionSteps
from benchwarden.result.store import write_result
from tests.support.act import ACTION
from tests.support.actions import artifacts
from tests.support.github.people import MAINTAINER, People
from tests.support.github.results import result
from tests.support.github.workflow import (
    LABEL,
    job_token,
    run_variables,
    start_run,
    workflow_run_event,
)
from tests.support.steps import ROLL_UP, outputs_in

WORKFLOWS = templates.workflows(ACTION)


class PullRuns:
    """Each thing that a person does returns its workflow run, of which no job has begun."""

    def __init__(self, github, enter_job, monkeypatch):
        self.github, self.repo = github, github.repo
        self._enter_job, self._monkeypatch = enter_job, monkeypatch
        self._now = github.now()
        self.repo.now = lambda: self._now
        self.repo.pulls.clear()
        self.people = People(github, self.repo, self.wait)
        self.people.push(WORKFLOWS)
        self.workflows = dict(WORKFLOWS)
        """The texts that the jobs' permissions come from."""
        self.inputs = {}
        """The second workflow's inputs."""

    def wait(self, seconds=20):
        self._now += timedelta(seconds=seconds)

    def open(self, changes=None, **how):
        self.pull = self.people.open_pull(changes, **how)
        return self.event("opened", self.pull.author)

    def label(self, name=LABEL, by=MAINTAINER):
        self.people.label(self.pull, name, by)
        return self.event("labeled", by, name)

    def push(self, changes=None, back_to=None):
        self.people.push_to(self.pull, changes, back_to)
        return self.event("synchronize", self.pull.author)

    def event(self, action, actor, label=None, **more):
        return start_run(self.github, self.pull, action, actor, label, **more)

    def begin(self, run, **inputs):
        """Its job `plan`, and what the second workflow does when a run is requested."""
        token = job_token(self.github, self.workflows[templates.WORKFLOW_FILE], "plan", run)
        steps = self._plan("plan", run.payload, inputs, name=run.event, token=token, run=run.id)
        env = run_variables(self.github, run.id)
        artifacts.upload("benchwarden-plan", steps.folder / "plan", overwrite="true", env=env)
        self.publish(run)
        return run

    def end(self, run, states=None, base=None, head=None, **job):
        """End it with an upload that has these states by test, or else without one."""
        if states:
            folder = self._enter_job({}, run=run.id) / "upload"
            for test, state in states.items():
                made = result(test, state, head or run.head_sha)
                made = made.model_copy(update={"run": made.run.model_copy(update={"base": base})})
                write_result(made, folder / RESULTS / test)
            about = {"name": "job", "attempt": 1, "platform": "", "patterns": ["*"]}
            JobRecord(tests=list(states), **about | job).save(folder)
            artifacts.upload("benchwarden-results-job-1", folder, overwrite="true")
        run.end("success")
        return run

    def publish(self, run):
        """The second workflow."""
        token = job_token(self.github, self.workflows[templates.PUBLISH_FILE], "publish")
        job = {"name": "workflow_run", "token": token, "run": next(self.repo.ids)}
        steps = self._plan("publish-run", workflow_run_event(run), self.inputs, **job)
        outputs = outputs_in(steps.folder.parent)
        self.downloaded = outputs["publish"] == "true"
        if self.downloaded:
            artifacts.download("benchwarden-plan", steps.folder / "plan", run=outputs["run-id"])
            artifacts.download("benchwarden-results-*", steps.artifacts, run=outputs["run-id"])
            steps.publish()

    def finish(self, run, states=None, **how):
        self.publish(self.end(run, states, **how))

    def complete(self, run, states=None, **how):
        self.finish(self.begin(run), states, **how)

    @property
    def required(self):
        return self.repo.required(self.pull.head, ROLL_UP)

    @property
    def status(self):
        return self.repo.newest_statuses(self.pull.head)[ROLL_UP]

    @property
    def comments(self):
        return [comment["body"] for comment in self.pull.comments]

    def _plan(self, mode, event, inputs, **job):
        self._enter_job(event, **job)
        for name, value in ({"mode": mode, "tests": ""} | inputs).items():
            self._monkeypatch.setenv(f"BENCHWARDEN_INPUT_{name.upper()}", value)
        return ActionSteps.begin()
