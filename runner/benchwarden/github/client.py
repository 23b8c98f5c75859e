"""The parts of GitHub's REST API that benchwarden uses, for one repository."""

import base64
import hashlib
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import quote

from benchwarden.definitions.project import SETTINGS_FILES, Settings
from benchwarden.definitions.yaml_file import read_yaml
from benchwarden.errors import UserError
from benchwarden.github.checks import ACCEPT, Annotation, Check
from benchwarden.github.payloads import ActionsRun, IssueEvent, PullRequest
from benchwarden.github.transport import Api, Call, Json, Refused

_ANNOTATION_BATCH = 50
_ID_PREFIX = "benchwarden:"
_ACTIONS_APP = "github-actions"
_ACCEPT_BUTTON = {"label": "Accept", "description": "This change is intended", "identifier": ACCEPT}


@dataclass(frozen=True)
class PostedCheck:
    id: int
    external_id: str
    conclusion: str | None
    annotations: int
    app: str
    workflow_run: int
    """The id of the workflow run that posted it; later runs have greater ids."""
    state: str
    """The state of the result that it shows, or nothing."""
    base: str

    @classmethod
    def parse(cls, run: Json) -> "PostedCheck":
        app = (run.get("app") or {}).get("slug", _ACTIONS_APP)
        count, external_id = run["output"]["annotations_count"], run["external_id"]
        # The ids of earlier versions have fewer fields.
        _, number, _, state, base, *_ = f"{external_id}::::".split(":")
        posted_by = int(number) if number.isdecimal() else 0
        return cls(run["id"], external_id, run["conclusion"], count, app, posted_by, state, base)


