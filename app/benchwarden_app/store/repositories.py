"""Tables of repositories, branches and pull requests, as last seen on GitHub."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import BaseTable


class Repository(BaseTable):
    __tablename__ = "repositories"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """GitHub's id, which survives a rename."""
    name: Mapped[str]
    """The full name, OWNER/NAME."""
    installation: Mapped[int]
    default_branch: Mapped[str]
    private: Mapped[bool]
    active: Mapped[bool] = mapped_column(default=True)
    """Whether the App is installed on it. If not, its history stays and its tasks wait."""
    settings: Mapped[bytes] = mapped_column(default=b"")
    """The last valid `benchwarden.yml` of the default branch."""
    added_at: Mapped[datetime]
    polled_at: Mapped[datetime | None]
    """When the repair pass last asked about it."""
    polled_as: Mapped[str | None]
    """Its entry in GitHub's list of repositories at that time."""


class StoredBranch(BaseTable):
    """The default branch, a tracked branch, or a branch of a merge queue."""

    __tablename__ = "branches"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    head: Mapped[str]
    logged: Mapped[str | None]
    """The newest head whose commits are stored. It lags behind `head` while they are fetched."""


class Pull(BaseTable):
    __tablename__ = "pulls"
    __table_args__ = (Index(None, "repository_id", "head"),)

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str] = mapped_column(server_default="")
    author: Mapped[str]
    from_fork: Mapped[bool] = mapped_column(server_default=false())
    open: Mapped[bool] = mapped_column(default=True)
    head: Mapped[str]
    head_seen_at: Mapped[datetime]
    """When the App first saw this head. The push happened earlier."""
    labels: Mapped[dict[str, int]] = mapped_column(default=dict)
    """The labels already handled for this head, each with the id of the event that added it."""
    spent_event: Mapped[int] = mapped_column(default=0)
    """The last event that added a label for an earlier head."""
    awaits_approval: Mapped[bool] = mapped_column(default=False)
    last_comment: Mapped[int] = mapped_column(default=0)
    """The id of the last comment whose command was handled."""
    failing: Mapped[list[str] | None]
    """The tests that failed when the summary last gave a verdict. None before the first."""
    updated_at: Mapped[datetime | None]
    """GitHub's time of the last change, or None while that change is not fully handled."""


class Approval(BaseTable):
    """The head of a fork's pull request at the time a label was added, according to the webhook."""

    __tablename__ = "approvals"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    pull_request: Mapped[int] = mapped_column(primary_key=True)
    head: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    login: Mapped[str] = mapped_column(primary_key=True)


class Trigger(StrEnum):
    """What requested the tests of a pull request."""

    LABELS = "labels"
    COMMAND = "command"
    TARGET = "target"

    def of(self, pull: Pull) -> str:
        """The key in `CommitNotice.problems`. Several pull requests can have the same head."""
        return f"{self} of {pull.number}"


class CommitNotice(BaseTable):
    """The problems that a commit's roll-up check shows beside its results."""

    __tablename__ = "notices"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    head: Mapped[str] = mapped_column(primary_key=True)
    problems: Mapped[dict[str, str]] = mapped_column(default=dict)
    """Why tests could not be queued, keyed by what requested them."""
    deleted: Mapped[list[str]] = mapped_column(default=list)
    """This column is unused: a deleted test has a result of its own."""
