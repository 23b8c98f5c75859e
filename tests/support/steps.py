"""The action's steps, called as `action.yml` calls them, without act."""

import os
import re

from benchwarden.github.action.steps import ActionSteps
from tests.support.actions import artifacts
from tests.support.github.workflow import pull_request_event

ROLL_UP = "Scientific tests"
SIZE = """
    targets: [one]
    deterministic: true
    command: printf 'x\\n'; cat {source}/size
    metrics:
      size: {measure: mean, column: x, better: higher}
"""


def _job_variables():
    job = {name: value for name, value in os.environ.items() if name.startswith("GITHUB_")}
    return job | {"GITHUB_TOKEN": ""}


def outputs_in(job_folder):
    text = (job_folder / "outputs").read_text()
    return {name: value for name, _, value in re.findall(r"(.+)<<(\w+)\n(.*)\n\2", text)}


class Workflow:
    """The jobs of workflow runs for the project's newest commit, with a job that publishes."""

    def __init__(self, project, github, enter_job, monkeypatch):
        self.project, self.github = project, github
        self.enter_job, self.monkeypatch = enter_job, monkeypatch
        self.job = {"run": 0}
        self.calls = project.root.parent / "calls"

    def add_test(self, name="t", value=1, before="true"):
        definition = f"""
            targets: [one]
            samples: 1
            command: echo {name} >>'{self.calls}'; {before}; printf 'x\\n{value}\\n'
            metrics:
              size: {{measure: mean, column: x, better: higher}}
        """
        self.project.add_test(definition, "target size\none 0.5\n", name)

    def push(self, **event):
        self.commit = self.project.commit()
        self.github.repo.push(self.commit)
        self.trigger(**event)

    def trigger(self, **event):
        self.event = pull_request_event(self.commit, **event)
        self.job |= {"run": self.job["run"] + 1, "attempt": 1}

    def plan(self, mode="plan", **inputs):
        self.folder = self.enter_job(self.event, **self.job)
        self.monkeypatch.chdir(self.project.root)
        for name in ("mode", "tests", "platform", "debug", "base", "job", "retention_days"):
            value = ({"base": "none", "mode": mode} | inputs).get(name, "")
            self.monkeypatch.setenv(f"BENCHWARDEN_INPUT_{name.upper()}", value)
        return ActionSteps.begin()

    def start(self, steps, step="run"):
        return self.project.start("action", step, steps.folder, env=_job_variables())

    def upload(self, steps):
        steps.collect()
        page = self.outputs.get("page")
        steps.pack(artifacts.upload("", page, archive="false") if page else "")
        artifacts.upload(self.outputs["archive"], steps.artifacts, days=self.outputs["days"])

    def run(self, mode="run", **inputs):
        """The exit code of the step that runs tests, or None if it is skipped."""
        self.steps = self.plan(mode, **inputs)
        if self.outputs["run"] == "false":
            return None
        ran = self.project.benchwarden("action", "run", self.steps.folder, env=_job_variables())
        self.log = ran.stdout
        self.upload(self.steps)
        return ran.returncode

    def publish(self, **inputs):
        steps = self.plan("publish", **inputs)
        artifacts.download("benchwarden-results-*", steps.artifacts)
        return steps.publish()

    @property
    def outputs(self):
        return outputs_in(self.folder)

    @property
    def conclusions(self):
        return self.github.repo.conclusions(self.commit)

    @property
    def roll_up(self):
        return (self.folder / "summary.md").read_text()
