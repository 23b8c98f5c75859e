"""What GitHub gives a workflow's job: an event and variables. Both name only the fake."""

import json

import yaml

from tests.support.github.actions_routes import WorkflowRun
from tests.support.github.server import TOKEN
from tests.support.github.state import REPOSITORY, Token, digest

LABEL = "scientific tests"
MERGE_COMMIT = "e" * 40


def pull_request_event(
    commit, action="labeled", labels=(LABEL,), fork=False, target="main", retargeted=False
):
    """For `labeled`, the last of `labels` is the one that was just added."""
    head = {
        "sha": commit,
        "ref": "change",
        "repo": {"full_name": "eve/lab" if fork else REPOSITORY},
    }
    pull = {"number": 7, "head": head, "base": {"ref": target}}
    event = {
        "action": action,
        "number": 7,
        "pull_request": pull | {"labels": [{"name": name} for name in labels]},
        "repository": {"full_name": REPOSITORY, "default_branch": "main"},
    }
    if action == "edited":
        base = {"base": {"ref": {"from": "first"}, "sha": {"from": "f" * 40}}}
        event["changes"] = base if retargeted else {"title": {"from": "A draft"}}
    return event | ({"label": {"name": labels[-1]}} if action == "labeled" else {})


def start_run(github, pull, action, actor, label=None, **more):
    """The workflow run for an event of a pull request. There is none during a merge conflict."""
    if pull.conflicts:
        return None
    repo = github.repo
    payload = {"action": action, "number": pull.number, "pull_request": repo.shown_pull(pull)}
    payload |= {"repository": repo.shown()} | ({"label": {"name": label}} if label else {}) | more
    about = {"event": "pull_request", "pull": pull, "head_sha": pull.head}
    return add_run(github, actor, pull.title, payload=payload, **about)


def add_run(github, actor, title, **fields):
    repo = github.repo
    url = f"{github.url}/{repo.name}/actions/runs/{(number := next(repo.ids))}"
    repo.workflow_runs.append(
        WorkflowRun(repo, number, title, actor, {}, repo.now(), url, **fields)
    )
    return repo.workflow_runs[-1]


def workflow_run_event(run):
    action = "completed" if run.conclusion else "requested"
    return {"action": action, "workflow_run": run.shown(), "repository": run.repo.shown()}


def job_token(github, workflow, job, run=None):
    """The token that a job of this workflow's text gets. In a fork's run it can only read."""
    asked = yaml.safe_load(workflow)["jobs"][job]["permissions"] | {"metadata": "read"}
    only = "read" if run and run.pull and run.pull.fork else None
    granted = {name.replace("-", "_"): only or level for name, level in asked.items()}
    github.tokens[name := f"ghs_job_{digest(granted)}"] = Token(granted)
    return name


class ConcurrencyGroup:
    """It holds one running job and one that is pending. A third cancels the pending one."""

    def __init__(self):
        self.runs = []

    def enter(self, run):
        if len(self.runs) == 2:
            self.runs.pop().end("cancelled")
        self.runs.append(run)


def run_variables(github, run=1, attempt=1):
    return {
        "GITHUB_API_URL": github.api_url,
        "GITHUB_GRAPHQL_URL": f"{github.url}/api/graphql",
        "GITHUB_SERVER_URL": github.url,
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": str(run),
        "GITHUB_RUN_ATTEMPT": str(attempt),
    }


def job_variables(github, folder, event, name="pull_request", token=TOKEN, **run):
    """The environment of a job whose event, summary and outputs are files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "event.json").write_text(json.dumps(event))
    return run_variables(github, **run) | {
        "GITHUB_TOKEN": token,
        "GITHUB_SHA": event.get("after", MERGE_COMMIT),
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "GITHUB_OUTPUT": str(folder / "outputs"),
        "RUNNER_TEMP": str(folder),
    }
