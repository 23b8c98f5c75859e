"""Workflow runs and their artifacts."""

import base64
import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import yaml

from tests.support.github.routes import REPO, Listing, Reply, found, route
from tests.support.github.state import Pull, Rejection, Repository, stamp

LISTING_DELAY = timedelta(seconds=15)
"""A new workflow run is not listed at once."""
WORKFLOW = REPO + "/actions/workflows/{workflow_id}"
RUN = REPO + "/actions/runs/{run_id}"


@dataclass
class WorkflowRun:
    repo: Repository
    id: int
    title: str
    actor: str
    inputs: dict
    created_at: datetime
    url: str
    status: str = "queued"
    conclusion: str | None = None
    event: str = "workflow_dispatch"
    payload: dict | None = None
    pull: Pull | None = None
    head_sha: str = ""
    path: str = ".github/workflows/benchwarden.yml"

    @property
    def job(self):
        return json.loads(self.inputs["job"])

    def shown(self):
        keys = ("id", "status", "conclusion", "event", "head_sha", "path")
        return {key: getattr(self, key) for key in keys} | {
            "display_title": self.title,
            "html_url": self.url,
            "actor": {"login": self.actor},
            "created_at": stamp(self.created_at),
            "head_branch": self.pull.branch if self.pull else self.repo.default_branch,
            "head_repository": self.repo.source_of(self.pull),
            "repository": self.repo.source_of(None),
            # GitHub does not say which pull request a fork's run belongs to.
            "pull_requests": [],
        }

    def end(self, conclusion):
        self.status, self.conclusion = "completed", conclusion
        self.repo.tell("workflow_run", action="completed", workflow_run=self.shown())


@route("GET", WORKFLOW, "actions")
def workflow(call):
    _workflow(call)
    return {"state": "active"}


@route("POST", WORKFLOW + "/dispatches", "actions")
def dispatch(call):
    repo, inputs, definition = call.repo, call.body.get("inputs", {}), _workflow(call)
    if call.body["ref"] not in repo.branches:
        raise Rejection(422, f"No ref found for: {call.body['ref']}")
    if len(json.dumps(inputs)) > 65535:
        raise Rejection(422, "inputs are too large")
    if unexpected := set(inputs) - set(definition["on"]["workflow_dispatch"]["inputs"]):
        raise Rejection(422, f"Unexpected inputs provided: {sorted(unexpected)}", fair=True)
    title = re.sub(
        r"\$\{\{ fromJSON\(inputs\.(\w+)\)\.(\w+) \}\}",
        lambda match: str(json.loads(inputs[match[1]])[match[2]]),
        definition["run-name"],
    )
    number = next(repo.ids)
    url = f"{call.github.url}/{repo.name}/actions/runs/{number}"
    actor = call.token.author["login"]
    repo.workflow_runs.append(WorkflowRun(repo, number, title, actor, inputs, repo.now(), url))
    if not call.body.get("return_run_details"):
        return Reply(204)
    return Reply(200, {"workflow_run_id": number, "html_url": url})


@route("GET", WORKFLOW + "/runs", "actions")
def workflow_runs(call):
    _workflow(call)
    return _listed(call)


@route("GET", REPO + "/actions/runs", "actions")
def runs_of_all_workflows(call):
    return _listed(call)


def _listed(call):
    since = call.parameters.get("created", "").removeprefix(">=")
    listed = (run for run in call.repo.workflow_runs if stamp(run.created_at) >= since)
    only = {key: call.parameters[key] for key in ("event", "head_sha") if key in call.parameters}
    listed = (run for run in listed if all(getattr(run, key) == only[key] for key in only))
    old_enough = [run for run in listed if run.created_at + LISTING_DELAY <= call.repo.now()]
    return Listing([run.shown() for run in reversed(old_enough)][:1000], "workflow_runs")


@route("GET", RUN, "actions")
def workflow_run(call):
    return _run(call).shown()


@route("POST", RUN + "/cancel", "actions")
def cancel(call):
    if (run := _run(call)).status == "completed":
        raise Rejection(409, "Cannot cancel a workflow run that is completed.")
    run.end("cancelled")
    return Reply(202, {})


@route("GET", RUN + "/artifacts", "actions")
def artifacts(call):
    run = str(_run(call).id)
    shown = [
        {"id": artifact_id(run, name), "name": name, "size_in_bytes": len(_zipped(content))}
        for name, content in call.repo.artifacts.get(run, {}).items()
    ]
    return Listing([each | {"expired": False} for each in shown], "artifacts")


@route("GET", REPO + "/actions/artifacts/{artifact_id}/{archive_format}", "actions")
def download(call):
    # Another name for this server, so that a client can tell that it is another host.
    elsewhere = call.github.url.replace("127.0.0.1", "localhost")
    location = f"{elsewhere}/signed/{call.repo.name}/{call.number('artifact_id')}"
    return Reply(302, headers={"Location": location})


def signed_download(github, path, headers):
    if "Authorization" in headers:
        raise Rejection(400, "the token was sent to another host")
    repository, _, number = path.removeprefix("/signed/").rpartition("/")
    run = str(int(number) >> 32)
    own = github.repos[repository].artifacts.get(run, {})
    return _zipped(found({artifact_id(run, name): own[name] for name in own}.get(int(number))))


def artifact_id(run, name):
    return int(run) << 32 | zlib.crc32(name.encode())


def _zipped(content):
    if isinstance(content, bytes):
        return content
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, encoded in content.items():
            archive.writestr(name, base64.b64decode(encoded))
    return file.getvalue()


def _workflow(call):
    return _parsed(
        found(call.repo.files.get(f".github/workflows/{call.parameters['workflow_id']}"))
    )


@cache
def _parsed(text):
    return yaml.load(text, yaml.BaseLoader)


def _run(call):
    return found({run.id: run for run in call.repo.workflow_runs}.get(call.number("run_id")))
