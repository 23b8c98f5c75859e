"""The workflow job that benchwarden runs in: its event, its summary and its outputs."""

import os
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from github import Auth
from pydantic import ValidationError

from benchwarden.errors import UserError
from benchwarden.github.client import Client
from benchwarden.github.payloads import Event, Label
from benchwarden.github.transport import SECONDS_BETWEEN_WRITES, Connection


def picked_by(labels: Iterable[Label], settings: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The patterns of each label that picks tests. GitHub ignores the case of a label."""
    known = {name.casefold(): patterns for name, patterns in settings.items()}
    present = (label.name.casefold() for label in labels)
    return {name: known[name] for name in present if known.get(name)}


@dataclass(frozen=True)
class WorkflowContext:
    repository: str
    commit: str
    """A pull request's head, never the merge commit that GitHub makes of it."""
    pull_request: int | None = None
    event_name: str = ""
    event: Event = field(default_factory=Event)
    workflow_run: int = 0
    attempt: int = 1

    @classmethod
    def from_environment(cls) -> "WorkflowContext":
        event = _read_event()
        pull = event.pull_request
        return cls(
            repository=os.environ.get("GITHUB_REPOSITORY", ""),
            commit=pull.head if pull else os.environ.get("GITHUB_SHA", ""),
            pull_request=pull.number if pull else None,
            event_name=os.environ.get("GITHUB_EVENT_NAME", ""),
            event=event,
            workflow_run=int(os.environ.get("GITHUB_RUN_ID") or 0),
            attempt=int(os.environ.get("GITHUB_RUN_ATTEMPT") or 1),
        )

    @property
    def from_fork(self) -> bool:
        pull = self.event.pull_request
        return pull is not None and pull.head_repository.lower() != self.repository.lower()

    @property
    def is_read_only(self) -> bool:
        """GitHub lets a fork's own workflow run write nothing, whatever it asks for."""
        return self.from_fork and self.event_name == "pull_request"

    @property
    def run_url(self) -> str | None:
        return self._url_of(self.workflow_run)

    @property
    def summary_url(self) -> str | None:
        """The run that has this job's summary. It may be posting for another run."""
        return self._url_of(int(os.environ.get("GITHUB_RUN_ID") or 0))

    def _url_of(self, run: int) -> str | None:
        server = os.environ.get("GITHUB_SERVER_URL")
        return f"{server}/{self.repository}/actions/runs/{run}" if server and run else None

    def client(self) -> Client:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", self.repository):
            raise UserError("name the repository as OWNER/NAME, in --repo or GITHUB_REPOSITORY.")
        if not (token := os.environ.get("GITHUB_TOKEN", "").strip()):
            raise UserError(
                "GITHUB_TOKEN is not set. In a workflow, set it to ${{ github.token }}."
            )
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        connection = Connection(api_url, Auth.Token(token), SECONDS_BETWEEN_WRITES)
        return Client(connection.send_with_retries, f"/repos/{self.repository}")


def add_to_summary(markdown: str) -> bool:
    """Return False outside a workflow, where there is no summary."""
    return _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def set_outputs(outputs: dict[str, object]) -> None:
    for name, value in outputs.items():
        end = uuid.uuid4().hex
        _append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")


def _append(variable: str, text: str) -> bool:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", newline="\n") as file:
            file.write(text)
    return bool(path)


def _read_event() -> Event:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return Event()
    try:
        return Event.model_validate_json(Path(path).read_bytes())
    except ValidationError:
        raise UserError("not an event of GitHub's. Check GITHUB_EVENT_PATH.", path) from None
