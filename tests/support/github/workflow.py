"""What GitHub gives a workflow's job: an event and variables. Both name only the fake."""

import json

from tests.support.github.server import TOKEN
from tests.support.github.state import REPOSITORY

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
