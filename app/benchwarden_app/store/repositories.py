"""What the App has seen of a repository."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import BaseTable


class Repository(BaseTable):
    __tablename__ = "repositories"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """GitHub's, which outlasts a change of name."""
    name: Mapped[str]
    """As OWNER/NAME."""
    installation: Mapped[int]
    default_branch: Mapped[str]
    private: Mapped[bool]
    active: Mapped[bool] = mapped_column(default=True)
    """The App is installed on it and serves it. If not, its history stays and its tasks wait."""
    settings: Mapped[bytes] = mapped_column(default=b"")
    """The default branch's `benchwarden.yml` when it was last seen without a mistake."""
    added_at: Mapped[datetime]


class StoredBranch(BaseTable):
    """The default branch, one that the settings track, or one of a merge queue."""

    __tablename__ = "branches"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    head: Mapped[str]


class Pull(BaseTable):
    __tablename__ = "pulls"
    __table_args__ = (Index(None, "repository_id", "head"),)

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    author: Mapped[str]
    open: Mapped[bool] = mapped_column(default=True)
    head: Mapped[str]
    head_seen_at: Mapped[datetime]
    """When this was first known to be the head. The push came earlier."""
    labels: Mapped[dict[str, int]] = mapped_column(default=dict)
    """The labels that have been acted on for this head, each with the event that added it."""
    spent_event: Mapped[int] = mapped_column(default=0)
    """The last event that added a label for an earlier head."""
    awaits_approval: Mapped[bool] = mapped_column(default=False)
    last_comment: Mapped[int] = mapped_column(default=0)
    """Commands up to this comment have been obeyed."""
    failing: Mapped[list[str] | None]
    """The tests that failed when the summary last gave a verdict. None before the first."""
    updated_at: Mapped[datetime | None]
    """GitHub's time of the last change, once nothing is left to do about it."""


class Approval(BaseTable):
    """A webhook's word on which commit was the head when a label was added."""

    __tablename__ = "approvals"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    pull_request: Mapped[int] = mapped_column(primary_key=True)
    head: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    login: Mapped[str] = mapped_column(primary_key=True)


class Trigger(StrEnum):
    """What has a pull request's tests run."""

    LABELS = "labels"
    COMMAND = "command"
    TARGET = "target"

    def of(self, pull: Pull) -> str:
        """Its key in `Notice.problems`, since several pull requests can have one head."""
        return f"{self} of {pull.number}"


class CommitNotice(BaseTable):
    """What a commit's roll-up says beside its results."""

    __tablename__ = "notices"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    head: Mapped[str] = mapped_column(primary_key=True)
    problems: Mapped[dict[str, str]] = mapped_column(default=dict)
    """Why tests could not be queued, by what asked for them."""
    deleted: Mapped[list[str]] = mapped_column(default=list)
    """No longer written or read: a deleted test has a result of its own."""
