"""The App's requests about one repository, in addition to those of the runner's client."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from urllib.parse import quote

from benchwarden.github.client import Client, PostedCheck
from benchwarden.github.job_request import JobRequest
from benchwarden.github.templates import WORKFLOW_FILE
from benchwarden.github.transport import Answer, Call, ignoring
from benchwarden_app.github.auth import GitHub
from benchwarden_app.github.payloads import (
    Artifact,
    Comment,
    CommitInfo,
    Issue,
    PullInfo,
    Tree,
    WorkflowRun,
)

_WORKFLOW = f"/actions/workflows/{PurePosixPath(WORKFLOW_FILE).name}"
_CLOCK_DRIFT = timedelta(minutes=10)


class RepositoryClient(Client):
    def __init__(self, github: GitHub, installation: int, name: str, before: Callable[[], None]):
        """`before` runs before each request."""
        super().__init__(self._request, f"/repos/{name}")
        self._github, self._installation, self._before = github, installation, before

    def _request(self, call: Call) -> Answer:
        self._before()
        return self._github.send(self._installation, call)

    @property
    def bot(self) -> str:
        """The login under which the App comments and dispatches."""
        return self.login(self._github.app.slug)

    def checks(self, commit: str, **only: str) -> dict[str, PostedCheck]:
        """Only the App's own checks, since any workflow can post one that looks the same."""
        return super().checks(commit, app_id=str(self._github.app_id), **only)

    def pull(self, number: int) -> PullInfo | None:
        found = self.find(f"/pulls/{number}")
        return PullInfo.model_validate(found) if found else None

    def open_pulls(self) -> list[PullInfo]:
        return list(map(PullInfo.model_validate, self.items("/pulls", state="open")))

    def comments(self, pull_request: int) -> list[Comment]:
        return list(map(Comment.model_validate, self.items(f"/issues/{pull_request}/comments")))

    def labels(self) -> list[str]:
        return [each["name"] for each in self.items("/labels")]

    def remove_label(self, pull_request: int, label: str) -> None:
        with ignoring(404):
            self.write("DELETE", f"/issues/{pull_request}/labels/{quote(label, safe='')}")

    def branch_head(self, name: str) -> str | None:
        found = self.find(f"/git/ref/heads/{quote(name)}")
        return str(found["object"]["sha"]) if found else None

    def branches(self, prefix: str) -> list[str]:
        found = self.find(f"/git/matching-refs/heads/{quote(prefix)}") or []
        return [each["ref"].removeprefix("refs/heads/") for each in found]

    def commit(self, sha: str) -> CommitInfo:
        return CommitInfo.model_validate(self.get(f"/commits/{sha}", per_page="1"))

    def commits(self, revision: str, count: int) -> list[CommitInfo]:
        """The newest commits up to a branch, tag or hash. Empty if GitHub has no such revision."""
        found = []
        with ignoring(404, 409, 422):
            found = self.get("/commits", sha=revision, per_page=str(count))
        return list(map(CommitInfo.model_validate, found))

    def merged_as(self, commit: str, branch: str | None = None) -> PullInfo | None:
        """The merged pull request that has the commit, preferring one merged into `branch`."""
        pulls = map(PullInfo.model_validate, self.find(f"/commits/{commit}/pulls") or [])
        merged = (pull for pull in pulls if pull.merged_at)
        return max(merged, key=lambda pull: pull.base == branch, default=None)

    def comment_on_pull(self, pull_request: int, mark: str, body: str) -> None:
        """Post a comment, unless the App already has one there that starts with `mark`."""
        if not self.find_comment(pull_request, self.bot, mark):
            self.add_comment(pull_request, self.bot, mark, body)

    def comment_on_commit(self, commit: str, mark: str, body: str) -> None:
        """Post a comment, unless the App already has one there that starts with `mark`."""
        path = f"/commits/{commit}/comments"
        posted = map(Comment.model_validate, self.items(path))
        if not any(each.user == self.bot and each.body.startswith(mark) for each in posted):
            self.write("POST", path, {"body": body})

    def comment_in_issue(self, title: str, mark: str, body: str) -> None:
        """Open the App's issue of this title with the text, or else comment there, at most once."""
        own = map(Issue.model_validate, self.items("/issues", creator=self.bot, state="all"))
        if not (issue := next((each for each in own if each.title == title), None)):
            self.write("POST", "/issues", {"title": title, "body": body})
        elif not (issue.body or "").startswith(mark):
            self.comment_on_pull(issue.number, mark, body)

    def tree(self, sha: str, recursive: bool = False) -> Tree:
        query = {"recursive": "1"} if recursive else {}
        return Tree.model_validate(self.get(f"/git/trees/{sha}", **query))

    def workflow_is_enabled(self) -> bool:
        found = self.find(_WORKFLOW)
        return found is not None and found["state"] == "active"

    def dispatch(self, branch: str, request: JobRequest) -> int | None:
        """Start the workflow. Returns the id of the workflow run, if GitHub reports it."""
        inputs = {"job": request.model_dump_json()}
        body = {"ref": branch, "inputs": inputs, "return_run_details": True}
        answer = self.write("POST", f"{_WORKFLOW}/dispatches", body)
        return int(answer["workflow_run_id"]) if answer else None

    def dispatched(self, title: str, since: datetime) -> list[WorkflowRun]:
        """The workflow runs of this name that the App itself started, the oldest first."""
        created = f">={since - _CLOCK_DRIFT:%Y-%m-%dT%H:%M:%SZ}"
        path, runs = f"{_WORKFLOW}/runs", list[WorkflowRun]()
        with ignoring(404):
            found = self.items(path, "workflow_runs", event="workflow_dispatch", created=created)
            runs += map(WorkflowRun.model_validate, found)
        own = (run for run in runs if run.display_title == title and run.actor == self.bot)
        return sorted(own, key=lambda run: run.id)

    def workflow_run(self, number: int) -> WorkflowRun | None:
        found = self.find(f"/actions/runs/{number}")
        return WorkflowRun.model_validate(found) if found else None

    def cancel_workflow_run(self, number: int) -> None:
        with ignoring(404, 409):
            self.write("POST", f"/actions/runs/{number}/cancel")

    def artifacts(self, workflow_run: int) -> list[Artifact]:
        found = self.items(f"/actions/runs/{workflow_run}/artifacts", "artifacts")
        return list(map(Artifact.model_validate, found))

    def download(self, artifact: Artifact) -> Iterator[bytes]:
        self._before()
        path = f"{self._root}/actions/artifacts/{artifact.id}/zip"
        return self._github.download(self._installation, path)