class Client(Api):
    def settings(self, commit: str | None = None) -> bytes:
        """The `benchwarden.yml` of a commit or of the default branch; empty if there is none."""
        files = (self.file(path, commit) for path in SETTINGS_FILES)
        return next((file for file in files if file is not None), b"")

    def file(self, path: str, commit: str | None = None) -> bytes | None:
        file = self.find(f"/contents/{quote(path)}", **({"ref": commit} if commit else {}))
        if isinstance(file, dict) and file.get("encoding") == "none":
            # GitHub leaves out the content of a file above 1 MB.
            file = self.get(f"/git/blobs/{file['sha']}")
        return base64.b64decode(file["content"]) if file and "content" in file else None

    def merge_base(self, base: str, head: str) -> str | None:
        """None if they have no history in common."""
        found = self.find(f"/compare/{quote(base)}...{head}", per_page="1")
        return str(found["merge_base_commit"]["sha"]) if found else None

    def contains(self, head: str, commit: str) -> bool:
        """Whether the commit is in the history of `head`, which includes `head`."""
        return commit == head or self.merge_base(head, commit) == commit

    def base_for(self, head: str, branch: str) -> str:
        """Find the commit that a change to the branch is compared with."""
        if not (base := self.merge_base(branch, head)):
            raise UserError(f"the commit has no history in common with {branch}. Rebase it.")
        return base

    def pull_request(self, number: int) -> PullRequest:
        return PullRequest.model_validate(self.get(f"/pulls/{number}"))

    def pulls_from(self, branch: str) -> list[PullRequest]:
        """The pull requests of a branch that is named as OWNER:BRANCH, the newest first."""
        return list(map(PullRequest.model_validate, self.items("/pulls", head=branch, state="all")))

    def events(self, pull_request: int) -> list[IssueEvent]:
        events = map(IssueEvent.model_validate, self.items(f"/issues/{pull_request}/events"))
        return sorted(events, key=lambda event: event.id)

    def may_write(self, login: str) -> bool:
        found = self.find(f"/collaborators/{quote(login)}/permission") if login else None
        return found is not None and found["permission"] in ("admin", "write")

    def actions_run(self, number: int) -> ActionsRun:
        return ActionsRun.model_validate(self.get(f"/actions/runs/{number}"))

    def pull_request_runs(self, commit: str) -> list[ActionsRun]:
        found = self.items("/actions/runs", "workflow_runs", event="pull_request", head_sha=commit)
        return list(map(ActionsRun.model_validate, found))

    def statuses(self, commit: str, name: str) -> list[Json]:
        """Every status of this name that the commit has had, the oldest first."""
        own = (s for s in self.items(f"/commits/{commit}/statuses") if s["context"] == name)
        return sorted(own, key=lambda status: status["id"])

    def checks(self, commit: str, **only: str) -> dict[str, PostedCheck]:
        """The newest of each of benchwarden's checks on a commit, by name."""
        listed = self.items(f"/commits/{commit}/check-runs", "check_runs", filter="all", **only)
        runs = sorted(listed, key=lambda run: run["id"])
        ours = (run for run in runs if (run.get("external_id") or "").startswith(_ID_PREFIX))
        return {run["name"]: PostedCheck.parse(run) for run in ours}

    def post_check(
        self, check: Check, commit: str, workflow_run: int, newest: PostedCheck | None
    ) -> PostedCheck:
        """Make `check` the newest of its name, posting only what `newest` lacks."""
        digest = hashlib.sha256(repr(check).encode()).hexdigest()[:16]
        external_id = f"{_ID_PREFIX}{workflow_run}:{digest}:{check.state or ''}:{check.base or ''}"
        posted = newest if newest and newest.external_id == external_id else None
        if not posted and newest and newest.conclusion is None:
            # If GitHub refuses to finish a check that says 'running', a newer one will hide it.
            with suppress(Refused):
                body = _body(check, external_id, ())
                posted = PostedCheck.parse(self.write("PATCH", f"/check-runs/{newest.id}", body))
        posted = posted or self._create(check, commit, external_id)
        try:
            for start in range(posted.annotations, len(check.annotations), _ANNOTATION_BATCH):
                self._annotate(posted, check, start)
        except Refused as refusal:
            print(f"warning: some annotations are left out. {refusal}", file=sys.stderr)
        return posted

    def _create(self, check: Check, commit: str, external_id: str) -> PostedCheck:
        def landed() -> PostedCheck | None:
            newest = self.checks(commit).get(check.name)
            return newest if newest and newest.external_id == external_id else None

        body = _body(check, external_id, check.annotations[:_ANNOTATION_BATCH])
        body["head_sha"] = commit
        answer = self.write("POST", "/check-runs", body, landed)
        return answer if isinstance(answer, PostedCheck) else PostedCheck.parse(answer)

    def _annotate(self, posted: PostedCheck, check: Check, start: int) -> None:
        path = f"/check-runs/{posted.id}"
        body = {"output": _output(check, check.annotations[start : start + _ANNOTATION_BATCH])}
        # GitHub appends annotations, so the count tells whether a batch arrived.
        self.write(
            "PATCH", path, body, lambda: PostedCheck.parse(self.get(path)).annotations > start
        )

    def login(self, app: str | None) -> str:
        """Name the author of this token's comments. `app` is the App that made its check."""
        if app:
            return f"{app}[bot]"
        try:
            return str(self._send(Call("GET", "/user"))[1]["login"])
        except Refused:
            return f"{_ACTIONS_APP}[bot]"

    def find_comment(self, pull_request: int, author: str, mark: str) -> Json:
        for comment in self.items(f"/issues/{pull_request}/comments"):
            login = (comment["user"] or {}).get("login")
            if login == author and comment.get("body", "").startswith(mark):
                return comment
        return None

    def add_comment(self, pull_request: int, author: str, mark: str, body: str) -> None:
        landed = partial(self.find_comment, pull_request, author, mark)
        self.write("POST", f"/issues/{pull_request}/comments", {"body": body}, landed)

    def update_comment(
        self, pull_request: int, author: str, mark: str, body: str, may_add: bool
    ) -> bool:
        """Give this body to the comment that starts with `mark`. Return whether there is one."""
        posted = self.find_comment(pull_request, author, mark)
        if posted and posted["body"].strip() != body.strip():
            self.write("PATCH", f"/issues/comments/{posted['id']}", {"body": body})
        elif may_add and not posted:
            self.add_comment(pull_request, author, mark, body)
        return bool(posted) or may_add


@lru_cache(maxsize=64)
def parse_settings(content: bytes, name: str = "benchwarden.yml of the default branch") -> Settings:
    return read_yaml(Path(name), content).parse(Settings)


def _body(check: Check, external_id: str, annotations: tuple[Annotation, ...]) -> dict[str, Json]:
    unfinished = "queued" if check.queued else "in_progress"
    body = {
        "name": check.name,
        "external_id": external_id,
        "status": "completed" if check.conclusion else unfinished,
        "conclusion": check.conclusion,
        "details_url": check.url,
        "output": _output(check, annotations),
        "actions": [_ACCEPT_BUTTON] if check.acceptable else None,
    }
    return {key: value for key, value in body.items() if value is not None}


def _output(check: Check, annotations: tuple[Annotation, ...]) -> dict[str, Json]:
    return {"title": check.title, "summary": check.summary, "annotations": annotations}
