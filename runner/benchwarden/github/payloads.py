"""The parts of GitHub's JSON that the action reads, in events and in API responses."""

from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

Login = Annotated[str, BeforeValidator(lambda user: user["login"] if user else "")]
"""A user's login, or empty if the account was deleted."""


class Label(BaseModel):
    name: str


class PullRequest(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    number: int
    state: str = "open"
    head: str = Field(validation_alias=AliasPath("head", "sha"))
    head_repository: str = Field("", validation_alias=AliasPath("head", "repo", "full_name"))
    """It is empty if the fork has been deleted."""
    base: str = Field("", validation_alias=AliasPath("base", "ref"))
    labels: list[Label] = []


class Event(BaseModel):
    action: str | None = None
    pull_request: PullRequest | None = None
    label: Label | None = None
    """The label that was just added or removed."""
    changes: dict[str, object] = {}
    triggered_by: int | None = Field(default=None, validation_alias=AliasPath("workflow_run", "id"))
    """The id of the other workflow's run, in a `workflow_run` event."""

    @property
    def is_retargeting(self) -> bool:
        return self.action == "edited" and "base" in self.changes

    @property
    def is_rewording(self) -> bool:
        """Only the title or the description of a pull request has changed."""
        return bool(self.pull_request) and self.action == "edited" and not self.is_retargeting


class IssueEvent(BaseModel):
    id: int
    event: str
    actor: Login
    created_at: datetime
    label: Label | None = None


class ActionsRun(BaseModel):
    """A workflow run, as GitHub describes it. A fork can choose only its path and its title."""

    id: int
    event: str
    actor: Login = ""
    """Who caused the event. It stays the same when someone else approves or re-runs the run."""
    created_at: datetime
    path: str
    display_title: str = ""
    conclusion: str | None
    head_sha: str
    head_branch: str | None
    head_repository: str = Field("", validation_alias=AliasPath("head_repository", "full_name"))
    """It is empty if the fork has been deleted."""
    repository: str = Field(validation_alias=AliasPath("repository", "full_name"))

    @property
    def has_ended(self) -> bool:
        """A run that waits for GitHub's own approval is shown as completed."""
        return self.conclusion not in (None, "action_required")
