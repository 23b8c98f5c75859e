"""The App's requests about one repository, in addition to those of the runner's client."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from urllib.parse import quote

from benchwarden.github.client import Client, PostedCheck
from benchwarden.github.job_request import JobRequest
from benchwarden.github.templates import WORKFLOW_FILE
from benchwarden.github.transport import Refused
from benchwarden_app.github.auth import AppApi, GitHub
from benchwarden_app.github.payloads import (
    Artifact,
    Comment,
    CommitInfo,
    IssueEvent,
    ListedCommit,
    PullInfo,
    Tree,
    WorkflowRun,
)

_WORKFLOW = f"/actions/workflows/{PurePosixPath(WORKFLOW_FILE).name}"
_CLOCK_DRIFT = timedelta(minutes=10)


class RepositoryClient(Client):
    _api: AppApi

    def __init__(self, github: GitHub, api: AppApi, repository: str):
        super().__init__(api, repository)
        self._github = github

    @property
    def bot(self) -> str:
        """The login under which the App comments and dispatches."""
        return self.login(self._github.app.slug)

    def checks(self, commit: str, **only: str) -> dict[str, PostedCheck]:
        """Only the App's own checks, since any workflow can post one that looks the same."""
        return super().checks(commit, app_id=str(self._github.app_id), **only)

    def may_write(self, login: str) -> bool:
        found = self._find(f"/collaborators/{quote(login)}/permission") if login else None
        return found is not None and found["permission"] in ("admin", "write")

    def pull(self, number: int) -> PullInfo | None:
        found = self._find(f"/pulls/{number}")
        return PullInfo.model_validate(found) if found else None

    def open_pulls(self) -> list[PullInfo]:
        pages = self._api.pages(f"{self._repo}/pulls", state="open")
        return [PullInfo.model_validate(each) for page in pages for each in page]

    def events(self, pull_request: int) -> list[IssueEvent]:
        pages = self._api.pages(f"{self._repo}/issues/{pull_request}/events")
        events = (IssueEvent.model_validate(each) for page in pages for each in page)
        return sorted(events, key=lambda event: event.id)

    def comments(self, pull_request: int) -> list[Comment]:
        pages = self._api.pages(f"{self._repo}/issues/{pull_request}/comments")
        return [Comment.model_validate(each) for page in pages for each in page]

    def labels(self) -> list[str]:
        return [each["name"] for page in self._api.pages(f"{self._repo}/labels") for each in page]

    def remove_label(self, pull_request: int, label: str) -> None:
        path = f"{self._repo}/issues/{pull_request}/labels/{quote(label, safe='')}"
        with _ignoring(404):
            self._api.write("DELETE", path, None, landed=None)

    def branch_head(self, name: str) -> str | None:
        found = self._find(f"/git/ref/heads/{quote(name)}")
        return str(found["object"]["sha"]) if found else None

    def branches(self, prefix: str) -> list[str]:
        found = self._find(f"/git/matching-refs/heads/{quote(prefix)}") or []
        return [each["ref"].removeprefix("refs/heads/") for each in found]

    def commit(self, sha: str) -> CommitInfo:
        return CommitInfo.model_validate(self._api.get(f"{self._repo}/commits/{sha}", per_page="1"))

    def commits(self, revision: str, count: int) -> list[ListedCommit]:
        """The newest commits up to a branch, tag or hash. Empty if GitHub has no such revision."""
        found = []
        with _ignoring(404, 409, 422):
            found = self._api.get(f"{self._repo}/commits", sha=revision, per_page=str(count))
        return list(map(ListedCommit.model_validate, found))

    def merged_as(self, commit: str, branch: str | None = None) -> PullInfo | None:
        """The merged pull request that has the commit, preferring one merged into `branch`."""
        pulls = map(PullInfo.model_validate, self._find(f"/commits/{commit}/pulls") or [])
        merged = (pull for pull in pulls if pull.merged_at)
        return max(merged, key=lambda pull: pull.base == branch, default=None)

    def comment_on_pull(self, pull_request: int, mark: str, body: str) -> None:
        """Post a comment, unless the App already has one there that starts with `mark`."""
        if not self.find_comment(pull_request, self.bot, mark):
            self.add_comment(pull_request, self.bot, mark, body)

    def comment_on_commit(self, commit: str, mark: str, body: str) -> None:
        """Post a comment, unless the App already has one there that starts with `mark`."""
        path = f"{self._repo}/commits/{commit}/comments"
        posted = (Comment.model_validate(each) for page in self._api.pages(path) for each in page)
        if not any(each.user == self.bot and each.body.startswith(mark) for each in posted):
            self._api.write("POST", path, {"body": body}, landed=None)

    def tree(self, sha: str, recursive: bool = False) -> Tree:
        query = {"recursive": "1"} if recursive else {}
        return Tree.model_validate(self._api.get(f"{self._repo}/git/trees/{sha}", **query))

    def workflow_is_enabled(self) -> bool:
        found = self._find(_WORKFLOW)
        return found is not None and found["state"] == "active"

    def dispatch(self, branch: str, request: JobRequest) -> int | None:
        """Start the workflow. Returns the id of the workflow run, if GitHub reports it."""
        inputs = {"job": request.model_dump_json()}
        body = {"ref": branch, "inputs": inputs, "return_run_details": True}
        answer = self._api.write("POST", f"{self._repo}{_WORKFLOW}/dispatches", body, landed=None)
        return int(answer["workflow_run_id"]) if answer else None

    def dispatched(self, title: str, since: datetime) -> list[WorkflowRun]:
        """The workflow runs of this name that the App itself started, the oldest first."""
        created = f">={since - _CLOCK_DRIFT:%Y-%m-%dT%H:%M:%SZ}"
        path, runs = f"{self._repo}{_WORKFLOW}/runs", []
        with _ignoring(404):
            for page in self._api.pages(path, event="workflow_dispatch", created=created):
                runs += [WorkflowRun.model_validate(each) for each in page["workflow_runs"]]
        own = (run for run in runs if run.display_title == title and run.actor == self.bot)
        return sorted(own, key=lambda run: run.id)

    def workflow_run(self, number: int) -> WorkflowRun | None:
        found = self._find(f"/actions/runs/{number}")
        return WorkflowRun.model_validate(found) if found else None

    def cancel_workflow_run(self, number: int) -> None:
        with _ignoring(404, 409):
            self._api.write("POST", f"{self._repo}/actions/runs/{number}/cancel", None, landed=None)

    def artifacts(self, workflow_run: int) -> list[Artifact]:
        pages = self._api.pages(f"{self._repo}/actions/runs/{workflow_run}/artifacts")
        return [Artifact.model_validate(each) for page in pages for each in page["artifacts"]]

    def download(self, artifact: Artifact) -> Iterator[bytes]:
        return self._api.download(f"{self._repo}/actions/artifacts/{artifact.id}/zip")


@contextmanager
def _ignoring(*harmless: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status not in harmless:
            raise
