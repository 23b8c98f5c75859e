"""What the App keeps for the dashboard's sake."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import BaseTable, Id
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredResult, StoredRun

Index(None, StoredRun.repository_id, StoredRun.id)  # for the latest runs


class StoredCommit(BaseTable):
    """One of the first-parent history of a branch."""

    __tablename__ = "commits"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str | None]
    message: Mapped[str]
    author: Mapped[str]
    committer: Mapped[str]
    committed_at: Mapped[datetime]
    pull_request: Mapped[int | None]
    """The one that was merged as this commit."""


class CommitComment(BaseTable):
    """A person's comment on a commit."""

    __tablename__ = "remarks"
    __table_args__ = (Index(None, "repository_id", "sha"),)

    id: Mapped[Id]
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    sha: Mapped[str]
    login: Mapped[str]
    text: Mapped[str]
    written_at: Mapped[datetime]


class StoredSummary(BaseTable):
    """A result's points in its test's history, so that a chart needs no whole result."""

    __tablename__ = "summaries"

    result_id: Mapped[int] = mapped_column(ForeignKey(StoredResult.id), primary_key=True)
    finished_at: Mapped[datetime]
    """The result's. It no longer holds if a re-run has finished the result again."""
    document: Mapped[str]


class StoredLogin(BaseTable):
    """A login's cookie counts only while its row is here."""

    __tablename__ = "logins"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash, from which no cookie can be made."""
    expires_at: Mapped[datetime]
